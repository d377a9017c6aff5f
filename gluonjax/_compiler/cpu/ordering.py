"""Sorting. XLA's CPU back end is fast only on a lone array of integers, and in `top_k`."""

import sys
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.windows import extreme_number
from gluonjax._core.sparse import ranked
from gluonjax._ops.ordering import comparable
from gluonjax._ops.storing import stored

_FEW = 8
"""`top_k` is the faster way to up to this fraction of an axis."""
_MANY_IDS = range(1 << 11, 1 << 21)
"""So many ids are ranked sooner by sets of bits than by a sort. With more, the sets leave the cache."""
_DIGIT = 5
"""A set of digits of this many bits fills one uint32."""
_IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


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


def _digit_sets(groups: Array, digits: Array, count: int) -> Array:
    """For each of `count` groups, a uint32 with a bit for each digit that it has."""
    # With a row for each digit, vectors run along the groups. Rows of 2**n bytes would collide in the cache.
    width = count | 64
    seen = jnp.zeros(width << _DIGIT, "uint8").at[digits * width + groups].set(1, **_IN_BOUNDS)
    rows = (lax.slice(seen, [digit * width], [digit * width + count]) for digit in range(1 << _DIGIT))
    return stored(reduce(lax.bitwise_or, (row.astype("uint32") << digit for digit, row in enumerate(rows))))


def _sums_before(sizes: Array) -> Array:
    """XLA makes one tight kernel of so small a loop. Its own `cumsum` adds each element up to 16 times."""
    return lax.scan(lambda total, size: (total + size, total), jnp.zeros_like(sizes[0]), sizes)[1]


def _ranks(ids: Array, largest: int) -> Array:
    """For each id from 0 to `largest`, how many distinct ones are smaller.

    Ids with the same leading bits form a group. A round notes which next digits each group has, as a set of
    bits, and counting those numbers the finer groups. There are never more groups than ids, so no array has
    the size of the table.
    """
    shift = _DIGIT
    while largest >> shift >= ids.size:
        shift += _DIGIT
    groups, count = ids >> shift, (largest >> shift) + 1
    for low in range(shift - _DIGIT, -1, -_DIGIT):
        digits = ids >> low & (1 << _DIGIT) - 1
        sets = _digit_sets(groups, digits, count)
        starts = _sums_before(stored(lax.population_count(sets).astype("int32")))
        smaller = sets.at[groups].get(**_IN_BOUNDS) & (jnp.uint32(1) << digits.astype("uint32")) - 1
        groups = stored(starts.at[groups].get(**_IN_BOUNDS) + lax.population_count(smaller).astype("int32"))
        count = ids.size
    return groups


@partial(jax.jit, static_argnums=(1, 2))
def distinct_ids(ids: Array, num_rows: int, capacity: int) -> tuple[Array, Array]:
    """What the function of this name in `_core.sparse` gives, without a search."""
    if ids.size in _MANY_IDS:
        ranks = _ranks(ids, num_rows)
        padding = jnp.full(capacity, num_rows, "int32")
        return padding.at[ranks].set(ids, mode="drop", wrap_negative_indices=False), ranks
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
