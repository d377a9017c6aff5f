"""Changes of layout, by `moves.h`."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
from jax import Array

from gluonjax._compiler.cpu.ffi.calls import call

_FOR_A_TASK, _FOR_A_THREAD = 8 << 10, 16 << 10
"""In elements."""
_LONG_SIDE, _SHORT_SIDE = 256, 32
"""Of the part of a matrix that one task moves."""


class Spacing(NamedTuple):
    """Index `i` lies at `i // period * by_period + i % period * within`."""

    period: int
    by_period: int
    within: int


def every(step: int) -> Spacing:
    return Spacing(1, step, 0)


class Index(NamedTuple):
    size: int
    source: Spacing
    target: Spacing


def moved(
    x: Array, shape: Sequence[int], matrix: Index, row: Index, column: Index, transposes: bool
) -> Array:
    """The matrices of `x`, whose columns lie side by side, in other places. Gaps get no particular value."""
    is_tall = transposes and row.size > column.size
    sides = (_LONG_SIDE, _SHORT_SIDE) if is_tall else (_SHORT_SIDE, _LONG_SIDE)
    plan = [
        max(x.size // _FOR_A_THREAD, 1),
        transposes,
        max(_FOR_A_TASK // (row.size * column.size), 1),
        *sides,
    ]
    for size, source, target in (matrix, row, column):
        plan += [size, *source, *target]
    return call("moves", [shape], [x], plan)[0]


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def rotated(x: Array, start: int, cut: int) -> Array:
    """`x` with the axes from `start` up to `cut` moved to the end."""
    shape = (*x.shape[:start], *x.shape[cut:], *x.shape[start:cut])
    count, rows, columns = map(math.prod, (x.shape[:start], x.shape[start:cut], x.shape[cut:]))
    if 1 in (rows, columns):
        return x.reshape(shape)
    matrix = Index(count, every(rows * columns), every(rows * columns))
    return moved(
        x, shape, matrix, Index(rows, every(columns), every(1)), Index(columns, every(1), every(rows)), True
    )


rotated.defvjp(
    lambda x, start, cut: (rotated(x, start, cut), None),
    lambda start, cut, _, dy: (rotated(dy, start, start + dy.ndim - cut),),
)
