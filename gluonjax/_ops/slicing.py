"""Slices, and the operators behind `x[...]`, assignment and views."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.errors import located
from gluonjax._ops.attributes import Index, Indices, Ints, Opaque, OptionalInts, Scalar
from gluonjax._ops.facts import Attrs, Facts, axis_of, replaced, shape_of_first, tie_dtypes
from gluonjax._ops.layout import namespace
from gluonjax._ops.table import operator

ARRAY = "array"
"""In a pattern, the place of the next index array. A slice is a (start, stop, step) tuple."""
_ASSIGNS = {"shape": shape_of_first, "host": True, "host_overwrites": True}


def _region(begin: OptionalInts, end: OptionalInts, step: OptionalInts) -> tuple[slice, ...]:
    return tuple(slice(*bounds) for bounds in zip_longest(begin, end, step))


@operator("slice", "crop", host=True)
def slice_(data: Array, *, begin: OptionalInts, end: OptionalInts, step: OptionalInts = ()) -> Array:
    """`data[begin[0]:end[0]:step[0], ...]`."""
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


@operator("slice_axis", host=True)
def slice_axis(data: Array, *, axis: int, begin: int, end: int | None) -> Array:
    """The range [begin, end) of one axis. Negative bounds count from its end."""
    size = data.shape[axis_of(axis, data.ndim)]
    if isinstance(size, int):
        inside = -size <= begin < size and -size <= (end or 0) <= size
        if not inside or not range(size)[begin:end]:
            raise ValueError(f"[{begin}, {end}) is empty or out of range for axis {axis} of size {size}")
    return data[replaced([slice(None)] * data.ndim, axis, slice(begin, end))]


@operator("slice_like", any_dtype=["shape_like"])
def slice_like(data: Array, shape_like: Array, *, axes: Ints = ()) -> Array:
    """Cut the given axes, by default all, down to the sizes that `shape_like` has."""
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


def _key(pattern: Sequence[Any], arrays: Sequence[Array]) -> tuple[Any, ...]:
    indices = (array.astype("int32") for array in arrays)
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
    return [*starts, *[np.int32(0)] * (data.ndim - len(starts))]


def _read(box: Array, key: tuple[Any, ...]) -> Array:
    return box[key] if namespace(box) is np else box.at[key].get(mode="clip")


def _dtype_of_first(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes([inputs[0], outputs[0]])


@operator("_index", dtype=_dtype_of_first, host=True)
def index(
    data: Array, *arrays: Array, pattern: Opaque, starts: Indices = (), sizes: Ints = (), numpy: bool = False
) -> Array:
    """`data[key]`. The key applies to a box that can move without a new compilation.

    One element has shape (1,), or with `numpy` no axes.
    """
    found = _read(_box(data, starts, sizes), _key(pattern, arrays))
    return found if numpy else namespace(data).atleast_1d(found)


def _assign(data: Array, value: Any, key: tuple[Any, ...], starts: Any, sizes: Ints) -> Array:
    box = _box(data, starts, sizes)
    if namespace(box) is np:  # the dispatcher hands over an array that nothing else uses
        box[key] = value.reshape(()) if np.size(value) == 1 else value
        return data
    value = jnp.asarray(value).astype(data.dtype)
    while value.ndim and value.shape[0] == 1:  # lets an array of one element fill a single place
        value = value[0]
    changed = box.at[key].set(value, mode="clip")
    return changed if box is data else lax.dynamic_update_slice(data, changed, _corner(data, starts))


@operator("_index_assign", dtype=_dtype_of_first, **_ASSIGNS)
def index_assign(
    data: Array, value: Array, *arrays: Array, pattern: Opaque, starts: Indices = (), sizes: Ints = ()
) -> Array:
    """`data` after `data[key] = value`."""
    return _assign(data, value, _key(pattern, arrays), starts, sizes)


@operator("_index_assign_scalar", dtype=_dtype_of_first, **_ASSIGNS)
def index_assign_scalar(
    data: Array, *arrays: Array, scalar: Scalar, pattern: Opaque, starts: Indices = (), sizes: Ints = ()
) -> Array:
    """`data` after `data[key] = scalar`."""
    return _assign(data, scalar, _key(pattern, arrays), starts, sizes)


@operator("_window", host=True)
def window(data: Array, *, offset: Index, shape: Ints) -> Array:
    """The contiguous elements that a view shows."""
    return _box(data.reshape(-1), [offset], (math.prod(shape),)).reshape(shape)


@operator("_window_assign", **_ASSIGNS)
def window_assign(data: Array, value: Array, *, offset: Index) -> Array:
    """`data` after a view of it was given a new value."""
    flat = _assign(data.reshape(-1), value.reshape(-1), (...,), [offset], (value.size,))
    return data if namespace(data) is np else flat.reshape(data.shape)
