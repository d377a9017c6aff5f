"""A transposed convolution as an ordinary one of stride 1, with a set of filters for each phase.

XLA's own form spreads the input out with zeros, and multiplies by them.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.windows import Axes, Axis, pad_edges
from gluonjax._ops.convolution import Window


def phase_axes(sizes: Sequence[int], slide: Window) -> Axes:
    """How the ordinary convolution moves."""
    axes = []
    for size, kernel, stride, dilate, span in zip(sizes, *slide[:3], slide.span, strict=True):
        kernel, dilate = (kernel, dilate) if stride == 1 else (-(-span // stride), 1)
        axes.append(Axis(size, kernel, 1, dilate, *[(kernel - 1) * dilate] * 2))
    return tuple(axes)


def phase_filters(weight: Array, slide: Window, groups: int) -> Array:
    """The ordinary filters, ordered by group, then phase, then output."""
    rank, spread = len(slide.kernel), []
    for stride, dilate, span in zip(slide.stride, slide.dilate, slide.span, strict=True):
        spread.append((0, 0, 0) if stride == 1 else (0, -span % stride, dilate - 1))
    weight = lax.pad(weight, jnp.zeros((), weight.dtype), [(0, 0, 0)] * 2 + spread)
    window = [size // stride for size, stride in zip(weight.shape[2:], slide.stride, strict=True)]
    pairs = [size for pair in zip(window, slide.stride, strict=True) for size in pair]
    split = weight.reshape(groups, -1, weight.shape[1], *pairs)
    lags, phases = (tuple(range(first, 3 + 2 * rank, 2)) for first in (3, 4))
    ordered = jnp.flip(split, lags).transpose(0, *phases, 2, 1, *lags)
    return ordered.reshape(-1, split.shape[1], *window)


def interleave(phases: Array, strides: Sequence[int], groups: int, cuts: Any) -> Array:
    """Move the phases from the channels into the image, and cut its edges."""
    (batch, *sizes, channels), rank = phases.shape, len(strides)
    split = phases.reshape(batch, *sizes, groups, *strides, -1)
    order = [axis for at in range(1, rank + 1) for axis in (at, rank + 1 + at)]
    wide = [size * stride for size, stride in zip(sizes, strides, strict=True)]
    image = split.transpose(0, *order, rank + 1, -1).reshape(batch, *wide, channels // math.prod(strides))
    return pad_edges(image, [(-before, -after) for before, after in cuts])
