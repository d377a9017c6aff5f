"""Activations and dropout."""

from collections.abc import Callable
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._ops.attributes import Ints
from gluonjax._ops.elementwise import POINTWISE, relu, sigmoid
from gluonjax._ops.facts import Attrs, Facts, replaced, same_shape, tie_shapes
from gluonjax._ops.table import operator

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "log_sigmoid": jax.nn.log_sigmoid,
    "mish": jax.nn.mish,
    "relu": relu,
    "sigmoid": sigmoid,
    "softrelu": jax.nn.softplus,
    "softsign": jax.nn.soft_sign,
    "tanh": jnp.tanh,
}


@operator("Activation", **POINTWISE)
def activation(
    data: Array,
    *,
    act_type: Literal["relu", "sigmoid", "softrelu", "softsign", "tanh", "log_sigmoid", "mish"],
) -> Array:
    """An activation function, chosen by name."""
    return ACTIVATIONS[act_type](data)


def _slopes_per_channel(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if len(inputs) > 1 and inputs[0].shape is not None and not inputs[1].complete:
        inputs[1].has_shape(inputs[0].shape[1:2] or (1,))


def _leaky_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([inputs[0], *outputs])
    _slopes_per_channel(attrs, inputs, outputs)


@operator(
    "LeakyReLU",
    optional={"gamma": lambda attrs: attrs["act_type"] == "prelu"},
    outputs=lambda attrs: ("output", "mask") if attrs["act_type"] == "rrelu" else 1,
    shape=_leaky_shape,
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
    """The relatives of ReLU that do not vanish below zero. `rrelu` also gives each element's slope."""
    if act_type == "gelu":
        return jax.nn.gelu(data, approximate=False)
    if act_type == "selu":
        return jax.nn.selu(data)
    if act_type == "elu":
        return jax.nn.elu(data, slope)
    factor: Array | float = slope
    if gamma is not None:  # a vector holds one slope for each channel
        per_channel = gamma.ndim == 1 and data.ndim > 2
        factor = jnp.expand_dims(gamma, range(1, data.ndim - 1)) if per_channel else gamma
    elif act_type == "rrelu" and training:
        factor = jax.random.uniform(key, data.shape, data.dtype, lower_bound, upper_bound)
    elif act_type == "rrelu":
        factor = (lower_bound + upper_bound) / 2
    output = jnp.where(data > 0, data, data * factor)
    return [output, jnp.where(data > 0, 1, factor)] if act_type == "rrelu" else output


@operator("Dropout", shape=same_shape, hints=["cudnn_off"])
def dropout(
    data: Array,
    *,
    p: float = 0.5,
    mode: Literal["always", "training"] = "training",
    axes: Ints = (),
    training: bool = False,
    key: Array,
) -> Array:
    """Zero each element with probability `p` and scale the rest. `axes` share their mask."""
    if not 0 <= p <= 1:
        raise ValueError(f"p is a probability, and cannot be {p}")
    if p == 0 or not (training or mode == "always"):
        return data
    shape = data.shape
    for axis in axes:
        shape = replaced(shape, axis, 1)
    kept = jax.random.uniform(key, shape, "float32") >= p
    return jnp.where(kept, data * (1 / (1 - p) if p < 1 else 0), 0)
