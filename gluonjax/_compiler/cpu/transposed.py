"""A transposed convolution as an ordinary one of stride 1, with a set of filters for each phase.

XLA's own form spreads the input out with zeros, and multiplies by them. Where the phases differ in their
numbers of taps, each pixel is multiplied by the whole filter, and the overlapping products are added.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.windows import Axes, Axis, pad_edges, total
from gluonjax._ops.convolution import Window
from gluonjax._ops.storing import stored


def has_whole_phases(slide: Window) -> bool:
    """Whether all phases have as many taps. Filled up with zero weights, one would take in others' NaN."""
    rows = zip(slide.kernel, slide.stride, slide.dilate, strict=True)
    return all(stride == 1 or (dilate == 1 and kernel % stride == 0) for kernel, stride, dilate in rows)


def phase_axes(sizes: Sequence[int], slide: Window) -> Axes:
    """How the ordinary convolution moves."""
    return tuple(
        Axis(size, kernel // stride, 1, dilate, *[(kernel // stride - 1) * dilate] * 2)
        for size, kernel, stride, dilate in zip(sizes, *slide[:3], strict=True)
    )


def phase_filters(weight: Array, slide: Window, groups: int) -> Array:
    """The ordinary filters, ordered by group, then phase, then output."""
    rank = len(slide.kernel)
    window = [size // stride for size, stride in zip(weight.shape[2:], slide.stride, strict=True)]
    pairs = [size for pair in zip(window, slide.stride, strict=True) for size in pair]
    split = weight.reshape(groups, -1, weight.shape[1], *pairs)
    lags, phases = (tuple(range(first, 3 + 2 * rank, 2)) for first in (3, 4))
    ordered = jnp.flip(split, lags).transpose(0, *phases, 2, 1, *lags)
    return ordered.reshape(-1, split.shape[1], *window)


def tap_filters(weight: Array, groups: int) -> Array:
    """Filters of one point, ordered by group, then tap, then output."""
    split = weight.reshape(groups, -1, weight.shape[1], math.prod(weight.shape[2:]))
    return split.transpose(0, 3, 2, 1).reshape(-1, split.shape[1], *[1] * (weight.ndim - 2))


def overlap(products: Array, slide: Window, groups: int) -> Array:
    """The phases, from each pixel's products with `tap_filters`: those that land together are added."""
    rank = len(slide.kernel)
    x = stored(products).reshape(*products.shape[:-1], groups, *slide.kernel, -1)
    for position, (stride, dilate, span) in enumerate(zip(*slide[1:3], slide.span, strict=True), 1):
        taps = position + rank + 1
        spread = _padded_along(x, taps, (0, -span % stride, dilate - 1))
        lags = jnp.split(spread, spread.shape[taps] // stride, taps)
        moved = (
            _padded_along(part, position, (lag, len(lags) - 1 - lag, 0)) for lag, part in enumerate(lags)
        )
        x = stored(total(moved))
    return x.reshape(*x.shape[: rank + 1], -1)


def _padded_along(x: Array, position: int, padding: tuple[int, int, int]) -> Array:
    return lax.pad(
        x, jnp.zeros((), x.dtype), [padding if at == position else (0, 0, 0) for at in range(x.ndim)]
    )


def interleave(phases: Array, strides: Sequence[int], groups: int, cuts: Any) -> Array:
    """Move the phases from the channels into the image, and cut its edges."""
    (batch, *sizes, channels), rank = phases.shape, len(strides)
    split = phases.reshape(batch, *sizes, groups, *strides, -1)
    order = [axis for at in range(1, rank + 1) for axis in (at, rank + 1 + at)]
    wide = [size * stride for size, stride in zip(sizes, strides, strict=True)]
    image = split.transpose(0, *order, rank + 1, -1).reshape(batch, *wide, channels // math.prod(strides))
    return pad_edges(image, [(-before, -after) for before, after in cuts])
