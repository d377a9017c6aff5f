"""Deformable convolutions, in which a plain convolution first says where each tap of the filter reads."""

import math
from typing import Any, ClassVar

from gluonjax._core.errors import BadShape, MXNetError
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.nn._convolution import Size, describe_convolution, per_axis
from gluonjax.gluon.nn.activations import Activation


class _Deformable(HybridBlock):
    _op_name: ClassVar[str]
    _maps_per_tap: ClassVar[int]
    _offsets_first: ClassVar[bool]

    def __init__(
        self,
        channels: int,
        kernel_size: Size = (1, 1),
        strides: Size = (1, 1),
        padding: Size = (0, 0),
        dilation: Size = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        offset_weight_initializer: Any = "zeros",
        offset_bias_initializer: Any = "zeros",
        offset_use_bias: bool = True,
        op_name: str | None = None,
        adj: Any = None,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix=prefix, params=params)
        if layout != "NCHW":
            raise AssertionError(f"{self._op_name} supports only the layout 'NCHW', not {layout!r}.")
        if adj is not None or op_name not in (None, self._op_name):
            raise MXNetError(f"{self._op_name} has no transposed form: leave out adj and op_name.")
        kernel = per_axis(kernel_size, 2, "kernel_size")
        maps = self._maps_per_tap * math.prod(kernel) * num_deformable_group
        if groups < 1 or any(count % groups for count in (in_channels, channels, maps)):
            counts = f"{in_channels} inputs, {channels} outputs and {maps} offset maps"
            raise BadShape(f"{counts} do not all divide into {groups} groups.")
        self._channels, self._in_channels = channels, in_channels
        window = {
            "kernel": kernel,
            "stride": per_axis(strides, 2, "strides"),
            "dilate": per_axis(dilation, 2, "dilation"),
            "pad": per_axis(padding, 2, "padding"),
            "num_group": groups,
            "layout": layout,
        }
        self._kwargs_offset: dict[str, Any] = window | {"num_filter": maps, "no_bias": not offset_use_bias}
        self._kwargs_deformable_conv: dict[str, Any] = window | {
            "num_filter": channels,
            "num_deformable_group": num_deformable_group,
            "no_bias": not use_bias,
        }

        def parameter(name: str, init: Any, *shape: int) -> Any:
            return self.params.get(name, shape=shape, init=init, allow_deferred_init=True)

        parts = [
            ("offset", maps, offset_use_bias, offset_weight_initializer, offset_bias_initializer),
            ("deformable_conv", channels, use_bias, weight_initializer, bias_initializer),
        ]
        # Trainer states are saved by position, so each class keeps MXNet's order.
        for stem, count, biased, weight_init, bias_init in parts if self._offsets_first else parts[::-1]:
            weight, bias = f"{stem}_weight", f"{stem}_bias"
            setattr(self, weight, parameter(weight, weight_init, count, in_channels // groups, *kernel))
            setattr(self, bias, parameter(bias, bias_init, count) if biased else None)
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def _guides(self, F: Any, maps: Any) -> list[Any]:
        """The operator's inputs between the data and the weight."""
        return [maps]

    def hybrid_forward(
        self,
        F: Any,
        x: Any,
        offset_weight: Any,
        deformable_conv_weight: Any,
        offset_bias: Any = None,
        deformable_conv_bias: Any = None,
    ) -> Any:
        guides = self._guides(F, F.Convolution(x, offset_weight, offset_bias, **self._kwargs_offset))
        output = getattr(F.contrib, self._op_name)(
            x,
            *guides,
            deformable_conv_weight,
            deformable_conv_bias,
            name="fwd",
            **self._kwargs_deformable_conv,
        )
        return output if self.act is None else self.act(output)

    def __repr__(self) -> str:
        attrs, shape = self._kwargs_deformable_conv, self._reg_params["deformable_conv_weight"].shape
        return f"{type(self).__name__}({describe_convolution(attrs, shape, self.act)})"


class DeformableConvolution(_Deformable):
    """A 2-D convolution whose taps move by learned offsets, one set for each deformable group.

    A plain convolution of the input gives two offsets for each tap at each position, and the input is read
    there by bilinear interpolation. The shapes are those of Conv2D.

    Args:
        channels, kernel_size, strides, padding, dilation, groups: as for Conv2D.
        num_deformable_group: the input channels are cut into this many groups, each with its own offsets.
        layout: it must be "NCHW".
        use_bias, in_channels, activation, weight_initializer, bias_initializer: as for Conv2D.
        offset_weight_initializer, offset_bias_initializer: for the convolution that gives the offsets. With
            zeros, the layer starts as a plain convolution.
        offset_use_bias: whether that convolution has a bias.
        op_name, adj: MXNet's signature has them. Leave them out: there is no transposed form.
        prefix, params: as for Block.
    """

    _op_name, _maps_per_tap, _offsets_first = "DeformableConvolution", 2, True

    def _alias(self) -> str:
        return "deformable_conv"


class ModulatedDeformableConvolution(_Deformable):
    """Like `DeformableConvolution`, and each tap is also scaled by a learned factor between 0 and 2.

    Args:
        channels, kernel_size, strides, padding, dilation, groups, num_deformable_group: as for
            DeformableConvolution.
        layout, use_bias, in_channels, activation, weight_initializer, bias_initializer: as for
            DeformableConvolution.
        offset_weight_initializer, offset_bias_initializer, offset_use_bias: for the convolution that gives
            the offsets and the factors. A factor is `2 * sigmoid(output)`.
        op_name, adj: MXNet's signature has them. Leave them out: there is no transposed form.
        prefix, params: as for Block.
    """

    _op_name, _maps_per_tap, _offsets_first = "ModulatedDeformableConvolution", 3, False

    def _alias(self) -> str:
        return "modulated_deformable_conv"

    def _guides(self, F: Any, maps: Any) -> list[Any]:
        cut = self._kwargs_offset["num_filter"] // 3 * 2
        offsets = F.slice_axis(maps, axis=1, begin=0, end=cut)
        return [offsets, F.sigmoid(F.slice_axis(maps, axis=1, begin=cut, end=None)) * 2]
