"""Having a value computed once.

XLA repeats elementwise work in every loop that reads it. That is slow, and where only one of the loops
fuses a product into a sum, the copies differ in their last bit.
"""

from typing import Any

import jax
from jax import Array, lax

SMALL_LOOP_BYTES = 1024
"""XLA makes one kernel of a loop whose body moves fewer bytes, and fails or aborts on a barrier in it."""


def can_be_stored(x: Any) -> bool:
    size = sum(part.size * part.dtype.itemsize for part in jax.tree.leaves(x))
    return not isinstance(size, int) or size > SMALL_LOOP_BYTES


def stored(x: Any) -> Array:
    """`x`, kept in memory unless it is small."""
    return lax.optimization_barrier(x) if can_be_stored(x) else x
