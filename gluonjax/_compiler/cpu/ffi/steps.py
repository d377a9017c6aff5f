"""Plans for `steps.h`, on which recurrent layers take all steps of one direction in one call."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from gluonjax._compiler.cpu.ffi.filters import Geometry
from gluonjax._compiler.cpu.ffi.products import geometry_of
from gluonjax._compiler.cpu.ffi.sums import Kind

_CACHED = 512 << 10
"""Each thread reads the whole recurrent weight at every step, so it may have no more elements."""
_SEQUENCES_FOR_A_THREAD = 4


def suits(weight: Array, lanes: int) -> bool:
    return weight.size <= _CACHED and geometry_of(1, weight, lanes).turned.columns.kind is Kind.DENSE


def plan_of(shape: Sequence[int], reverse: bool, geometry: Geometry) -> list[int]:
    """`shape` is that of the outputs."""
    return [max(shape[1] // _SEQUENCES_FOR_A_THREAD, 1), *shape, reverse, geometry.columns.width]


def before_each_step(outputs: Array, first: Array, reverse: bool) -> Array:
    return jnp.concatenate([outputs[1:], first[None]] if reverse else [first[None], outputs[:-1]])
