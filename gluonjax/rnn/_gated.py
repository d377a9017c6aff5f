"""The plain, LSTM and GRU cells. Their nodes have MXNet's names, by which programs find them."""

from collections.abc import Sequence
from typing import Any

from gluonjax import initializer, symbol
from gluonjax._formats.fused_rnn import GATE_NAMES
from gluonjax.rnn._base import BaseRNNCell, RNNParams, Stepped
from gluonjax.symbol import Symbol

_plus, _times = (getattr(symbol._internal, name) for name in ("_plus", "_mul"))


def _sigmoid(value: Symbol, name: str) -> Any:
    return symbol.Activation(value, act_type="sigmoid", name=name)


class GatedCell(BaseRNNCell):
    """A cell that maps its input and its first state linearly, and combines the two as `_mode` says."""

    _mode: str
    _activation: Any = "tanh"
    _channel_axis = 1

    def _make_variables(self, num_hidden: int, **initializers: Any) -> None:
        self._num_hidden = num_hidden
        self._iW, self._iB, self._hW, self._hB = (
            self.params.get(name, init=initializers.get(name))
            for name in ("i2h_weight", "i2h_bias", "h2h_weight", "h2h_bias")
        )

    @property
    def _gate_names(self) -> Sequence[str]:
        return GATE_NAMES[self._mode]

    @property
    def _num_gates(self) -> int:
        return len(self._gate_names)

    def _one_state(self) -> dict[str, Any]:
        return {"shape": (0, self._num_hidden), "__layout__": "NC"}

    @property
    def state_info(self) -> list[Any]:
        return [self._one_state() for _ in range(2 if self._mode == "lstm" else 1)]

    def _mapped(self, inputs: Symbol, states: Any, name: str) -> tuple[Any, Any]:
        """All gates' terms from the input, and from the state."""
        name += "_" * (self._mode == "gru")
        units = self._num_hidden * self._num_gates
        return (
            symbol.FullyConnected(inputs, self._iW, self._iB, num_hidden=units, name=f"{name}i2h"),
            symbol.FullyConnected(states[0], self._hW, self._hB, num_hidden=units, name=f"{name}h2h"),
        )

    def _activated(self, value: Symbol, name: str | None = None) -> Any:
        return self._get_activation(value, self._activation, **{"name": name} if name else {})

    def _gates(self, stacked: Symbol, name: str) -> Any:
        axis = {} if self._channel_axis == 1 else {"axis": self._channel_axis}
        return symbol.SliceChannel(stacked, num_outputs=self._num_gates, name=name, **axis)

    def __call__(self, inputs: Any, states: Any) -> Stepped:
        name = self._next_step()
        from_input, from_state = self._mapped(inputs, states, name)
        if self._mode == "lstm":
            return self._lstm_step(from_input + from_state, states[1], name)
        if self._mode == "gru":
            output = self._gru_step(from_input, from_state, states[0], name)
        else:
            output = self._activated(from_input + from_state, f"{name}out")
        return output, [output]

    def _lstm_step(self, stacked: Symbol, memory: Symbol, name: str) -> Stepped:
        enter, forget, candidate, leave = self._gates(stacked, f"{name}slice")
        kept = _sigmoid(forget, f"{name}f") * memory
        added = _sigmoid(enter, f"{name}i") * self._activated(candidate, f"{name}c")
        memory = _plus(kept, added, name=f"{name}state")
        output = _times(_sigmoid(leave, f"{name}o"), self._activated(memory), name=f"{name}out")
        return output, [output, memory]

    def _gru_step(self, from_input: Symbol, from_state: Symbol, old: Symbol, name: str) -> Any:
        reset_x, keep_x, new_x = self._gates(from_input, f"{name}_i2h_slice")
        reset_h, keep_h, new_h = self._gates(from_state, f"{name}_h2h_slice")
        reset, keep = _sigmoid(reset_x + reset_h, f"{name}_r_act"), _sigmoid(keep_x + keep_h, f"{name}_z_act")
        new = self._activated(new_x + reset * new_h, f"{name}_h_act")
        return _plus((1.0 - keep) * new, keep * old, name=f"{name}out")


class RNNCell(GatedCell):
    """One step of `h = activation(W x + b + U h + c)`.

    Args:
        num_hidden: the width of the output, and of each state.
        activation: a name, or a function of a Symbol.
        prefix, params: as for BaseRNNCell.
    """

    _mode = "rnn_tanh"

    def __init__(
        self, num_hidden: int, activation: Any = "tanh", prefix: str = "rnn_", params: RNNParams | None = None
    ) -> None:
        super().__init__(prefix, params)
        self._activation = activation
        self._make_variables(num_hidden)


class LSTMCell(GatedCell):
    """One step of a long short-term memory, by the formula of `gluon.rnn.LSTMCell`.

    Args:
        num_hidden: the width of the output, and of each state.
        prefix, params: as for BaseRNNCell.
        forget_bias: the value at which the bias of the forget gate starts.
    """

    _mode = "lstm"

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(prefix, params)
        self._make_variables(num_hidden, i2h_bias=initializer.LSTMBias(forget_bias))


class GRUCell(GatedCell):
    """One step of a gated recurrent unit, by the formula of `gluon.rnn.GRUCell`.

    Args:
        num_hidden: the width of the output, and of each state.
        prefix, params: as for BaseRNNCell.
    """

    _mode = "gru"

    def __init__(self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None) -> None:
        super().__init__(prefix, params)
        self._make_variables(num_hidden)
