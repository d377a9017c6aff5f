"""The plain, LSTM and GRU cells. The dense and the convolutional ones share their gates."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonjax._core.errors import located
from gluonjax._runtime.handle import Handle
from gluonjax.gluon.parameter import Parameter, ParameterDict
from gluonjax.gluon.rnn._base import HybridRecurrentCell


class GatedCell(HybridRecurrentCell):
    """A cell whose gates are a linear map of the input plus one of the first state."""

    i2h_weight: Parameter
    _gate_count = 1
    _state_count = 1
    _channel_axis = 1
    _activation: Any = "tanh"
    _recurrent_activation: Any = "sigmoid"

    def _add_parameters(self, declared: Mapping[str, tuple[Sequence[int], Any]]) -> None:
        for name, (shape, init) in declared.items():
            setattr(self, name, self.params.get(name, shape=shape, init=init, allow_deferred_init=True))

    def _named(self, label: str) -> str:
        return f"t{self._counter}_{label}"

    def _linear(self, F: Any, label: str, data: Any, weight: Any, bias: Any) -> Any:
        raise NotImplementedError

    def _advance(self, F: Any, from_input: Any, from_state: Any, states: Sequence[Any]) -> list[Any]:
        """The new states, of which the first is the output."""
        raise NotImplementedError

    def _split(self, F: Any, gates: Any, label: str) -> Any:
        return F.split(gates, num_outputs=self._gate_count, axis=self._channel_axis, name=self._named(label))

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any, i2h_weight: Any, h2h_weight: Any, i2h_bias: Any, h2h_bias: Any
    ) -> Any:
        states = [states] if isinstance(states, Handle) else states
        if len(states) != self._state_count:
            problem = f"{type(self).__name__} takes a list of {self._state_count} state(s)"
            raise ValueError(located(f"{problem}, but was given {len(states)}. See begin_state()."))
        from_input = self._linear(F, "i2h", inputs, i2h_weight, i2h_bias)
        from_state = self._linear(F, "h2h", states[0], h2h_weight, h2h_bias)
        states = self._advance(F, from_input, from_state, states)
        return states[0], states


class PlainGates(GatedCell):
    def _advance(self, F: Any, from_input: Any, from_state: Any, states: Sequence[Any]) -> list[Any]:
        total = F.elemwise_add(from_input, from_state, name=self._named("plus0"))
        return [self._get_activation(F, total, self._activation, name=self._named("out"))]


class LSTMGates(GatedCell):
    _gate_count, _state_count = 4, 2
    _output_label = "out"

    def _advance(self, F: Any, from_input: Any, from_state: Any, states: Sequence[Any]) -> list[Any]:
        gates = self._split(F, F.elemwise_add(from_input, from_state, name=self._named("plus0")), "slice")
        squash = self._recurrent_activation
        enter, forget, candidate, leave = (
            self._get_activation(
                F, gate, self._activation if label == "c" else squash, name=self._named(label)
            )
            for gate, label in zip(gates, "ifco", strict=True)
        )
        kept = F.elemwise_mul(forget, states[1], name=self._named("mul0"))
        added = F.elemwise_mul(enter, candidate, name=self._named("mul1"))
        memory = F.elemwise_add(kept, added, name=self._named("state"))
        shown = self._get_activation(F, memory, self._activation, name=self._named("activation0"))
        return [F.elemwise_mul(leave, shown, name=self._named(self._output_label)), memory]


class GRUGates(GatedCell):
    _gate_count = 3

    def _gate(self, F: Any, total: Any, name: str) -> Any:
        if self._recurrent_activation == "sigmoid":
            return F.sigmoid(total, name=name)
        return self._get_activation(F, total, self._recurrent_activation, name=name)

    def _advance(self, F: Any, from_input: Any, from_state: Any, states: Sequence[Any]) -> list[Any]:
        name = self._named
        reset_x, keep_x, new_x = self._split(F, from_input, "i2h_slice")
        reset_h, keep_h, new_h = self._split(F, from_state, "h2h_slice")
        reset = self._gate(F, F.elemwise_add(reset_x, reset_h, name=name("plus0")), name("r_act"))
        keep = self._gate(F, F.elemwise_add(keep_x, keep_h, name=name("plus1")), name("z_act"))
        total = F.elemwise_add(new_x, F.elemwise_mul(reset, new_h, name=name("mul0")), name=name("plus2"))
        candidate = self._get_activation(F, total, self._activation, name=name("h_act"))
        share = F._internal._rminus_scalar(keep, scalar=1, name=name("minus0"))
        added = F.elemwise_mul(share, candidate, name=name("mul1"))
        return [F.elemwise_add(added, F.elemwise_mul(keep, states[0], name=name("mul2")), name=name("out"))]


class DenseCell(GatedCell):
    """A cell on inputs of shape (batch, features)."""

    def _build(self, hidden_size: int, input_size: int, inits: Sequence[Any], output_size: int = 0) -> None:
        self._hidden_size, self._input_size = hidden_size, input_size
        self._state_sizes = (output_size or hidden_size, hidden_size)[: self._state_count]
        rows = self._gate_count * hidden_size
        shapes = {"i2h_weight": (rows, input_size), "h2h_weight": (rows, self._state_sizes[0])}
        shapes |= {"h2r_weight": (output_size, hidden_size)} if output_size else {}
        pairs = zip([*shapes.values(), (rows,), (rows,)], inits, strict=True)
        self._add_parameters(dict(zip([*shapes, "i2h_bias", "h2h_bias"], pairs, strict=True)))

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [{"shape": (batch_size, size), "__layout__": "NC"} for size in self._state_sizes]

    def _linear(self, F: Any, label: str, data: Any, weight: Any, bias: Any) -> Any:
        rows = self._gate_count * self._hidden_size
        return F.FullyConnected(data, weight, bias, num_hidden=rows, name=self._named(label))

    def _details(self) -> str:
        return ""

    def __repr__(self) -> str:
        rows, features = self.i2h_weight.shape
        return f"{type(self).__name__}({features or None} -> {rows}{self._details()})"


class RNNCell(PlainGates, DenseCell):
    """One step of a plain recurrent network: `h = activation(W x + b + U h + c)`.

    Call it as `output, states = cell(x, [h])`. x is (batch, input_size). h is (batch, hidden_size), and the
    new h is also the output.

    Args:
        hidden_size: the width of h.
        activation: a name that Activation takes, a block or a function.
        i2h_weight_initializer, h2h_weight_initializer: for W and U. By default they are the one that
            `initialize` is given.
        i2h_bias_initializer, h2h_bias_initializer: for b and c.
        input_size: the number of features of x. If it is 0, the first input settles it.
        prefix, params: as for Block.
    """

    def __init__(
        self,
        hidden_size: int,
        activation: Any = "tanh",
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._activation = activation
        inits = (i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer)
        self._build(hidden_size, input_size, inits)

    def _alias(self) -> str:
        return "rnn"

    def _details(self) -> str:
        return f", {self._activation}"


class LSTMCell(LSTMGates, DenseCell):
    """One step of a long short-term memory network.

        i, f, g, o = split(i2h_weight @ x + i2h_bias + h2h_weight @ h + h2h_bias)
        c = sigmoid(f) * c + sigmoid(i) * tanh(g)
        h = sigmoid(o) * tanh(c)

    Call it as `output, states = cell(x, [h, c])`. x is (batch, input_size). h and c are (batch, hidden_size),
    and the new h is also the output.

    Args:
        hidden_size: the width of h and c.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        input_size: the number of features of x. If it is 0, the first input settles it.
        prefix, params: as for Block.
        activation, recurrent_activation: what stands for tanh and for sigmoid above. Each is a name that
            Activation takes, a block or a function.

    >>> from gluonjax import gluon, nd
    >>> cell = gluon.rnn.LSTMCell(8)
    >>> cell.initialize()
    >>> outputs, (h, c) = cell.unroll(5, nd.ones((3, 5, 4)), merge_outputs=True)
    >>> outputs.shape, h.shape
    ((3, 5, 8), (3, 8))
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
    ) -> None:
        super().__init__(prefix, params)
        self._activation, self._recurrent_activation = activation, recurrent_activation
        inits = (i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer)
        self._build(hidden_size, input_size, inits)

    def _alias(self) -> str:
        return "lstm"


class GRUCell(GRUGates, DenseCell):
    """One step of a gated recurrent unit.

        r = sigmoid(W_r x + b_r + U_r h + c_r)
        z = sigmoid(W_z x + b_z + U_z h + c_z)
        n = tanh(W_n x + b_n + r * (U_n h + c_n))
        h = (1 - z) * n + z * h

    It is called as RNNCell is. Each parameter holds the rows of r, z and n, in that order.

    Args:
        hidden_size: the width of h.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        input_size: the number of features of x. If it is 0, the first input settles it.
        prefix, params: as for Block.
        activation, recurrent_activation: what stands for tanh and for sigmoid above, as for LSTMCell.
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
    ) -> None:
        super().__init__(prefix, params)
        self._activation, self._recurrent_activation = activation, recurrent_activation
        inits = (i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer)
        self._build(hidden_size, input_size, inits)

    def _alias(self) -> str:
        return "gru"


class LSTMPCell(LSTMGates, DenseCell):
    """An LSTM cell whose output, which is also its first state, is projected to `projection_size`.

    It is called as LSTMCell is, and ends with `h = h2r_weight @ (sigmoid(o) * tanh(c))`.

    Args:
        hidden_size: the width of the memory c.
        projection_size: the width of h.
        h2r_weight_initializer: for the projection, which is (projection_size, hidden_size).
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNNCell.
        input_size: the number of features of x. If it is 0, the first input settles it.
        prefix, params: as for Block.
    """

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
