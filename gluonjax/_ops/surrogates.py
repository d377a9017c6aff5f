"""Operators whose gradient is by design not the derivative of their output."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._ops.attributes import Real
from gluonjax._ops.facts import Attrs, Facts, product, same_shape, shape_of_first
from gluonjax._ops.losses import with_gradient
from gluonjax._ops.normalization import moving_average
from gluonjax._ops.table import OPERATORS, operator


def _straight_through(name: str, data: Array) -> Array:
    return with_gradient(OPERATORS[name].function(data), data, jnp.ones_like(data), chained=True)


@operator("_contrib_round_ste", "_sparse__contrib_round_ste", shape=same_shape, keeps_zeros=True)
def round_ste(data: Array) -> Array:
    """`round`, through which the gradient passes unchanged.

    Args:
        data: an array of any shape.
    """
    return _straight_through("round", data)


@operator("_contrib_sign_ste", "_sparse__contrib_sign_ste", shape=same_shape, keeps_zeros=True)
def sign_ste(data: Array) -> Array:
    """`sign`, through which the gradient passes unchanged.

    Args:
        data: an array of any shape.
    """
    return _straight_through("sign", data)


@operator("_contrib_gradientmultiplier", shape=same_shape, keeps_zeros=True, hints=["is_int"])
def gradient_multiplier(data: Array, *, scalar: Real = 1.0) -> Array:
    """The input, whose gradient is multiplied by `scalar`.

    Args:
        data: an array of any shape.
        scalar: the factor of the gradient. A negative one reverses it.
    """
    return with_gradient(data, data, jnp.full_like(data, scalar), chained=True)


def _svm_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    shape_of_first(attrs, inputs, outputs)
    if inputs[0].shape is not None:
        inputs[1].has_shape(inputs[0].shape[:1])


@operator("SVMOutput", shape=_svm_shape)
def svm_output(
    data: Array,
    label: Array,
    *,
    margin: float = 1.0,
    regularization_coefficient: float = 1.0,
    use_linear: bool = False,
) -> Array:
    """The input, with the gradient of each class's hinge loss against the rest: squared, or linear.

    A class's loss is `max(margin - side * score, 0)`, where `side` is 1 for the true class and -1 for the
    others. The gradient that arrives is ignored.

    Args:
        data: scores, (batch, classes).
        label: (batch,), the class of each row.
        margin: how far on its own side of 0 a score must be to cost nothing.
        regularization_coefficient: a factor of the gradient.
        use_linear: whether the loss is taken as it is, and not squared.
    """
    scores = data.reshape(data.shape[0], -1)
    sides = jnp.where(label.astype("int32")[:, None] == jnp.arange(scores.shape[1]), 1, -1)
    shortfall = jnp.maximum(margin - sides * scores, 0)
    gradient = -regularization_coefficient * sides * (shortfall > 0 if use_linear else 2 * shortfall)
    return with_gradient(data, data, gradient.reshape(data.shape))


@jax.custom_vjp
def _adding_to_gradient(data: Array, extra: Array) -> Array:
    return data


_adding_to_gradient.defvjp(
    lambda data, extra: (data, extra), lambda extra, incoming: (incoming + extra, None)
)


def _sparseness_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    shape_of_first(attrs, inputs, outputs)
    if inputs[0].shape is not None:
        inputs[1].has_shape((product(inputs[0].shape[1:]),))


@operator(
    "IdentityAttachKLSparseReg",
    shape=_sparseness_shape,
    state=("moving_avg",),
    initializers=lambda attrs: {1: '["zero", {}]'},
    writes_state=lambda attrs: attrs["training"],
)
def attach_sparseness_penalty(
    data: Array,
    moving_avg: Array,
    *,
    sparseness_target: float = 0.1,
    penalty: float = 0.001,
    momentum: float = 0.9,
    training: bool = False,
) -> list[Array]:
    """The input, with a gradient that also draws each unit's moving mean towards `sparseness_target`.

        gradient += penalty * ((1 - sparseness_target) / (1 - mean) - sparseness_target / mean)

    Args:
        data: activations between 0 and 1, (batch, ...).
        moving_avg: (units,), each unit's moving mean. Training updates it in place.
        sparseness_target: the mean activation that is wanted.
        penalty: the weight of the penalty.
        momentum: the share of the old mean in an update.
    """
    mean = moving_average(moving_avg, data.mean(0).ravel(), momentum) if training else moving_avg
    extra = penalty * ((1 - sparseness_target) / (1 - mean) - sparseness_target / mean)
    return [_adding_to_gradient(data, lax.stop_gradient(extra).reshape(data.shape[1:])), mean]
