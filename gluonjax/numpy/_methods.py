"""The operators and methods that `mx.np`'s array and its symbol have in common.

They also inherit those methods of `nd` whose names NumPy does not use.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np

from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import located
from gluonjax._core.modes import modes
from gluonjax._frontend.methods import ArrayMethods
from gluonjax._runtime.handle import NUMPY
from gluonjax.numpy import _products, _reductions, _searching, _shapes
from gluonjax.numpy._calls import call, dtype_of, only, rank_of
from gluonjax.numpy._ufuncs import UFUNCS, binary

_OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "true_divide",
    "mod": "mod",
    "pow": "power",
    "floordiv": "floor_divide",
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_COMPARISONS = {"eq": "equal", "ne": "not_equal", "gt": "greater", "ge": "greater_equal"}
_COMPARISONS |= {"lt": "less", "le": "less_equal"}
_OF_ONE = {"abs": "absolute", "invert": "bitwise_not", "ceil": "ceil", "floor": "floor", "trunc": "trunc"}


class NumPyMethods(ArrayMethods):
    __slots__ = ()
    _flavour: ClassVar[str | None] = NUMPY

    def as_np_ndarray(self) -> Self:
        """The array itself."""
        return self

    def __neg__(self) -> Any:
        return binary("multiply", self, -1.0)

    def __round__(self, n: int = 0) -> Any:
        return self.round(n)

    def __matmul__(self, other: Any) -> Any:
        return _products.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return _products.matmul(other, self)

    def __imatmul__(self, other: Any) -> Any:
        return _products.matmul(self, other, out=self)

    def _rows(self) -> int:
        if not self.ndim:
            raise TypeError(located("len() of unsized object: the array has no axes."))
        return self.shape[0]

    def _by_rows(self) -> Iterator[Any]:
        return (self[row] for row in range(self._rows()))  # type: ignore[index]

    @property
    def dtype(self) -> np.dtype:
        """The type of the elements."""
        return np.dtype(super().dtype)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return rank_of(self)

    @property
    def itemsize(self) -> int:
        """The bytes that an element takes."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes that all elements take."""
        return self.size * self.itemsize

    @property
    def T(self) -> Any:
        """A copy with the axes reversed."""
        return _shapes.transpose(self)

    @property
    def mT(self) -> Any:
        """A copy with the last two axes exchanged."""
        return _shapes.swapaxes(self, -1, -2)

    def transpose(self, *axes: Any) -> Any:
        """A copy with the axes reordered. They are given one by one, or as a tuple.

        Args:
            *axes: for each axis of the result, the axis that it was. By default they are reversed.
        """
        return _shapes.transpose(self, axes[0] if len(axes) == 1 else axes)

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """A copy in another shape, which is given size by size, or as a tuple.

        Args:
            *shape: the new sizes. One of them may be -1, which stands for what is left over.
            order: must be "C": elements are read and written row by row.
        """
        if not shape:
            raise TypeError(located("reshape needs a shape."))
        return _shapes.reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def reshape_view(self, *shape: Any, **kwargs: Any) -> Any:
        """`nd`'s `reshape`, which gives a view.

        Args:
            *shape: the new sizes, one by one or as a tuple, in which the codes of `nd.reshape` may be used.
            **kwargs: `shape` by name, and `reverse`, which matches the sizes with the old ones from the
                right.
        """
        return super().reshape(*shape, **kwargs)

    def flatten(self, order: str = "C") -> Any:  # type: ignore[override]
        """A copy of the elements as a vector.

        Args:
            order: must be "C": elements are read and written row by row.
        """
        return _shapes.ravel(self, order)

    def astype(
        self, dtype: Any, order: str = "K", casting: str = "unsafe", subok: bool = True, copy: bool = True
    ) -> Any:
        """The array in another dtype. With `copy=False`, the array itself if it has that dtype.

        Args:
            dtype: the new dtype, such as "float16" or `np.int32`. Floats become integers by truncation.
            order: must be "K" or "C".
            casting: must be "unsafe": every conversion is allowed.
            subok: must be true.
            copy: whether to copy even if the dtype is the same.
        """
        only("astype", order=(order, "K", "C"), casting=(casting, "unsafe"), subok=(subok, True))
        if not copy and (own := dtype_of(self)) is not None and own == as_dtype(dtype):
            return self
        return call("Cast", self, dtype=as_dtype(dtype))

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The sum over some axes, by default all.

        Args:
            axis: an axis or a tuple of them, by default all.
            dtype: the dtype of the result. By default it follows from that of the array.
            out: an array to write the result into, which is then returned.
            keepdims: whether the reduced axes stay in the result, with size 1.
        """
        return _reductions.sum(self, axis, dtype, keepdims, out=out)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """The values, limited to [min, max].

        Args:
            min, max: the bounds, each a number, an array that broadcasts, or None for no bound.
            out: an array to write the result into, which is then returned.
        """
        return UFUNCS["clip"](self, min, max, out)


def _in_numpy_order(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        return function(self, axis, keepdims, out)

    method.__doc__ = function.__doc__
    return method


def _declare_operator(label: str, name: str) -> None:
    def in_place(self: Any, other: Any) -> Any:
        return binary(name, self, other, in_place=not self._builds_graphs or modes.trace is not None)

    setattr(NumPyMethods, f"__{label}__", lambda self, other: binary(name, self, other))
    if label in _OPERATORS:
        setattr(NumPyMethods, f"__r{label}__", lambda self, other: binary(name, other, self))
    if label in _OPERATORS and label != "pow":  # `**=` rebinds, as in MXNet 1.9
        setattr(NumPyMethods, f"__i{label}__", in_place)


for _label, _name in (_OPERATORS | _COMPARISONS).items():
    _declare_operator(_label, _name)
for _label, _name in _OF_ONE.items():
    setattr(NumPyMethods, f"__{_label}__", UFUNCS[_name])
for _name in ("all", "any", "max", "min"):
    setattr(NumPyMethods, _name, _in_numpy_order(getattr(_reductions, _name)))
for _module, _names in (
    (_products, "dot"),
    (_reductions, "argmax argmin cumsum mean prod std trace var"),
    (_shapes, "broadcast_to diagonal ravel repeat squeeze swapaxes"),
    (_searching, "argsort nonzero sort take"),
):
    for _name in _names.split():
        setattr(NumPyMethods, _name, getattr(_module, _name))
NumPyMethods.round = UFUNCS["round"]  # type: ignore[attr-defined]
