"""From floats to 8 bits and back, and choosing the range."""

from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import FLOAT32, is_float
from gluonjax._ops.facts import Attrs, Facts, tie_shapes
from gluonjax._ops.quantized.ranges import (
    INT8,
    LEVELS,
    UINT8,
    Quantized,
    bound,
    calibration,
    chosen_dtype,
    dtype_rule,
    one_number_each,
    real_values,
    rounded,
    scale_for,
    scale_of,
    with_range,
)
from gluonjax._ops.table import operator

OutType = Literal["auto", "int8", "uint8"]


def _same_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([inputs[0], outputs[0]])
    one_number_each([*inputs[1:], *outputs[1:]])


def _asked_for(attrs: Attrs, inputs: Facts) -> np.dtype:
    return chosen_dtype(attrs["out_type"], (calibration(attrs) or [None])[0])


_TRAITS: dict[str, Any] = {"outputs": lambda attrs: 3, "shape": _same_shape, "differentiable": False}


def _narrowed(data: Array, scale: Array, dtype: np.dtype, low: Any, high: Any) -> Quantized:
    ends = (low, high) if dtype == UINT8 else (-bound(low, high), bound(low, high))
    return with_range(rounded(data.astype(FLOAT32) * scale, dtype), *ends)


@operator("_contrib_quantize", dtype=dtype_rule(_asked_for, 2), **_TRAITS)
def quantize(
    data: Array, min_range: Array, max_range: Array, *, out_type: Literal["int8", "uint8"] = "uint8"
) -> Quantized:
    """The data as integers, of which the largest stands for the larger end of the range; and that range.

    Args:
        data: floats of any shape.
        min_range, max_range: float32 arrays of shape (1,), the ends of the range that the integers stand for.
        out_type: "int8", whose range is symmetric around 0, or "uint8".

    Returns:
        The integers, and the two ends of their range.
    """
    scale = scale_of(np.iinfo(out_type).max, bound(min_range, max_range))
    return _narrowed(data, scale, np.dtype(out_type), min_range, max_range)


def _kept_or_asked_for(attrs: Attrs, inputs: Facts) -> np.dtype:
    return inputs[0].dtype if inputs[0].dtype in (INT8, UINT8) else _asked_for(attrs, inputs)


@operator("_contrib_quantize_v2", dtype=dtype_rule(_kept_or_asked_for, 0), **_TRAITS)
def quantize_v2(
    data: Array,
    *,
    out_type: OutType = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Quantized:
    """Like `quantize`, for a calibrated range or else the data's own. "auto" is uint8 for a range from 0.

    Args:
        data: floats of any shape. Data that already has 8 bits is passed on.
        out_type: "int8", "uint8", or "auto", which is uint8 if the calibrated range has no negative numbers.
        min_calib_range, max_calib_range: the range of the result, as numbers that calibration found. Give
            both or neither.

    Returns:
        The integers, and the two ends of their range.
    """
    ends = calibration(locals())
    if not is_float(data.dtype) and data.dtype.itemsize == 1:
        return with_range(data, *(ends or (0 if data.dtype == UINT8 else -LEVELS[INT8], LEVELS[data.dtype])))
    dtype, (low, high) = chosen_dtype(out_type, ends and ends[0]), ends or (data.min(), data.max())
    return _narrowed(data, scale_for(dtype, low, high), dtype, low, high)


@operator(
    "_contrib_dequantize", dtype=dtype_rule(lambda *_: FLOAT32, 2), shape=_same_shape, differentiable=False
)
def dequantize(
    data: Array, min_range: Array, max_range: Array, *, out_type: Literal["float32"] = "float32"
) -> Array:
    """The floats that the integers stand for.

    Args:
        data: int8, uint8 or int32 values of any shape.
        min_range, max_range: float32 arrays of shape (1,), the ends of the range that the integers stand for.
        out_type: must be "float32".
    """
    return real_values(data, min_range, max_range)


@operator("_contrib_requantize", dtype=dtype_rule(_asked_for, 2), **_TRAITS)
def requantize(
    data: Array,
    min_range: Array,
    max_range: Array,
    *,
    out_type: OutType = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Quantized:
    """From int32 to 8 bits, for a calibrated range or else the data's own.

    Args:
        data: int32 values of any shape.
        min_range, max_range: float32 arrays of shape (1,), the ends of the range that the integers stand for.
        out_type: "int8", "uint8", or "auto", which is uint8 if the calibrated range has no negative numbers.
        min_calib_range, max_calib_range: the range of the result, as numbers that calibration found. Give
            both or neither.

    Returns:
        The integers, and the two ends of their range.
    """
    ends, values = calibration(locals()), real_values(data, min_range, max_range)
    dtype, limit = chosen_dtype(out_type, ends and ends[0]), bound(*ends) if ends else jnp.abs(values).max()
    return _narrowed(values, scale_of(np.iinfo(dtype).max, limit), dtype, 0, limit)


_EMPTY = 1e-4
"""What an empty bin counts for. The others give it up in equal shares."""


def _divergences(hist: Array, reach: Array, levels: int) -> Array:
    """For each reach from the middle, how far the clipped histogram is from the same in `levels` steps.

    Sums over bins are differences of running totals, so the work for one reach does not grow with the bins.
    """
    first, last, size = len(hist) // 2 - reach, len(hist) // 2 + reach, 2 * reach + 1
    logs, is_used = jnp.log(jnp.maximum(hist, 1)), hist != 0

    def between(values: Array, borders: Array) -> Array:
        return jnp.diff(jnp.pad(values.cumsum(), (1, 0))[borders]).astype(hist.dtype)

    # As in MXNet, the first bin counts for no level, and the last level takes what is left over.
    borders = jnp.hstack([first + 1, first + jnp.arange(1, levels) * (size // levels), last + 1])
    counts, used = hist.astype("uint32"), is_used.astype("uint32")
    means = between(counts, borders) / jnp.maximum(between(used, borders), 1)
    inner = jnp.minimum(borders, last)
    totals, filled = between(counts, inner), between(used, inner)
    ends = between(counts, jnp.hstack([0 * first, first + 1, last, 0 * last + len(hist)]))[:, ::2]
    end_means = jnp.where(ends != 0, means[:, jnp.array([0, -1])], 0)
    given_up, given_up_by_means = (
        _EMPTY * (size / (filled.sum(1, keepdims=True) + (each != 0).sum(1, keepdims=True)) - 1)
        for each in (ends, end_means)
    )
    p, q = (
        jnp.where(ends != 0, ends - given_up, _EMPTY),
        jnp.where(end_means != 0, end_means - given_up_by_means, _EMPTY),
    )
    whole = inner[:, jnp.array([0, -1])]
    own = between(hist * logs, whole) - given_up * between(logs + is_used, whole)
    for power in range(2, 8):  # The rest of the series for (count - given_up) * log(count - given_up).
        inverses = between(is_used * jnp.maximum(hist, 1) ** (1.0 - power), whole)
        own += given_up**power / (power * (power - 1)) * inverses
    crossed = (totals - given_up * filled) * jnp.log(jnp.where(filled > 0, means - given_up_by_means, 1))
    loss = (own[:, 0] - crossed.sum(1) + (p * jnp.log(p / q)).sum(1)) / hist.sum()
    loss += jnp.log(((means * filled).sum(1) + end_means.sum(1)) / hist.sum())
    return jnp.where(jnp.isfinite(loss), loss, jnp.inf)


def _two_floats(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    one_number_each(outputs)


@operator(
    "_contrib_calibrate_entropy",
    outputs=lambda attrs: ("threshold", "divergence"),
    shape=_two_floats,
    differentiable=False,
)
def calibrate_entropy(
    hist: Array, hist_edges: Array, *, num_quantized_bins: int = 255
) -> tuple[Array, Array]:
    """The range at which a histogram around 0 loses least in quantizing, and that Kullback-Leibler loss.

    Args:
        hist: the counts of an odd number of bins, the middle one of which holds 0.
        hist_edges: the edges of the bins, of which there is one more.
        num_quantized_bins: the number of levels after quantizing.

    Returns:
        The upper end of the range and the loss, each of shape (1,).
    """
    (size,), levels = hist.shape, num_quantized_bins
    if hist_edges.shape != (size + 1,) or size % 2 == 0 or not 0 < levels <= size:
        raise ValueError(f"hist needs an odd number of bins, at least {levels}, and one more edge than bins")
    reaches = jnp.arange(levels // 2, size // 2 + 1)
    losses = _divergences(hist, reaches[:, None], levels)
    # Few samples give many ranges the same loss. The narrowest wins, and not the one that rounding favours.
    best = (losses <= losses.min() + 5e-7).argmax()
    return hist_edges[size // 2 + reaches[best] + 1].reshape(1), losses.min().reshape(1)
