"""The random state: a seed and a counter, which programs take as an argument."""

import itertools
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax._core.context import Context


class _Stream:
    def __init__(self, seed: int | None) -> None:
        entropy = int.from_bytes(os.urandom(8), "little") if seed is None else seed % 2**64
        self.seed, start = map(int, np.random.SeedSequence(entropy).generate_state(2))
        self._counter = itertools.count(start)

    def next(self) -> np.ndarray:
        count = next(self._counter)
        return np.array([self.seed ^ (count >> 32), count & 0xFFFFFFFF], "uint32")


_streams: dict[Context | None, _Stream] = {None: _Stream(None)}
"""The stream of each context that was seeded on its own, and under None that of all others."""


def seed(value: int, ctx: Context | None = None) -> None:
    _streams[ctx] = _Stream(value)
    if ctx is None:
        for other in [each for each in _streams if each is not None]:
            del _streams[other]


def streams() -> list[object]:
    """Objects that are others after `seed`."""
    return list(_streams.values())


def next_seed(ctx: Context) -> np.ndarray:
    """The data of a PRNG key that has not been used."""
    return (_streams.get(ctx) or _streams[None]).next()


def position(ctx: Context | None) -> tuple[int, int, int]:
    """Where the stream of `ctx` is, as 32-bit numbers."""
    stream = _streams.get(ctx) or _streams[None]
    count = next(stream._counter)
    stream._counter = itertools.count(count)
    return stream.seed, count >> 32, count & 0xFFFFFFFF


def move_to(ctx: Context, seed: int, high: int, low: int) -> None:
    """Continue from a `position`."""
    stream = _streams.get(ctx) or _streams[None]
    stream.seed, stream._counter = seed, itertools.count(high << 32 | low)


def positions() -> list[list[Any]]:
    """The `position` of every stream, after its context's type and number, or after two Nones."""
    return [[ctx and ctx.device_type, ctx and ctx.device_id, *position(ctx)] for ctx in list(_streams)]


def streams_at(saved: Sequence[Sequence[Any]]) -> Callable[[], None]:
    """A function that continues from these `positions`. They are checked now."""
    streams = {}
    for kind, number, *where in saved:
        seed, high, low = (operator.index(each) & 0xFFFFFFFF for each in where)
        stream = streams[kind and Context(kind, number)] = _Stream(0)
        stream.seed, stream._counter = seed, itertools.count(high << 32 | low)

    def resume() -> None:
        _streams.update(streams)
        for ctx in _streams.keys() - streams.keys() - {None}:
            del _streams[ctx]

    return resume


def host_generator(ctx: Context) -> np.random.Generator:
    """A new NumPy generator from the same state, for draws that should compile nothing."""
    return np.random.default_rng(next_seed(ctx))
