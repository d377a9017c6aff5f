"""Variational dropout, and the LSTM cell with a projection."""

from typing import Any

from gluonjax.gluon.parameter import ParameterDict
from gluonjax.gluon.rnn._base import RecurrentCell
from gluonjax.gluon.rnn._gated import DenseCell, LSTMGates
from gluonjax.gluon.rnn._modifiers import Memory, ModifierCell, dropout_mask
from gluonjax.gluon.rnn._sequences import Unrolling

__all__ = ["LSTMPCell", "VariationalDropoutCell"]


class VariationalDropoutCell(ModifierCell):
    """Dropout on the inputs, the first state and the outputs, with masks that last until `reset()`."""

    _remembers_steps = True

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        super().__init__(base_cell)
        if drop_states:
            self._check_steppable("variational state dropout")
        self.drop_inputs, self.drop_states, self.drop_outputs = drop_inputs, drop_states, drop_outputs

    def _alias(self) -> str:
        return "vardrop"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"

    def reset(self) -> None:
        super().reset()
        self._masks = Memory()

    def _dropped(self, F: Any, what: str, value: Any, rate: float) -> Any:
        if not rate:
            return value
        masks = self._masks.current()
        if what not in masks:
            masks[what] = dropout_mask(F, value, rate)
        return F.elemwise_mul(value, masks[what])

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        if self.drop_states:
            states = [self._dropped(F, "states", states[0], self.drop_states), *states[1:]]
        output, states = self.base_cell(self._dropped(F, "inputs", inputs, self.drop_inputs), states)
        return self._dropped(F, "outputs", output, self.drop_outputs), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """Unless states are dropped, `base_cell` unrolls itself, and so may be bidirectional."""
        if self.drop_states:
            return super().unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)
        self.reset()
        unrolling = Unrolling(length, inputs, layout)

        def dropped(sequence: Any, rate: float) -> Any:
            return unrolling.F.Dropout(sequence, p=rate, axes=(unrolling.axis,)) if rate else sequence

        inputs = dropped(unrolling.merged(inputs), self.drop_inputs)
        with self._unwrapped() as cell:
            outputs, states = cell.unroll(length, inputs, begin_state, layout, True, valid_length)
        return unrolling.formed(dropped(outputs, self.drop_outputs), merge_outputs), states


class LSTMPCell(LSTMGates, DenseCell):
    """An LSTM cell whose output, which is also its first state, is projected to `projection_size`."""

    _output_label = "hidden"

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        h2r_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._projection_size = projection_size
        weights = (i2h_weight_initializer, h2h_weight_initializer, h2r_weight_initializer)
        inits = (*weights, i2h_bias_initializer, h2h_bias_initializer)
        self._build(hidden_size, input_size, inits, projection_size)

    def _alias(self) -> str:
        return "lstmp"

    def _details(self) -> str:
        return f" -> {self._projection_size}"

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        h2r_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Any:
        _, (hidden, memory) = super().hybrid_forward(
            F, inputs, states, i2h_weight, h2h_weight, i2h_bias, h2h_bias
        )
        size, name = self._projection_size, self._named("out")
        output = F.FullyConnected(hidden, h2r_weight, num_hidden=size, no_bias=True, name=name)
        return output, [output, memory]
