"""Convolution and its transpose, as products of filters with patches.

The two operators share three passes. Each relates the maps that the window slides over to the responses,
which have one position for each of its places. Filters have shape (groups, filters, channels * taps).
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain, product, sums
from gluonjax._execution.numpy.routes.table import ROUTES, Route
from gluonjax._execution.numpy.routes.windows import BLOCK, Block, Windows, columns, map_axes
from gluonjax._execution.numpy.threads import CORES, for_each, matmul, slices
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.convolution import channels_last, join_layout, split_layout, transposed_edges, window_of
from gluonjax._ops.facts import Attrs

LEAST_COLUMNS = 512
"""BLAS packs the filters anew for each block, which fewer patches would not repay."""


def _is_pointwise(windows: Windows) -> bool:
    """Whether the maps are their own patches."""
    slide = windows.slide
    return max(slide.kernel + slide.stride) == 1 and not any(slide.pad) and windows.sizes == windows.places


def _matrices(windows: Windows, maps: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(maps).reshape(windows.groups, len(maps) // windows.groups, -1)


def _grouped(windows: Windows, responses: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(responses).reshape(windows.groups, -1, *windows.places, windows.batch)


def _respond(windows: Windows, filters: np.ndarray, maps: np.ndarray) -> np.ndarray:
    if _is_pointwise(windows):
        responses = product(filters, _matrices(windows, maps))
    else:
        responses = np.empty((*filters.shape[:2], *windows.places, windows.batch), maps.dtype)
        patches, blocks = windows.patches(maps), windows.blocks()
        multiply = np.matmul if len(blocks) > 1 else matmul
        for_each(lambda at: multiply(filters[at[0]], patches(at), columns(responses, at)), blocks)
    return responses.reshape(-1, *windows.places, windows.batch)


def _spread(windows: Windows, filters: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """The transpose of `_respond` in the maps."""
    slide, count = windows.slide, filters.shape[1]
    margins = tuple(span - 1 - pad for span, pad in zip(slide.span, slide.pad, strict=True))
    if _is_pointwise(windows):
        maps = product(filters.mT, _matrices(windows, responses))
    elif max(slide.stride) == 1 and min(margins) >= 0 and _gathers(windows, count):
        flipped = filters.reshape(windows.groups, count, windows.channels, -1)[..., ::-1].swapaxes(1, 2)
        back = windows._replace(
            slide=slide._replace(pad=margins), channels=count, sizes=windows.places, places=windows.sizes
        )
        maps = _respond(back, np.ascontiguousarray(flipped).reshape(*flipped.shape[:2], -1), responses)
    else:
        grouped = _grouped(windows, responses)

        def patches(block: Block) -> np.ndarray:
            rows = slice(block[1].start * windows.taps, block[1].stop * windows.taps)
            return product(filters[block[0], :, rows].mT, columns(grouped, block))

        maps = windows.folded(patches, filters.dtype)
    return maps.reshape(-1, *windows.sizes, windows.batch)


def _gathers(windows: Windows, filters: int) -> bool:
    """Whether to flip the filters and copy patches of the responses, rather than add up those of the maps."""
    copied = filters * (math.prod(windows.sizes) * windows.batch + 8 * windows.channels)
    return copied < 3 * windows.channels * math.prod(windows.places) * windows.batch


def _correlate(windows: Windows, maps: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """The transpose of `_respond` in the filters."""
    if _is_pointwise(windows):
        return product(_matrices(windows, responses), _matrices(windows, maps).mT)
    grouped, patches, blocks = _grouped(windows, responses), windows.patches(maps), windows.blocks()
    if len(blocks) == 1:
        return product(columns(grouped, blocks[0]), patches(blocks[0]).mT)
    # Each thread has its own blocks and its own total, so that the order of the additions is fixed.
    lanes = [blocks[cut] for cut in slices(len(blocks), CORES)]
    totals = np.zeros((len(lanes), *grouped.shape[:2], windows.channels * windows.taps), maps.dtype)

    def add_up(lane: int) -> None:
        for block in lanes[lane]:
            totals[lane, block[0]] += columns(grouped, block) @ patches(block).mT

    for_each(add_up, range(len(lanes)))
    return np.add.reduce(totals)


def _work(windows: Windows, filters: int, passes: int) -> Work:
    responses = windows.groups * filters * math.prod(windows.places) * windows.batch
    weights = windows.groups * filters * windows.channels * windows.taps
    calls = 8 if _is_pointwise(windows) else 30 + 10 * windows.elements / BLOCK
    if (
        _is_pointwise(windows) and windows.groups > 1
    ):  # each group of each image is a small product of its own
        calls += 4 * windows.groups * windows.batch
    copied = 0 if _is_pointwise(windows) else windows.copying * windows.elements + math.prod(windows.shape)
    one = Work(calls, copied + responses + weights, 2 * windows.elements * filters)
    loops = (2 if _is_pointwise(windows) else 6) * passes
    return one.repeated(passes)._replace(loops=loops, spared=loops - passes / 2)


def _plan(transposed: bool, attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if not are_plain(inputs):
        return None
    slide, layout, groups = window_of(attrs), attrs["layout"], attrs["num_group"]
    rank = len(slide.kernel)
    batch, _, given = split_layout(inputs[0].shape, layout, rank)
    filters, channels, _ = split_layout(inputs[1].shape, layout, rank)
    axes = zip(given, slide.span, slide.stride, slide.pad, strict=True)
    if transposed:
        cuts = transposed_edges(attrs, given)
        made = tuple(
            (n - 1) * step + span - sum(cut) for (n, span, step, _), cut in zip(axes, cuts, strict=True)
        )
        slide, sizes, places = slide._replace(pad=tuple(before for before, _ in cuts)), made, given
    else:
        made = tuple((n + 2 * pad - span) // step + 1 for n, span, step, pad in axes)
        sizes, places = given, made
    windows = Windows(slide, groups, channels, sizes, places, batch, LEAST_COLUMNS)
    onward, back = (_spread, _respond) if transposed else (_respond, _spread)
    to_maps, from_maps = map_axes(rank, layout)
    last = channels_last(layout)

    def forward(data: np.ndarray, weight: np.ndarray, *bias: np.ndarray) -> tuple[list[np.ndarray], Any]:
        weight = np.ascontiguousarray(np.moveaxis(weight, -1, 1) if last else weight)
        weight, data = weight.reshape(groups, filters // groups, -1), data.transpose(to_maps)
        output = onward(windows, weight, data)
        if bias:
            output += bias[0].reshape(-1, *(1,) * (rank + 1))
        return [output.transpose(from_maps)], (data if needed[1] else None, weight)

    def backward(saved: Any, gradient: np.ndarray) -> list[np.ndarray | None]:
        data, weight = saved
        gradient = np.ascontiguousarray(gradient.transpose(to_maps))
        results: list[np.ndarray | None] = [None] * len(inputs)
        if needed[0]:
            results[0] = back(windows, weight, gradient).transpose(from_maps)
        if needed[1]:
            pair = (gradient, data) if transposed else (data, gradient)
            total = _correlate(windows, *pair).reshape(filters, channels, *slide.kernel)
            results[1] = np.moveaxis(total, 1, -1) if last else total
        if any(needed[2:]):
            results[2] = sums(gradient.reshape(len(gradient), -1))
        return results

    shape = join_layout(batch, attrs["num_filter"], made, layout)
    return Route([shape], forward, backward, _work(windows, filters // groups, 1 + sum(needed[:2])))


ROUTES.update(Convolution=partial(_plan, False), Deconvolution=partial(_plan, True))
