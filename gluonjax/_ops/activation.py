"""Activations and dropout."""

from collections.abc import Callable, Sequence
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.spec import Shape
from gluonjax._ops.attributes import Ints
from gluonjax._ops.elementwise import POINTWISE, relu, sigmoid
from gluonjax._ops.facts import Attrs, Facts, replaced, same_shape, tie_shapes
from gluonjax._ops.formulas import expm1, softsign, tanh
from gluonjax._ops.table import Precision, operator

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "log_sigmoid": jax.nn.log_sigmoid,
    "mish": jax.nn.mish,
    "relu": relu,
    "sigmoid": sigmoid,
    "softrelu": jax.nn.softplus,
    "softsign": softsign,
    "tanh": tanh,
}


@operator("Activation", precision=Precision.OF_INPUTS, **POINTWISE)
def activation(
    data: Array,
    *,
    act_type: Literal["relu", "sigmoid", "softrelu", "softsign", "tanh", "log_sigmoid", "mish"],
) -> Array:
    """An activation function, chosen by name.

    Args:
        data: an array of any shape, which the result has too.
        act_type: "relu" is `max(x, 0)`, "sigmoid" `1 / (1 + exp(-x))`, "tanh" the hyperbolic tangent,
            "softrelu" `log(1 + exp(x))`, "softsign" `x / (1 + abs(x))`, "log_sigmoid" `log(sigmoid(x))` and
            "mish" `x * tanh(softrelu(x))`.

    >>> from gluonjax import nd
    >>> nd.Activation(nd.array([-1, 2]), act_type="relu").asnumpy().tolist()
    [0.0, 2.0]
    """
    return ACTIVATIONS[act_type](data)


_SELU_SCALE, _SELU_SLOPE = 1.0507009873554805, 1.6732632423543772


def _elu(data: Array, slope: float) -> Array:
    return jnp.where(data > 0, data, slope * expm1(jnp.where(data > 0, 0, data)))


def _slopes_per_channel(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if len(inputs) > 1 and inputs[0].shape is not None and not inputs[1].complete:
        inputs[1].has_shape(inputs[0].shape[1:2] or (1,))


def _leaky_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([inputs[0], *outputs])
    _slopes_per_channel(attrs, inputs, outputs)


def _shares_slopes(attrs: Attrs, shapes: Sequence[Shape]) -> bool:
    """Whether all samples meet the same slopes."""
    return attrs["act_type"] != "rrelu" and all(len(s) < len(shapes[0]) or s[0] == 1 for s in shapes[1:])


@operator(
    "LeakyReLU",
    optional={"gamma": lambda attrs: attrs["act_type"] == "prelu"},
    outputs=lambda attrs: ("output", "mask") if attrs["act_type"] == "rrelu" else 1,
    shape=_leaky_shape,
    initializers=lambda attrs: {1: '["Constant", {"value": 0.25}]'},
    precision=Precision.OF_INPUTS,
    draws=lambda attrs: attrs["training"] and attrs["act_type"] == "rrelu",
    keeps_samples_apart=_shares_slopes,
)
def leaky_relu(
    data: Array,
    gamma: Array | None = None,
    *,
    act_type: Literal["elu", "gelu", "leaky", "prelu", "rrelu", "selu"] = "leaky",
    slope: float = 0.25,
    lower_bound: float = 0.125,
    upper_bound: float = 0.334,
    training: bool = False,
    key: Array,
) -> Array | list[Array]:
    """The relatives of ReLU that do not vanish below zero. `rrelu` also gives each element's slope.

    Args:
        data: an array of any shape. For "prelu", its channels are on axis 1.
        gamma: the learned slopes of "prelu": one for each channel, or an array that broadcasts to `data`.
        act_type: below zero, "leaky" gives `slope * x`, "prelu" `gamma * x`, "rrelu" x times a random slope
            and "elu" `slope * (exp(x) - 1)`. Above zero they all give x. "selu" is 1.0507 times "elu" with a
            slope of 1.6733. "gelu" is x times the standard normal distribution function of x.
        slope: the factor of "leaky" and "elu".
        lower_bound, upper_bound: the range from which "rrelu" draws slopes in training. In prediction it uses
            the middle of the range.

    >>> from gluonjax import nd
    >>> nd.LeakyReLU(nd.array([-2, 2]), slope=0.5).asnumpy().tolist()
    [-1.0, 2.0]
    """
    if act_type == "gelu":
        return jax.nn.gelu(data, approximate=False)
    if act_type == "selu":
        return _SELU_SCALE * _elu(data, _SELU_SLOPE)
    if act_type == "elu":
        return _elu(data, slope)
    factor: Array | float = slope
    if gamma is not None:  # a vector holds one slope for each channel
        per_channel = gamma.ndim == 1 and data.ndim > 2
        factor = jnp.expand_dims(gamma, range(1, data.ndim - 1)) if per_channel else gamma
    elif act_type == "rrelu" and training:
        factor = jax.random.uniform(key, data.shape, data.dtype, lower_bound, upper_bound)
    elif act_type == "rrelu":
        factor = (lower_bound + upper_bound) / 2
    slopes = jnp.where(data > 0, 1, factor)
    return [data * slopes, slopes] if act_type == "rrelu" else data * slopes


def _drops(attrs: Attrs) -> bool:
    return bool(attrs["training"] or attrs["mode"] == "always")


@operator(
    "Dropout",
    shape=same_shape,
    hints=["cudnn_off"],
    precision=Precision.OF_INPUTS,
    draws=lambda attrs: _drops(attrs) and attrs["p"] != 0,
    keeps_samples_apart=lambda attrs, shapes: not _drops(attrs),
)
def dropout(
    data: Array,
    *,
    p: float = 0.5,
    mode: Literal["always", "training"] = "training",
    axes: Ints = (),
    training: bool = False,
    key: Array,
) -> Array:
    """Zero each element with probability `p`, and divide the rest by `1 - p`.

    Args:
        data: an array of any shape.
        p: the probability that an element is dropped, from 0 to 1.
        mode: "training" drops only in training mode, as under `autograd.record()`. "always" drops in
            prediction too.
        axes: the axes along which all elements are dropped or kept together.

    >>> from gluonjax import nd
    >>> nd.Dropout(nd.ones(2), p=0.5).asnumpy().tolist()  # outside training, nothing is dropped
    [1.0, 1.0]
    """
    if not 0 <= p <= 1:
        raise ValueError(f"p is a probability, and cannot be {p}")
    if p == 0 or not (training or mode == "always"):
        return data
    shape = data.shape
    for axis in axes:
        shape = replaced(shape, axis, 1)
    kept = jax.random.uniform(key, shape, "float32") >= p
    return jnp.where(kept, data * (1 / (1 - p) if p < 1 else 0), 0)
