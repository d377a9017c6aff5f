"""Operators that read or write at positions given by another array. Indices may be floats."""

from typing import Literal

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._ops.attributes import DType, Ints
from gluonjax._ops.facts import Attrs, Facts, axis_of, replaced, tie_dtypes
from gluonjax._ops.reshaping import without_axis
from gluonjax._ops.table import operator


def positions(indices: Array, size: int, mode: str = "clip") -> Array:
    """`indices` as int32, clipped or wrapped into an axis of `size`."""
    if mode == "wrap":
        whole = indices if indices.dtype == jnp.int64 else indices.astype("int32")
        return (whole % size).astype("int32")
    if indices.dtype == jnp.int64:
        indices = jnp.clip(indices, 0, size - 1)
    return jnp.clip(indices.astype("int32"), 0, size - 1)


def _take_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is not None and inputs[1].shape is not None:
        along = axis_of(attrs["axis"], len(shape))
        outputs[0].has_shape((*shape[:along], *inputs[1].shape, *shape[along + 1 :]))


@operator("take", any_dtype=["indices"], shape=_take_shape)
def take(
    a: Array, indices: Array, *, axis: int = 0, mode: Literal["clip", "raise", "wrap"] = "clip"
) -> Array:
    """The slices of `a` at `indices` along an axis."""
    if mode == "raise":
        raise ValueError(
            "mode='raise' stops the program to check the indices, so it cannot be part of a compiled step, a "
            "pure function, exported HLO, or a loop or a branch in a graph. Use mode='clip' there"
        )
    along = axis_of(axis, a.ndim)
    return jnp.take(a, positions(indices, a.shape[along], mode), along, mode="clip")


def index_fits(index: Ints, data: Ints, axis: int) -> bool:
    """Whether an index of this shape has one position for each row of the data along `axis`."""
    return [size for size in index if size != 1] == [size for size in replaced(data, axis, 1) if size != 1]


def _pick_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is not None:
        dropped = without_axis(shape, attrs["axis"]) or (1,)
        outputs[0].has_shape(replaced(shape, attrs["axis"], 1) if attrs["keepdims"] else dropped)


def _assume_index_per_row(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """Only a guess, because the index may also keep the axis, with size 1."""
    data, index = inputs
    if data.shape is not None and index.shape is None:
        index.has_shape(without_axis(data.shape, attrs["axis"]) or (1,))


@operator(
    "pick", "choose_element_0index", any_dtype=["index"], shape=_pick_shape, guess=_assume_index_per_row
)
def pick(
    data: Array,
    index: Array,
    *,
    axis: int = -1,
    keepdims: bool = False,
    mode: Literal["clip", "wrap"] = "clip",
) -> Array:
    """One element along `axis` for each position on the other axes."""
    kept = replaced(data.shape, axis, 1)
    dropped = without_axis(data.shape, axis) or (1,)
    if not index_fits(index.shape, data.shape, axis):
        raise ValueError(f"index must have shape {dropped}, one position for each row of data")
    at = positions(index.reshape(kept), data.shape[axis], mode)
    return jnp.take_along_axis(data, at, axis, mode="clip").reshape(kept if keepdims else dropped)


@operator("batch_take", any_dtype=["indices"])
def batch_take(a: Array, indices: Array) -> Array:
    """`a[i, indices[i]]` for each row of a matrix."""
    return pick(a, indices, axis=1)


@operator("one_hot", differentiable=False)
def one_hot(
    indices: Array, *, depth: int, on_value: float = 1.0, off_value: float = 0.0, dtype: DType = FLOAT32
) -> Array:
    """A new last axis with `on_value` at each index. An index out of range gives only `off_value`."""
    if depth < 0:
        raise ValueError(f"depth cannot be negative, but is {depth}")
    chosen = indices.astype("int32")[..., None] == jnp.arange(depth, dtype="int32")
    return jnp.where(chosen, on_value, off_value)


@operator("gather_nd", any_dtype=["indices"])
def gather_nd(data: Array, indices: Array) -> Array:
    """`data[indices[0], indices[1], ...]`."""
    return jnp.atleast_1d(data.at[tuple(indices.astype("int32"))].get(mode="clip"))


@operator("scatter_nd", any_dtype=["indices"])
def scatter_nd(data: Array, indices: Array, *, shape: Ints) -> Array:
    """Zeros of `shape`, with `data` at `[indices[0], indices[1], ...]`."""
    needed = (*indices.shape[1:], *shape[indices.shape[0] :]) or (1,)
    if data.shape != needed:
        raise ValueError(f"data must have shape {needed}, to fill these positions of {shape}")
    return jnp.zeros(shape, data.dtype).at[tuple(indices.astype("int32"))].set(data, mode="drop")


def _embedding_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    inputs[1].has_shape((attrs["input_dim"], attrs["output_dim"]))
    if inputs[0].shape is not None:
        outputs[0].has_shape((*inputs[0].shape, attrs["output_dim"]))


def _embedding_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes([inputs[1], outputs[0]])
    if inputs[1].dtype is None:  # a table that was cast overrides the attribute
        inputs[1].dtype = outputs[0].dtype = attrs["dtype"]


@operator("Embedding", shape=_embedding_shape, dtype=_embedding_dtype)
def embedding(
    data: Array,
    weight: Array,
    *,
    input_dim: int,
    output_dim: int,
    dtype: DType = FLOAT32,
    sparse_grad: bool = False,
) -> Array:
    """The rows of `weight` at the ids in `data`, which are clipped into range."""
    return take(weight, data)
