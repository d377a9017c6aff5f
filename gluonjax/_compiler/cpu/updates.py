"""Optimizer updates whose loops are wide, and whose code XLA generates once for each shape."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from jax import Array, lax

from gluonjax._ops.storing import stored

_VECTOR = 16


def apply_flat(update: Callable[[list[Array]], list[Array]], arrays: list[Array]) -> list[Array]:
    """XLA vectorizes the last axis only, so on 3x3 filters an update is ten times slower than flat."""
    shape = arrays[0].shape
    if len(shape) < 2 or shape[-1] >= _VECTOR:
        return update(arrays)
    # With the reshapes fused in, the loops would not work in place.
    results = update([stored(array.reshape(-1)) for array in arrays])
    return [stored(result).reshape(shape) for result in results]


def numbers_at(reals: Array, positions: Sequence[int]) -> Mapping[int, Array]:
    """Read runtime numbers from a place that is an operand, so that equal loops are equal code."""
    first = min(positions)
    start = lax.optimization_barrier(np.int32(first))
    row = lax.dynamic_slice(reals, [start], [max(positions) - first + 1], allow_negative_indices=False)
    return {at: lax.index_in_dim(row, at - first, keepdims=False) for at in positions}
