"""The array class of `mx.np`."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from gluonjax._core.context import Context, if_present
from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.errors import located
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.handle import NUMPY_KINDS, is_symbolic
from gluonjax.ndarray.ndarray import NDArray
from gluonjax.numpy import _indexing, _protocols
from gluonjax.numpy._calls import new_array, only
from gluonjax.numpy._methods import NumPyMethods


class ndarray(NumPyMethods, NDArray):  # type: ignore[misc]
    """An array with NumPy's rules: it may have no axes or no elements, and comparisons give bools.

    Make one with `np.array`, `np.zeros` and the like. It is an NDArray too, and `as_nd_ndarray`
    gives the same memory with `nd`'s rules.

    >>> from gluonjax import np
    >>> x = np.arange(6).reshape(2, 3)
    >>> x[x > 2].sum()
    array(12.)
    """

    __slots__ = ()

    @classmethod
    def _wrap(cls, cell: Cell, source: Any = None) -> Any:
        if cell.spec.sparse is not None:  # only `nd` has sparse arrays
            return NDArray._wrap(cell, source)
        array = object.__new__(ndarray)
        array._cell, array._view, array._source = cell, None, source
        return array

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("An ndarray is made by np.array(), np.zeros() or another function.")

    def as_nd_ndarray(self) -> Any:
        """An NDArray on the same memory, with the same history."""
        return self._as_kind(NDArray)

    if TYPE_CHECKING:  # pyright would give an assignment the type that the base class declares

        def __getitem__(self, key: Any) -> ndarray: ...
    else:
        __getitem__ = _indexing.read
    __setitem__ = _indexing.write
    __array_ufunc__ = _protocols.array_ufunc
    __array_function__ = _protocols.array_function

    def __array_namespace__(self, api_version: str | None = None) -> Any:
        only("__array_namespace__", api_version=(api_version, None, "2021.12"))
        return _protocols.COUNTERPARTS["numpy"]

    def __len__(self) -> int:
        return self._rows()

    def __iter__(self) -> Iterator[Any]:
        return self._by_rows()

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def item(self, *args: Any) -> Any:
        """One element, by default the only one, as a Python number.

        Args:
            *args: a position in the flattened array, or one for each axis.
        """
        return self.asnumpy().item(*args)

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self.asnumpy().tolist()

    def _only_element(self) -> Any:
        if self.size != 1:
            raise TypeError(
                located(f"Only an array of one element is a number, not one of shape {self.shape}.")
            )
        return self.item()

    def __float__(self) -> float:
        return float(self._only_element())

    def __int__(self) -> int:
        return int(self._only_element())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(located("Only an integer array without axes can serve as an index."))
        return operator.index(self.item())

    def _is_on_a_cpu(self) -> bool:
        return bool(self.context.device_type.startswith("cpu"))

    def __repr__(self) -> str:
        if is_symbolic(self):
            return "<ndarray being traced>"
        values = self.asnumpy()
        notes = [f"shape={values.shape}"] if not values.size and values.ndim > 1 else []
        notes += [f"dtype={values.dtype}"] if values.dtype not in (FLOAT32, bool) else []
        notes += [] if self._is_on_a_cpu() else [f"ctx={self.context}"]
        return f"array({', '.join([np.array2string(values, separator=', ', prefix='array('), *notes])})"

    def __str__(self) -> str:
        if is_symbolic(self):
            return repr(self)
        return str(self.asnumpy()) + ("" if self._is_on_a_cpu() or not self.ndim else f" @{self.context}")

    def __format__(self, fmt: str) -> str:
        if not fmt:
            return str(self) if is_symbolic(self) or self.ndim else format(self.item())
        if self.ndim:
            raise TypeError(located(f"An array of shape {self.shape} cannot be formatted as a number."))
        return format(self.item(), fmt)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.asnumpy(), *self._stored_context())

    def copy(self, order: str = "C") -> Any:
        """An independent array with the same values.

        Args:
            order: must be "C" or "K". Arrays are always stored row by row.
        """
        only("copy", order=(order, "C", "K"))
        return super().copy().as_np_ndarray()

    def copyto(self, other: Any) -> Any:
        """Copy into an array of the same shape, converting to its dtype, or onto a context.

        Args:
            other: the array to overwrite, which is returned, or the context of a new array.
        """
        result = super().copyto(other)
        return result.as_np_ndarray() if isinstance(other, Context) else result

    def as_in_ctx(self, ctx: Context) -> Any:
        """The array itself if it is on `ctx`, else a copy there.

        Args:
            ctx: the context to be on, such as `npx.gpu(0)`.
        """
        return self.as_in_context(ctx)

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Give the array a gradient buffer, which `backward` writes or adds to.

        Args:
            grad_req: "write" overwrites the buffer in each backward pass, "add" adds to it, and "null" leaves
                it alone.
            stype: the storage type of the buffer. By default that of the array.
        """
        super().attach_grad(grad_req, stype)
        if stype in (None, "default"):
            self._source.grad = new_array(np.zeros(self.shape, self.dtype), self.context)

    def drop_grad(self) -> None:
        """Undo `attach_grad`."""
        if self.grad is not None:
            self._source = None

    @property
    def grad(self) -> Any:
        """The gradient buffer, if there is one. A sparse one is `nd`'s."""
        buffer = super().grad
        return buffer if buffer is None or buffer.stype != "default" else buffer.as_np_ndarray()

    def detach(self) -> Any:
        """The same memory, cut off from the recorded graph."""
        return super().detach().as_np_ndarray()


def _unpickle(values: np.ndarray, ctx: Context | None = None) -> Any:
    return new_array(values, if_present(ctx))


_unpickle.__module__ = "gluonjax.numpy"

NUMPY_KINDS[False] = ndarray
