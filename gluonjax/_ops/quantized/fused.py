"""The layers that MXNet's oneDNN back end fuses with what follows them, in floats or in 8 bits.

In a file such a node has a subgraph. Here that is its attribute `subgraph`, as JSON, since it is only a
description: the node takes other inputs than the subgraph does, and computes it in another way.
"""

import functools
import json
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._ops.facts import Attrs, Fact, Facts
from gluonjax._ops.normalization import along
from gluonjax._ops.quantized.layers import (
    MOVING,
    finished,
    norm_factors,
    output_dtype,
    output_names,
    product_totals,
)
from gluonjax._ops.quantized.ranges import (
    INT8,
    LEVELS,
    UINT8,
    calibration,
    dtype_rule,
    one_number_each,
    real_values,
    rounded,
    scale_for,
    scale_of,
)
from gluonjax._ops.table import OPERATORS, Operator, operator

LAYERS = {"_sg_mkldnn_conv": "Convolution", "_sg_mkldnn_fully_connected": "FullyConnected"}
_AFTER_A_LAYER = (
    "BatchNorm",
    "elemwise_add",
    "Activation",
    "LeakyReLU",
    "clip",
    "abs",
    "exp",
    "sqrt",
    "square",
)


class Link(NamedTuple):
    op: Operator
    attrs: Attrs

    def __call__(self, *values: Array) -> Array:
        """Numbers come as arrays, as the compiler hands them to every operator."""
        numbers = {name: jnp.float32(self.attrs[name]) for name in self.op.runtime if name in self.attrs}
        keys = {"key": None} if self.op.random else {}
        return self.op.apply(values, {**self.attrs, **numbers, **keys})[0]


@functools.lru_cache(maxsize=1024)
def links(subgraph: str) -> list[Link]:
    """The layer, and each operator that follows it."""
    found: list[Link] = []
    for node in json.loads(subgraph)["nodes"]:
        if node["op"] != "null":
            if node["op"] not in (_AFTER_A_LAYER if found else LAYERS.values()):
                raise ValueError(f"a subgraph with {node['op']!r} at this place is not supported")
            op = OPERATORS[node["op"]]
            given = {key: value for key, value in node.get("attrs", {}).items() if key in op.attributes}
            found.append(
                Link(op, op.with_defaults(op.parse({k: v for k, v in given.items() if v != "None"})))
            )
    if not found:
        raise ValueError("its subgraph has no operator")
    return found


def _has_bias(attrs: Attrs) -> bool:
    return not links(attrs["subgraph"])[0].attrs["no_bias"]


def _is_never_negative(last: Link) -> bool:
    kind = last.attrs.get("act_type", last.op.name)
    return (
        kind in ("relu", "sigmoid", "softrelu", "abs", "exp", "sqrt", "square")
        or last.attrs.get("a_min") == 0
    )


def _narrow_dtype(attrs: Attrs) -> np.dtype:
    return UINT8 if _is_never_negative(links(attrs["subgraph"])[-1]) else INT8


def _rules(name: str) -> dict[str, Any]:
    def named(attrs: Attrs, inputs: Facts) -> dict[str, Fact]:
        return dict(zip(OPERATORS[name].input_names(attrs), inputs, strict=True))

    def ranges(attrs: Attrs, inputs: Facts) -> list[Fact]:
        return [fact for key, fact in named(attrs, inputs).items() if key.startswith(("min_", "max_"))]

    def shapes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        layer = links(attrs["subgraph"])[0]
        if layer.op.shape is not None:
            layer.op.shape(layer.attrs, inputs[: 2 + _has_bias(attrs)], outputs[:1])
        for key, fact in named(attrs, inputs).items():
            if key in ("gamma", "beta", "moving_mean", "moving_var"):
                fact.has_shape([layer.attrs["num_filter"]])
            elif key == "sum":
                fact.has_shape(outputs[0].shape)
        one_number_each([*ranges(attrs, inputs), *outputs[1:]])

    def result(attrs: Attrs, inputs: Facts) -> np.dtype:
        stored = INT8 if _has_quantized_weights(attrs) else FLOAT32
        for key, fact in named(attrs, inputs).items():
            if key not in ("data", "sum") and not key.startswith(("min_", "max_")):
                fact.has_dtype(stored)
        return output_dtype(attrs, _narrow_dtype(attrs))

    dtypes = dtype_rule(result, lambda attrs, inputs: len(ranges(attrs, inputs)))
    return {"shape": shapes, "dtype": dtypes, "outputs": output_names}


def _with_scaled_weights(
    layer: Link, data: Array, weight: Array, bias: Array | None, scale: Array, by_channel: bool
) -> tuple[Array, Array]:
    """Quantizes float weights. Gives the sums of products and their scale, which may differ by filter."""
    largest = jnp.abs(weight).reshape(len(weight), -1).max(1)
    scales = scale_of(LEVELS[INT8], largest if by_channel else largest.max(keepdims=True))
    if bias is not None and by_channel:  # the bias must fit in an int32
        scales = jnp.minimum(scales, 2.0**30 / jnp.abs(bias) / scale)
    narrow = rounded(weight * along(scales, 0, weight.ndim), INT8).astype(FLOAT32)
    totals = layer(
        data.astype(FLOAT32), narrow, *([] if bias is None else [jnp.round(bias * (scales * scale))])
    )
    channel_axis = 1 if layer.op.name == "Convolution" else -1
    return totals, along(scales * scale, channel_axis, totals.ndim) if by_channel else scales[0] * scale


def _rest_of(chain: list[Link], values: Array, addend: Array | None = None) -> Array:
    for link in chain[1:]:
        if link.op.name != "BatchNorm":
            values = link(values) if link.op.name != "elemwise_add" else values + addend  # type: ignore[operator]
    return values


def _takes_sum(attrs: Attrs) -> bool:
    return attrs["with_sum"] and not attrs["dedup_sum"]


@operator(
    "_sg_mkldnn_conv",
    optional={
        "bias": _has_bias,
        **dict.fromkeys(("gamma", "beta", "moving_mean", "moving_var"), lambda attrs: attrs["with_bn"]),
        "sum": _takes_sum,
        **dict.fromkeys(("min_data", "max_data"), lambda attrs: attrs["quantized"]),
        **dict.fromkeys(("min_sum", "max_sum"), lambda attrs: attrs["quantized"] and _takes_sum(attrs)),
    },
    **MOVING | _rules("_sg_mkldnn_conv"),
)
def fused_convolution(
    data: Array,
    weight: Array,
    bias: Any = None,
    gamma: Any = None,
    beta: Any = None,
    moving_mean: Any = None,
    moving_var: Any = None,
    sum: Any = None,
    min_data: Any = None,
    max_data: Any = None,
    min_sum: Any = None,
    max_sum: Any = None,
    *,
    subgraph: str,
    with_bn: bool = False,
    with_act: bool = False,
    with_relu: bool = False,
    with_sum: bool = False,
    with_postsum_act: bool = False,
    with_postsum_relu: bool = False,
    dedup_sum: bool = False,
    quantized: bool = False,
    enable_float_output: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> tuple[Array, ...]:
    """A convolution with its BatchNorm, sum and activation. Its weights are floats, which it quantizes."""
    attrs, chain, states = locals(), links(subgraph), (moving_mean, moving_var) if with_bn else ()
    if with_bn:
        factor, term = norm_factors(gamma, beta, moving_mean, moving_var, chain[1].attrs)
        weight, bias = weight * along(factor, 0, weight.ndim), term if bias is None else bias * factor + term
    layer = Link(chain[0].op, {**chain[0].attrs, "no_bias": bias is None})
    if dedup_sum:
        sum, min_sum, max_sum = data, min_data, max_data
    if not quantized:
        return _rest_of(chain, layer(data, weight, *([] if bias is None else [bias])), sum), *states
    by_channel = enable_float_output or calibration(attrs) is not None
    totals, scale = _with_scaled_weights(
        layer, data, weight, bias, scale_for(data.dtype, min_data, max_data), by_channel
    )
    values = _rest_of(chain, totals / scale, real_values(sum, min_sum, max_sum) if with_sum else None)
    return *finished(values * scale, scale, attrs, [data.dtype, INT8], _narrow_dtype(attrs)), *states


def _has_quantized_weights(attrs: Attrs) -> bool:
    return attrs["quantized"] and not attrs.get("channel_wise_quantize", True)


@operator(
    "_sg_mkldnn_fully_connected",
    optional={
        "bias": _has_bias,
        **dict.fromkeys(("min_data", "max_data"), lambda attrs: attrs["quantized"]),
        **dict.fromkeys(("min_weight", "max_weight"), _has_quantized_weights),
        **dict.fromkeys(
            ("min_bias", "max_bias"), lambda attrs: _has_quantized_weights(attrs) and _has_bias(attrs)
        ),
    },
    **_rules("_sg_mkldnn_fully_connected"),
)
def fused_fully_connected(
    data: Array,
    weight: Array,
    bias: Any = None,
    min_data: Any = None,
    max_data: Any = None,
    min_weight: Any = None,
    max_weight: Any = None,
    min_bias: Any = None,
    max_bias: Any = None,
    *,
    subgraph: str,
    with_eltwise: bool = False,
    with_relu: bool = False,
    quantized: bool = False,
    channel_wise_quantize: bool = False,
    enable_float_output: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> tuple[Array, ...]:
    """A dense layer with its activation. Its weights are int8, or with `channel_wise_quantize` floats."""
    attrs, chain = locals(), links(subgraph)
    if not quantized:
        return (_rest_of(chain, chain[0](data, weight, *([] if bias is None else [bias]))),)
    if channel_wise_quantize:
        by_channel = enable_float_output or calibration(attrs) is not None
        data_scale = scale_for(data.dtype, min_data, max_data)
        totals, scale = _with_scaled_weights(chain[0], data, weight, bias, data_scale, by_channel)
    else:
        totals, scale = product_totals(chain[0], data, weight, bias, attrs)
    return finished(
        _rest_of(chain, totals / scale) * scale, scale, attrs, [data.dtype, INT8], _narrow_dtype(attrs)
    )
