"""Sorting. XLA's CPU back end is fast only on a lone array of integers, and in `top_k`."""

import sys
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.windows import stored
from gluonjax._core.sparse import ranked

_FEW = 8
"""`top_k` is the faster way to up to this fraction of an axis."""


@partial(jax.jit, static_argnums=(1, 2, 3))
def _positions(data: Array, axis: int, ascending: bool, count: int) -> Array:
    rows = jnp.moveaxis(data, axis, -1)
    # Both ways compare bits, so all zeros must be alike, and all NaNs.
    rows = jnp.where(jnp.isnan(rows), jnp.nan, jnp.where(rows == 0, 0, rows))
    if count * _FEW <= rows.shape[-1]:
        flat = (-rows if ascending else rows).reshape(-1, rows.shape[-1])
        best = lax.optimization_barrier(lax.top_k(flat, count))[1].reshape(*rows.shape[:-1], count)
        return jnp.moveaxis(best, -1, axis)
    bits = lax.bitcast_convert_type(rows, "int32")
    keys = jnp.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    return jnp.moveaxis(_sorted(keys if ascending else ~keys)[1][..., :count], -1, axis)


def _sorted(keys: Array) -> tuple[Array, Array]:
    """int32 keys in order along the last axis, and where each came from."""
    halves = [lax.broadcasted_iota("int32", keys.shape, keys.ndim - 1), keys]
    low = int(sys.byteorder == "big")
    pairs = jnp.stack([halves[low], halves[1 - low]], -1)
    with jax.enable_x64(True):  # a key and its position as one number
        ordered = lax.sort(lax.bitcast_convert_type(pairs, "int64"), is_stable=False)
        pairs = lax.bitcast_convert_type(ordered, "int32")
    return pairs[..., 1 - low], pairs[..., low]


@partial(jax.jit, static_argnums=(1, 2))
def distinct_ids(ids: Array, num_rows: int, capacity: int) -> tuple[Array, Array]:
    """What the function of this name in `_core.sparse` gives, without a search."""
    ordered, origins = _sorted(ids)
    unique, ranks = ranked(ordered, num_rows, capacity)
    return unique, jnp.zeros_like(ids).at[origins].set(ranks, mode="promise_in_bounds")


def first_positions(data: Array, axis: int, ascending: bool, count: int) -> Array:
    """What the function of this name in the operator table gives, for float32."""
    return _positions(lax.stop_gradient(data), axis, ascending, count)


def extreme_position(data: Array, axis: int, largest: bool) -> Array:
    """`argmax` or `argmin` as two plain reductions, in floats. The first NaN wins, as there."""
    data, size = stored(lax.stop_gradient(data)), data.shape[axis]
    best = (jnp.max if largest else jnp.min)(data, axis, keepdims=True)
    places = lax.broadcasted_iota("int32", data.shape, axis).astype(data.dtype)
    marks = jnp.where(jnp.isnan(data), places - size, jnp.where(data == best, places, size))
    first = stored(marks).min(axis)
    return jnp.where(first < 0, first + size, first)
