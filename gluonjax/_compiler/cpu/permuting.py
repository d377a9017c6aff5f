"""Transposing an array in memory, by XLA's fastest loop."""

from functools import partial

import jax
import numpy as np
from jax import Array
from jax.experimental.layout import Layout, with_layout_constraint

from gluonjax._ops.attributes import Ints
from gluonjax._ops.storing import can_be_stored, stored


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def permuted(x: Array, axes: Ints) -> Array:
    """`x.transpose(axes)`. Left alone, XLA would copy in the reader's loop, 2 to 4 times as slowly."""
    if not can_be_stored(x):
        return x.transpose(axes)
    return stored(with_layout_constraint(stored(x).transpose(axes), Layout(tuple(range(x.ndim)))))


permuted.defvjp(
    lambda x, axes: (permuted(x, axes), None),
    lambda axes, _, dy: (permuted(dy, tuple(np.argsort(axes).tolist())),),
)
