"""Sorting. XLA's CPU back end is fast only on a lone array of integers, and in `top_k`."""

import sys
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.windows import extreme_number
from gluonjax._core.sparse import ranked
from gluonjax._ops.ordering import comparable
from gluonjax._ops.storing import stored

_FEW = 8
"""`top_k` is the faster way to up to this fraction of an axis."""
_MANY_IDS = range(1 << 13, 1 << 21)
"""So many ids are ranked sooner by sets of bits than by a sort. With more, the sets leave the cache."""
_DIGIT = 5
"""A set of digits of this many bits fills one uint32."""


@partial(jax.jit, static_argnums=(1, 2, 3))
def _positions(data: Array, axis: int, ascending: bool, count: int) -> Array:
    rows = comparable(jnp.moveaxis(data, axis, -1))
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


def _ranks(ids: Array, largest: int) -> Array:
    """For each id from 0 to `largest`, how many distinct ones are smaller.

    Ids with the same leading bits form a group. A round notes which next digits each group has, as a set of
    bits, and counting those numbers the finer groups. There are never more groups than ids, so no array has
    the size of the table.
    """
    shift, base = _DIGIT, 1 << _DIGIT
    while largest >> shift >= ids.size:
        shift += _DIGIT
    groups, count = ids >> shift, (largest >> shift) + 1
    bits = jnp.uint32(1) << jnp.arange(base, dtype="uint32")
    for low in range(shift - _DIGIT, -1, -_DIGIT):
        digits = ids >> low & base - 1
        seen = jnp.zeros(count * base, "uint8").at[groups * base + digits].set(1, mode="promise_in_bounds")
        sets = (seen.reshape(count, base) * bits).sum(1, dtype="uint32")
        sizes = lax.population_count(sets).astype("int32")
        starts = jnp.cumsum(sizes, dtype="int32") - sizes
        smaller = sets[groups] & (jnp.uint32(1) << digits.astype("uint32")) - 1
        groups, count = starts[groups] + lax.population_count(smaller).astype("int32"), ids.size
    return groups


@partial(jax.jit, static_argnums=(1, 2))
def distinct_ids(ids: Array, num_rows: int, capacity: int) -> tuple[Array, Array]:
    """What the function of this name in `_core.sparse` gives, without a search."""
    if ids.size in _MANY_IDS:
        ranks = _ranks(ids, num_rows)
        return jnp.full(capacity, num_rows, "int32").at[ranks].set(ids, mode="drop"), ranks
    ordered, origins = _sorted(ids)
    unique, ranks = ranked(ordered, num_rows, capacity)
    return unique, jnp.zeros_like(ids).at[origins].set(ranks, mode="promise_in_bounds")


def first_positions(data: Array, axis: int, ascending: bool, count: int) -> Array:
    """What the function of this name in the operator table gives, for float32."""
    return _positions(lax.stop_gradient(data), axis, ascending, count)


def extreme_position(data: Array, axis: int, largest: bool) -> Array:
    """`argmax` or `argmin` as two plain reductions, in floats. The first NaN wins, as there."""
    data, size = stored(lax.stop_gradient(data)), data.shape[axis]
    best = extreme_number(data, axis, largest)
    places = lax.broadcasted_iota("int32", data.shape, axis).astype(data.dtype)
    marks = jnp.where(jnp.isnan(data), places - size, jnp.where(data == best, places, size))
    first = extreme_number(stored(marks), axis, largest=False).squeeze(axis)
    return jnp.where(first < 0, first + size, first)
