"""Forms of the primitives that lose or spread NaN as XLA's CPU back end runs them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax


def _extreme(primitive: Any, params: dict[str, Any], values: Array) -> Array:
    """In jaxlib 0.10, a large maximum or minimum drops NaN. A sum of magnitudes shows where there was one."""
    if "axes" in params:
        total = jnp.abs(values).sum(params["axes"])
    else:
        total = lax.reduce_window_sum_p.bind(jnp.abs(values), **params)
    return jnp.where(jnp.isnan(total), np.nan, primitive.bind(values, **params))


def _by_groups(primitive: Any, params: dict[str, Any], lhs: Array, rhs: Array) -> Array:
    """A loop over a convolution's groups, which XLA would keep apart by multiplying with zeros."""
    axes, groups = params["dimension_numbers"], params["feature_group_count"] * params["batch_group_count"]
    alone = partial(primitive.bind, **params | {"feature_group_count": 1, "batch_group_count": 1})

    def split(array: Array, axis: int) -> Array:
        return jnp.moveaxis(array.reshape(*array.shape[:axis], groups, -1, *array.shape[axis + 1 :]), axis, 0)

    def looped(lhs: Array, rhs: Array) -> Array:
        pairs = split(lhs, axes.lhs_spec[params["batch_group_count"] == 1]), split(rhs, axes.rhs_spec[0])
        at = axes.out_spec[1]
        results = jnp.moveaxis(lax.map(lambda pair: alone(*pair), pairs), 0, at)
        return results.reshape(*results.shape[:at], -1, *results.shape[at + 2 :])

    return lax.platform_dependent(lhs, rhs, cpu=looped, default=partial(primitive.bind, **params))


FORMS: dict[str, Callable[..., Array]] = {
    "conv_general_dilated": _by_groups,
    "reduce_max": _extreme,
    "reduce_min": _extreme,
    "reduce_window_max": _extreme,
    "reduce_window_min": _extreme,
}


def is_needed(eqn: Any) -> bool:
    if eqn.primitive.name != "conv_general_dilated":
        return eqn.primitive.name in FORMS
    (lhs, rhs), params = (atom.aval for atom in eqn.invars), eqn.params
    if lhs.size == 0 or rhs.size == 0:
        return False
    if params["batch_group_count"] > 1:  # the gradient of a filter, where only the depthwise one is safe
        axes = params["dimension_numbers"]
        return not params["batch_group_count"] == lhs.shape[axes.lhs_spec[0]] == rhs.shape[axes.rhs_spec[0]]
    return params["feature_group_count"] > 1 and lhs.dtype == np.float64
