"""Sorting and selection. Equal values keep their order."""

from collections.abc import Callable
from typing import Any, Literal

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import FLOAT32, is_float
from gluonjax._core.platforms import for_accelerator
from gluonjax._core.sizes import is_open
from gluonjax._ops.attributes import DType
from gluonjax._ops.facts import Attrs, Facts, axis_of, product, replaced, tie_dtypes
from gluonjax._ops.table import operator


def comparable(rows: Array) -> Array:
    """Floats whose bits compare as their values do: all zeros are alike, and all NaNs."""
    return jnp.where(jnp.isnan(rows), jnp.nan, jnp.where(rows == 0, 0, rows))


def first_positions(data: Array, axis: int, ascending: bool, count: int) -> Array:
    """Where the first `count` values in sorted order are."""
    size = data.shape[axis]
    if for_accelerator() and is_float(data.dtype) and not is_open((count, size)) and count < size:
        rows = comparable(jnp.moveaxis(lax.stop_gradient(data), axis, -1))
        return jnp.moveaxis(lax.top_k(-rows if ascending else rows, count)[1], -1, axis)
    order = jnp.argsort(data, axis, descending=not ascending).astype("int32")
    return order[(slice(None),) * axis + (slice(count),)]


def _check_count(k: int, size: int) -> None:
    if k > size:
        raise ValueError(f"k is {k}, but the axis has only {size} elements")


def select(
    find: Callable[..., Array], data: Array, axis: int | None, k: int, ret_typ: str, is_ascend: bool
) -> Any:
    """`topk`, where `find` does the work of `first_positions`."""
    values, along = (data.reshape(-1), 0) if axis is None else (data, axis_of(axis, data.ndim))
    size = values.shape[along]
    if isinstance(k, int):  # a symbol stands for a number that has passed the shape rule
        _check_count(k, size)
    best = find(values, along, is_ascend, k if k > 0 else size)
    if ret_typ == "mask":
        others = [lax.broadcasted_iota("int32", best.shape, each) for each in range(best.ndim)]
        return jnp.zeros(values.shape, bool).at[replaced(others, along, best)].set(True).reshape(data.shape)
    if ret_typ == "indices":
        return best
    chosen = jnp.take_along_axis(values, best, along, mode="clip")
    return (chosen, best) if ret_typ == "both" else chosen


@operator("sort", outputs=lambda attrs: ["output0"])
def sort(data: Array, *, axis: int | None = -1, is_ascend: bool = True) -> Array:
    """The values in order along an axis.

    Args:
        data: an array of any shape.
        axis: the axis to order along. With None, the array is flattened first.
        is_ascend: whether the smallest value comes first.

    >>> from gluonjax import nd
    >>> nd.sort(nd.array([3, 1, 2])).asnumpy().tolist()
    [1.0, 2.0, 3.0]
    """
    return select(first_positions, data, axis, 0, "value", is_ascend)


@operator("argsort", differentiable=False)
def argsort(data: Array, *, axis: int | None = -1, is_ascend: bool = True, dtype: DType = FLOAT32) -> Array:
    """The positions that put the values in order along an axis.

    Args:
        data: an array of any shape.
        axis: the axis to order along. With None, the array is flattened first.
        is_ascend: whether the smallest value comes first.
        dtype: the dtype of the positions. float32 is exact only up to 2**24.

    >>> from gluonjax import nd
    >>> nd.argsort(nd.array([3, 1, 2])).asnumpy().tolist()
    [1.0, 2.0, 0.0]
    """
    return select(first_positions, data, axis, 0, "indices", is_ascend)


def _topk_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if attrs["ret_typ"] != "indices":
        tie_dtypes([inputs[0], outputs[0]])
    if attrs["ret_typ"] in ("indices", "both"):
        outputs[-1].has_dtype(attrs["dtype"])


def _topk_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is None:
        return
    sizes, axis, k = (product(shape),) if attrs["axis"] is None else shape, attrs["axis"] or 0, attrs["k"]
    if isinstance(size := sizes[axis_of(axis, len(sizes))], int):
        _check_count(k, size)
    for output in outputs:
        output.has_shape(shape if attrs["ret_typ"] == "mask" else replaced(sizes, axis, k if k > 0 else size))


@operator(
    "topk",
    outputs=lambda a: 2 if a["ret_typ"] == "both" else 1,
    shape=_topk_shape,
    dtype=_topk_dtype,
    sizes=["k"],
)
def topk(
    data: Array,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: Literal["both", "indices", "mask", "value"] = "indices",
    is_ascend: bool = False,
    dtype: DType = FLOAT32,
) -> Array | tuple[Array, Array]:
    """The `k` largest, or smallest, values along an axis. With `k` below 1, all of them.

    Args:
        data: an array of any shape.
        axis: the axis to order along. With None, the array is flattened first.
        k: how many values to choose.
        ret_typ: "indices" gives their positions, "value" the values, and "both" the values and then the
            positions. "mask" gives an array of the shape of `data`, with 1 at those positions and 0
            elsewhere.
        is_ascend: whether the smallest values are chosen, and not the largest.
        dtype: the dtype of the positions. float32 is exact only up to 2**24.

    >>> from gluonjax import nd
    >>> nd.topk(nd.array([3, 9, 5]), k=2, ret_typ="value").asnumpy().tolist()
    [9.0, 5.0]
    """
    return select(first_positions, data, axis, k, ret_typ, is_ascend)
