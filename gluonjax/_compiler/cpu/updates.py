"""Optimizer updates in wide loops that skip padding. XLA generates their code once for each shape."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from gluonjax._core.sparse import RowSparse, Sparse
from gluonjax._ops.storing import stored

_VECTOR = 16
_MANY_ROWS, _RUNS = 1 << 14, 16
"""From this capacity on, a row-sparse gradient is applied in so many runs of rows."""


def apply_flat(update: Callable[[list[Array]], list[Array]], arrays: list[Array]) -> list[Array]:
    """XLA vectorizes the last axis only, so on 3x3 filters an update is ten times slower than flat."""
    shape = arrays[0].shape
    if len(shape) < 2 or shape[-1] >= _VECTOR:
        return update(arrays)
    # With the reshapes fused in, the loops would not work in place.
    results = update([stored(array.reshape(-1)) for array in arrays])
    return [stored(result).reshape(shape) for result in results]


def is_whole(array: Any) -> bool:
    return not isinstance(array, Sparse) or (isinstance(array, RowSparse) and array.indices is None)


def rows_to_update(arrays: Sequence[Any]) -> int:
    """The capacity of an update's gradient, if that has ids and the tables have all their rows. Or else 0."""
    weight, grad, *states = arrays
    has_ids = isinstance(grad, RowSparse) and grad.indices is not None and isinstance(grad.capacity, int)
    return grad.capacity if has_ids and all(map(is_whole, [weight, *states])) else 0


def apply_in_runs(update: Callable[[list[Any]], list[Any]], arrays: list[Any]) -> list[Any]:
    """An update of a gradient's rows alone, which stops where they do.

    Where ids repeat, most of the gradient's capacity is padding, and that comes last.
    """
    weight, grad, *states = arrays
    if rows_to_update(arrays) < _MANY_ROWS or grad.capacity % _RUNS:
        return update(arrays)
    length = grad.capacity // _RUNS

    def on_run(number: Array, tables: list[Any]) -> list[Any]:
        run = jax.tree.map(lambda part: lax.dynamic_slice_in_dim(part, number * length, length), grad)
        return list(update([tables[0], run, *tables[1:]]))

    runs = (grad.indices[::length] < grad.shape[0]).sum(dtype="int32")
    return lax.fori_loop(np.int32(0), runs, on_run, [weight, *states])


def numbers_at(reals: Array, positions: Sequence[int]) -> Mapping[int, Array]:
    """Read runtime numbers from a place that is an operand, so that equal loops are equal code."""
    first = min(positions)
    start = lax.optimization_barrier(np.int32(first))
    row = lax.dynamic_slice(reals, [start], [max(positions) - first + 1], allow_negative_indices=False)
    return {at: lax.index_in_dim(row, at - first, keepdims=False) for at in positions}
