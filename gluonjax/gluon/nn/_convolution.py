"""Convolution layers. A size may be one number for all spatial axes, or a tuple."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, ClassVar

from gluonjax._core.errors import BadShape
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


class Conv1D(_Conv):
    """Convolution over (batch, channels, width)."""

    _rank = 1


class Conv2D(_Conv):
    """Convolution over (batch, channels, height, width)."""

    _rank = 2


class Conv3D(_Conv):
    """Convolution over (batch, channels, depth, height, width)."""

    _rank = 3


class Conv1DTranspose(_ConvTranspose):
    """The transpose of Conv1D. `output_padding` adds to the end of each axis."""

    _rank = 1


class Conv2DTranspose(_ConvTranspose):
    """The transpose of Conv2D. `output_padding` adds to the end of each axis."""

    _rank = 2


class Conv3DTranspose(_ConvTranspose):
    """The transpose of Conv3D. `output_padding` adds to the end of each axis."""

    _rank = 3


class ReflectionPad2D(HybridBlock):
    """Pads height and width with the image's mirror image."""

    def __init__(self, padding: Size = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = padding if isinstance(padding, Sequence) else (0,) * 4 + (padding,) * 4
        self._padding = per_axis(widths, 8, "padding")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
