"""Convolution layers. A size may be one number for all spatial axes, or a tuple."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, ClassVar

from gluonjax._core.errors import BadShape
from gluonjax._core.spec import Spec
from gluonjax._ops.convolution import join_layout, split_layout
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.nn.activations import Activation

Size = int | Sequence[int]


def per_axis(size: Size, rank: int, name: str) -> tuple[int, ...]:
    sizes = tuple(size) if isinstance(size, Iterable) else (size,) * rank
    if len(sizes) != rank or not all(isinstance(each, Real) and each % 1 == 0 for each in sizes):
        raise AssertionError(f"{name} must be a whole number, or {rank} of them, not {size!r}.")
    return tuple(map(int, sizes))


def checked_layout(layout: str | None, rank: int, name: str = "layout") -> str:
    """`layout`, by default the one with the channels first."""
    spatial = "DHW"[-rank:]
    options = (f"NC{spatial}", f"N{spatial}C")
    if layout is not None and layout not in options:
        raise AssertionError(f"{name} must be {options[0]!r} or {options[1]!r}, not {layout!r}.")
    return layout or options[0]


def describe_convolution(attrs: dict[str, Any], weight_shape: Sequence[int], activation: Any) -> str:
    first, second, _ = split_layout(tuple(weight_shape), attrs["layout"], len(attrs["kernel"]))
    parts = [
        f"{second or None} -> {first}, kernel_size={attrs['kernel']}, stride={attrs['stride']}",
        any(attrs["pad"]) and f"padding={attrs['pad']}",
        max(attrs["dilate"]) > 1 and f"dilation={attrs['dilate']}",
        attrs["num_group"] > 1 and f"groups={attrs['num_group']}",
        attrs["no_bias"] and "bias=False",
        activation is not None and repr(activation),
    ]
    return ", ".join(part for part in parts if part)


class _Conv(HybridBlock):
    """If `in_channels` is 0, the first input settles it."""

    _rank: ClassVar[int]
    _op_name = "Convolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Size,
        strides: Size = 1,
        padding: Size = 0,
        dilation: Size = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if groups < 1 or channels % groups or in_channels % groups:
            raise BadShape(f"{in_channels} and {channels} channels do not divide into {groups} groups.")
        self._channels, self._in_channels = channels, in_channels
        kernel, layout = (
            per_axis(kernel_size, self._rank, "kernel_size"),
            checked_layout(layout, self._rank),
        )
        self._kwargs: dict[str, Any] = {
            "kernel": kernel,
            "stride": per_axis(strides, self._rank, "strides"),
            "dilate": per_axis(dilation, self._rank, "dilation"),
            "pad": per_axis(padding, self._rank, "padding"),
            "num_filter": channels,
            "num_group": groups,
            "no_bias": not use_bias,
            "layout": layout,
        }
        first, second = (channels, in_channels)[:: 1 if self._op_name == "Convolution" else -1]
        shape = join_layout(first, second // groups, kernel, layout)
        deferred = {"allow_deferred_init": True}
        self.weight = self.params.get("weight", shape=shape, init=weight_initializer, **deferred)
        self.bias = None
        if use_bias:
            self.bias = self.params.get("bias", shape=(channels,), init=bias_initializer, **deferred)
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def _alias(self) -> str:
        return "conv"

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        output = getattr(F, self._op_name)(x, weight, bias, name="fwd", **self._kwargs)
        return output if self.act is None else self.act(output)

    def _uses_of_weights(self, data: Spec, output: Spec) -> int:
        return math.prod(output.shape) // self.weight.shape[0]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({describe_convolution(self._kwargs, self.weight.shape, self.act)})"


class _ConvTranspose(_Conv):
    _op_name = "Deconvolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Size,
        strides: Size = 1,
        padding: Size = 0,
        output_padding: Size = 0,
        dilation: Size = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = kernel_size, strides, padding, dilation
        initializers = weight_initializer, bias_initializer
        super().__init__(
            channels, *window, groups, layout, activation, use_bias, *initializers, in_channels, **kwargs
        )
        self.outpad = self._kwargs["adj"] = per_axis(output_padding, self._rank, "output_padding")

    def _uses_of_weights(self, data: Spec, output: Spec) -> int:
        return math.prod(data.shape) // self.weight.shape[0]


class Conv1D(_Conv):
    """Convolution over (batch, channels, width), with the formula and the output size of Conv2D.

    Args:
        channels, kernel_size, strides, padding, dilation, groups: as for Conv2D.
        layout: "NCW", the default, or "NWC" for channels last.
        activation, use_bias, weight_initializer, bias_initializer, in_channels: as for Conv2D.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank = 1


class Conv2D(_Conv):
    """Convolution over height and width: `activation(correlate(x, weight) + bias)`.

    The input is (batch, in_channels, height, width), and the result has `channels` channels. Along each
    spatial axis, a size n becomes `(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1`.
    `weight` is (channels, in_channels / groups, *kernel_size), with the second axis last if the layout has
    the channels last. A size may be one number for all spatial axes, or a tuple.

    Args:
        channels: the number of filters, and so of output channels.
        kernel_size: the size of a filter.
        strides: how far the filter moves from one output to the next.
        padding: how many zeros are added on both sides of the input.
        dilation: the distance between a filter's taps.
        groups: the input and output channels are cut into this many groups, and each group of outputs sees
            only its own group of inputs.
        layout: "NCHW", the default, or "NHWC" for channels last.
        activation: a name that Activation takes, such as "relu". By default there is none.
        use_bias: whether a learned number is added to each output channel.
        weight_initializer, bias_initializer: as for Dense.
        in_channels: the number of input channels. If it is 0, the first input settles it.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> layer = gluon.nn.Conv2D(8, kernel_size=3, strides=2, padding=1)
    >>> layer.initialize()
    >>> layer(nd.ones((1, 3, 32, 32))).shape, layer.weight.shape
    ((1, 8, 16, 16), (8, 3, 3, 3))
    """

    _rank = 2


class Conv3D(_Conv):
    """Convolution over (batch, channels, depth, height, width), with the formula and sizes of Conv2D.

    Args:
        channels, kernel_size, strides, padding, dilation, groups: as for Conv2D.
        layout: "NCDHW", the default, or "NDHWC" for channels last.
        activation, use_bias, weight_initializer, bias_initializer, in_channels: as for Conv2D.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank = 3


class Conv1DTranspose(_ConvTranspose):
    """The transpose of Conv1D, over (batch, channels, width). Sizes change as in Conv2DTranspose.

    Args:
        channels, kernel_size, strides, padding, output_padding, dilation, groups: as for Conv2DTranspose.
        layout: "NCW", the default, or "NWC" for channels last.
        activation, use_bias, weight_initializer, bias_initializer, in_channels: as for Conv2D.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank = 1


class Conv2DTranspose(_ConvTranspose):
    """The transpose of Conv2D, which upsamples: each input adds a scaled filter to the output.

    The input is (batch, in_channels, height, width). Along each spatial axis, a size n becomes `(n - 1) *
    strides - 2 * padding + dilation * (kernel_size - 1) + 1 + output_padding`. `weight` is (in_channels,
    channels / groups, *kernel_size).

    Args:
        channels, kernel_size, dilation, groups, layout: as for Conv2D.
        strides: how far apart the filters of neighbouring inputs land, and so the factor of upsampling.
        padding: how much is cut from both sides of the output.
        output_padding: how much is added to the end of each spatial axis of the output.
        activation, use_bias, weight_initializer, bias_initializer, in_channels: as for Conv2D.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank = 2


class Conv3DTranspose(_ConvTranspose):
    """The transpose of Conv3D, over (batch, channels, depth, height, width).

    Args:
        channels, kernel_size, strides, padding, output_padding, dilation, groups: as for Conv2DTranspose.
        layout: "NCDHW", the default, or "NDHWC" for channels last.
        activation, use_bias, weight_initializer, bias_initializer, in_channels: as for Conv2D.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank = 3


class ReflectionPad2D(HybridBlock):
    """Pads (batch, channels, height, width) with the image's mirror image. The edge is not repeated.

    Args:
        **kwargs: `prefix` and `params`, as for Block.
        padding: how much to add on each of the four sides, or eight numbers: before and after each axis.
    """

    def __init__(self, padding: Size = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = padding if isinstance(padding, Sequence) else (0,) * 4 + (padding,) * 4
        self._padding = per_axis(widths, 8, "padding")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
