"""ONNX's own forms of the big layers, for which runtimes have fast kernels and fusions.

Each takes the node's attributes, the shapes of the plain operator's results, and the inputs. It returns
None for a case that it leaves to the translation of the operator's JAX function.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.sizes import is_open
from gluonjax._graph.ir import Graph, Node
from gluonjax._onnx.direct import direct, several
from gluonjax._ops.convolution import channels_last, transposed_edges, window_of
from gluonjax._ops.facts import Attrs
from gluonjax._ops.pooling import pooling_edges
from gluonjax._ops.requirements import tracing
from gluonjax._ops.rnn import flat_layout, unpack

_ACTIVATIONS = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softrelu": "Softplus",
    "softsign": "Softsign",
}
_RECURRENT: dict[str, Any] = {
    "lstm": ("LSTM", (0, 3, 1, 2), {}),
    "gru": ("GRU", (1, 0, 2), {"linear_before_reset": 1}),
    "rnn_tanh": ("RNN", (0,), {}),
    "rnn_relu": ("RNN", (0,), {}),
}
"""For each mode ONNX's operator, the order in which that has our gates, and its attributes."""


def _convolution(attrs: Attrs, like: Any, *inputs: Array) -> Any:
    if channels_last(attrs["layout"]):
        return None
    kernel, stride, dilate, pad = window_of(attrs)
    window = {"kernel_shape": kernel, "strides": stride, "dilations": dilate, "group": attrs["num_group"]}
    if "adj" not in attrs:
        return direct("Conv", like[0], *inputs, pads=pad * 2, **window)
    before, after = zip(*transposed_edges(attrs, inputs[0].shape[2:]), strict=True)
    if is_open(before) or min(after) < 0:
        return None
    return direct("ConvTranspose", like[0], *inputs, pads=before + after, **window)


def _upsampling(attrs: Attrs, like: Any, *inputs: Array) -> Any:
    if attrs["sample_type"] != "bilinear":
        return None
    scale, groups = attrs["scale"], attrs["num_filter"]
    return direct(
        "ConvTranspose", like[0], *inputs, strides=(scale,) * 2, pads=(scale // 2,) * 4, group=groups
    )


def _dense(attrs: Attrs, like: Any, data: Array, *parameters: Array) -> Any:
    if like[0].ndim != 2:
        return None
    return direct("Gemm", like[0], data.reshape(data.shape[0], parameters[0].shape[1]), *parameters, transB=1)


def _batch_norm(attrs: Attrs, like: Any, data: Array, gamma: Array, beta: Array, *statistics: Array) -> Any:
    if attrs["axis"] % data.ndim != 1 or attrs["output_mean_var"] or attrs["training"]:
        return None
    scale = jnp.ones_like(gamma) if attrs["fix_gamma"] else gamma
    return [
        direct("BatchNormalization", like[0], data, scale, beta, *statistics, epsilon=attrs["eps"]),
        *statistics,
    ]


def _layer_norm(attrs: Attrs, like: Any, *inputs: Array) -> Any:
    if attrs["axis"] not in (-1, inputs[0].ndim - 1) or attrs["output_mean_var"]:
        return None
    return direct("LayerNormalization", like[0], *inputs, epsilon=attrs["eps"])


def _pooling(attrs: Attrs, like: Any, data: Array) -> Any:
    kind = {"max": "MaxPool", "avg": "AveragePool"}.get(attrs["pool_type"])
    if kind is None or channels_last(attrs["layout"]):
        return None
    if attrs["global_pool"]:
        return direct(f"Global{kind}", like[0], data)
    slide = window_of(attrs)
    before, after = zip(*pooling_edges(data.shape[2:], slide, attrs["pooling_convention"]), strict=True)
    if is_open(after) and attrs["pooling_convention"] == "full" and not any(before):
        window = {"kernel_shape": slide.kernel, "strides": slide.stride, "ceil_mode": 1}
        return direct(kind, like[0], data, **window) if max(slide.stride) <= min(slide.kernel) else None
    counts_padding = attrs["count_include_pad"] is not False and any(before)
    if is_open(after) or any(map(int.__ge__, before + after, slide.kernel * 2)):
        return None
    if kind == "AveragePool" and counts_padding and before != after:  # what hangs over never counts
        return None
    counting = {"count_include_pad": int(counts_padding)} if kind == "AveragePool" else {}
    return direct(
        kind, like[0], data, kernel_shape=slide.kernel, strides=slide.stride, pads=before + after, **counting
    )


def _leaky(attrs: Attrs, like: Any, data: Array, gamma: Array | None = None) -> Any:
    if gamma is not None:
        per_channel = gamma.ndim == 1 and data.ndim > 2
        return direct(
            "PRelu", like[0], data, jnp.expand_dims(gamma, range(1, data.ndim - 1)) if per_channel else gamma
        )
    kind = {"leaky": "LeakyRelu", "elu": "Elu"}.get(attrs["act_type"])
    return kind and direct(kind, like[0], data, alpha=attrs["slope"])


def _softmax(kind: str, attrs: Attrs, like: Any, data: Array, *lengths: Array) -> Any:
    if lengths or attrs["temperature"] is not None or like[0].dtype != data.dtype:
        return None
    return direct(kind, like[0], data, axis=attrs["axis"])


def _clip(attrs: Attrs, like: Any, data: Array) -> Any:
    bounds = attrs["a_min"], attrs["a_max"]
    if is_open(bounds) or bounds[0] > bounds[1]:
        return None
    return direct("Clip", like[0], data, *(jnp.array(each, data.dtype) for each in bounds))


def _recurrent(attrs: Attrs, like: Any, data: Array, flat: Array, *rest: Array) -> Any:
    if attrs["projection_size"] or attrs["lstm_state_clip_min"] is not None or attrs["use_sequence_length"]:
        return None
    (kind, order, settings), ways, size = (
        _RECURRENT[attrs["mode"]],
        1 + attrs["bidirectional"],
        attrs["state_size"],
    )
    settings = {**settings, "hidden_size": size, "direction": "bidirectional" if ways == 2 else "forward"}
    settings |= {"activations": ["Relu"] * ways} if attrs["mode"] == "rnn_relu" else {}
    units, (steps, batch, _), finals = unpack([flat], flat_layout(attrs, data.shape[2])), data.shape, []

    def stacked(layer: Sequence[Any], *names: str) -> Array:
        gates = [[jnp.split(getattr(unit, name), len(order)) for name in names] for unit in layer]
        return jnp.stack([jnp.concatenate([each[at] for each in own for at in order]) for own in gates])

    for first in range(0, len(units), ways):
        layer, states = units[first : first + ways], [each[first : first + ways] for each in rest]
        weights = (
            stacked(layer, "i2h_weight"),
            stacked(layer, "h2h_weight"),
            stacked(layer, "i2h_bias", "h2h_bias"),
        )
        results = [jax.ShapeDtypeStruct((steps, ways, batch, size), data.dtype), *states]
        outputs, *last = several(kind, results, data, *weights, None, *states, **settings)
        data = outputs.swapaxes(1, 2).reshape(steps, batch, ways * size)
        finals.append(last)
    return [data, *map(jnp.concatenate, zip(*finals, strict=True))][: len(like)]


def _activation(name: str, like: Any, data: Array) -> Any:
    return direct(_ACTIVATIONS[name], like[0], data) if name in _ACTIVATIONS else None


_LAYERS: dict[str, Callable[..., Any]] = {
    "Activation": lambda attrs, like, data: _activation(attrs["act_type"], like, data),
    "BatchNorm": _batch_norm,
    "Convolution": _convolution,
    "Deconvolution": _convolution,
    "FullyConnected": _dense,
    "InstanceNorm": lambda attrs, like, *inputs: direct(
        "InstanceNormalization", like[0], *inputs, epsilon=attrs["eps"]
    ),
    "LayerNorm": _layer_norm,
    "LeakyReLU": _leaky,
    "Pooling": _pooling,
    "RNN": _recurrent,
    "UpSampling": _upsampling,
    "clip": _clip,
    "log_softmax": functools.partial(_softmax, "LogSoftmax"),
    "relu": lambda attrs, like, data: _activation("relu", like, data),
    "softmax": functools.partial(_softmax, "Softmax"),
}


def with_layers(graph: Graph) -> Graph:
    """`graph`, whose big layers of float32 lower to ONNX's. It can then only be traced, and not run."""

    def rule(node: Node, original: Node) -> Node | None:
        op = node.op
        if op is not None and node.subgraphs and op.name != "_vjp":  # ONNX's operators have no gradients
            return node.replace(subgraphs=map(with_layers, node.subgraphs))
        if op is None or op.name not in _LAYERS:
            return None

        @functools.wraps(op.function)
        def function(*args: Any, **keywords: Any) -> Any:
            inputs = [*args, *(keywords[name] for name in node.input_names if name in keywords)]
            plain = functools.partial(op.function, *args, **keywords)
            like = jax.tree.leaves(jax.eval_shape(plain))
            is_plain = inputs[0].dtype != FLOAT32 or tracing.only_shapes
            own = None if is_plain else _LAYERS[op.name](node.attrs, like, *inputs)
            return plain() if own is None else own

        return node.replace(op=dataclasses.replace(op, function=function))

    return graph.rewrite(rule)
