"""MXNet 2's updates, where they differ. In all of them, the decay is added to the gradient after clipping."""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._ops.attributes import Real
from gluonjax._ops.table import OPERATORS, Operator
from gluonjax._ops.updates import adagrad, adaptive, momentum  # noqa: F401 (which declare 1.9's rules)
from gluonjax._ops.updates.common import clipped, update_rule

PREFIX = "_release2_"
"""Before the name of 1.9's rule, it gives that of 2.0's. They have the same states and attributes."""


def _declare(old: Operator, rule: Callable[..., Any], **traits: Any) -> None:
    bound = "clip_grad" if "clip_grad" in old.attributes else "clip_gradient"

    @functools.wraps(old.function)
    def update(weight: Array, grad: Array, *states: Array, **attrs: Any) -> Any:
        g = clipped(attrs["rescale_grad"] * grad, attrs[bound]) + attrs.get("wd", 0.0) * weight
        neutral = {"rescale_grad": 1.0, "wd": 0.0, bound: -1.0}
        return rule(weight, g, *states, **{key: neutral.get(key, value) for key, value in attrs.items()})

    update_rule(PREFIX + old.name, state=old.state, in_mxnet=False, **{"lazy": old.lazy, **traits})(update)


def _adagrad(weight: Array, g: Array, history: Array, *, lr: Real, epsilon: Real, **rest: Any) -> list[Array]:
    history += jnp.square(g) if history.shape == g.shape else jnp.square(g).mean(1, keepdims=True)
    return [weight - lr * g / (jnp.sqrt(history) + epsilon), history]


def _rmsprop(weight: Array, g: Array, n: Array, *, lr: Real, gamma1: Real, **rest: Any) -> list[Array]:
    n = gamma1 * n + (1 - gamma1) * jnp.square(g)
    return [clipped(weight - lr * g / (jnp.sqrt(n) + rest["epsilon"]), rest["clip_weights"]), n]


for _name in ("adam_update", "_adamax_update", "_nadam_update", "ftml_update", "rmspropalex_update"):
    _declare(OPERATORS[_name], OPERATORS[_name].function)
for _name in ("_adadelta_update", "_dcasgd_update", "nag_mom_update"):
    _declare(OPERATORS[_name], OPERATORS[_name].function)
_declare(OPERATORS["rmsprop_update"], _rmsprop)
_declare(OPERATORS["_dense_adagrad_update"], _adagrad, lazy=lambda *_: True)
_declare(_grouped := OPERATORS["_contrib_group_adagrad_update"], _adagrad, shape=_grouped.shape)
