"""Optimizers' update rules. Each gives the new weight, and updates its states in place."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import accumulator
from gluonjax._ops.attributes import Real
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_dtypes, tie_shapes
from gluonjax._ops.table import Function, operator


def update_rule(name: str, *aliases: str, state: tuple[str, ...] = ()) -> Callable[[Function], Function]:
    return operator(name, *aliases, state=state, shape=same_shape)


def clipped(grad: Array, bound: Real) -> Array:
    """`grad` limited to [-bound, bound]. A negative bound means none."""
    limit = jnp.where(bound >= 0, bound, jnp.inf)
    return jnp.clip(grad, -limit, limit)


@update_rule("sgd_update")
def sgd_update(
    weight: Array,
    grad: Array,
    *,
    lr: Real,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    lazy_update: bool = True,
) -> Array:
    """weight -= lr * (clip(rescale_grad * grad) + wd * weight)."""
    return weight - lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight)


@update_rule("sgd_mom_update", state=("mom",))
def sgd_mom_update(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: Real,
    momentum: Real = 0.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    lazy_update: bool = True,
) -> list[Array]:
    """mom = momentum * mom - lr * (clip(rescale_grad * grad) + wd * weight); weight += mom."""
    mom = momentum * mom - lr * (clipped(rescale_grad * grad, clip_gradient) + wd * weight)
    return [weight + mom, mom]


@update_rule("adam_update", state=("mean", "var"))
def adam_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-8,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    lazy_update: bool = True,
) -> list[Array]:
    """Adam's step on clip(rescale_grad * grad + wd * weight). `lr` holds the bias correction."""
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    mean = beta1 * mean + (1 - beta1) * grad
    var = beta2 * var + (1 - beta2) * jnp.square(grad)
    return [weight - lr * mean / (jnp.sqrt(var) + epsilon), mean, var]


@update_rule("_dense_adagrad_update", state=("history",))
def dense_adagrad_update(
    weight: Array,
    grad: Array,
    history: Array,
    *,
    lr: Real,
    epsilon: Real = 1e-7,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """history += g * g; weight -= lr * (g / sqrt(history + epsilon) + wd * weight)."""
    grad = clipped(rescale_grad * grad, clip_gradient)
    history = history + jnp.square(grad)
    return [weight - lr * (grad / jnp.sqrt(history + epsilon) + wd * weight), history]


def _each_like_its_input(tie: Callable[[Facts], None]) -> Any:
    def rule(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        for pair in zip(inputs, outputs[1:], strict=True):
            tie(pair)
        if tie is tie_shapes:
            outputs[0].has_shape((1,))
        else:
            outputs[0].has_dtype(inputs[0].dtype and accumulator(inputs[0].dtype))

    return rule


@operator(
    "_clip_by_global_norm",
    outputs=lambda attrs: attrs["count"] + 1,
    shape=_each_like_its_input(tie_shapes),
    dtype=_each_like_its_input(tie_dtypes),
)
def clip_by_global_norm(*arrays: Array, count: int, max_norm: Real) -> list[Array]:
    """The L2 norm of all arrays together, then each, scaled so that it is at most `max_norm`."""
    squares = [jnp.square(each.astype(accumulator(each.dtype))).sum() for each in arrays]
    norm = jnp.sqrt(sum(squares))
    scale = jnp.minimum(max_norm / (norm + 1e-8), 1)
    return [norm.reshape(1), *(each * scale for each in arrays)]
