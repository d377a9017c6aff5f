"""The operators and methods that NDArray and Symbol have in common."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from gluonjax._core.errors import BadArgument, BadShape, MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.sizes import for_the_user
from gluonjax._frontend.functions import as_method
from gluonjax._frontend.indexing import open_or_known_shape
from gluonjax._ops import OPERATORS
from gluonjax._ops.reshaping import resolve_reshape
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, active_trace, is_symbolic, spec_of
from gluonjax._runtime.views import view
from gluonjax._tracing.trace import stand_in

NUMBER_TYPES: tuple[Any, ...] = (float, int, np.generic, numbers.Real)

_FROM_THE_TABLE = """
    abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort
    broadcast_axes broadcast_like broadcast_to cbrt ceil clip cos cosh degrees depth_to_space diag
    exp expm1 fix flip floor log log10 log1p log2 log_softmax max mean min nanprod nansum norm
    one_hot ones_like pad pick prod radians rcbrt reciprocal relu repeat reshape_like rint round
    rsqrt shape_array sigmoid sign sin sinh size_array slice slice_axis slice_like softmax softmin
    sort space_to_depth split split_v2 sqrt square sum swapaxes take tan tanh tile topk trunc
    zeros_like
""".split()  # noqa: SIM905


def _forward(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: ArrayMethods, other: Any) -> Any:
        return self._binary(name, other, reflected)

    return method


def _in_place(name: str) -> Callable[..., Any]:
    def method(self: ArrayMethods, other: Any) -> Any:
        return self._binary(name, other, in_place=True)

    return method


class ArrayMethods(Handle):
    """Arithmetic, and operators as methods. A subclass supplies `_binary` and `_functions`."""

    __slots__ = ()
    __array_priority__ = 1000.0
    _functions: ClassVar[dict[str, Any]]
    """The front end's module namespace."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _binary(self, name: str, other: Any, reflected: bool = False, in_place: bool = False) -> Any:
        raise NotImplementedError

    __add__, __radd__, __iadd__ = _forward("add"), _forward("add", True), _in_place("add")
    __sub__, __rsub__ = _forward("subtract"), _forward("subtract", True)
    __mul__, __rmul__ = _forward("multiply"), _forward("multiply", True)
    __truediv__, __rtruediv__ = _forward("divide"), _forward("divide", True)
    __mod__, __rmod__ = _forward("modulo"), _forward("modulo", True)
    __pow__, __rpow__ = _forward("power"), _forward("power", True)
    __isub__, __imul__ = _in_place("subtract"), _in_place("multiply")
    __itruediv__, __imod__ = _in_place("divide"), _in_place("modulo")
    __eq__, __ne__ = _forward("equal"), _forward("not_equal")
    __gt__, __ge__ = _forward("greater"), _forward("greater_equal")
    __lt__, __le__ = _forward("lesser"), _forward("lesser_equal")
    __hash__ = object.__hash__

    def __matmul__(self, other: Any) -> Any:
        if not isinstance(other, Handle):
            raise TypeError(located(f"@ takes two arrays, not a {type(other).__name__}. Use nd.array()."))
        return self._functions["_internal"]._matmul(self, other)

    def __neg__(self) -> Any:
        return self._binary("multiply", -1.0)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Any:
        return self._functions["abs"](self)

    def _trace(self, wanted: str) -> Any:
        if modes.trace is None and self._builds_graphs:
            raise AttributeError(f"A Symbol has a {wanted} only inside a hybridized block.")
        return active_trace()

    def _read_fact(self, what: str) -> Any:
        """A traced value's shape or dtype. The trace will be made again when the inputs' differ."""
        trace = self._trace(what)
        fact = trace.fact(self)
        if not (fact.complete if what == "shape" else fact.dtype is not None):
            problem = f"The {what} of this traced value is not known"
            raise MXNetError(located(f"{problem}: it depends on data, or on a deferred parameter."))
        if what == "shape":
            trace.note_shape_read(self)
            return tuple(map(for_the_user, fact.shape))
        trace.guards.add(what)
        return fact.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
        return self._read_fact("shape") if is_symbolic(self) else spec_of(self).shape

    @property
    def dtype(self) -> Any:
        """The type of the elements, as a NumPy scalar type such as `numpy.float32`."""
        return (self._read_fact("dtype") if is_symbolic(self) else self._cell.spec.dtype).type

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def context(self) -> Any:
        """The context that holds the array."""
        if not is_symbolic(self):
            return self._cell.spec.ctx
        trace = self._trace("context")
        trace.guards.add("context")
        return trace.ctx

    ctx = device = context

    def to_device(self, device: Any) -> Any:
        """MXNet 2's name for `as_in_context`.

        Args:
            device: the context to be on. If the array is there already, it is returned itself.
        """
        return self.as_in_context(device)

    @property
    def T(self) -> Any:
        """A copy with the axes reversed. Of a vector, it is the array itself."""
        if not is_symbolic(self):
            shape = spec_of(self).shape
        elif (shape := modes.trace and modes.trace.fact(self).shape) is not None:
            modes.trace.guards.add("rank")
        if shape is not None and len(shape) < 2:
            return self
        return self._functions["transpose"](self)

    def transpose(self, *axes: Any, **kwargs: Any) -> Any:
        """A copy with the axes reordered.

        Args:
            *axes: for each axis of the result, the axis that it was, one by one or as a tuple. By default
                they are reversed.
            **kwargs: `axes` by name, and the keywords that every operator takes.
        """
        return self._functions["transpose"](self, *([axes] if len(axes) > 1 else axes), **kwargs)

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        """A view with another shape, in which the codes of the `reshape` operator may be used.

        Args:
            *shape: the new sizes, one by one or as a tuple. 0 keeps a size, -1 stands for what is left over,
                -2 keeps all remaining sizes, -3 merges two, and -4 splits one into the two numbers that
                follow it.
            **kwargs: `shape` by name, and `reverse`, which matches the sizes with the old ones from the
                right.

        >>> from gluonjax import nd
        >>> nd.ones((2, 3, 4)).reshape(0, -1).shape
        (2, 12)
        """
        if shape:
            kwargs["shape"] = shape[0] if len(shape) == 1 else shape
        if kwargs.get("shape") is None:
            raise BadArgument(located("reshape needs a shape."))
        if is_traced(self):
            return self._viewed(self._functions["reshape"](self, **kwargs))
        codes, reverse = kwargs.pop("shape"), kwargs.pop("reverse", False)
        if kwargs:
            raise TypeError(f"reshape() takes 'shape' and 'reverse', not {', '.join(kwargs)}.")
        try:
            sizes = tuple(map(int, codes)) if hasattr(codes, "__iter__") else (int(codes),)
            resolved = resolve_reshape(self.shape, sizes, reverse)
        except (ValueError, TypeError, ZeroDivisionError) as error:
            raise BadShape(located(f"reshape: {error}.")) from None
        return view(self, 0, resolved or (1,), type(self))

    def _viewed(self, result: Self) -> Self:
        """`result`, which has this value's elements in their order, as a view that writes through."""
        shape = open_or_known_shape(result)
        if shape is None:
            return result
        return view(stand_in(self) if is_traced(self) else self, 0, shape, type(self), result)

    def _reshaping(self, name: str, inplace: bool, *args: Any, **kwargs: Any) -> Any:
        result = self._functions[name](self, *args, **kwargs)
        return self._viewed(result) if inplace else result

    def flatten(self, inplace: bool = False, **kwargs: Any) -> Any:
        """Merge all axes but the first. With `inplace` the result is a view.

        Args:
            inplace: whether the result shares this array's memory, so that a write to one changes both.
            **kwargs: `out` and `name`, or on a Symbol `name` and `attr`.
        """
        return self._reshaping("flatten", inplace, **kwargs)

    def expand_dims(self, axis: int, inplace: bool = False, **kwargs: Any) -> Any:
        """Insert an axis of size 1. With `inplace` the result is a view.

        Args:
            axis: the position of the new axis in the result. -1 puts it last.
            inplace: whether the result shares this array's memory, so that a write to one changes both.
            **kwargs: `out` and `name`, or on a Symbol `name` and `attr`.
        """
        return self._reshaping("expand_dims", inplace, axis, **kwargs)

    def squeeze(self, axis: Any = None, inplace: bool = False, **kwargs: Any) -> Any:
        """Remove axes of size 1. With `inplace` the result is a view.

        Args:
            axis: the axis to remove, or a tuple of them. By default all of size 1.
            inplace: whether the result shares this array's memory, so that a write to one changes both.
            **kwargs: `out` and `name`, or on a Symbol `name` and `attr`.
        """
        return self._reshaping("squeeze", inplace, axis, **kwargs)

    def as_nd_ndarray(self) -> Self:
        """The array itself."""
        return self


_SPLIT_V2 = """Split into a number of equal parts, or at the given indices. Gives a list of the parts.

Args:
    *args, **kwargs: `indices_or_sections`, `axis` and `squeeze_axis`, as `nd.split_v2` takes them.
"""
"""That method calls a function of the front end, and no operator of its name."""


def _delegate(name: str) -> Callable[..., Any]:
    def method(self: ArrayMethods, *args: Any, **kwargs: Any) -> Any:
        return self._functions[name](self, *args, **kwargs)

    method.__name__ = name
    if name in OPERATORS:
        return as_method(method, OPERATORS[name])
    method.__doc__ = _SPLIT_V2
    return method


for _name in _FROM_THE_TABLE:
    setattr(ArrayMethods, _name, _delegate(_name))
