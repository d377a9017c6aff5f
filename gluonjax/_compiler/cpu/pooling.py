"""Pooling with the channels last, as elementwise operations on slices."""

import math
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler.cpu.windows import (
    MOST_TAPS,
    Axes,
    Axis,
    gather_gradient,
    padded,
    tap_count,
    taps,
    total,
)
from gluonjax._ops.storing import can_be_stored, stored

_MOST_TAPS_AT_ONCE = 9


def stages(axes: Axes) -> list[Axes]:
    """A large window is pooled along one axis at a time, the last first."""
    if tap_count(axes) <= _MOST_TAPS_AT_ONCE:
        return [axes]
    sizes = [axis.size for axis in axes]
    stages = []
    for at in reversed(range(len(axes))):
        stages.append(tuple(axes[at] if a == at else Axis(n, 1, 1, 1, 0, 0) for a, n in enumerate(sizes)))
        sizes[at] = axes[at].outputs
    return [stage for stage in stages if any(axis[1:] != (1, 1, 1, 0, 0) for axis in stage)]


def max_pool(x: Array, axes: Axes) -> Array:
    """The gradient goes to the first maximum of each window."""
    return reduce(_max_pool, stages(axes), x)


def sum_pool(x: Array, axes: Axes) -> Array:
    return reduce(_sum_pool, stages(axes), x)


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _max_pool(x: Array, axes: Axes) -> Array:
    return _max_forward(x, axes)[0]


def _max_forward(x: Array, axes: Axes) -> tuple[Array, Array]:
    candidates, none = taps(stored(padded(x, axes, -np.inf)), axes), float(tap_count(axes))
    y = stored(reduce(jnp.maximum, candidates))
    if not can_be_stored(x):  # computed again, a tap may not equal its own maximum
        return y, jnp.where(jnp.isnan(y), none, jnp.stack(candidates).argmax(0)).astype(x.dtype)
    marks = (jnp.where(tap == y, float(number), none) for number, tap in enumerate(candidates))
    return y, reduce(jnp.minimum, marks).astype(x.dtype)


def _max_backward(axes: Axes, winners: Array, dy: Array) -> tuple[Array]:
    def share(table: np.ndarray, winner: Array, grad: Array) -> Array:
        reader = np.where(table < tap_count(axes), table, -1).astype(winner.dtype)
        return jnp.where(winner == reader[..., None], grad, 0)

    return (gather_gradient([winners, dy], axes, share),)


_max_pool.defvjp(_max_forward, _max_backward)


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _sum_pool(x: Array, axes: Axes) -> Array:
    wide = stored(padded(x, axes))
    if tap_count(axes) <= MOST_TAPS:
        return stored(total(taps(wide, axes)))
    kernel, stride = ((1, *(axis[field] for axis in axes), 1) for field in (1, 2))
    return lax.reduce_window(wide, np.zeros((), x.dtype), lax.add, kernel, stride, "VALID")


def _sum_backward(axes: Axes, _: Any, dy: Array) -> tuple[Array]:
    def share(table: np.ndarray, grad: Array) -> Array:
        return jnp.where(table[..., None] < tap_count(axes), grad, 0)

    return (gather_gradient([dy], axes, share),)


_sum_pool.defvjp(lambda x, axes: (_sum_pool(x, axes), None), _sum_backward)


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def global_max_pool(x: Array, positions: tuple[int, ...]) -> Array:
    """The maximum over these axes. `argmax` would be several times slower than two plain reductions."""
    return _global_forward(x, positions)[0]


def _places(shape: tuple[int, ...], positions: tuple[int, ...], dtype: Any) -> Array:
    sizes = [size if at in positions else 1 for at, size in enumerate(shape)]
    return jnp.arange(math.prod(sizes), dtype=dtype).reshape(sizes)


def _global_forward(x: Array, positions: tuple[int, ...]) -> tuple[Array, Any]:
    x = stored(x)
    y = x.max(positions, keepdims=True)
    return y, (x, y)


def _global_backward(positions: tuple[int, ...], saved: Any, dy: Array) -> tuple[Array]:
    x, y = lax.stop_gradient(saved)
    places = _places(x.shape, positions, x.dtype)
    first = stored(jnp.where(x == y, places, np.inf)).min(positions, keepdims=True)
    return (jnp.where(places == first, dy, 0),)


global_max_pool.defvjp(_global_forward, _global_backward)


def global_average_pool(x: Array) -> Array:
    """A product, because a reduction would pull the layers before it into one slow fusion."""
    batch, *sizes, channels = x.shape
    sums = jnp.ones((batch, 1, math.prod(sizes)), x.dtype) @ x.reshape(batch, -1, channels)
    return (sums / math.prod(sizes)).reshape(batch, *[1] * len(sizes), channels)
