"""Layers on quantized values. Each takes its float operator's inputs and attributes, and then ranges."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import FLOAT32, INT32
from gluonjax._core.public import like
from gluonjax._ops import (
    layout,
    normalization,
)
from gluonjax._ops.facts import Attrs, Facts, tie_shapes
from gluonjax._ops.quantized.ranges import (
    INT8,
    LEVELS,
    UINT8,
    WITH_RANGE,
    Quantized,
    as_totals,
    bound,
    calibration,
    dtype_rule,
    one_number_each,
    real_values,
    rounded,
    scale_for,
    with_range,
)
from gluonjax._ops.table import OPERATORS, Operator, enter, operator

Result = Callable[[Attrs, Facts], np.dtype | None]
_Parameter = inspect.Parameter
_LIMITS = {
    "Activation": '\n\nOf the activations below, only "relu" is supported.',
    "Pooling": '\n\nOf the poolings below, only "max" and "avg" are supported.',
}
"""What a docstring adds where the float operator can do more."""


def _of_input(attrs: Attrs, inputs: Facts) -> np.dtype | None:
    return inputs[0].dtype


def _like(
    name: str, plain_name: str, ranged: Sequence[str], result: Result = _of_input
) -> Callable[..., Any]:
    """Declares `compute(plain, attrs, **inputs)` as an operator with the signature of a float one.

    `plain` applies that one to floats. Each input in `ranged` has its range among the last inputs.
    """
    plain = OPERATORS[plain_name]
    ranges = [f"{end}_{each}" for each in ranged for end in ("min", "max")]
    optional = {n: plain.optional[n.rpartition("_")[2]] for n in (*plain.optional, *ranges) if "bias" in n}

    def range_count(attrs: Attrs, inputs: Facts) -> int:
        return len(inputs) - len(plain.input_names(attrs))

    def infer_plain(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        count = len(plain.input_names(attrs))
        one_number_each([*inputs[count:], *outputs[1:]])
        if plain.shape is not None:
            plain.shape(plain.with_defaults(attrs), inputs[:count], outputs[:1])
        elif inputs[0].complete:
            shape = jax.ShapeDtypeStruct(inputs[0].shape, FLOAT32)
            outputs[0].has_shape(jax.eval_shape(lambda data: plain.apply([data], attrs)[0], shape).shape)

    def declare(compute: Callable[..., Quantized]) -> Callable[..., Quantized]:
        def function(*values: Array, **given: Any) -> Quantized:
            named = dict(zip(inputs, values, strict=False)) | {n: given.pop(n) for n in inputs if n in given}
            return compute(lambda *floats: plain.apply(floats, given)[0], given, **named)

        inputs = [*plain.inputs, *ranges]
        keywords = [
            p for p in inspect.signature(plain.function).parameters.values() if p.kind is p.KEYWORD_ONLY
        ]
        signature = [*(_Parameter(each, _Parameter.POSITIONAL_OR_KEYWORD) for each in inputs), *keywords]
        vars(function).update(__signature__=inspect.Signature(signature))
        function.__doc__ = like(
            plain.function,
            (compute.__doc__ or "").format(plain_name) + _LIMITS.get(plain_name, ""),
            f"{', '.join(ranges)}: float32 arrays of shape (1,),\n"
            "the ends of the ranges that the integers stand for.",
        )
        traits: dict[str, Any] = {
            "shape": infer_plain,
            "dtype": dtype_rule(result, range_count),
            "hints": plain.hints,
        }
        enter(
            Operator(name, function, (), lambda _: WITH_RANGE, optional, differentiable=False, **traits), name
        )
        return compute

    return declare


def _moving_values(plain: Any, attrs: Attrs, data: Array, min_data: Array, max_data: Array) -> Quantized:
    """`{}` on 8-bit integers. It gives integers, and the two ends of their range, which stays."""
    if attrs.get("act_type", "relu") != "relu" or attrs.get("pool_type", "max") not in ("max", "avg"):
        raise ValueError("the only activation is 'relu', and the only poolings are 'max' and 'avg'")
    return with_range(rounded(plain(data.astype(FLOAT32)), data.dtype), min_data, max_data)


for _short, _plain in {"act": "Activation", "flatten": "Flatten", "pooling": "Pooling"}.items():
    _like(f"_contrib_quantized_{_short}", _plain, ["data"])(_moving_values)


@_like("_contrib_quantized_embedding", "Embedding", ["weight"], lambda attrs, inputs: inputs[1].dtype)
def _embedding(plain: Any, attrs: Attrs, data: Array, weight: Array, **ends: Array) -> Quantized:
    """Rows of a quantized table, and its range."""
    return with_range(plain(data, weight), ends["min_weight"], ends["max_weight"])


def whole_share(*dtypes: np.dtype) -> float:
    """MXNet works out the range of an int32 product from 127 and 255, and not from `LEVELS`."""
    return math.prod(np.iinfo(each).max / LEVELS[each] for each in dtypes)


def product_totals(
    plain: Any, data: Array, weight: Array, bias: Any, ends: Attrs, whole: Any = jnp.round
) -> tuple[Array, Array]:
    """A layer's sums of products of integers, with its bias in their scale; and that scale.

    They are added up as floats, which is exact up to 2**24 and far quicker than in integers.
    """
    scale = scale_for(data.dtype, ends["min_data"], ends["max_data"])
    scale *= scale_for(weight.dtype, ends["min_weight"], ends["max_weight"])
    floats = [data.astype(FLOAT32), weight.astype(FLOAT32)]
    if bias is not None:
        floats.append(whole(real_values(bias, ends["min_bias"], ends["max_bias"]) * scale))
    return plain(*floats), scale


def _product(
    plain: Any, attrs: Attrs, data: Array, weight: Array, bias: Any = None, **ends: Array
) -> Quantized:
    """`{}` on 8-bit data, weights and bias. It gives int32, and the two ends of its range."""
    totals, scale = product_totals(plain, data, weight, bias, ends, jnp.trunc)
    return as_totals(totals, scale * whole_share(data.dtype, weight.dtype))


for _short, _plain in {"conv": "Convolution", "fully_connected": "FullyConnected"}.items():
    _like(f"_contrib_quantized_{_short}", _plain, ["data", "weight", "bias"], lambda *_: INT32)(_product)


def _signed(data: Array, low: Array, high: Array, factor: float = 0.5) -> Array:
    """The real values, after uint8 has lost a bit to become int8."""
    return real_values(
        rounded(data.astype(FLOAT32) * factor, INT8) if data.dtype == UINT8 else data, low, high
    )


def _calibrated(values: Array, dtype: np.dtype, ends: tuple[float, float]) -> Quantized:
    return with_range(rounded(values * scale_for(dtype, *ends), dtype), *ends)


def _norm_shapes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([inputs[0], outputs[0]])
    for fact in inputs[1:5]:
        fact.has_shape(inputs[0].shape and [inputs[0].shape[attrs["axis"]]])
    one_number_each([*inputs[5:], *outputs[1:]])


def norm_factors(
    gamma: Array, beta: Array, mean: Array, variance: Array, attrs: Attrs
) -> tuple[Array, Array]:
    """BatchNorm in prediction, as a factor and a term for each channel."""
    factor = (1 if attrs["fix_gamma"] else gamma) / jnp.sqrt(variance + attrs["eps"])
    return factor, beta - mean * factor


MOVING = {"state": ("moving_mean", "moving_var"), "writes_state": lambda attrs: False}
_TRAITS: dict[str, Any] = {"outputs": lambda attrs: WITH_RANGE, "differentiable": False}


@operator(
    "_contrib_quantized_batch_norm",
    shape=_norm_shapes,
    dtype=dtype_rule(lambda *_: INT8, 6),
    hints=["momentum", "use_global_stats", "output_mean_var", "cudnn_off"],
    **MOVING | _TRAITS,
)
def quantized_batch_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    min_data: Array,
    max_data: Array,
    *,
    eps: float = 1e-3,
    fix_gamma: bool = True,
    axis: int = 1,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> tuple[Array, ...]:
    """BatchNorm by the moving statistics, as int8 in the calibrated range.

    Args:
        data: int8 or uint8 values, with the channels on `axis`.
        gamma, beta: floats, (channels,): the scale and the shift.
        moving_mean, moving_var: floats, (channels,): the statistics, which are only read.
        min_data, max_data: float32 arrays of shape (1,), the ends of the range of `data`.
        eps: added to the variance, so that nothing is divided by 0.
        fix_gamma: if true, 1 is used in place of `gamma`.
        axis: the axis of the channels.
        min_calib_range, max_calib_range: the range of the result, as numbers. Both are needed.

    Returns:
        The integers, and the two ends of their range.
    """
    attrs = locals()
    if (ends := calibration(attrs)) is None:
        raise ValueError("it needs min_calib_range and max_calib_range. Calibrate the model")
    factors = norm_factors(gamma, beta, moving_mean, moving_var, attrs)
    factor, term = (normalization.along(each, axis, data.ndim) for each in factors)
    values = _signed(data, min_data, max_data, LEVELS[INT8] / LEVELS[UINT8])
    return *_calibrated(values * factor + term, INT8, ends), moving_mean, moving_var


def _pair_shapes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([*inputs[:2], outputs[0]])
    one_number_each([*inputs[2:], *outputs[1:]])


def _dtype_of_sum(attrs: Attrs, inputs: Sequence[Any]) -> np.dtype | None:
    if calibration(attrs) is None:
        return INT32
    return None if any(each.dtype is None for each in inputs[:2]) else _common(inputs[:2])


def _common(parts: Sequence[Any]) -> np.dtype:
    return UINT8 if all(each.dtype == UINT8 for each in parts) else INT8


@operator(
    "_contrib_quantized_elemwise_add", shape=_pair_shapes, dtype=dtype_rule(_dtype_of_sum, 4), **_TRAITS
)
def quantized_elemwise_add(
    lhs: Array,
    rhs: Array,
    lhs_min: Array,
    lhs_max: Array,
    rhs_min: Array,
    rhs_max: Array,
    *,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Quantized:
    """The sum, as 8 bits in a calibrated range and otherwise as int32.

    Args:
        lhs, rhs: 8-bit arrays of one shape.
        lhs_min, lhs_max, rhs_min, rhs_max: float32 arrays of shape (1,), the ends of each operand's range.
        min_calib_range, max_calib_range: the range of the result, as numbers that calibration found. Give
            both or neither.

    Returns:
        The integers, and the two ends of their range.
    """
    ends = calibration(locals())
    read: Any = real_values if lhs.dtype == rhs.dtype else _signed
    total = read(lhs, lhs_min, lhs_max) + read(rhs, rhs_min, rhs_max)
    if ends is not None:
        return _calibrated(total, _common([lhs, rhs]), ends)
    scale = LEVELS[INT32] / (bound(lhs_min, lhs_max) + bound(rhs_min, rhs_max))
    return as_totals(total * scale, scale)


def output_names(attrs: Attrs) -> Sequence[str]:
    """Of an operator that can give floats, or integers with their range."""
    return WITH_RANGE if attrs.get("quantized", True) and not attrs["enable_float_output"] else ("output",)


def output_dtype(attrs: Attrs, narrow: np.dtype = INT8) -> np.dtype:
    return FLOAT32 if len(output_names(attrs)) == 1 else narrow if calibration(attrs) else INT32


def finished(
    totals: Array, scale: Array, attrs: Attrs, factors: Sequence[np.dtype], narrow: np.dtype = INT8
) -> tuple[Array, ...]:
    """Sums of products in this scale as floats, as 8 bits in a calibrated range, or as int32."""
    if attrs["enable_float_output"]:
        return (totals / scale,)
    ends = calibration(attrs)
    return (
        as_totals(totals, scale * whole_share(*factors))
        if ends is None
        else _calibrated(totals / scale, narrow, ends)
    )


@operator(
    "_contrib_quantized_elemwise_mul",
    outputs=output_names,
    shape=_pair_shapes,
    dtype=dtype_rule(lambda attrs, inputs: output_dtype(attrs), 4),
    differentiable=False,
)
def quantized_elemwise_mul(
    lhs: Array,
    rhs: Array,
    lhs_min: Array,
    lhs_max: Array,
    rhs_min: Array,
    rhs_max: Array,
    *,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    enable_float_output: bool = False,
) -> tuple[Array, ...]:
    """The product, as floats, as int8 in a calibrated range, or as int32.

    Args:
        lhs, rhs: 8-bit arrays of one shape.
        lhs_min, lhs_max, rhs_min, rhs_max: float32 arrays of shape (1,), the ends of each operand's range.
        min_calib_range, max_calib_range: the range of the result, as numbers that calibration found. Give
            both or neither.
        enable_float_output: if true, the only output is float32. If not, the two ends of its range follow the
            integers.
    """
    attrs, products = locals(), lhs.astype(FLOAT32) * rhs.astype(FLOAT32)
    scale = scale_for(lhs.dtype, lhs_min, lhs_max) * scale_for(rhs.dtype, rhs_min, rhs_max)
    if (
        ends := calibration(attrs)
    ) is not None and not enable_float_output:  # here MXNet cuts, and does not round
        return with_range(rounded(jnp.trunc(products * (scale_for(INT8, *ends) / scale)), INT8), *ends)
    return finished(products, scale, attrs, [lhs.dtype, rhs.dtype])


def _joined_shapes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    layout.concat_shape(attrs, inputs[: len(inputs) // 3], outputs[:1])
    one_number_each([*inputs[len(inputs) // 3 :], *outputs[1:]])


def _dtype_of_joined(attrs: Attrs, inputs: Facts) -> np.dtype | None:
    parts = inputs[: len(inputs) // 3]
    return None if any(each.dtype is None for each in parts) else _common(parts)


@operator(
    "_contrib_quantized_concat",
    shape=_joined_shapes,
    dtype=dtype_rule(_dtype_of_joined, lambda attrs, inputs: len(inputs) // 3 * 2),
    **_TRAITS,
)
def quantized_concat(*data: Array, dim: int = 1) -> Quantized:
    """Joins arrays in a range that holds them all. The two ends of each one's range follow the arrays.

    Args:
        *arrays: n 8-bit arrays, and then the minimum and the maximum of the first, of the second and so on.
        dim: the axis along which they are joined.

    Returns:
        The integers, and the two ends of their range.
    """
    if len(data) % 3:
        raise ValueError("it takes the arrays, and then the two ends of each one's range")
    parts, ends = data[: len(data) // 3], data[len(data) // 3 :]
    dtype, low, high = (
        _common(parts),
        jnp.stack(ends[::2]).min(initial=0),
        jnp.stack(ends[1::2]).max(initial=0),
    )
    factors = [
        scale_for(dtype, low, high) / scale_for(p.dtype, *ends[2 * at : 2 * at + 2])
        for at, p in enumerate(parts)
    ]
    scaled = [
        rounded(part.astype(FLOAT32) * factor, dtype) for part, factor in zip(parts, factors, strict=True)
    ]
    return with_range(jnp.concatenate(scaled, dim), low, high)
