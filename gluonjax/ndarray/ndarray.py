"""The NDArray class."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, ClassVar

import numpy as np

from gluonjax._core.context import Context, if_present, is_accelerator, usable_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._frontend.indexing import (
    from_host,
    get_item,
    open_or_known_shape,
    parse_key,
    selects_everything,
    set_item,
)
from gluonjax._frontend.methods import NUMBER_TYPES, ArrayMethods
from gluonjax._frontend.shared import unsupported_operand
from gluonjax._ops import OPERATORS
from gluonjax._ops.binary import BINARY
from gluonjax._runtime import exchange, tape
from gluonjax._runtime.cell import Cell, host_cell, wait_for
from gluonjax._runtime.dispatch import assign, copy_to, invoke, is_traced
from gluonjax._runtime.handle import Handle, Leaf, cell_of, is_symbolic, spec_of, to_numpy
from gluonjax._runtime.steps import live_source, takes_gradient
from gluonjax._runtime.views import detached
from gluonjax._tracing.gradients import start_history

_FORMS = {
    name: [OPERATORS[names[0]] for names in (e.broadcast, e.scalar, e.reflected or e.scalar)]
    for name, e in BINARY.items()
}

BY_POINTER: weakref.WeakValueDictionary[int | None, NDArray] = weakref.WeakValueDictionary()
"""The arrays that a callback was shown, and has cast to a pointer as it had to in MXNet."""


class NDArray(ArrayMethods):
    """An array on a device. Make one with `nd.array`, `nd.zeros` and the like.

    Operations run asynchronously: reading a value, as `asnumpy` does, waits for it.
    """

    __slots__ = ()
    _by_storage: ClassVar[dict[str, type[NDArray]]] = {}

    @classmethod
    def _wrap(cls, cell: Cell, source: Any = None) -> Any:
        array = object.__new__(NDArray if cell.spec.sparse is None else cls._by_storage[cell.spec.stype])
        array._cell, array._view, array._source = cell, None, source
        return array

    def __new__(cls, handle: Any = None, writable: bool = True) -> Any:
        if not isinstance(handle, ctypes.c_void_p) or (shown := BY_POINTER.get(handle.value)) is None:
            raise TypeError("An NDArray is made by nd.array(), nd.zeros() or an operator.")
        return cls._alias(shown)

    def _binary(self, name: str, other: Any, reflected: bool = False, in_place: bool = False) -> Any:
        forms = _FORMS[name]
        if isinstance(other, Handle):
            results = invoke(forms[0], (self, other), {}, NDArray, in_place=in_place)
        elif isinstance(other, NUMBER_TYPES):
            op = forms[2 if reflected else 1]
            results = invoke(op, (self,), {"scalar": other}, NDArray, in_place=in_place)
        else:
            raise unsupported_operand(other)
        return self if in_place else results[0]

    @property
    def stype(self) -> str:
        """The storage type: "default", "row_sparse" or "csr"."""
        return self._cell.spec.stype

    def tostype(self, stype: str) -> Any:
        """A copy in another storage type. Rows or entries that are zero are left out.

        Args:
            stype: "default" for a dense array, "row_sparse" or "csr". Only a matrix can become csr.
        """
        if is_traced(self) or modes.recording or stype == "default" or self.stype != "default":
            return self._functions["cast_storage"](self, stype)
        return self._functions["_sparse_creation"].from_dense(self.asnumpy(), stype, self.context)

    @property
    def writable(self) -> bool:
        """Whether the array can be assigned to, which is always so."""
        return True

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> NDArray:
        return get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        parsed = parse_key(key)
        if isinstance(value, np.ndarray | list | tuple):
            value = NDArray._alias(from_host(np.array(value, self.dtype, ndmin=1), self))
        elif not isinstance(value, (Handle, *NUMBER_TYPES)):
            raise TypeError(located(f"A {type(value).__name__} cannot be assigned to an NDArray."))
        if not selects_everything(parsed):
            set_item(self, parsed, self._beside(value) if isinstance(value, NDArray) else value)
        elif value is self:
            return
        elif not isinstance(value, Handle):
            self._functions["full"](self.shape, value, self.context, self.dtype, out=self)
        elif isinstance(value, NDArray) and open_or_known_shape(value) == open_or_known_shape(self):
            assign(self, value.astype(self.dtype, copy=False))
        else:
            set_item(self, parsed, self._beside(value) if isinstance(value, NDArray) else value)

    def slice_assign(self, rhs: Any, begin: Any, end: Any, step: Any) -> NDArray:
        """`self[begin[0]:end[0]:step[0], ...] = rhs`. Returns the array.

        Args:
            rhs: an array that broadcasts to the slice's shape.
            begin, end, step: the slice on each leading axis, as `nd.slice` takes them.
        """
        self[tuple(slice(*bounds) for bounds in zip_longest(begin, end, step))] = rhs
        return self

    def slice_assign_scalar(self, value: float, begin: Any, end: Any, step: Any) -> NDArray:
        """`slice_assign`, of a number.

        Args:
            value: the number that every element of the slice gets.
            begin, end, step: the slice on each leading axis, as `nd.slice` takes them.
        """
        return self.slice_assign(value, begin, end, step)

    def _beside(self, other: NDArray) -> NDArray:
        return other if is_traced(self, other) else other.as_in_context(self.context)

    def asnumpy(self) -> np.ndarray:
        """A NumPy copy of the array."""
        return to_numpy(self)

    def asscalar(self) -> Any:
        """The one element of the array, as a NumPy scalar."""
        if self.size != 1:
            raise ValueError(f"The current array is not a scalar: its shape is {self.shape}.")
        return self.asnumpy().reshape(-1)[0]

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ValueError("The truth value of an NDArray with multiple elements is ambiguous.")
        return self.size == 1 and bool(self.asscalar())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("An NDArray cannot be seen from NumPy without a copy.")
        return self.asnumpy().astype(dtype or self.dtype, copy=False)

    def to_jax(self) -> Any:
        """The present value as a `jax.Array`, without a copy. Later writes do not change it."""
        if modes.recording and not is_traced(self) and takes_gradient(live_source(self)):
            problem = "This array is being recorded, and no gradient would come back through to_jax()"
            raise MXNetError(located(f"{problem}. Wrap the JAX code in mx.jax_op, or call detach() first."))
        return exchange.to_jax(self)

    def __dlpack__(self, **options: Any) -> Any:
        return exchange.to_jax(self).__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return exchange.to_jax(self).__dlpack_device__()

    def to_dlpack_for_write(self) -> Any:
        """A DLPack capsule, through which another library can write to the array."""
        return self._functions["to_dlpack_for_write"](self)

    def to_dlpack_for_read(self) -> Any:
        """A DLPack capsule of the present value."""
        return self.__dlpack__()

    def __repr__(self) -> str:
        if is_traced(self):
            return "<NDArray being traced>"
        size = "x".join(map(str, self.shape))
        return f"\n{self.asnumpy()}\n<{type(self).__name__} {size} @{self.context}>"

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        if self.size != 1:
            problem = f"The format {spec!r} is for one number, but the array has shape {self.shape}"
            raise TypeError(located(f"{problem}. Take its mean(), or format asnumpy()."))
        return format(self.asscalar().item(), spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.asnumpy(), *self._stored_context())

    def _stored_context(self) -> list[Context]:
        return [self.context] if is_accelerator(self.context) else []

    def __deepcopy__(self, memo: Any) -> NDArray:
        return self.detach().copy()

    def wait_to_read(self) -> None:
        """Block until the array has been computed."""
        if not is_symbolic(self):
            wait_for(self._cell.value)
            self._cell.verify()

    def astype(self, dtype: Any, copy: bool = True) -> NDArray:
        """The array in another dtype. With `copy=False`, the array itself if it has that dtype.

        Args:
            dtype: the new dtype, such as "float16" or `numpy.int32`. Floats become integers by truncation.
            copy: whether to copy even if the dtype is the same.
        """
        if not is_symbolic(self) or not copy:
            same = as_dtype(dtype) == self.dtype
            if same:
                return self.copy() if copy else self
        return invoke(OPERATORS["Cast"], [self], {"dtype": as_dtype(dtype)}, NDArray)[0]

    def copy(self) -> NDArray:
        """An independent array with the same values."""
        return copy_to(self, None, NDArray)

    def copyto(self, other: NDArray | Context) -> NDArray:
        """Copy into an array of the same shape, converting to its dtype, or onto a context.

        Args:
            other: the array to overwrite, which is returned, or the context of a new array.
        """
        if isinstance(other, Context):
            if is_traced(self) and other != self.context:
                raise MXNetError(located(f"A traced value cannot move from {self.context} to {other}."))
            return copy_to(self, usable_context(other), NDArray)
        if not isinstance(other, NDArray):
            raise TypeError(f"copyto takes an NDArray or a Context, not a {type(other).__name__}.")
        assign(other, self.astype(other.dtype, copy=False))
        return other

    def as_in_context(self, context: Context) -> NDArray:
        """The array itself if it is on `context`, else a copy there.

        Args:
            context: the context to be on, such as `mx.gpu(0)`.
        """
        return self if self.context == context else self.copyto(usable_context(context))

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Give the array a gradient buffer, which `backward` writes or adds to.

        Args:
            grad_req: "write" overwrites the buffer in each backward pass, "add" adds to it, and "null" leaves
                it alone.
            stype: the storage type of the buffer. By default that of the array.
        """
        if is_traced(self):
            start_history(self)  # for `autograd.grad`: a trace has no buffers
            return
        spec = spec_of(self)
        buffer = self._functions["zeros"](spec.shape, spec.ctx, spec.dtype, stype=stype or spec.stype)
        cell_of(self)  # a view takes its value now, before it stops following its base's history
        self._source = Leaf(buffer, grad_req)

    @property
    def grad(self) -> NDArray | None:
        """The gradient buffer, if there is one."""
        return self._source.grad if type(self._source) is Leaf else None  # type: ignore[return-value]

    @property
    def _fresh_grad(self) -> bool:
        return type(self._source) is Leaf and self._source.fresh

    @_fresh_grad.setter
    def _fresh_grad(self, fresh: bool) -> None:
        if type(self._source) is Leaf:
            self._source.fresh = bool(fresh)

    def detach(self) -> NDArray:
        """The same storage, cut off from the recorded graph."""
        return detached(self, type(self))

    def backward(
        self, out_grad: NDArray | None = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Store this array's gradient in the buffers of the arrays that it was computed from.

        Args:
            out_grad: the gradient that arrives at this array, in its shape. By default ones, as for its sum.
            retain_graph: whether to keep what was recorded, so that `backward` can be called again.
            train_mode: whether the backward pass runs in training mode.
        """
        tape.backward([self], [out_grad], retain_graph, train_mode)


def _from_numpy(values: Any, ctx: Context | None) -> NDArray:
    """An NDArray of NumPy data, dense or sparse, that no one else holds."""
    array = NDArray._wrap(host_cell(values, usable_context(ctx)))
    trace = modes.trace
    if trace is not None:  # each call starts from these values again
        return NDArray._wrap(trace.capture(array, keep_writes=False))
    return array


def _unpickle(values: Any, ctx: Context | None = None) -> NDArray:
    return _from_numpy(values, if_present(ctx))
