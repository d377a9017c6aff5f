"""FusedRNNCell: all layers and steps as one `RNN` operator."""

from collections.abc import Sequence
from typing import Any

from gluonjax import initializer, ndarray, symbol
from gluonjax._core.errors import BadArgument, located
from gluonjax._formats.fused_rnn import GATE_NAMES, FlatLayout
from gluonjax._ops.rnn import flat_layout, piece_sizes
from gluonjax.rnn._base import Arrays, BaseRNNCell, RNNParams, Stepped, _normalize_sequence
from gluonjax.rnn._composite import BidirectionalCell, SequentialRNNCell
from gluonjax.rnn._gated import GRUCell, LSTMCell, RNNCell
from gluonjax.rnn._modifiers import DropoutCell


class FusedRNNCell(BaseRNNCell):
    """Recurrent layers as one `RNN` operator, with one flat vector of parameters. It can only be unrolled.

    Args:
        num_hidden: the width of a state.
        num_layers: how many layers are stacked.
        mode: "lstm", "gru", "rnn_tanh" or "rnn_relu".
        bidirectional: whether each layer also reads backwards, which doubles the width of its outputs.
        dropout: the rate of dropout between layers.
        get_next_state: whether `unroll` gives the last states, or an empty list.
        forget_bias: the value at which the biases of an LSTM's forget gates start.
        prefix, params: as for BaseRNNCell.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        if mode not in GATE_NAMES:
            raise BadArgument(located(f"mode must be one of {', '.join(GATE_NAMES)}, not {mode!r}."))
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._layout = FlatLayout(mode, num_hidden, num_layers, bidirectional)
        self._num_hidden, self._dropout, self._get_next_state = num_hidden, dropout, get_next_state
        start = initializer.FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter: Any = self.params.get("parameters", init=start)

    @property
    def state_info(self) -> list[Any]:
        mode, size, layers, bidirectional = self._layout
        shape = (layers * (2 if bidirectional else 1), 0, size)
        return [{"shape": shape, "__layout__": "LNC"} for _ in range(2 if mode == "lstm" else 1)]

    @property
    def _gate_names(self) -> Sequence[str]:
        return GATE_NAMES[self._layout.mode]

    def unpack_weights(self, args: Arrays) -> Arrays:
        args = dict(args)
        flat = args.pop(self._parameter.name)
        values = flat.asnumpy()
        for name, (place, shape) in self._layout.parts(flat.size).items():
            args[self._prefix + name] = ndarray.array(values[place].reshape(shape), flat.context, flat.dtype)
        return args

    def pack_weights(self, args: Arrays) -> Arrays:
        args = dict(args)
        features = args[f"{self._prefix}l0_i2h{self._gate_names[0]}_weight"].shape[1]
        size = sum(piece_sizes(flat_layout({**self._layout._asdict(), "projection_size": None}, features)))
        pieces = []
        for name, (_, shape) in self._layout.parts(size).items():
            if (piece := args.pop(self._prefix + name)).shape != shape:
                raise BadArgument(
                    located(f"{self._prefix}{name} has shape {piece.shape}, but needs {shape}.")
                )
            pieces.append(piece.reshape(-1))
        return args | {self._parameter.name: ndarray.concatenate(pieces)}

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Stepped:
        self.reset()
        sequence, axis = _normalize_sequence(length, inputs, layout, True)
        if axis > 1:
            raise BadArgument(located(f"A FusedRNNCell takes the layouts 'NTC' and 'TNC', not {layout!r}."))

        def swapped(value: Any) -> Any:
            return symbol.swapaxes(value, dim1=0, dim2=1) if axis else value

        results = symbol.RNN(
            swapped(sequence),
            self._parameter,
            *(self.begin_state() if begin_state is None else begin_state)[: len(self.state_info)],
            p=self._dropout,
            state_outputs=self._get_next_state,
            name=f"{self._prefix}rnn",
            **self._layout._asdict(),
        )
        outputs, *states = results
        if states:
            results._set_attr(__layout__="LNC")
        return _normalize_sequence(length, swapped(outputs), layout, merge_outputs)[0], states

    def _plain_cell(self, name: str) -> BaseRNNCell:
        mode, prefix = self._layout.mode, f"{self._prefix}{name}_"
        if mode.startswith("rnn_"):
            return RNNCell(self._num_hidden, mode.removeprefix("rnn_"), prefix)
        return (LSTMCell if mode == "lstm" else GRUCell)(self._num_hidden, prefix)

    def unfuse(self) -> SequentialRNNCell:
        """The same layers as plain cells. `pack_weights` of one takes `unpack_weights` of the other."""
        stack = SequentialRNNCell()
        for layer in range(self._layout.num_layers):
            if layer and self._dropout > 0:
                stack.add(DropoutCell(self._dropout, f"{self._prefix}_dropout{layer - 1}_"))
            cell = self._plain_cell(f"l{layer}")
            if self._layout.bidirectional:
                cell = BidirectionalCell(
                    cell, self._plain_cell(f"r{layer}"), None, f"{self._prefix}bi_l{layer}_"
                )
            stack.add(cell)
        return stack
