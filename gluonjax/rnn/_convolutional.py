"""Cells whose linear maps are convolutions."""

from functools import partial
from typing import Any

from gluonjax import symbol
from gluonjax._core.errors import BadArgument, located
from gluonjax.rnn._base import RNNParams
from gluonjax.rnn._gated import GatedCell
from gluonjax.symbol import Symbol

Pair = tuple[int, int]
_LEAKY = partial(symbol.LeakyReLU, act_type="leaky", slope=0.2)


class BaseConvRNNCell(GatedCell):
    """The base of the cells whose linear maps are 2-D convolutions, and whose states are feature maps.

    Args:
        input_shape: that of one step, with its batch axis.
        num_hidden: the number of channels of a state.
        h2h_kernel, h2h_dilate: the filter size, which must be odd, and the dilation of the state's
            convolution.
        i2h_kernel, i2h_stride, i2h_pad, i2h_dilate: those of the input's convolution, which settle the height
            and width of a state.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: for the
            parameters of the two convolutions.
        activation: a name, or a function of a Symbol. By default it is a leaky ReLU with the slope 0.2.
        prefix, params: as for BaseRNNCell.
        conv_layout: "NCHW", or "NHWC" for channels last.
    """

    _mode = "rnn_tanh"
    _usual_prefix = ""

    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_hidden: int,
        h2h_kernel: Pair = (3, 3),
        h2h_dilate: Pair = (1, 1),
        i2h_kernel: Pair = (3, 3),
        i2h_stride: Pair = (1, 1),
        i2h_pad: Pair = (1, 1),
        i2h_dilate: Pair = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = _LEAKY,
        prefix: str | None = None,
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        super().__init__(self._usual_prefix if prefix is None else prefix, params)
        if not all(size % 2 for size in h2h_kernel):
            raise BadArgument(
                located(f"To keep the state's shape, h2h_kernel must be odd, not {h2h_kernel}.")
            )
        same = tuple(gap * (size // 2) for gap, size in zip(h2h_dilate, h2h_kernel, strict=True))
        self._windows: dict[str, dict[str, Any]] = {
            "i2h": {"kernel": i2h_kernel, "stride": i2h_stride, "pad": i2h_pad, "dilate": i2h_dilate},
            "h2h": {"kernel": h2h_kernel, "stride": (1, 1), "pad": same, "dilate": h2h_dilate},
        }
        self._activation, self._conv_layout = activation, conv_layout
        self._channel_axis = conv_layout.find("C")
        probe = symbol.Convolution(
            symbol.var("data"), num_filter=num_hidden, layout=conv_layout, **self._windows["i2h"]
        )
        self._state_shape = (0, *probe.infer_shape(data=tuple(input_shape))[1][0][1:])
        self._make_variables(
            num_hidden,
            i2h_weight=i2h_weight_initializer,
            h2h_weight=h2h_weight_initializer,
            i2h_bias=i2h_bias_initializer,
            h2h_bias=h2h_bias_initializer,
        )

    def _one_state(self) -> dict[str, Any]:
        return {"shape": self._state_shape, "__layout__": self._conv_layout}

    def _conv_forward(self, inputs: Symbol, states: Any, name: str) -> tuple[Any, Any]:
        convolve = partial(
            symbol.Convolution, num_filter=self._num_hidden * self._num_gates, layout=self._conv_layout
        )
        return (
            convolve(inputs, self._iW, self._iB, name=f"{name}i2h", **self._windows["i2h"]),
            convolve(states[0], self._hW, self._hB, name=f"{name}h2h", **self._windows["h2h"]),
        )

    def _mapped(self, inputs: Symbol, states: Any, name: str) -> tuple[Any, Any]:
        return self._conv_forward(inputs, states, name)


class ConvRNNCell(BaseConvRNNCell):
    """`RNNCell`, with convolutions.

    Args:
        input_shape, num_hidden, h2h_kernel, h2h_dilate, i2h_kernel, i2h_stride, i2h_pad, i2h_dilate: as for
            BaseConvRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as there.
        activation, prefix, params, conv_layout: as there.
    """

    _usual_prefix = "ConvRNN_"


class ConvLSTMCell(BaseConvRNNCell):
    """`LSTMCell`, with convolutions, and `activation` in place of tanh.

    Args:
        input_shape, num_hidden, h2h_kernel, h2h_dilate, i2h_kernel, i2h_stride, i2h_pad, i2h_dilate: as for
            BaseConvRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as there.
        activation, prefix, params, conv_layout: as there.
    """

    _mode, _usual_prefix = "lstm", "ConvLSTM_"


class ConvGRUCell(BaseConvRNNCell):
    """`GRUCell`, with convolutions, and `activation` in place of tanh.

    Args:
        input_shape, num_hidden, h2h_kernel, h2h_dilate, i2h_kernel, i2h_stride, i2h_pad, i2h_dilate: as for
            BaseConvRNNCell.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as there.
        activation, prefix, params, conv_layout: as there.
    """

    _mode, _usual_prefix = "gru", "ConvGRU_"
