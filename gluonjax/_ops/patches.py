"""Operators on the sliding windows of an image."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._ops.attributes import Ints
from gluonjax._ops.casting import widened
from gluonjax._ops.convolution import split_layout, window
from gluonjax._ops.facts import tie_shapes
from gluonjax._ops.layout import namespace_for
from gluonjax._ops.table import operator


def _lattice(sizes: Ints, counts: Sequence[int], steps: Ints) -> Any:
    """The flat positions, in a map of these sizes, of evenly spaced points that begin at its first."""
    xp = namespace_for(*sizes)
    flat = xp.zeros(1, "int32")
    for size, count, step in zip(sizes, counts, steps, strict=True):
        flat = (flat[:, None] * size + xp.arange(count, dtype="int32") * step).ravel()
    return flat


@operator("im2col")
def im2col(data: Array, *, kernel: Ints, stride: Ints = (), dilate: Ints = (), pad: Ints = ()) -> Array:
    """Each window of a convolution as a column: (batch, channels * kernel size, windows).

    Args:
        data: (batch, channels, *spatial).
        kernel: the size of a window, with one number for each of the one to three spatial axes.
        stride: the step between windows on each spatial axis. By default 1.
        dilate: the distance between a filter's taps on each spatial axis. By default 1.
        pad: how many zeros are added at both ends of each spatial axis. By default 0.
    """
    slide = window(kernel, stride, dilate, pad)
    batch, channels, _ = split_layout(data.shape, None, len(kernel))
    padded = jnp.pad(widened(data), [(0, 0), (0, 0), *((each, each) for each in slide.pad)])
    sizes = padded.shape[2:]
    if any(size < span for size, span in zip(sizes, slide.span, strict=True)):
        raise ValueError(f"the kernel spans {slide.span}, more than the padded input")
    counts = [
        (size - span) // step + 1 for size, span, step in zip(sizes, slide.span, slide.stride, strict=True)
    ]
    corners, within = _lattice(sizes, counts, slide.stride), _lattice(sizes, kernel, slide.dilate)
    columns = padded.reshape(batch, channels, -1).take(jnp.add(within[:, None], corners), 2, mode="clip")
    return columns.reshape(batch, channels * within.size, corners.size)


@operator("col2im")
def col2im(
    data: Array, *, output_size: Ints, kernel: Ints, stride: Ints = (), dilate: Ints = (), pad: Ints = ()
) -> Array:
    """The columns of `im2col` added back into an image.

    Args:
        data: (batch, channels * kernel size, windows).
        output_size: the spatial sizes of the image.
        kernel, stride, dilate, pad: the windows, as they were given to `im2col`.

    Returns:
        (batch, channels, *output_size). Where windows overlap, their values are summed.
    """
    if data.ndim != 3 or data.shape[1] % math.prod(kernel):
        raise ValueError(f"data must have shape (batch, channels * {math.prod(kernel)}, windows)")

    data = widened(data)

    def columns(image: Array) -> Array:
        return im2col(image, kernel=kernel, stride=stride, dilate=dilate, pad=pad)

    image = jax.ShapeDtypeStruct(
        (data.shape[0], data.shape[1] // math.prod(kernel), *output_size), data.dtype
    )
    if (needed := jax.eval_shape(columns, image).shape) != data.shape:
        raise ValueError(f"an image of size {output_size} has {needed[2]} windows, not {data.shape[2]}")
    return jax.linear_transpose(columns, image)(data)[0]


@operator("Correlation", guess=lambda attrs, inputs, outputs: tie_shapes(inputs))
def correlation(
    data1: Array,
    data2: Array,
    *,
    kernel_size: int = 1,
    max_displacement: int = 1,
    stride1: int = 1,
    stride2: int = 1,
    pad_size: int = 0,
    is_multiply: bool = True,
) -> Array:
    """FlowNet's mean product, or absolute difference, of patches, with a channel for each displacement.

    Args:
        data1, data2: feature maps of one shape, (batch, channels, height, width).
        kernel_size: the side of a patch, which must be odd.
        max_displacement: how many pixels a patch of `data2` may lie from that of `data1`, in each direction.
        stride1: the step between the patches of `data1`.
        stride2: the step between displacements.
        pad_size: how many zeros are added on each side of both inputs.
        is_multiply: whether patches are multiplied. If not, their absolute difference is taken.

    Returns:
        (batch, displacements, rows, columns), with `(2 * (max_displacement // stride2) + 1) ** 2`
        displacements.
    """
    if data1.ndim != 4 or data1.shape != data2.shape:
        raise ValueError("the inputs must have one shape, of batch, channels, height and width")
    if kernel_size % 2 == 0 or min(stride1, stride2) < 1:
        raise ValueError("kernel_size must be odd, and the strides positive")
    first, second = (jnp.pad(each, [(0, 0)] * 2 + [(pad_size, pad_size)] * 2) for each in (data1, data2))
    reach = max_displacement
    if min(first.shape[2:]) < 2 * reach + kernel_size:
        raise ValueError("the padded input is too small for this kernel_size and max_displacement")
    middle = first[:, :, reach : first.shape[2] - reach, reach : first.shape[3] - reach]

    # What lies between the patches, or after the last, must not reach the gradient even if it is NaN.
    rows, columns = (
        np.isin(
            np.arange(size), np.arange(0, size - kernel_size + 1, stride1)[:, None] + np.arange(kernel_size)
        )
        for size in middle.shape[2:]
    )
    used = rows[:, None] & columns
    middle = jnp.where(used, middle, 0)

    @jax.checkpoint
    def compare(corner: Array) -> Array:
        moved = jnp.where(used, lax.dynamic_slice(second, jnp.pad(corner, (2, 0)), middle.shape), 0)
        return (middle * moved if is_multiply else jnp.abs(middle - moved)).mean(1)

    shifts = np.arange(reach % stride2, 2 * reach + 1, stride2)
    maps = lax.map(compare, np.array(list(itertools.product(shifts, shifts)), "int32")).swapaxes(0, 1)
    geometry = (1, 1, kernel_size, kernel_size), (1, 1, stride1, stride1), "VALID"
    return lax.reduce_window(maps, np.zeros((), maps.dtype), lax.add, *geometry) / kernel_size**2
