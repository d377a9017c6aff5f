"""A few random numbers from a key, the same on the host as in a compiled program.

Whether an array is still on the host cannot be seen, so it must not change what a seed gives.
"""

from typing import Any, NamedTuple

import jax
import numpy as np

from gluonjax._ops.layout import namespace

_WORD = 0xFFFFFFFF
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


class HostKey(NamedTuple):
    """The two words of a Threefry key, as Python numbers."""

    high: int
    low: int

    @classmethod
    def after(cls, seed: np.ndarray, draws: int) -> "HostKey":
        """The key of an operator, in a program that has used this many before it."""
        return cls(*seed.tolist()).fold_in(int(draws) + 1)

    def fold_in(self, number: int) -> "HostKey":
        """`jax.random.fold_in`: twenty rounds of Threefry-2x32 on the block (0, number)."""
        schedule = (self.high, self.low, self.high ^ self.low ^ 0x1BD11BDA)
        x, y = self.high, (self.low + number) & _WORD
        for group in range(5):
            for bits in _ROTATIONS[group % 2]:
                x = (x + y) & _WORD
                y = ((y << bits | y >> 32 - bits) & _WORD) ^ x
            x = (x + schedule[(group + 1) % 3]) & _WORD
            y = (y + schedule[(group + 2) % 3] + group + 1) & _WORD
        return HostKey(x, y)


def uniforms(key: Any, count: int) -> Any:
    """A float32 vector of numbers drawn evenly from [0, 1)."""
    if isinstance(key, HostKey):
        words: Any = np.array([key.fold_in(at).high for at in range(count)], "uint32")
    else:
        keys = jax.vmap(jax.random.fold_in, (None, 0))(key, np.arange(count, dtype="uint32"))
        words = jax.random.key_data(keys)[:, 0]
    return (words >> 8).astype("float32") * np.float32(2**-24)


def normals(key: Any, count: int) -> Any:
    """A float32 vector of standard normal numbers, by the method of Box and Muller."""
    radius, angle = uniforms(key, 2 * count).reshape(2, count)
    xp = namespace(radius)
    return xp.sqrt(-2 * xp.log1p(-radius)) * xp.cos(2 * np.pi * angle)
