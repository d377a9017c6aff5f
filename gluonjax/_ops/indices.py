"""Operators that make or convert indices, or that write through them into a copy."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.dtypes import INT64, is_float, is_wide
from gluonjax._ops.attributes import DType, Floats, Ints
from gluonjax._ops.facts import Attrs, Facts, axis_of, shape_of_first, tie_dtypes
from gluonjax._ops.gathering import positions, scatter_nd, whole
from gluonjax._ops.table import operator


def _whole(data: Array) -> Array:
    return data.astype("int64" if is_wide(data.dtype) else "int32")


def _strides(shape: Ints) -> list[int]:
    return [math.prod(shape[at + 1 :]) for at in range(len(shape))]


@operator("_ravel_multi_index", "ravel_multi_index", sizes=["shape"], differentiable=False)
def ravel_multi_index(data: Array, *, shape: Ints) -> Array:
    """The flat positions, in an array of `shape`, of the coordinates that the first axis holds.

    Args:
        data: (len(shape), *places), where row i holds the positions on axis i.
        shape: the shape of the array that is indexed, whose last axis varies fastest.
    """
    if data.ndim < 2 or data.shape[0] != len(shape):
        raise ValueError(f"data must have a row of coordinates for each of {len(shape)} axes")
    return jnp.stack([row * stride for row, stride in zip(_whole(data), _strides(shape), strict=True)]).sum(0)


@operator("_unravel_index", "unravel_index", sizes=["shape"], differentiable=False)
def unravel_index(data: Array, *, shape: Ints) -> Array:
    """The coordinates, on a new first axis, of flat positions in an array of `shape`.

    Args:
        data: flat positions, in an array of any shape.
        shape: the shape of the array that is indexed, whose last axis varies fastest.
    """
    flat = _whole(data)

    def is_huge(size: Any) -> bool:
        """Programs give the largest integer for a size that they do not know."""
        return isinstance(size, int) and size > np.iinfo(flat.dtype).max

    coordinates = [0 * flat if is_huge(stride) else flat // stride for stride in _strides(shape)]
    pairs = zip(coordinates, shape, strict=True)
    return jnp.stack([each % size if size > 0 and not is_huge(size) else each for each, size in pairs])


@operator("_contrib_index_array", differentiable=False)
def index_array(data: Array, *, axes: Ints | None = None, dtype: DType = INT64) -> Array:
    """The coordinates of each element, on a new last axis: all of them, or those on `axes`.

    Args:
        data: the array whose shape is used. Its values are not read.
        axes: the axes whose coordinates are given, in this order.
        dtype: the dtype of the result.
    """
    chosen = range(data.ndim) if axes is None else [axis_of(axis, data.ndim) for axis in axes]
    return jnp.stack([lax.broadcasted_iota("int32", data.shape, axis) for axis in chosen], -1)


def _copy_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    old, index, new = inputs
    shape_of_first(attrs, inputs, outputs)
    index.has_shape((None,))
    if old.shape is not None:
        new.has_shape((*(index.shape or ()), *old.shape[1:]))


@operator("_contrib_index_copy", shape=_copy_shape, any_dtype=["index_vector"])
def index_copy(old_tensor: Array, index_vector: Array, new_tensor: Array) -> Array:
    """`old_tensor`, with the rows of `new_tensor` at `index_vector`.

    Args:
        old_tensor: (rows, ...). It is copied, and not changed.
        index_vector: (n,), the rows to replace.
        new_tensor: (n, ...), their new values.
    """
    return old_tensor.at[whole(index_vector, old_tensor.shape[0])].set(new_tensor, mode="drop")


@operator("_scatter_set_nd", sizes=["shape"], shape=shape_of_first, any_dtype=["indices"])
def scatter_set_nd(lhs: Array, rhs: Array, indices: Array, *, shape: Ints) -> Array:
    """`lhs`, with `rhs` at `[indices[0], indices[1], ...]`."""
    if shape != lhs.shape:
        raise ValueError(f"shape must be that of lhs, but is {shape}")
    written = scatter_nd(jnp.ones(rhs.shape, bool), indices, shape=shape)
    return jnp.where(written, scatter_nd(rhs, indices, shape=shape), lhs)


def _places(a: Array, ind: Array) -> Any:
    rows = jnp.atleast_2d(ind)
    if rows.ndim > 2 or rows.shape[0] > a.ndim:
        raise ValueError("ind must be a matrix with a row for each indexed axis, and a column for each place")
    return a.at[tuple(map(whole, rows, a.shape))]


@operator("_npx_index_add", shape=shape_of_first, any_dtype=["ind", "val"])
def index_add(a: Array, ind: Array, val: Array) -> Array:
    """A copy of `a` with `val` added at `a[ind[0], ind[1], ...]`. A repeated place gets every addition.

    Args:
        a: the array to copy.
        ind: (m, places), where row i holds the positions on axis i.
        val: values that broadcast to `(places, *a.shape[m:])`.
    """
    return _places(a, ind).add(val.astype(a.dtype))


@operator("_npx_index_update", shape=shape_of_first, any_dtype=["ind", "val"])
def index_update(a: Array, ind: Array, val: Array) -> Array:
    """A copy of `a` with `val` at `a[ind[0], ind[1], ...]`.

    Args:
        a: the array to copy.
        ind: (m, places), where row i holds the positions on axis i.
        val: values that broadcast to `(places, *a.shape[m:])`.
    """
    return _places(a, ind).set(val.astype(a.dtype))


def _in_each_row(matrix: Array, indices: Array) -> None:
    if matrix.ndim != 2 or indices.shape != matrix.shape[:1]:
        raise ValueError("it takes a matrix, and one index for each of its rows")


@operator("fill_element_0index", shape=shape_of_first, any_dtype=["rhs"])
def fill_element(lhs: Array, mhs: Array, rhs: Array) -> Array:
    """The matrix `lhs`, with `mhs[i]` at column `rhs[i]` of each row.

    Args:
        lhs: (rows, columns). It is copied, and not changed.
        mhs: (rows,), the new values.
        rhs: (rows,), their columns. Those out of range are clipped.
    """
    _in_each_row(lhs, rhs)
    return lhs.at[jnp.arange(lhs.shape[0]), positions(rhs, lhs.shape[1])].set(mhs)


@operator("_onehot_encode", any_dtype=["lhs"], differentiable=False)
def onehot_encode(lhs: Array, rhs: Array) -> Array:
    """A matrix of the shape and dtype of `rhs`, with 1 at column `lhs[i]` of each row and 0 elsewhere."""
    _in_each_row(rhs, lhs)
    return lhs.astype("int32")[:, None] == jnp.arange(rhs.shape[1], dtype="int32")


def _histogram_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    outputs[0].has_dtype(attrs["dtype"])
    tie_dtypes([*inputs, outputs[1]])


@operator(
    "_histogram",
    outputs=lambda attrs: 2,
    optional={"bins": lambda attrs: attrs["bin_cnt"] is None},
    dtype=_histogram_dtype,
    differentiable=False,
)
def histogram(
    data: Array,
    bins: Array | None = None,
    *,
    bin_cnt: int | None = None,
    range: Floats | None = None,
    dtype: DType = INT64,
) -> list[Array]:
    """The counts and the edges of `bin_cnt` equal bins over `range`, or of the bins with edges `bins`."""
    if bins is None:
        if not bin_cnt or bin_cnt < 1 or range is None or len(range) != 2 or range[0] > range[1]:
            raise ValueError("bin_cnt must be positive, and needs a range of (lowest, highest)")
        margin = 0.5 * (range[0] == range[1])
        edges = np.linspace(range[0] - margin, range[1] + margin, bin_cnt + 1)
        bins = jnp.asarray(edges, data.dtype if is_float(data.dtype) else None)
    if bins.ndim != 1 or bins.size < 2:
        raise ValueError("bins must be a vector of at least two edges")
    values = data.ravel()
    at = jnp.minimum(jnp.searchsorted(bins, values, side="right"), bins.size - 1) - 1
    inside = (values >= bins[0]) & (values <= bins[-1])
    return [jnp.zeros(bins.size - 1, "int32").at[at].add(inside.astype("int32")), bins]
