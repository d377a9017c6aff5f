"""Convolutions whose taps are moved by learned offsets."""

import math
from functools import partial
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import accumulator
from gluonjax._ops.attributes import Ints
from gluonjax._ops.bilinear import bilinear_taps, blend, onto_edge, pixel_table
from gluonjax._ops.convolution import Window, window
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.normalization import along
from gluonjax._ops.table import OPERATORS, operator


def _shape(maps_per_tap: Ints, attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """`maps_per_tap` counts the channels of each input that comes between the data and the weight."""
    data, groups = inputs[0], attrs["num_deformable_group"]
    if len(attrs["kernel"]) != 2:
        raise ValueError("the kernel must have a height and a width")
    if plain := OPERATORS["Convolution"].shape:
        plain(attrs, [data, *inputs[1 + len(maps_per_tap) :]], outputs)
    if data.shape is None or outputs[0].shape is None:
        return
    if groups < 1 or (data.shape[1] or 0) % groups:
        raise ValueError(f"{data.shape[1]} channels do not divide into {groups} deformable groups")
    batch, _, *size = outputs[0].shape
    for fact, maps in zip(inputs[1:], maps_per_tap, strict=False):
        fact.has_shape((batch, groups * maps * math.prod(attrs["kernel"]), *size))


def _patches(slide: Window, data: Array, offset: Array, mask: Array | None) -> Array:
    """What each tap reads, as (batch, positions, taps, channels)."""
    (batch, channels, height, width), taps = data.shape, math.prod(slide.kernel)
    places, groups = math.prod(offset.shape[2:]), offset.shape[1] // (2 * taps)
    shifts = offset.reshape(batch, groups, taps, 2, places).astype(accumulator(offset.dtype))
    corners = np.indices(offset.shape[2:]).reshape(2, -1).T * slide.stride - slide.pad
    within = np.indices(slide.kernel).reshape(2, -1).T * slide.dilate
    y, x = (
        shifts[:, :, :, axis].transpose(0, 3, 2, 1)
        + corners[:, axis, None, None].astype(shifts.dtype)
        + within[:, axis, None].astype(shifts.dtype)
        for axis in (0, 1)
    )
    if mask is None:  # the first version is 0 at once outside, and constant over the last pixel
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        share: Array | int = 1
        y, x = onto_edge(y, height), onto_edge(x, width)
    else:
        inside = (y > -1) & (x > -1)
        share = mask.reshape(batch, groups, taps, places).transpose(0, 3, 2, 1)
    weighted = [
        (at, jnp.where(inside, weight, 0) * share) for at, weight in bilinear_taps(y, x, height, width)
    ]
    first = jnp.arange(batch * groups, dtype="int32").reshape(batch, 1, 1, groups) * (height * width)
    read = blend(pixel_table(data, groups), weighted, first)
    return read.astype(data.dtype).reshape(batch, places, taps, channels)


def _convolve(
    data: Array,
    offset: Array,
    mask: Array | None,
    weight: Array,
    bias: Array | None,
    slide: Window,
    groups: int,
) -> Array:
    # Reading again costs less than keeping four copies of the patches for the backward pass.
    patches = jax.checkpoint(partial(_patches, slide))(data, offset, mask)
    grouped = patches.reshape(*patches.shape[:3], groups, weight.shape[1])
    filters = weight.reshape(groups, -1, weight.shape[1], patches.shape[2])
    output = jnp.einsum("nptgc,gfct->ngfp", grouped, filters).reshape(-1, weight.shape[0], *offset.shape[2:])
    return output if bias is None else output + along(bias, 1, 4)


_BIAS = {"bias": lambda attrs: not attrs["no_bias"]}


@operator("_contrib_DeformableConvolution", shape=partial(_shape, (2,)), optional=_BIAS, hints=["workspace"])
def deformable_convolution(
    data: Array,
    offset: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel: Ints,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    num_filter: int,
    num_group: int = 1,
    num_deformable_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    layout: Literal["NCHW"] | None = None,
) -> Array:
    """A 2-D convolution in which `offset` moves each tap by (y, x), at each position.

    Between pixels the image is interpolated linearly. The result has the shape that `Convolution` gives.

    Args:
        data: (batch, channels, height, width).
        offset: (batch, num_deformable_group * taps * 2, output height, output width), in pixels. There are
            `kernel[0] * kernel[1]` taps, and each has its y before its x.
        weight: (num_filter, channels / num_group, *kernel).
        bias: (num_filter,), added to each output channel.
        kernel: the height and the width of a filter.
        stride: the step between windows on each spatial axis. By default 1.
        dilate: the distance between a filter's taps on each spatial axis. By default 1.
        pad: how many zeros are added at both ends of each spatial axis. By default 0.
        num_filter: the number of output channels.
        num_group: the number of groups into which input and output channels are cut. Each output sees only
            its own group.
        num_deformable_group: the number of groups of input channels that have offsets of their own.
        no_bias: if true, no `bias` is given or added.
        layout: only "NCHW" is supported.
    """
    return _convolve(data, offset, None, weight, bias, window(kernel, stride, dilate, pad), num_group)


@operator(
    "_contrib_ModulatedDeformableConvolution",
    shape=partial(_shape, (2, 1)),
    optional=_BIAS,
    hints=["workspace", "im2col_step"],
)
def modulated_deformable_convolution(
    data: Array,
    offset: Array,
    mask: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel: Ints,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    num_filter: int,
    num_group: int = 1,
    num_deformable_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    im2col_step: int = 64,
    layout: Literal["NCHW"] | None = None,
) -> Array:
    """`DeformableConvolution`, where `mask` also scales each tap.

    Args:
        data: (batch, channels, height, width).
        offset: (batch, num_deformable_group * taps * 2, output height, output width), in pixels. There are
            `kernel[0] * kernel[1]` taps, and each has its y before its x.
        mask: (batch, num_deformable_group * taps, output height, output width), the factor of each tap.
        weight: (num_filter, channels / num_group, *kernel).
        bias: (num_filter,), added to each output channel.
        kernel: the height and the width of a filter.
        stride: the step between windows on each spatial axis. By default 1.
        dilate: the distance between a filter's taps on each spatial axis. By default 1.
        pad: how many zeros are added at both ends of each spatial axis. By default 0.
        num_filter: the number of output channels.
        num_group: the number of groups into which input and output channels are cut. Each output sees only
            its own group.
        num_deformable_group: the number of groups of input channels that have offsets of their own.
        no_bias: if true, no `bias` is given or added.
        layout: only "NCHW" is supported.
    """
    return _convolve(data, offset, mask, weight, bias, window(kernel, stride, dilate, pad), num_group)
