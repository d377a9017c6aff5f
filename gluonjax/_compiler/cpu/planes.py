"""Moving the channels of an image whose planes are a multiple of 1 KB apart.

One pixel's channels then fall in the same few sets of the cache, and push each other out.
"""

import jax
from jax import Array

from gluonjax._ops.attributes import Ints
from gluonjax._ops.storing import stored


def collide(shape: Ints) -> bool:
    """For a shape that has the channels first."""
    return len(shape) == 4 and shape[1] > 8 and shape[3] >= 16 and shape[2] * shape[3] % 256 == 0


@jax.custom_vjp
def to_last(x: Array) -> Array:
    """Whole rows move first."""
    return stored(stored(x.swapaxes(1, 2)).swapaxes(2, 3))


@jax.custom_vjp
def to_first(x: Array) -> Array:
    return stored(x).transpose(0, 3, 1, 2)


to_last.defvjp(lambda x: (to_last(x), None), lambda _, dy: (to_first(dy),))
to_first.defvjp(lambda x: (to_first(x), None), lambda _, dy: (to_last(dy),))
