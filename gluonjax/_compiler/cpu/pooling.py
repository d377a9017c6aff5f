"""Pooling with the channels last, as elementwise operations on slices."""

import math
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._compiler.cpu.windows import Axes, gather_gradient, padded, stored, tap_count, taps, total


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def max_pool(x: Array, axes: Axes) -> Array:
    """The gradient goes to the first maximum of each window."""
    return _max_forward(x, axes)[0]


def _max_forward(x: Array, axes: Axes) -> tuple[Array, Array]:
    candidates, none = taps(stored(padded(x, axes, -np.inf)), axes), float(tap_count(axes))
    y = stored(reduce(jnp.maximum, candidates))
    marks = (jnp.where(tap == y, float(number), none) for number, tap in enumerate(candidates))
    return y, reduce(jnp.minimum, marks).astype(x.dtype)


def _max_backward(axes: Axes, winners: Array, dy: Array) -> tuple[Array]:
    def share(table: np.ndarray, winner: Array, grad: Array) -> Array:
        reader = np.where(table < tap_count(axes), table, -1).astype(winner.dtype)
        return jnp.where(winner == reader[..., None], grad, 0)

    return (gather_gradient([winners, dy], axes, share),)


max_pool.defvjp(_max_forward, _max_backward)


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def sum_pool(x: Array, axes: Axes) -> Array:
    return stored(total(taps(stored(padded(x, axes)), axes)))


def _sum_backward(axes: Axes, _: Any, dy: Array) -> tuple[Array]:
    def share(table: np.ndarray, grad: Array) -> Array:
        return jnp.where(table[..., None] < tap_count(axes), grad, 0)

    return (gather_gradient([dy], axes, share),)


sum_pool.defvjp(lambda x, axes: (sum_pool(x, axes), None), _sum_backward)


def global_average_pool(x: Array) -> Array:
    """A product, because a reduction would pull the layers before it into one slow fusion."""
    batch, *sizes, channels = x.shape
    share = jnp.full((batch, 1, math.prod(sizes)), 1 / math.prod(sizes), x.dtype)
    return (share @ x.reshape(batch, -1, channels)).reshape(batch, *[1] * len(sizes), channels)
