"""Sorting and selection. Equal values keep their order."""

from collections.abc import Callable
from typing import Any, Literal

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._ops.attributes import DType
from gluonjax._ops.facts import Attrs, Facts, axis_of, tie_dtypes
from gluonjax._ops.table import operator


def first_positions(data: Array, axis: int, ascending: bool, count: int) -> Array:
    """Where the first `count` values in sorted order are."""
    order = jnp.argsort(data, axis, descending=not ascending).astype("int32")
    return order[(slice(None),) * axis + (slice(count),)]


def select(
    find: Callable[..., Array], data: Array, axis: int | None, k: int, ret_typ: str, is_ascend: bool
) -> Any:
    """`topk`, where `find` does the work of `first_positions`."""
    values, along = (data.reshape(-1), 0) if axis is None else (data, axis_of(axis, data.ndim))
    size = values.shape[along]
    if k > size:
        raise ValueError(f"k is {k}, but the axis has only {size} elements")
    best = find(values, along, is_ascend, k if k > 0 else size)
    if ret_typ == "mask":
        marked = jnp.put_along_axis(jnp.zeros(values.shape, bool), best, True, along, inplace=False)
        return marked.reshape(data.shape)
    if ret_typ == "indices":
        return best
    chosen = jnp.take_along_axis(values, best, along, mode="clip")
    return (chosen, best) if ret_typ == "both" else chosen


@operator("sort", outputs=lambda attrs: ["output0"])
def sort(data: Array, *, axis: int | None = -1, is_ascend: bool = True) -> Array:
    """The values in order along an axis."""
    return select(first_positions, data, axis, 0, "value", is_ascend)


@operator("argsort", differentiable=False)
def argsort(data: Array, *, axis: int | None = -1, is_ascend: bool = True, dtype: DType = FLOAT32) -> Array:
    """The positions that put the values in order along an axis."""
    return select(first_positions, data, axis, 0, "indices", is_ascend)


def _topk_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if attrs["ret_typ"] != "indices":
        tie_dtypes([inputs[0], outputs[0]])
    if attrs["ret_typ"] in ("indices", "both"):
        outputs[-1].has_dtype(attrs["dtype"])


@operator("topk", outputs=lambda a: 2 if a["ret_typ"] == "both" else 1, dtype=_topk_dtype)
def topk(
    data: Array,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: Literal["both", "indices", "mask", "value"] = "indices",
    is_ascend: bool = False,
    dtype: DType = FLOAT32,
) -> Array | tuple[Array, Array]:
    """The `k` largest, or smallest, values along an axis. With `k` below 1, all of them."""
    return select(first_positions, data, axis, k, ret_typ, is_ascend)
