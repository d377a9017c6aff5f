"""Pooling, as a reduction of each channel's patches, and the enlarging that is its transpose."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain, has_nan, selected, sums
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.routes.windows import BLOCK, Block, Windows, columns, map_axes
from gluonjax._execution.numpy.threads import for_each
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.convolution import join_layout, split_layout, window
from gluonjax._ops.facts import Attrs
from gluonjax._ops.pooling import empty_windows, pooling_edges, window_counts


@route("Pooling")
def pooling(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    (data,), kind, layout = inputs, attrs["pool_type"], attrs["layout"]
    rank = len(data.shape) - 2
    if not are_plain(inputs) or kind == "lp" or not 1 <= rank <= 3:
        return None
    try:
        batch, channels, sizes = split_layout(data.shape, layout, rank)
        if attrs["global_pool"]:
            return None if kind == "max" else _global_sum(data, layout, kind == "avg", needed[0])
        slide = window(attrs["kernel"], attrs["stride"], (), attrs["pad"])
        edges = pooling_edges(sizes, slide, attrs["pooling_convention"])
    except ValueError:  # The operator's own function words the error.
        return None
    axes = zip(sizes, edges, slide.kernel, slide.stride, strict=True)
    places = tuple((size + sum(edge) - kernel) // stride + 1 for size, edge, kernel, stride in axes)
    windows = Windows(slide, channels, 1, sizes, places, batch)
    if kind == "max":
        return _maximum(windows, layout, needed[0]) if empty_windows(sizes, slide, edges) is None else None
    counts = window_counts(sizes, slide, edges, attrs["count_include_pad"] is not False)
    return _sum(windows, layout, counts.astype(data.dtype) if kind == "avg" else None, needed[0])


@route("UpSampling")
def upsampling(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    """Repeating pixels is the transpose of adding them up."""
    if attrs["sample_type"] != "nearest" or len(inputs) > 1 or not are_plain(inputs):
        return None
    (batch, channels, height, width), scale = inputs[0].shape, attrs["scale"]
    slide, sizes = window((scale, scale), (scale, scale), (), ()), (height * scale, width * scale)
    summing: Any = _sum(Windows(slide, channels, 1, sizes, (height, width), batch), None, None, needed[0])
    return Route(
        [(batch, channels, *sizes)],
        lambda data: (summing.backward(None, data), None),
        lambda _, sent: summing.forward(sent)[0],
        summing.work,
    )


def _shapes(windows: Windows, layout: str | None) -> tuple[Shape, Shape]:
    """The output as grouped maps, and as the operator gives it."""
    channels, places, batch = windows.groups, windows.places, windows.batch
    return (channels, 1, *places, batch), join_layout(batch, channels, places, layout)


def _work(windows: Windows, passes: float, needed: bool) -> Work:
    calls = (3 + windows.elements / BLOCK) * (10 + needed * (10 + 2 * windows.taps * windows.overlap))
    passes += (1 + needed) * windows.copying
    return Work(calls, passes * windows.elements, 2 * windows.elements, 1 + 2 * needed, 0.5 + needed)


def _winners(patches: np.ndarray, highest: np.ndarray, countdown: np.ndarray) -> np.ndarray:
    """The count of the tap that gets each window's gradient, which is the first of equals."""
    if has_nan(highest):
        # XLA keeps a tap while it is at least the next one. So a NaN displaces all before it, and then loses.
        displaced = np.logical_or.accumulate(np.isnan(patches)[:, ::-1], 1)[:, ::-1]
        patches = np.where(displaced, np.nan, patches)
        highest = np.fmax.reduce(patches, 1, keepdims=True)
    return np.maximum.reduce((patches == highest).view(np.uint8) * countdown, 1, keepdims=True)


def _maximum(windows: Windows, layout: str | None, needed: bool) -> Route:
    to_maps, from_maps = map_axes(len(windows.sizes), layout)
    grouped, shape = _shapes(windows, layout)
    countdown = np.arange(windows.taps, dtype=np.min_scalar_type(windows.taps))[::-1, None]

    def forward(data: np.ndarray) -> tuple[list[np.ndarray], Any]:
        output = np.empty(grouped, data.dtype)
        winners = np.empty(grouped, countdown.dtype) if needed else None
        patches_of = windows.patches(data.transpose(to_maps), -np.inf)

        def reduce(block: Block) -> None:
            patches = patches_of(block)
            highest = np.maximum.reduce(patches, 1, out=columns(output, block), keepdims=True)
            if winners is not None:
                columns(winners, block)[...] = _winners(patches, highest, countdown)

        for_each(reduce, windows.blocks())
        return [output[:, 0].transpose(from_maps)], winners

    def backward(winners: np.ndarray, gradient: np.ndarray) -> list[np.ndarray]:
        sent = np.ascontiguousarray(gradient.transpose(to_maps))[:, None]
        maps = windows.folded(
            lambda block: selected(columns(winners, block) == countdown, columns(sent, block)), sent.dtype
        )
        return [maps[:, 0].transpose(from_maps)]

    return Route([shape], forward, backward, _work(windows, 4 if needed else 0.5, needed))


def _sum(windows: Windows, layout: str | None, counts: np.ndarray | None, needed: bool) -> Route:
    to_maps, from_maps = map_axes(len(windows.sizes), layout)
    grouped, shape = _shapes(windows, layout)

    def divided(maps: np.ndarray) -> np.ndarray:
        return maps if counts is None else maps / counts[..., None].repeat(windows.batch, -1)

    def forward(data: np.ndarray) -> tuple[list[np.ndarray], Any]:
        output = np.empty(grouped, data.dtype)
        patches = windows.patches(data.transpose(to_maps))
        for_each(lambda at: np.copyto(columns(output, at)[:, 0], sums(patches(at).mT)), windows.blocks())
        return [divided(output[:, 0]).transpose(from_maps)], None

    def backward(_: None, gradient: np.ndarray) -> list[np.ndarray]:
        shares = divided(np.ascontiguousarray(gradient.transpose(to_maps)))[:, None]

        def patches_of(block: Block) -> np.ndarray:
            part = columns(shares, block)
            return np.broadcast_to(part, (len(part), windows.taps, part.shape[2]))

        return [windows.folded(patches_of, shares.dtype)[:, 0].transpose(from_maps)]

    return Route([shape], forward, backward, _work(windows, 2 if needed else 0.7, needed))


def _global_sum(data: Form, layout: str | None, average: bool, needed: bool) -> Route:
    rank = len(data.shape) - 2
    batch, channels, sizes = split_layout(data.shape, layout, rank)
    to_maps, from_maps = map_axes(rank, layout)
    positions = math.prod(sizes)
    divisor = positions if average else 1

    def forward(values: np.ndarray) -> tuple[list[np.ndarray], Any]:
        output = sums(values.transpose(to_maps).reshape(channels, positions, batch).mT) / divisor
        return [output.reshape(channels, *(1,) * rank, batch).transpose(from_maps)], None

    def backward(_: None, gradient: np.ndarray) -> list[np.ndarray]:
        shares = gradient.transpose(to_maps).reshape(channels, 1, batch) / divisor
        return [shares.repeat(positions, 1).reshape(channels, *sizes, batch).transpose(from_maps)]

    work = Work(5, 2 * data.size, 2 * data.size).repeated(1 + needed)._replace(loops=1 + needed)
    return Route([join_layout(batch, channels, (1,) * rank, layout)], forward, backward, work)
