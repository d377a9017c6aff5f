"""Operators that make an array from their attributes alone. Called eagerly, they run on the host."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._ops.attributes import DType, Ints, Opaque, Scalar
from gluonjax._ops.facts import Attrs, Facts, axis_of
from gluonjax._ops.table import operator


def shape_from_attribute(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """The output has the `shape` attribute, where 0 leaves a size for inference to fill in."""
    if attrs["shape"]:
        outputs[0].has_shape([size or None for size in attrs["shape"]])


@operator("_zeros", shape=shape_from_attribute, host=lambda shape, dtype: np.zeros(shape, dtype))
def zeros(*, shape: Ints = (), dtype: DType = FLOAT32) -> Array:
    """An array of zeros."""
    return jnp.zeros(shape, dtype)


@operator("_ones", shape=shape_from_attribute, host=lambda shape, dtype: np.ones(shape, dtype))
def ones(*, shape: Ints = (), dtype: DType = FLOAT32) -> Array:
    """An array of ones."""
    return jnp.ones(shape, dtype)


@operator("_full", shape=shape_from_attribute, host=lambda shape, dtype, value: np.full(shape, value, dtype))
def full(*, shape: Ints = (), dtype: DType = FLOAT32, value: Scalar) -> Array:
    """An array filled with one value."""
    return jnp.full(shape, value, dtype)


@operator("_set_value", sizes=["shape"], shape=shape_from_attribute)
def set_value(*, src: Scalar, shape: Ints = (), dtype: DType = FLOAT32) -> Array:
    """One value in every element of `out`."""
    return full(shape=shape, dtype=dtype, value=src)


@operator("_arange", host=True)
def arange(
    *,
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    dtype: DType = FLOAT32,
) -> Any:
    """Evenly spaced values in [start, stop), each repeated `repeat` times."""
    if infer_range and stop is None:
        raise ValueError("infer_range is not supported: give `stop`, or use contrib.arange_like")
    if step == 0 or repeat < 1:
        raise ValueError("step cannot be 0, and repeat must be at least 1")
    first, last = (0.0, start) if stop is None else (start, stop)
    count = max(math.ceil((last - first) / step), 0)
    return np.repeat(first + step * np.arange(count), repeat).astype(dtype)


@operator("_linspace", host=True)
def linspace(*, start: float, stop: float, num: int, endpoint: bool = True, dtype: DType = FLOAT32) -> Any:
    """`num` evenly spaced values from `start` to `stop`."""
    return np.linspace(start, stop, num, endpoint).astype(dtype)


@operator("_eye", host=lambda N, M, k, dtype: np.eye(N, M or N, k, dtype))
def eye(*, N: int, M: int = 0, k: int = 0, dtype: DType = FLOAT32) -> Array:
    """An N by M matrix with ones on the `k`th diagonal. M = 0 means N."""
    return jnp.eye(N, M or N, k, dtype)


@operator("_contrib_arange_like", differentiable=False, hints=["ctx"])
def arange_like(
    data: Array,
    *,
    start: float = 0.0,
    step: float = 1.0,
    repeat: int = 1,
    ctx: Opaque = None,
    axis: int | None = None,
) -> Array:
    """Evenly spaced values in the shape of `data`, or of one of its axes.

    Args:
        data: the array whose shape and dtype are used. Its values are not read.
        start: the first value.
        step: the difference between one value and the next.
        repeat: how many times each value occurs in a row.
        axis: if given, the result is a vector as long as this axis.
    """
    if repeat < 1:
        raise ValueError(f"repeat must be at least 1, not {repeat}")
    shape = data.shape if axis is None else (data.shape[axis_of(axis, data.ndim)],)
    return (start + step * (jnp.arange(math.prod(shape)) // repeat)).reshape(shape)
