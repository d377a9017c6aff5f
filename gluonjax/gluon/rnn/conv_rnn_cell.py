"""Cells whose linear maps are convolutions, so that their states are feature maps."""

from collections.abc import Sequence
from typing import Any

from gluonjax.gluon.nn._convolution import Size, checked_layout, per_axis
from gluonjax.gluon.parameter import ParameterDict
from gluonjax.gluon.rnn._gated import GatedCell, GRUGates, LSTMGates, PlainGates

__all__ = [
    "Conv1DGRUCell",
    "Conv1DLSTMCell",
    "Conv1DRNNCell",
    "Conv2DGRUCell",
    "Conv2DLSTMCell",
    "Conv2DRNNCell",
    "Conv3DGRUCell",
    "Conv3DLSTMCell",
    "Conv3DRNNCell",
]


class _ConvCell(GatedCell):
    _rank: int

    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: Size,
        h2h_kernel: Size,
        i2h_pad: Size = 0,
        i2h_dilate: Size = 1,
        h2h_dilate: Size = 1,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        conv_layout: str | None = None,
        activation: Any = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        """`input_shape` is that of one sample at one step. By default the channels come first."""
        super().__init__(prefix, params)
        self._conv_layout = checked_layout(conv_layout or None, self._rank, "conv_layout")
        if len(input_shape) != len(self._conv_layout) - 1:
            raise AssertionError(
                f"input_shape must give the sizes of {self._conv_layout[1:]}: {input_shape}."
            )
        self._activation, self._hidden_channels = activation, hidden_channels
        self._channel_axis = self._conv_layout.index("C")
        kernel = per_axis(i2h_kernel, self._rank, "i2h_kernel")
        pad, dilate = per_axis(i2h_pad, self._rank, "i2h_pad"), per_axis(i2h_dilate, self._rank, "i2h_dilate")
        own_kernel = per_axis(h2h_kernel, self._rank, "h2h_kernel")
        own_dilate = per_axis(h2h_dilate, self._rank, "h2h_dilate")
        if any(size % 2 == 0 for size in own_kernel):
            raise AssertionError(f"h2h_kernel must be odd, so that the state keeps its size: {h2h_kernel}.")
        own_pad = tuple(gap * (size - 1) // 2 for size, gap in zip(own_kernel, own_dilate, strict=True))
        self._windows = {
            "i2h": {"kernel": kernel, "pad": pad, "dilate": dilate},
            "h2h": {"kernel": own_kernel, "pad": own_pad, "dilate": own_dilate},
        }
        sizes = list(input_shape)
        self._in_channels = sizes.pop(self._channel_axis - 1)
        axes = zip(sizes, kernel, pad, dilate, strict=True)
        sizes = [size and size + 2 * edge - gap * (taps - 1) for size, taps, edge, gap in axes]
        self._state_shape = self._with_channels(hidden_channels, sizes)
        rows = self._gate_count * hidden_channels
        self._add_parameters(
            {
                "i2h_weight": (
                    (rows, *self._with_channels(self._in_channels, kernel)),
                    i2h_weight_initializer,
                ),
                "h2h_weight": (
                    (rows, *self._with_channels(hidden_channels, own_kernel)),
                    h2h_weight_initializer,
                ),
                "i2h_bias": ((rows,), i2h_bias_initializer),
                "h2h_bias": ((rows,), h2h_bias_initializer),
            }
        )

    def _with_channels(self, channels: int, sizes: Sequence[int]) -> tuple[int, ...]:
        return (channels, *sizes) if self._channel_axis == 1 else (*sizes, channels)

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        shape = (batch_size, *self._state_shape)
        return [{"shape": shape, "__layout__": self._conv_layout} for _ in range(self._state_count)]

    def _linear(self, F: Any, label: str, data: Any, weight: Any, bias: Any) -> Any:
        settings = {"num_filter": self._gate_count * self._hidden_channels, "layout": self._conv_layout}
        return F.Convolution(data, weight, bias, name=self._named(label), **settings, **self._windows[label])

    def __repr__(self) -> str:
        mapping = f"{self._in_channels or None} -> {self._gate_count * self._hidden_channels}"
        return f"{type(self).__name__}({mapping}, {self._activation}, {self._conv_layout})"


class _ConvRNNCell(PlainGates, _ConvCell):
    def _alias(self) -> str:
        return "conv_rnn"


class _ConvLSTMCell(LSTMGates, _ConvCell):
    def _alias(self) -> str:
        return "conv_lstm"


class _ConvGRUCell(GRUGates, _ConvCell):
    def _alias(self) -> str:
        return "conv_gru"


class Conv1DRNNCell(_ConvRNNCell):
    """`RNNCell` with 1D convolutions, in layout NCW or NWC.

    Args:
        input_shape: that of one sample at one step, in the order of the layout without N.
        hidden_channels, i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate: as for Conv2DRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout, activation, prefix, params: as for Conv2DRNNCell.
    """

    _rank = 1


class Conv2DRNNCell(_ConvRNNCell):
    """`RNNCell` with 2D convolutions, in layout NCHW or NHWC.

    x is (batch, *input_shape). The state and the output have `hidden_channels` channels, and the spatial size
    that the input's convolution gives. A size may be one number for all spatial axes, or a tuple.

    Args:
        input_shape: that of one sample at one step, such as (channels, height, width).
        hidden_channels: the number of channels of each state.
        i2h_kernel, i2h_pad, i2h_dilate: the filter size, padding and dilation of the input's convolution.
        h2h_kernel, h2h_dilate: the filter size, which must be odd, and the dilation of the state's
            convolution. It is padded so that the state keeps its size.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout: one of the two layouts above. By default the channels come first.
        activation: a name that Activation takes, a block or a function.
        prefix, params: as for Block.
    """

    _rank = 2


class Conv3DRNNCell(_ConvRNNCell):
    """`RNNCell` with 3D convolutions, in layout NCDHW or NDHWC.

    Args:
        input_shape: that of one sample at one step, in the order of the layout without N.
        hidden_channels, i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate: as for Conv2DRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout, activation, prefix, params: as for Conv2DRNNCell.
    """

    _rank = 3


class Conv1DLSTMCell(_ConvLSTMCell):
    """`LSTMCell` with 1D convolutions, in layout NCW or NWC.

    Args:
        input_shape: that of one sample at one step, in the order of the layout without N.
        hidden_channels, i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate: as for Conv2DRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout, activation, prefix, params: as for Conv2DRNNCell.
    """

    _rank = 1


class Conv2DLSTMCell(_ConvLSTMCell):
    """`LSTMCell` with 2D convolutions, in layout NCHW or NHWC.

    Args:
        input_shape: that of one sample at one step, in the order of the layout without N.
        hidden_channels, i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate: as for Conv2DRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout, activation, prefix, params: as for Conv2DRNNCell.
    """

    _rank = 2


class Conv3DLSTMCell(_ConvLSTMCell):
    """`LSTMCell` with 3D convolutions, in layout NCDHW or NDHWC.

    Args:
        input_shape: that of one sample at one step, in the order of the layout without N.
        hidden_channels, i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate: as for Conv2DRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout, activation, prefix, params: as for Conv2DRNNCell.
    """

    _rank = 3


class Conv1DGRUCell(_ConvGRUCell):
    """`GRUCell` with 1D convolutions, in layout NCW or NWC.

    Args:
        input_shape: that of one sample at one step, in the order of the layout without N.
        hidden_channels, i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate: as for Conv2DRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout, activation, prefix, params: as for Conv2DRNNCell.
    """

    _rank = 1


class Conv2DGRUCell(_ConvGRUCell):
    """`GRUCell` with 2D convolutions, in layout NCHW or NHWC.

    Args:
        input_shape: that of one sample at one step, in the order of the layout without N.
        hidden_channels, i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate: as for Conv2DRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout, activation, prefix, params: as for Conv2DRNNCell.
    """

    _rank = 2


class Conv3DGRUCell(_ConvGRUCell):
    """`GRUCell` with 3D convolutions, in layout NCDHW or NDHWC.

    Args:
        input_shape: that of one sample at one step, in the order of the layout without N.
        hidden_channels, i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate: as for Conv2DRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        conv_layout, activation, prefix, params: as for Conv2DRNNCell.
    """

    _rank = 3
