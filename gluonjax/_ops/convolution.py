"""Convolution and its transpose, over one to three spatial axes."""

from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import is_float
from gluonjax._core.platforms import for_accelerator
from gluonjax._ops.attributes import Ints
from gluonjax._ops.facts import Attrs, Facts, PartialShape
from gluonjax._ops.normalization import along
from gluonjax._ops.requirements import is_checked
from gluonjax._ops.table import Precision, operator

Layout = Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"]
_TRAITS = {
    "optional": {"bias": lambda attrs: not attrs["no_bias"]},
    "hints": ("workspace", "cudnn_tune", "cudnn_off"),
    "precision": Precision.HALF,
    "keeps_samples_apart": True,
}


class Window(NamedTuple):
    """A sliding window, with one number for each spatial axis."""

    kernel: Ints
    stride: Ints
    dilate: Ints
    pad: Ints

    @property
    def span(self) -> Ints:
        """How far the dilated kernel reaches."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilate, strict=True))


def window(kernel: Ints, stride: Ints, dilate: Ints, pad: Ints) -> Window:
    """A window with defaults filled in, checked."""
    rank = len(kernel)
    filled = Window(kernel, stride or (1,) * rank, dilate or (1,) * rank, pad or (0,) * rank)
    if not 1 <= rank <= 3 or any(len(part) != rank for part in filled):
        raise ValueError("kernel, stride, dilate and pad each need one number per spatial axis")
    if min(*kernel, *filled.stride, *filled.dilate) < 1 or min(filled.pad) < 0:
        raise ValueError("kernel, stride and dilate must be positive, and pad cannot be negative")
    return filled


def window_of(attrs: Attrs) -> Window:
    return window(attrs["kernel"], attrs["stride"], attrs.get("dilate", ()), attrs["pad"])


def channels_last(layout: str | None) -> bool:
    return layout is not None and layout.endswith("C")


def split_layout(shape: PartialShape, layout: str | None, rank: int) -> tuple[Any, Any, Any]:
    """The first size, the channels and the spatial sizes of data or a filter."""
    if len(shape) != rank + 2:
        raise ValueError(f"a {rank}-D kernel needs data of {rank + 2} axes, not {len(shape)}")
    if layout is not None and len(layout) != len(shape):
        raise ValueError(f"layout {layout} does not describe data of {len(shape)} axes")
    if channels_last(layout):
        return shape[0], shape[-1], shape[1:-1]
    return shape[0], shape[1], shape[2:]


def join_layout(first: Any, channels: Any, spatial: Any, layout: str | None) -> tuple[Any, ...]:
    return (first, *spatial, channels) if channels_last(layout) else (first, channels, *spatial)


def _per_group(channels: int | None, groups: int, what: str) -> int | None:
    if groups < 1 or (channels is not None and channels % groups):
        raise ValueError(f"{channels} {what} channels do not divide into {groups} groups")
    return None if channels is None else channels // groups


def _convolution_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    slide, layout, filters = window_of(attrs), attrs["layout"], attrs["num_filter"]
    _per_group(filters, attrs["num_group"], "output")
    for bias in inputs[2:]:
        bias.has_shape((filters,))
    if inputs[0].shape is None:
        return
    batch, channels, sizes = split_layout(inputs[0].shape, layout, len(slide.kernel))
    per_group = _per_group(channels, attrs["num_group"], "input")
    inputs[1].has_shape(join_layout(filters, per_group, slide.kernel, layout))
    result = [
        None if size is None else (size + 2 * pad - span) // stride + 1
        for size, span, stride, pad in zip(sizes, slide.span, slide.stride, slide.pad, strict=True)
    ]
    if any(is_checked(size) and size < 1 for size in result):
        raise ValueError(f"the kernel spans {slide.span}, more than the padded input")
    outputs[0].has_shape(join_layout(batch, filters, result, layout))
    inputs[0].has_shape(join_layout((outputs[0].shape or ())[0], channels, sizes, layout))


def _dimension_numbers(rank: int, layout: str | None) -> tuple[str, str, str]:
    data, filters = (join_layout(a, b, "DHW"[-rank:], layout) for a, b in ("NC", "OI"))
    return "".join(data), "".join(filters), "".join(data)


def _convolved(data: Array, weight: Array, *window: Any, **options: Any) -> Array:
    """GPUs convolve no integers. In float64 their sums are exact up to 2**53."""

    def plain(data: Array, weight: Array) -> Array:
        return lax.conv_general_dilated(data, weight, *window, **options)

    def in_floats(data: Array, weight: Array) -> Array:
        with jax.enable_x64(True):
            sums = plain(data.astype("float64"), weight.astype("float64"))
            return lax.round(sums).astype("int64").astype(data.dtype)

    if is_float(data.dtype) or not for_accelerator():
        return plain(data, weight)
    return lax.platform_dependent(data, weight, cuda=in_floats, rocm=in_floats, default=plain)


def _biased(output: Array, bias: Array | None, layout: str | None) -> Array:
    if bias is None:
        return output
    return output + along(bias, -1 if channels_last(layout) else 1, output.ndim)


@operator("Convolution", "Convolution_v1", shape=_convolution_shape, **_TRAITS)
def convolution(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel: Ints,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    num_filter: int,
    num_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    cudnn_tune: str | None = None,
    cudnn_off: bool = False,
    layout: Layout | None = None,
) -> Array:
    """Slide `num_filter` filters over the data, without flipping them.

    Args:
        data: (batch, channels, *spatial), such as (batch, channels, height, width).
        weight: (num_filter, channels / num_group, *kernel).
        bias: (num_filter,), added to each output channel.
        kernel: the size of a filter, with one number for each of the one to three spatial axes.
        stride: the step between windows on each spatial axis. By default 1.
        dilate: the distance between a filter's taps on each spatial axis. By default 1.
        pad: how many zeros are added at both ends of each spatial axis. By default 0.
        num_filter: the number of output channels.
        num_group: the number of groups into which input and output channels are cut. Each output sees only
            its own group.
        no_bias: if true, no `bias` is given or added.
        layout: the order of the axes: "NCW", "NCHW" or "NCDHW", which is the default, or with the channels
            last "NWC", "NHWC" or "NDHWC". The weight's second axis then comes last too.

    Returns:
        (batch, num_filter, *spatial), where each size is `(size + 2 * pad - dilate * (kernel - 1) - 1) //
        stride + 1`.

    >>> from gluonjax import nd
    >>> x, weight = nd.ones((1, 3, 8, 8)), nd.ones((16, 3, 3, 3))
    >>> nd.Convolution(x, weight, nd.zeros(16), kernel=(3, 3), stride=(2, 2), num_filter=16).shape
    (1, 16, 3, 3)
    """
    slide = window(kernel, stride, dilate, pad)
    output = _convolved(
        data,
        weight,
        slide.stride,
        [(each, each) for each in slide.pad],
        rhs_dilation=slide.dilate,
        dimension_numbers=_dimension_numbers(len(kernel), layout),
        feature_group_count=num_group,
    )
    return _biased(output, bias, layout)


def transposed_edges(attrs: Attrs, sizes: Any) -> list[tuple[Any, Any]]:
    """How much a transposed convolution cuts from the start and the end of each axis."""
    slide, target = window_of(attrs), attrs["target_shape"]
    extra = attrs["adj"] or (0,) * len(sizes)
    if len(extra) != len(sizes) or min(extra) < 0 or (any(target) and len(target) != len(sizes)):
        raise ValueError("adj and target_shape need one number per spatial axis, and none negative")
    if not any(target):
        return [(pad, pad - adj) for pad, adj in zip(slide.pad, extra, strict=True)]
    surplus = [
        stride * (size - 1) + span - wanted
        for size, span, stride, wanted in zip(sizes, slide.span, slide.stride, target, strict=True)
    ]
    if min(surplus) < 0:
        raise ValueError(f"target_shape {target} is larger than this input can give")
    return [((each + 1) // 2, each // 2) for each in surplus]


def _deconvolution_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    slide, layout, filters = window_of(attrs), attrs["layout"], attrs["num_filter"]
    for bias in inputs[2:]:
        bias.has_shape((filters,))
    if inputs[0].shape is None:
        return
    batch, channels, sizes = split_layout(inputs[0].shape, layout, len(slide.kernel))
    _per_group(channels, attrs["num_group"], "input")
    per_group = _per_group(filters, attrs["num_group"], "output")
    inputs[1].has_shape(join_layout(channels, per_group, slide.kernel, layout))
    result: list[Any] = [None] * len(sizes)
    if None not in sizes:
        axes = zip(sizes, slide.span, slide.stride, transposed_edges(attrs, sizes), strict=True)
        result = [stride * (size - 1) + span - sum(cut) for size, span, stride, cut in axes]
        if any(is_checked(size) and size < 1 for size in result):
            raise ValueError(f"padding of {slide.pad} leaves no output")
    outputs[0].has_shape(join_layout(batch, filters, result, layout))


@operator("Deconvolution", shape=_deconvolution_shape, **_TRAITS)
def deconvolution(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel: Ints,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    adj: Ints = (),
    target_shape: Ints = (),
    num_filter: int,
    num_group: int = 1,
    workspace: int = 512,
    no_bias: bool = True,
    cudnn_tune: str | None = None,
    cudnn_off: bool = False,
    layout: Layout | None = None,
) -> Array:
    """The transpose of `Convolution`: each input position adds a scaled filter to the output.

    Args:
        data: (batch, channels, *spatial), such as (batch, channels, height, width).
        weight: (channels, num_filter / num_group, *kernel).
        bias: (num_filter,), added to each output channel.
        kernel: the size of a filter, with one number for each of the one to three spatial axes.
        stride: how far apart neighbouring inputs land in the output, on each spatial axis. By default 1.
        dilate: the distance between a filter's taps on each spatial axis. By default 1.
        pad: how much is cut from both ends of each output axis. By default 0.
        adj: how much is added to the end of each output axis. By default 0.
        target_shape: the spatial sizes of the output. If it is given, it takes the place of `pad` and `adj`.
        num_filter: the number of output channels.
        num_group: the number of groups into which input and output channels are cut. Each output sees only
            its own group.
        no_bias: if true, no `bias` is given or added.
        layout: the order of the axes: "NCW", "NCHW" or "NCDHW", which is the default, or with the channels
            last "NWC", "NHWC" or "NDHWC". The weight's second axis then comes last too.

    Returns:
        (batch, num_filter, *spatial), where each size is `stride * (size - 1) + dilate * (kernel - 1) + 1 - 2
        * pad + adj`.

    >>> from gluonjax import nd
    >>> x, weight = nd.ones((1, 3, 4, 4)), nd.ones((3, 8, 2, 2))
    >>> nd.Deconvolution(x, weight, kernel=(2, 2), stride=(2, 2), num_filter=8).shape
    (1, 8, 8, 8)
    """
    slide, rank = window(kernel, stride, dilate, pad), len(kernel)
    attrs = {**slide._asdict(), "adj": adj, "target_shape": target_shape}
    cuts = transposed_edges(attrs, split_layout(data.shape, layout, rank)[2])
    # The convolution that this amounts to has each group's filters transposed and flipped.
    filters = jnp.moveaxis(weight, -1, 1) if channels_last(layout) else weight
    grouped = filters.reshape(num_group, -1, *filters.shape[1:]).swapaxes(1, 2)
    filters = jnp.flip(grouped.reshape(num_filter, -1, *kernel), tuple(range(2, rank + 2)))
    output = _convolved(
        data,
        jnp.moveaxis(filters, 1, -1) if channels_last(layout) else filters,
        (1,) * rank,
        [(span - 1 - a, span - 1 - b) for span, (a, b) in zip(slide.span, cuts, strict=True)],
        lhs_dilation=slide.stride,
        rhs_dilation=slide.dilate,
        dimension_numbers=_dimension_numbers(rank, layout),
        feature_group_count=num_group,
    )
    return _biased(output, bias, layout)
