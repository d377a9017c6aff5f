"""Sliding windows as slices, over any number of spatial axes. Channels are last."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._ops.attributes import Ints
from gluonjax._ops.convolution import Window
from gluonjax._ops.storing import stored

MOST_TAPS = 64
"""A method with an operation for each tap takes too long to compile beyond this many."""


class Axis(NamedTuple):
    """How a window moves along one axis."""

    size: int
    kernel: int
    stride: int
    dilate: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilate + 1

    @property
    def outputs(self) -> int:
        return (self.before + self.size + self.after - self.span) // self.stride + 1

    @property
    def padded(self) -> "Axis":
        """The same windows, on data that holds its padding."""
        return self._replace(size=self.before + self.size + self.after, before=0, after=0)


Axes = tuple[Axis, ...]


def axes_of(sizes: Ints, window: Window, edges: Sequence[tuple[int, int]] | None = None) -> Axes:
    edges = edges or [(pad, pad) for pad in window.pad]
    rows = zip(sizes, window.kernel, window.stride, window.dilate, edges, strict=True)
    return tuple(Axis(*row[:4], *row[4]) for row in rows)


def in_three_dimensions(axes: Axes) -> Axes:
    """The same windows, after as many axes of one element as it takes."""
    return (*[Axis(1, 1, 1, 1, 0, 0)] * (3 - len(axes)), *axes)


def tap_count(axes: Axes) -> int:
    return math.prod(axis.kernel for axis in axes)


def total(terms: Iterable[Array]) -> Array:
    return reduce(jnp.add, terms)


def extreme_number(x: Array, axis: int, largest: bool = True) -> Array:
    """A maximum or minimum that may skip NaN, which saves a pass. It keeps the axis, and has no gradient."""
    start, choose = (-np.inf, lax.max) if largest else (np.inf, lax.min)
    # JAX would turn `choose` itself into the usual reduction.
    found = lax.reduce(
        lax.stop_gradient(x), np.asarray(start, x.dtype), lambda a, b: choose(a, b), [axis % x.ndim]
    )
    return jnp.expand_dims(found, axis)


def pad_edges(x: Array, edges: Sequence[tuple[int, int]], fill: Any = 0) -> Array:
    """Pad, or with negative amounts crop, the axes just before the channels."""
    if not any(before or after for before, after in edges):
        return x
    leading = [(0, 0, 0)] * (x.ndim - 1 - len(edges))
    config = [*leading, *((before, after, 0) for before, after in edges), (0, 0, 0)]
    return lax.pad(x, np.asarray(fill, x.dtype), config)


def padded(x: Array, axes: Axes, fill: Any = 0) -> Array:
    return pad_edges(x, [(axis.before, axis.after) for axis in axes], fill)


def shifts(x: Array, position: int, axis: Axis) -> list[Array]:
    """For each place in the window, the values of padded `x` that it meets along one axis."""
    length = (axis.outputs - 1) * axis.stride + 1
    starts = range(0, axis.span, axis.dilate)
    return [lax.slice_in_dim(x, start, start + length, axis.stride, position) for start in starts]


def taps(x: Array, axes: Axes, first: int = 1) -> list[Array]:
    """`shifts` over all axes from the `first` on, in the row-major order of the window."""
    found = [x]
    for position, axis in enumerate(axes, first):
        found = [shift for each in found for shift in shifts(each, position, axis)]
    return found


def _readers(axis: Axis) -> dict[int, np.ndarray]:
    """Which windows read each input, with the inputs cut into cells of one stride.

    `result[lag][phase]` is the tap by which window number `cell - lag` reads that place of a cell,
    or -1 if it does not.
    """
    found: dict[int, np.ndarray] = {}
    for tap in range(axis.kernel):
        lag, phase = divmod(tap * axis.dilate - axis.before, axis.stride)
        found.setdefault(lag, np.full(axis.stride, -1))[phase] = tap
    return found


def gather_gradient(outputs: Sequence[Array], axes: Axes, term: Callable[..., Array]) -> Array:
    """A gradient for the input, as a sum over the windows that read each element.

    Scattering it, as the derivative of a strided slice does, is several times slower.
    `term(table, *outputs)` gives one window's share: `outputs` are lined up with the inputs, and
    `table` holds the tap that reads each of them, or the number of taps for none.
    """
    cells = [-(-axis.size // axis.stride) for axis in axes]
    readers = [_readers(axis) for axis in axes]
    edges = [
        (max(lags), count - min(lags) - axis.outputs)
        for lags, count, axis in zip(readers, cells, axes, strict=True)
    ]
    wide = [stored(pad_edges(each, edges)) for each in outputs]
    batch, channels = outputs[0].shape[0], outputs[0].shape[-1]
    split = (batch, *(size for count in cells for size in (count, 1)), channels)
    terms = []
    for lags in itertools.product(*readers):
        phases = np.meshgrid(*(r[lag] for r, lag in zip(readers, lags, strict=True)), indexing="ij")
        numbers = np.ravel_multi_index(phases, [axis.kernel for axis in axes], mode="clip")
        table = np.where(np.min(phases, 0) < 0, tap_count(axes), numbers)
        table = table.reshape([size for axis in axes for size in (1, axis.stride)])
        starts = [before - lag for (before, _), lag in zip(edges, lags, strict=True)]
        box = (slice(None), *(slice(a, a + n) for a, n in zip(starts, cells, strict=True)))
        terms.append(term(table, *(each[box].reshape(split) for each in wide)))
    sizes = [count * axis.stride for count, axis in zip(cells, axes, strict=True)]
    joined = stored(total(terms)).reshape(batch, *sizes, channels)
    if all(size == axis.size for size, axis in zip(sizes, axes, strict=True)):
        return joined
    return stored(joined)[(slice(None), *(slice(axis.size) for axis in axes))]
