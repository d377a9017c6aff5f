"""Slices, and the operators behind `x[...]`, assignment and views."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.errors import located
from gluonjax._core.sparse import CSR, Sparse
from gluonjax._ops.attributes import Index, Indices, Ints, Opaque, OptionalInts, Scalar
from gluonjax._ops.facts import Attrs, Facts, axis_of, replaced, shape_of_first, tie_dtypes
from gluonjax._ops.gathering import check_countable, gathered, in_range, position_dtype
from gluonjax._ops.layout import namespace
from gluonjax._ops.requirements import is_checked, tracing
from gluonjax._ops.reshaping import REARRANGES
from gluonjax._ops.table import operator

ARRAY = "array"
"""In a pattern, the place of the next index array. A slice is a (start, stop, step) tuple."""
_ASSIGNS: dict[str, Any] = {
    "shape": shape_of_first,
    "host": True,
    "host_overwrites": True,
    "writes_part": True,
}


def _region(begin: OptionalInts, end: OptionalInts, step: OptionalInts) -> tuple[slice, ...]:
    return tuple(slice(*bounds) for bounds in zip_longest(begin, end, step))


def _sparse_slice(data: Sparse, *, begin: Any, end: Any, step: Any) -> Any:
    if not isinstance(data, CSR) or any(each not in (None, 1) for each in step):
        return NotImplemented
    bounds = [*map(slice, begin, end), slice(None), slice(None)]
    rows, columns = (range(size)[cut] for size, cut in zip(data.shape, bounds, strict=False))
    moved = data.rows - rows.start, data.columns - columns.start
    return CSR.from_entries(*moved, data.values, (len(rows), len(columns)))


@operator("slice", "crop", sparse=_sparse_slice, grows=True, **REARRANGES)
def slice_(data: Array, *, begin: OptionalInts, end: OptionalInts, step: OptionalInts = ()) -> Array:
    """`data[begin[0]:end[0]:step[0], ...]`.

    Args:
        data: an array of any shape.
        begin, end: for each leading axis, the first position and the one after the last. As in Python, a
            negative one counts from the end, and None leaves that side open. Later axes are kept whole.
        step: the step on each of those axes, which may be negative. By default 1.

    >>> from gluonjax import nd
    >>> nd.slice(nd.array([[1, 2, 3], [4, 5, 6]]), begin=(1, 0), end=(None, 2)).asnumpy().tolist()
    [[4.0, 5.0]]
    """
    if len(begin) != len(end) or len(step) not in (0, len(begin)) or len(begin) > data.ndim:
        raise ValueError("begin, end and step need one entry for each sliced axis")
    return data[_region(begin, end, step)]


@operator("_slice_assign", "_crop_assign", shape=shape_of_first)
def slice_assign(
    lhs: Array, rhs: Array, *, begin: OptionalInts, end: OptionalInts, step: OptionalInts = ()
) -> Array:
    """`lhs` with `rhs` in place of a slice."""
    if (wanted := slice_(lhs, begin=begin, end=end, step=step).shape) != rhs.shape:
        raise ValueError(f"rhs must have the slice's shape, {wanted}")
    return lhs.at[_region(begin, end, step)].set(rhs)


@operator("_slice_assign_scalar", "_crop_assign_scalar", shape=shape_of_first)
def slice_assign_scalar(
    data: Array, *, scalar: Scalar = 0.0, begin: OptionalInts, end: OptionalInts, step: OptionalInts = ()
) -> Array:
    """`data` with a number in place of a slice."""
    return data.at[_region(begin, end, step)].set(scalar)


@operator("slice_axis", **REARRANGES)
def slice_axis(data: Array, *, axis: int, begin: int, end: int | None) -> Array:
    """The range [begin, end) of one axis. Negative bounds count from its end.

    Args:
        data: an array of any shape.
        axis: the axis to cut.
        begin: the first position.
        end: the position after the last, or None for the end of the axis. The range cannot be empty.

    >>> from gluonjax import nd
    >>> nd.slice_axis(nd.ones((2, 5)), axis=1, begin=1, end=None).shape
    (2, 4)
    """
    size = data.shape[axis_of(axis, data.ndim)]
    if is_checked(size):
        inside = -size <= begin < size and -size <= (end or 0) <= size
        first, last = (size if at is None else at + size * (at < 0) for at in (begin, end))
        if not inside or first >= last:
            raise ValueError(f"[{begin}, {end}) is empty or out of range for axis {axis} of size {size}")
    return data[replaced([slice(None)] * data.ndim, axis, slice(begin, end))]


@operator("slice_like", any_dtype=["shape_like"])
def slice_like(data: Array, shape_like: Array, *, axes: Ints = ()) -> Array:
    """Cut the given axes, by default all, down to the sizes that `shape_like` has.

    Args:
        data: the array to cut. Each axis keeps its start.
        shape_like: the array whose sizes are used. Its values are not read.
        axes: the axes to cut. Negative ones count from the last axis of `data`.
    """
    limits = list(data.shape)
    for axis in axes or range(data.ndim):
        if axis_of(axis, data.ndim) >= shape_like.ndim:
            raise ValueError(f"shape_like has no axis {axis % data.ndim}. Choose the ones to cut with `axes`")
        limits[axis] = shape_like.shape[axis % data.ndim]
    return lax.slice(data, [0] * data.ndim, limits)


def per_axis(pattern: Sequence[Any], rank: int) -> list[Any]:
    """The pattern with an item for every axis, and no ellipsis."""
    used = sum(item is not None and item is not Ellipsis for item in pattern)
    dots = [at for at, item in enumerate(pattern) if item is Ellipsis]
    if used > rank or len(dots) > 1:
        raise IndexError(located(f"too many indices for an array of {rank} dimension(s)"))
    at = dots[0] if dots else len(pattern)
    return [*pattern[:at], *[(None, None, None)] * (rank - used), *pattern[at + 1 :]]


def _has_unchecked_arrays(attrs: Attrs) -> bool:
    return ARRAY in attrs["pattern"] and not attrs["checked"]


def _whole_arrays(box: Array, pattern: Sequence[Any], arrays: Sequence[Array]) -> list[Array]:
    """The index arrays as integers. NumPy checks their range itself."""
    items = [item for item in per_axis(pattern, box.ndim) if item is not None] if arrays else []
    axes = [axis for axis, item in enumerate(items) if item == ARRAY]
    if namespace(box) is not np:
        return [in_range(array, box.shape[axis], axis) for array, axis in zip(arrays, axes, strict=True)]
    for array, axis in zip(arrays, axes, strict=True):
        check_countable(array.dtype, box.shape[axis])
    return [array.astype("int64") for array in arrays]


def _key(pattern: Sequence[Any], arrays: Sequence[Array]) -> tuple[Any, ...]:
    indices = iter(arrays)
    return tuple(
        slice(*item) if isinstance(item, tuple) else next(indices) if item == ARRAY else item
        for item in pattern
    )


def _box(data: Array, starts: Sequence[Any], sizes: Ints) -> Array:
    """The block of `sizes` at `starts`, over the leading axes."""
    if namespace(data) is np:
        return data[(*(slice(a, a + n) for a, n in zip(starts, sizes, strict=True)), ...)]
    whole = (*sizes, *data.shape[len(sizes) :])
    return data if whole == data.shape else lax.dynamic_slice(data, _corner(data, starts), whole)


def _corner(data: Array, starts: Sequence[Any]) -> list[Any]:
    dtype = position_dtype(max((size for size in data.shape if isinstance(size, int)), default=0))
    return [jnp.asarray(start).astype(dtype) for start in (*starts, *[0] * (data.ndim - len(starts)))]


def _read(box: Array, pattern: Sequence[Any], arrays: Sequence[Array]) -> Array:
    indices = _whole_arrays(box, pattern, arrays)
    if namespace(box) is np or not arrays:
        return box[_key(pattern, indices)]
    return gathered(lambda data, *own: data.at[_key(pattern, own)].get(mode="fill"), box, *indices)


def _dtype_of_first(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes([inputs[0], outputs[0]])


_INDEXES: dict[str, Any] = {
    "dtype": _dtype_of_first,
    "checks": _has_unchecked_arrays,
    "sizes": ["sizes"],
    "in_mxnet": False,
}


def _reads_whole_rows(attrs: Attrs, shape: Ints) -> str | None:
    first, *rest = attrs["pattern"] or (None,)
    is_whole = attrs["sizes"] in ((), shape) and all(item in (..., (None, None, None)) for item in rest)
    return "index" if first == ARRAY and is_whole and len(rest) < len(shape) + (... in rest) else None


@operator("_index", row_mode=_reads_whole_rows, **_INDEXES, **REARRANGES)
def index(
    data: Array,
    *arrays: Array,
    pattern: Opaque,
    starts: Indices = (),
    sizes: Ints = (),
    numpy: bool = False,
    checked: bool = False,
) -> Array:
    """`data[key]`. The key applies to a box that can move without a new compilation.

    One element has shape (1,), or with `numpy` no axes. With `checked`, the arrays are in range.
    """
    found = _read(_box(data, starts, sizes), pattern, arrays)
    return found if numpy else namespace(data).atleast_1d(found)


def _assign(
    data: Array, value: Any, pattern: Sequence[Any], arrays: Sequence[Array], starts: Any, sizes: Ints
) -> Array:
    box = _box(data, starts, sizes)
    indices = _whole_arrays(box, pattern, arrays)
    if indices and namespace(box) is not np and tracing.flag is not None:  # after a fault, nothing is written
        indices[0] = jnp.where(tracing.flag[0] == 0, indices[0], jnp.iinfo(indices[0].dtype).max)
    key = _key(pattern, indices)
    if namespace(box) is np:  # the runtime hands over an array that nothing else uses
        box[key] = value.reshape(()) if np.size(value) == 1 else value
        return data
    value = jnp.asarray(value).astype(data.dtype)
    while value.ndim and value.shape[0] == 1:  # lets an array of one element fill a single place
        value = value[0]
    changed = box.at[key].set(value, mode="drop")
    return changed if box is data else lax.dynamic_update_slice(data, changed, _corner(data, starts))


@operator("_index_assign", **_INDEXES, **_ASSIGNS)
def index_assign(
    data: Array,
    value: Array,
    *arrays: Array,
    pattern: Opaque,
    starts: Indices = (),
    sizes: Ints = (),
    checked: bool = False,
) -> Array:
    """`data` after `data[key] = value`."""
    return _assign(data, value, pattern, arrays, starts, sizes)


@operator("_index_assign_scalar", **_INDEXES, **_ASSIGNS)
def index_assign_scalar(
    data: Array,
    *arrays: Array,
    scalar: Scalar,
    pattern: Opaque,
    starts: Indices = (),
    sizes: Ints = (),
    checked: bool = False,
) -> Array:
    """`data` after `data[key] = scalar`."""
    return _assign(data, scalar, pattern, arrays, starts, sizes)


@operator("_window", host=True, in_mxnet=False)
def window(data: Array, *, offset: Index, shape: Ints) -> Array:
    """The contiguous elements that a view shows."""
    return _box(data.reshape(-1), [offset], (math.prod(shape),)).reshape(shape)


@operator("_window_assign", in_mxnet=False, **_ASSIGNS)
def window_assign(data: Array, value: Array, *, offset: Index) -> Array:
    """`data` after a view of it was given a new value."""
    flat = _assign(data.reshape(-1), value.reshape(-1), (...,), (), [offset], (value.size,))
    return data if namespace(data) is np else flat.reshape(data.shape)
