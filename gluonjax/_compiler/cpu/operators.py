"""The operators that the CPU passes put in a graph. They are not in the public table."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler.cpu import (
    channels_first,
    convolution,
    normalization,
    ordering,
    planes,
    pooling,
    products,
    recurrence,
    regrouping,
    softmax,
    transposed,
)
from gluonjax._compiler.cpu.ffi import convolution as in_c
from gluonjax._compiler.cpu.ffi import filters, moves, padding, pairs
from gluonjax._compiler.cpu.ffi import normalization as normalization_in_c
from gluonjax._compiler.cpu.ffi import planes as planes_in_c
from gluonjax._compiler.cpu.ffi import pooling as pooling_in_c
from gluonjax._compiler.cpu.ffi.calls import with_gradient_of
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.attributes import Opaque
from gluonjax._ops.facts import Attrs, Facts, replaced, tie_dtypes
from gluonjax._ops.gathering import positions
from gluonjax._ops.linear import feature_rows
from gluonjax._ops.normalization import along, moving_average
from gluonjax._ops.ordering import select
from gluonjax._ops.pooling import window_counts
from gluonjax._ops.rnn import run_layers
from gluonjax._ops.storing import stored


def _private(name: str, **traits: Any) -> Callable[[Callable[..., Any]], Operator]:
    """Errors show `name`, which is that of the operator that the user wrote."""
    return lambda function: Operator(name, function, **traits)


@_private("FullyConnected")
def DENSE(data: Array, weight: Array, *, flatten: bool) -> Array:
    return products.times_transposed(feature_rows(data, flatten), weight)


@_private("_copy", sparse=True)
def STORE(data: Array) -> Array:
    return stored(data)


@_private("Reshape")
def SHAPED(data: Array, *, shape: Opaque) -> Array:
    return data.reshape(shape)


@_private("transpose")
def TO_LAST(data: Array) -> Array:
    return planes.to_last(data)


@_private("transpose")
def TO_FIRST(data: Array) -> Array:
    return planes.to_first(data)


@_private("Deconvolution")
def PHASE_FILTERS(weight: Array, *, slide: Opaque, groups: int) -> Array:
    return transposed.phase_filters(weight, slide, groups)


@_private("Deconvolution")
def TAP_FILTERS(weight: Array, *, groups: int) -> Array:
    return transposed.tap_filters(weight, groups)


@_private("Deconvolution")
def OVERLAP(data: Array, *, slide: Opaque, groups: int) -> Array:
    return transposed.overlap(data, slide, groups)


@_private("Deconvolution")
def INTERLEAVE(data: Array, *, strides: Opaque, groups: int, cuts: Opaque) -> Array:
    return transposed.interleave(data, strides, groups, cuts)


@_private("transpose")
def ROTATED(data: Array, *, cut: int) -> Array:
    return moves.rotated(data, 1, cut)


def _scaled(weight: Array, scales: Sequence[Array]) -> Array:
    for scale in scales:
        weight = weight * along(scale, 0, weight.ndim)
    return weight


@_private("Convolution")
def SCALED_FILTER(weight: Array, *scales: Array) -> Array:
    return _scaled(weight, scales)


@_private("Convolution", host=True)
def PANELS(weight: Array, *scales: Array, geometry: Opaque) -> Array:
    return filters.in_panels(_scaled(weight, scales), geometry)


@_private("Convolution", host=True)
def LARGEST_OF_TAPS(weight: Array, *scales: Array) -> Array:
    return _scaled(abs(weight).max(1, keepdims=True), scales)


@_private("Convolution")
def PREDICT(
    data: Array,
    panels: Array,
    *extras: Array,
    geometry: Opaque,
    has: Opaque,
    limits: Opaque,
    in_planes: bool = False,
) -> Array:
    """`has` names the `extras`."""
    bias, residual, largest = map(dict(zip(has, extras, strict=True)).get, ("bias", "residual", "largest"))
    if in_planes:
        return in_c.predict_in_planes(data, panels, bias, geometry, limits)
    result = in_c.predict(data, panels, bias, residual, geometry, limits)
    return result if largest is None else padding.in_outputs(result, largest, geometry.axes)


@_private("Convolution")
def PREDICT_PAIR(data: Array, *arrays: Array, geometries: Opaque, has_bias: Opaque, limits: Opaque) -> Array:
    """`arrays` are the panels of each of two layers, and after them its bias if it has one."""
    rest = iter(arrays)
    first, second = (
        pairs.Layer(next(rest), next(rest) if has else None, own)
        for has, own in zip(has_bias, limits, strict=True)
    )
    return pairs.predict(data, (first, second), *geometries)


@_private("Convolution")
def CONVOLVE_IN_C(
    data: Array, weight: Array, *biases: Array, geometry: Opaque, limits: Opaque, in_planes: bool = False
) -> Array:
    return in_c.convolve(data, weight, biases[0] if biases else None, geometry, limits.is_relu, in_planes)


@_private("Deconvolution")
def DECONVOLVE_IN_C(data: Array, weight: Array, *biases: Array, geometry: Opaque) -> Array:
    return in_c.transposed(data, weight, biases[0] if biases else None, geometry)


@_private("Convolution", host=True)
def ARRANGE_FILTER(weight: Array, *scales: Array, method: Opaque) -> Array:
    return convolution.arrange_filter(_scaled(weight, scales), method)


@_private("Convolution")
def CONVOLVE(data: Array, weight: Array, *, axes: Opaque, groups: int, method: Opaque) -> Array:
    return convolution.convolve(data, weight, axes, groups, method)


@_private("BatchNorm", outputs=lambda attrs: 2, host=True)
def FOLD_BATCH_NORM(
    gamma: Array, beta: Array, mean: Array, variance: Array, *biases: Array, eps: float, fix_gamma: bool
) -> list[Array]:
    """The scale and the shift that BatchNorm amounts to outside training."""
    if not isinstance(mean, np.ndarray):
        mean, variance = lax.stop_gradient((mean, variance))
    scale = (variance + eps) ** -0.5 * (1 if fix_gamma else gamma)
    return [scale, beta + (sum(biases) - mean) * scale]


@_private("BatchNorm", outputs=lambda attrs: 3)
def BATCH_NORM(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    *,
    eps: float,
    momentum: float,
    fix_gamma: bool,
    limits: Opaque,
) -> list[Array]:
    """With `limits` it runs in C, and with None it does not."""
    gamma = jnp.ones_like(gamma) if fix_gamma else gamma
    if limits is None:
        output, mean, variance = normalization.batch_norm(data, gamma, beta, eps)
    else:
        output, mean, variance = normalization_in_c.batch_norm(data, gamma, beta, eps, limits)
    pairs = ((moving_mean, mean), (moving_var, variance))
    return [output, *(moving_average(old, new, momentum) for old, new in pairs)]


@_private("LRN")
def LOCAL_RESPONSE(data: Array, *, alpha: float, beta: float, knorm: float, nsize: int, lanes: int) -> Array:
    plain = partial(normalization.local_response, alpha=alpha, beta=beta, knorm=knorm, size=nsize)
    if not lanes or beta != planes_in_c.RESPONSE_POWER:
        return plain(data)
    return with_gradient_of(plain, lambda x: planes_in_c.local_response(x, alpha, knorm, nsize))(data)


@_private("softmax")
def SOFTMAX(data: Array, *, axis: int) -> Array:
    return softmax.softmax(data, axis)


@_private("pick", any_dtype=["index"])
def PICKED_LOG_SOFTMAX(data: Array, index: Array, *, axis: int, mode: str, shape: Opaque) -> Array:
    labels = positions(index.reshape(replaced(data.shape, axis, 1)), data.shape[axis], mode)
    return softmax.picked_log_softmax(data, labels, axis).reshape(shape)


@_private("Pooling")
def MAX_POOL(data: Array, *, axes: Opaque, lanes: int = 0) -> Array:
    return pooling_in_c.max_pool(data, axes, lanes) if lanes else pooling.max_pool(data, axes)


@_private("Pooling")
def MAX_POOL_OF_PLANES(data: Array, *, axes: Opaque) -> Array:
    def plain(x: Array) -> Array:
        pooled = pooling.max_pool(x.reshape(-1, *x.shape[2:], 1), axes)
        return pooled.reshape(*x.shape[:2], *pooled.shape[1:-1])

    return with_gradient_of(plain, lambda x: planes_in_c.max_pool(x, axes))(data)


@_private("Pooling")
def SUM_POOL(data: Array, *, axes: Opaque, average: Opaque, lanes: int = 0) -> Array:
    """`average` is None, or the arguments of `window_counts`."""
    sums = pooling_in_c.sum_pool(data, axes, lanes) if lanes else pooling.sum_pool(data, axes)
    return sums if average is None else sums / window_counts(*average)[..., None].astype(data.dtype)


@_private("Pooling")
def GLOBAL_AVERAGE_POOL(data: Array) -> Array:
    return pooling.global_average_pool(data)


@_private("Pooling")
def GLOBAL_MAX_POOL(data: Array, *, positions: Opaque) -> Array:
    return pooling.global_max_pool(data, positions)


@_private("topk", outputs=OPERATORS["topk"].outputs, dtype=OPERATORS["topk"].dtype)
def SELECT(data: Array, *, axis: Opaque, k: int, ret_typ: str, is_ascend: bool, dtype: Opaque) -> Any:
    return select(ordering.first_positions, data, axis, k, ret_typ, is_ascend)


@_private("argmax", differentiable=False)
def EXTREME_POSITION(data: Array, *, axis: int, largest: bool, shape: Opaque) -> Array:
    return ordering.extreme_position(data, axis, largest).reshape(shape)


@_private("Convolution")
def FRAMES(data: Array, *, axis: Opaque) -> Array:
    return regrouping.frames(data, axis)


@_private("Convolution", host=True)
def FRAME_FILTER(weight: Array) -> Array:
    return weight.swapaxes(1, 2).reshape(weight.shape[0], -1, *weight.shape[3:])


@_private("Convolution")
def CELLS(data: Array, *, axes: Opaque) -> Array:
    return regrouping.cells(data, axes)


@_private("Convolution", host=True)
def CELL_FILTER(weight: Array, *, axes: Opaque) -> Array:
    return regrouping.cell_filter(weight, axes)


@_private("Convolution")
def CONVOLVE_BY_PATCHES(data: Array, weight: Array, *biases: Array, axes: Opaque) -> Array:
    result = channels_first.by_patches(data, weight, *axes)
    return sum((along(bias, 1, result.ndim) for bias in biases), result)


@_private("Convolution")
def CONVOLVE_BY_TERMS(data: Array, weight: Array, *biases: Array, axes: Opaque) -> Array:
    return channels_first.by_terms(data, weight, biases[0] if biases else None, axes)


@_private("Convolution")
def CONVOLVE_PLANES(data: Array, weight: Array, *biases: Array, axes: Opaque, lanes: int) -> Array:
    return with_gradient_of(
        lambda x, weight, bias: channels_first.by_terms(x, weight, bias, axes),
        lambda x, weight, bias: planes_in_c.convolve(x, weight, bias, axes, lanes),
    )(data, weight, biases[0] if biases else None)


def _dtype_of_data(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes([inputs[0], *outputs])


@_private("RNN", outputs=lambda attrs: attrs["results"], dtype=_dtype_of_data)
def RECURRENT(
    data: Array, *arrays: Array, parts: int, results: int, settings: Opaque, lanes: int, key: Array
) -> list[Array]:
    """`arrays` are the `parts` of the parameters, then the operator's other inputs."""
    return run_layers(
        data, arrays[:parts], arrays[parts:], dict(settings), key, partial(recurrence.sweep, lanes=lanes)
    )
