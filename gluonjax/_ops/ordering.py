"""Sorting and selection. Equal values keep their order."""

from typing import Literal

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._ops.attributes import DType
from gluonjax._ops.facts import Attrs, Facts, axis_of, tie_dtypes
from gluonjax._ops.table import operator


def _ordered(data: Array, axis: int | None, ascending: bool) -> tuple[Array, Array, int]:
    """The data (flat if there is no axis), the positions that sort it, and the axis."""
    if axis is None:
        data, axis = data.reshape(-1), 0
    axis = axis_of(axis, data.ndim)
    return data, jnp.argsort(data, axis, descending=not ascending).astype("int32"), axis


@operator("sort", outputs=lambda attrs: ["output0"])
def sort(data: Array, *, axis: int | None = -1, is_ascend: bool = True) -> Array:
    """The values in order along an axis."""
    return jnp.take_along_axis(*_ordered(data, axis, is_ascend), mode="clip")


@operator("argsort", differentiable=False)
def argsort(data: Array, *, axis: int | None = -1, is_ascend: bool = True, dtype: DType = FLOAT32) -> Array:
    """The positions that put the values in order along an axis."""
    return _ordered(data, axis, is_ascend)[1]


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
    values, order, along = _ordered(data, axis, is_ascend)
    size = values.shape[along]
    if k > size:
        raise ValueError(f"k is {k}, but the axis has only {size} elements")
    count = k if k > 0 else size
    if ret_typ == "mask":
        return (jnp.argsort(order, along) < count).reshape(data.shape)
    best = order[(slice(None),) * along + (slice(count),)]
    if ret_typ == "indices":
        return best
    chosen = jnp.take_along_axis(values, best, along, mode="clip")
    return (chosen, best) if ret_typ == "both" else chosen
