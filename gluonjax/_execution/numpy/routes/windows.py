"""Sliding windows over maps, for convolution and pooling.

A map has its channels first and its batch last. Filters then keep MXNet's layout, work on one channel has
long inner loops however small the image, and a single image is plain NCHW. Routes show their results as
transposed views. Ufuncs keep that memory order, so the next layer finds its map without a copy.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.threads import CORES, for_each, slices
from gluonjax._ops.convolution import Window, channels_last

BLOCK = 1 << 19
"""The elements in one block of patches, which should still be in the cache when they are used."""
Block = tuple[slice, ...]
"""Some groups, channels of each, and neighbouring places of the window."""


def map_axes(rank: int, layout: str | None) -> tuple[Shape, Shape]:
    """The transposition that makes a map of data with `rank` spatial axes, and the one that undoes it."""
    if channels_last(layout):
        swapped = (rank + 1, *range(1, rank + 1), 0)
        return swapped, swapped
    return (*range(1, rank + 2), 0), (rank + 1, *range(rank + 1))


def _by_position(maps: np.ndarray) -> np.ndarray:
    """A view with the whole batch as one element, so that a strided copy moves it in one piece."""
    return maps.view(f"V{maps.shape[-1] * maps.itemsize}")


class Windows(NamedTuple):
    """The places of one window on maps of shape (groups, channels, *sizes, batch).

    `slide.pad` is the padding before each axis. After it comes as much as the last place needs.
    """

    slide: Window
    groups: int
    channels: int
    sizes: Shape
    places: Shape
    batch: int
    least_columns: int = 1
    """How many patches a block holds even if they overflow the cache."""

    @property
    def shape(self) -> Shape:
        return (self.groups, self.channels, *self.sizes, self.batch)

    @property
    def taps(self) -> int:
        return math.prod(self.slide.kernel)

    @property
    def elements(self) -> int:
        """Those of all the patches."""
        return self.groups * self.channels * self.taps * math.prod(self.places) * self.batch

    @property
    def copying(self) -> float:
        """The cost of copying an element into a patch, where an addition takes 1."""
        return 2 if self.batch < 4 and self.slide.stride[-1] > 1 else 0.8

    @property
    def overlap(self) -> bool:
        return any(span > stride for span, stride in zip(self.slide.span, self.slide.stride, strict=True))

    def blocks(self) -> list[Block]:
        """Blocks of about equal size. The places of each are one run in a contiguous map."""
        counts = (self.groups, *self.places)
        most = max(BLOCK // (self.channels * self.taps), self.least_columns, self.batch) // self.batch
        axis = next(at for at in range(len(counts)) if math.prod(counts[at + 1 :]) <= most)
        parts = math.ceil(counts[axis] / (most // math.prod(counts[axis + 1 :])))
        if parts > 1 and math.prod(counts[:axis]) == 1:
            parts += -parts % CORES
        steps = (*(1,) * axis, math.ceil(counts[axis] / parts), *counts[axis + 1 :])
        cuts = [
            [slice(start, min(start + step, count)) for start in range(0, count, step)]
            for count, step in zip(counts, steps, strict=True)
        ]
        return list(itertools.product(cuts[0], [slice(0, self.channels)], *cuts[1:]))

    def _lanes(self) -> list[list[Block]]:
        """The blocks in lists that share no channel, so that threads can add to the maps at once."""
        runs = [list(run) for _, run in itertools.groupby(self.blocks(), lambda block: block[0])]
        if len(runs) > 1 or len(runs[0]) == 1:
            return runs
        return [[(at[0], cut, *at[2:]) for at in runs[0]] for cut in slices(self.channels, CORES)]

    def _padded_sizes(self) -> Shape:
        axes = zip(self.sizes, self.places, self.slide.span, self.slide.stride, self.slide.pad, strict=True)
        return tuple(max(pad + size, (count - 1) * stride + span) for size, count, span, stride, pad in axes)

    def _inside(self, padded: np.ndarray) -> np.ndarray:
        edges = zip(self.slide.pad, self.sizes, strict=True)
        return padded[:, :, *(slice(pad, pad + size) for pad, size in edges)]

    def _view(self, padded: np.ndarray) -> np.ndarray:
        """Contiguous maps as (groups, channels, *places, *kernel), with the batch as one element."""
        cells = _by_position(padded)
        steps = cells.strides[2:-1] * 2
        moves = (step * by for step, by in zip(steps, self.slide.stride + self.slide.dilate, strict=True))
        shape = (self.groups, self.channels, *self.places, *self.slide.kernel)
        return np.ndarray(shape, cells.dtype, padded, 0, (*cells.strides[:2], *moves))

    def _taps_first(self) -> Shape:
        rank = len(self.sizes)
        return (0, 1, *range(2 + rank, 2 + 2 * rank), *range(2, 2 + rank))

    def patches(self, maps: np.ndarray, fill: float = 0) -> Callable[[Block], np.ndarray]:
        """What gives a block's patches, of shape (groups, channels * taps, places * batch)."""
        maps, sizes = maps.reshape(self.shape), self._padded_sizes()
        if sizes == self.sizes:
            padded = np.ascontiguousarray(maps)
        else:
            padded = np.full((self.groups, self.channels, *sizes, self.batch), fill, maps.dtype)
            self._inside(padded)[...] = maps
        view, order = self._view(padded), self._taps_first()

        def patches_of(block: Block) -> np.ndarray:
            cells = np.ascontiguousarray(view[block].transpose(order))
            return cells.reshape(len(cells), self.channels * self.taps, -1).view(maps.dtype)

        return patches_of

    def folded(self, patches_of: Callable[[Block], np.ndarray], dtype: np.dtype) -> np.ndarray:
        """The transpose of `patches`: at each position, the sum of what the windows put there."""
        if self.overlap:
            return self._summed(patches_of, dtype)
        padded = np.zeros((self.groups, self.channels, *self._padded_sizes(), self.batch), dtype)
        view, order = self._view(padded), self._taps_first()

        def put(block: Block) -> None:
            cells = view[block].transpose(order)
            patches = np.ascontiguousarray(patches_of(block)).reshape(-1, self.batch)
            cells[...] = _by_position(patches).reshape(cells.shape)

        for_each(put, self.blocks())
        return np.ascontiguousarray(self._inside(padded))

    def _summed(self, patches_of: Callable[[Block], np.ndarray], dtype: np.dtype) -> np.ndarray:
        """Positions that are a stride apart form a phase. Within its phase, a tap adds to whole rows."""
        kernel, strides, dilate, pads = self.slide
        sizes = (-(-size // stride) for size, stride in zip(self._padded_sizes(), strides, strict=True))
        phases = np.zeros((*strides, self.groups, self.channels, *sizes, self.batch), dtype)
        offsets = [
            [divmod(tap * gap, stride) for tap in range(taps)]
            for taps, stride, gap in zip(kernel, strides, dilate, strict=True)
        ]

        def add(block: Block) -> None:
            counts = [cut.stop - cut.start for cut in block]
            patches = patches_of(block).reshape(*counts[:2], self.taps, *counts[2:], self.batch)
            met = [
                [(phase, slice(cut.start + shift, cut.stop + shift)) for shift, phase in axis]
                for cut, axis in zip(block[2:], offsets, strict=True)
            ]
            for tap, axes in enumerate(itertools.product(*met)):
                phase, cuts = zip(*axes, strict=True)
                target = phases[*phase, *block[:2], *cuts]
                target += patches[:, :, tap]

        for_each(lambda lane: list(map(add, lane)), self._lanes())
        maps = np.empty(self.shape, dtype)
        source, cells = _by_position(phases), _by_position(maps)
        for first in itertools.product(*map(range, strides)):
            target = cells[:, :, *map(slice, first, self.sizes, strides)]
            shifts, phase = zip(*map(divmod, map(sum, zip(first, pads, strict=True)), strides), strict=True)
            cuts = tuple(slice(at, at + n) for at, n in zip(shifts, target.shape[2:-1], strict=True))
            target[...] = source[*phase, :, :, *cuts]
        return maps


def columns(maps: np.ndarray, block: Block) -> np.ndarray:
    """All channels at a block's places, as matrices. They are views if the maps are contiguous."""
    part = maps[block[0], :, *block[2:]]
    return part.reshape(*part.shape[:2], -1)
