"""`x[key]` and `x[key] = value`, for arrays and for traced values alike."""

import math
import numbers
import operator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gluonjax._core.context import is_accelerator
from gluonjax._core.dtypes import INT32, INT32_MAX, INT64
from gluonjax._core.errors import BadShape, MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.sizes import OpenSize, is_open
from gluonjax._core.spec import Shape
from gluonjax._ops import OPERATORS
from gluonjax._ops.slicing import ARRAY, per_axis
from gluonjax._runtime.cell import host_cell
from gluonjax._runtime.dispatch import copy_to, invoke, is_traced
from gluonjax._runtime.handle import Handle, is_symbolic, shape_of, spec_of, to_numpy
from gluonjax._runtime.views import view
from gluonjax._tracing.trace import stand_in

Kind = TypeVar("Kind", bound=Handle)
_WHOLE_AXIS = (None, None, None)


class Key(NamedTuple):
    """An index, split into a pattern of plain items and the arrays that it mentions."""

    pattern: tuple[Any, ...]
    arrays: list[Any]


def _bound(value: Any) -> int | None:
    if value is None or type(value) is int:
        return value
    if type(value) is OpenSize:
        return value.symbol
    if hasattr(value, "__index__"):
        return operator.index(value)
    raise TypeError(located(f"The bounds of a slice must be integers, not {type(value).__name__}."))


def parse_key(key: Any) -> Key:
    pattern: list[Any] = []
    arrays: list[Any] = []
    for item in key if isinstance(key, tuple) else (key,):
        if isinstance(item, slice):
            if item.step == 0:
                raise ValueError("slice step cannot be zero")
            pattern.append((_bound(item.start), _bound(item.stop), _bound(item.step)))
        elif item is None or item is Ellipsis:
            pattern.append(item)
        elif isinstance(item, numbers.Integral):
            pattern.append(int(item))
        elif isinstance(item, Handle | list | tuple | range | np.ndarray):
            pattern.append(ARRAY)
            arrays.append(item if isinstance(item, Handle) else np.asarray(item))
        else:
            raise ValueError(located(f"An array cannot be indexed with a {type(item).__name__}."))
    return Key(tuple(pattern), arrays)


def out_of_bounds(index: Any, axis: int, size: int) -> IndexError:
    return IndexError(located(f"index {index} is out of bounds for axis {axis} with size {size}"))


class Region(NamedTuple):
    """An index for one shape: a box, which may move freely, and a pattern within the box."""

    starts: Shape
    sizes: Shape
    pattern: tuple[Any, ...]

    def window(self, shape: Shape) -> tuple[int, Shape] | None:
        """The offset and shape of the selected elements, if they are contiguous."""
        if any(item is not None and item not in (0, _WHOLE_AXIS) for item in self.pattern):
            return None
        partial = [axis for axis, size in enumerate(self.sizes) if size != shape[axis]]
        if partial and any(size != 1 for size in self.sizes[: partial[-1]]):
            return None
        offset = sum(start * math.prod(shape[axis + 1 :]) for axis, start in enumerate(self.starts))
        sizes = iter(self.sizes)
        kept = [(1 if item is None else next(sizes), item) for item in self.pattern]
        return offset, tuple(size for size, item in kept if item != 0)


def region_of(key: Key, shape: Shape) -> Region:
    starts: list[int] = []
    sizes: list[int] = []
    pattern: list[Any] = []
    arrays = iter(key.arrays)
    for item in per_axis(key.pattern, len(shape)):
        if item is None:
            pattern.append(None)
            continue
        axis = len(starts)
        start, size = 0, shape[axis]
        if item == ARRAY:
            _check_indices(next(arrays), axis, size)
        elif isinstance(item, int):
            if not -size <= item < size:
                raise out_of_bounds(item, axis, size)
            start, size, item = item % size, 1, 0
        else:
            chosen = range(*slice(*item).indices(size))
            start = min(chosen[0], chosen[-1]) if chosen else 0
            size = abs(chosen[-1] - chosen[0]) + 1 if chosen else 0
            item = (None, None, chosen.step) if chosen.step != 1 and size > 1 else _WHOLE_AXIS
        starts.append(start)
        sizes.append(size)
        pattern.append(item)
    return Region(tuple(starts), tuple(sizes), tuple(pattern))


def _is_at_hand(indices: Any) -> bool:
    """Whether the host can check them without waiting. Others are checked by the operator."""
    return not isinstance(indices, Handle) or not (is_traced(indices) or is_accelerator(spec_of(indices).ctx))


def _check_indices(indices: Any, axis: int, size: int) -> None:
    if isinstance(indices, Handle) and _is_at_hand(indices):
        indices = to_numpy(indices).astype("int64")
    if isinstance(indices, np.ndarray) and indices.size:
        for extreme in (indices.min(), indices.max()):
            if not -size <= extreme < size:
                raise out_of_bounds(extreme, axis, size)


def from_host(values: np.ndarray, beside: Handle) -> Handle:
    """A handle for a NumPy array that no one else holds, to be used with `beside`."""
    trace = modes.trace
    if is_symbolic(beside) and trace is None:
        raise TypeError(located("A Symbol cannot be combined with a list or a NumPy array."))
    ctx = trace.ctx if is_symbolic(beside) else spec_of(beside).ctx
    return Handle._wrap(host_cell(values, ctx))


def _index_arrays(key: Key, beside: Handle) -> list[Handle]:
    def narrowed(indices: np.ndarray) -> np.ndarray:
        return indices.astype(INT32 if np.abs(indices).max(initial=0) <= INT32_MAX else INT64)

    def moved(indices: Handle) -> Handle:
        if is_traced(indices, beside) or spec_of(indices).ctx == spec_of(beside).ctx:
            return indices
        return copy_to(indices, spec_of(beside).ctx, Handle)

    return [
        moved(each) if isinstance(each, Handle) else from_host(narrowed(each), beside) for each in key.arrays
    ]


def known_shape(handle: Handle) -> Shape | None:
    """The whole shape, if every size is a number."""
    if not is_symbolic(handle):
        return spec_of(handle).shape
    shape = open_or_known_shape(handle)
    return None if is_open(shape) else shape


def open_or_known_shape(handle: Handle) -> Shape | None:
    """The whole shape, unless this is a Symbol outside a trace or inference has not found it."""
    if is_symbolic(handle) and modes.trace is None:
        return None
    shape: Shape | None = shape_of(handle)
    return None if shape is None or None in shape else shape


def _attrs(handle: Handle, key: Key, region: Region | None) -> dict[str, Any]:
    """A traced index stays as it was written, to serve any shape, unless the shape is fixed."""
    if region is None or (is_symbolic(handle) and "shape" not in modes.trace.guards):
        return {"pattern": key.pattern}
    is_checked = key.arrays and modes.trace is None and all(map(_is_at_hand, key.arrays))
    return region._asdict() | ({"checked": True} if is_checked else {})


def _open_window(handle: Handle, key: Key) -> tuple[int, Shape] | None:
    """If sizes are open, the window for large ones. It marks a view, which raises if it has to be used."""
    shape = open_or_known_shape(handle)
    if shape is None or key.arrays:
        return None
    if is_open(key.pattern):
        return 0, shape
    large = tuple(INT32_MAX if is_open(size) else size for size in shape)
    return region_of(key, large).window(large)


def get_item(handle: Kind, raw_key: Any) -> Kind:
    kind, key = type(handle), parse_key(raw_key)
    if key.pattern == (_WHOLE_AXIS,):
        return handle
    traced = is_traced(handle)
    handle = stand_in(handle) if traced else handle
    shape = None if traced and is_open(key.pattern) else known_shape(handle)
    region = None if shape is None else region_of(key, shape)
    window = _open_window(handle, key) if region is None or shape is None else region.window(shape)
    if window is not None and not handle._flavour:
        window = window[0], window[1] or (1,)
    if window is not None and not traced:
        return view(handle, *window, kind)
    inputs: list[Handle] = [handle, *_index_arrays(key, handle)]
    attrs = _attrs(handle, key, region) | ({"numpy": True} if handle._flavour else {})
    (result,) = invoke(OPERATORS["_index"], inputs, attrs, kind)
    if traced and window is None and not key.arrays and modes.trace is not None:
        modes.trace.note_copied_slice(handle, result)
    return result if window is None else view(handle, *window, kind, result)


def set_item(handle: Handle, key: Key, value: Any) -> None:
    handle = stand_in(handle) if is_traced(handle) else handle
    shape = None if modes.trace is not None and is_open(key.pattern) else known_shape(handle)
    attrs = _attrs(handle, key, None if shape is None else region_of(key, shape))
    if isinstance(value, Handle):
        op, inputs = OPERATORS["_index_assign"], [handle, value]
    else:
        op, inputs, attrs["scalar"] = OPERATORS["_index_assign_scalar"], [handle], value
    try:
        invoke(op, [*inputs, *_index_arrays(key, handle)], attrs, type(handle), in_place=True)
    except MXNetError as error:
        if isinstance(error.__cause__, ValueError):  # MXNet's type for a value that does not fit
            raise BadShape(*error.args) from error.__cause__
        raise


def selects_everything(key: Key) -> bool:
    return all(item is Ellipsis or item == _WHOLE_AXIS for item in key.pattern)
