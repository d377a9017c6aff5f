"""Operators on the sliding windows of an image."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._ops.attributes import Ints
from gluonjax._ops.convolution import split_layout, window
from gluonjax._ops.facts import tie_shapes
from gluonjax._ops.table import operator


@operator("im2col")
def im2col(data: Array, *, kernel: Ints, stride: Ints = (), dilate: Ints = (), pad: Ints = ()) -> Array:
    """Each window of a convolution as a column: (batch, channels * kernel size, windows)."""
    slide = window(kernel, stride, dilate, pad)
    batch, channels, _ = split_layout(data.shape, None, len(kernel))
    padded = jnp.pad(data, [(0, 0), (0, 0), *((each, each) for each in slide.pad)])
    starts = [
        np.arange(0, size - span + 1, step, dtype="int32")
        for size, span, step in zip(padded.shape[2:], slide.span, slide.stride, strict=True)
    ]
    if not all(map(len, starts)):
        raise ValueError(f"the kernel spans {slide.span}, more than the padded input")
    taps = itertools.product(
        *(range(0, span, step) for span, step in zip(slide.span, slide.dilate, strict=True))
    )
    corners = np.ravel_multi_index(np.ix_(*starts), padded.shape[2:]).astype("int32").ravel()
    within = np.ravel_multi_index(np.array(list(taps)).T, padded.shape[2:]).astype("int32")
    columns = padded.reshape(batch, channels, -1).take(jnp.add(within[:, None], corners), 2, mode="clip")
    return columns.reshape(batch, channels * len(within), len(corners))


@operator("col2im")
def col2im(
    data: Array, *, output_size: Ints, kernel: Ints, stride: Ints = (), dilate: Ints = (), pad: Ints = ()
) -> Array:
    """The columns of `im2col` added back into an image."""
    if data.ndim != 3 or data.shape[1] % math.prod(kernel):
        raise ValueError(f"data must have shape (batch, channels * {math.prod(kernel)}, windows)")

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
    """FlowNet's mean product, or absolute difference, of patches, with a channel for each displacement."""
    if data1.ndim != 4 or data1.shape != data2.shape:
        raise ValueError("the inputs must have one shape, of batch, channels, height and width")
    if kernel_size % 2 == 0 or min(stride1, stride2) < 1:
        raise ValueError("kernel_size must be odd, and the strides positive")
    first, second = (jnp.pad(each, [(0, 0)] * 2 + [(pad_size, pad_size)] * 2) for each in (data1, data2))
    reach = max_displacement
    if min(first.shape[2:]) < 2 * reach + kernel_size:
        raise ValueError("the padded input is too small for this kernel_size and max_displacement")
    middle = first[:, :, reach : first.shape[2] - reach, reach : first.shape[3] - reach]

    @jax.checkpoint
    def compare(corner: Array) -> Array:
        moved = lax.dynamic_slice(second, jnp.pad(corner, (2, 0)), middle.shape)
        return (middle * moved if is_multiply else jnp.abs(middle - moved)).mean(1)

    shifts = np.arange(reach % stride2, 2 * reach + 1, stride2)
    maps = lax.map(compare, np.array(list(itertools.product(shifts, shifts)), "int32")).swapaxes(0, 1)
    geometry = (1, 1, kernel_size, kernel_size), (1, 1, stride1, stride1), "VALID"
    return lax.reduce_window(maps, np.zeros((), maps.dtype), lax.add, *geometry) / kernel_size**2
