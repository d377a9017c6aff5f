"""The fused recurrent operator: stacked and bidirectional RNN, LSTM and GRU, as `lax.scan`."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.errors import BadShape
from gluonjax._ops.activation import dropout
from gluonjax._ops.attributes import Ints
from gluonjax._ops.casting import widened
from gluonjax._ops.elementwise import relu
from gluonjax._ops.facts import Attrs, Conflict, Fact, Facts, product, show_shape
from gluonjax._ops.layout import concat, concat_shape
from gluonjax._ops.table import Precision, operator

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}
States = tuple[Array, ...]
Piece = tuple[int, str, Ints]
"""One array in the flat vector: the number of its layer and direction, its name and its shape."""


class Weights(NamedTuple):
    """The parameters of one direction of one layer."""

    i2h_weight: Array
    h2h_weight: Array
    i2h_bias: Array
    h2h_bias: Array
    h2r_weight: Array | None = None


def _directions(attrs: Attrs) -> int:
    return 2 if attrs["bidirectional"] else 1


def _output_size(attrs: Attrs) -> int:
    return attrs["projection_size"] or attrs["state_size"]


def flat_layout(attrs: Attrs, features: int) -> list[Piece]:
    """What the flat vector holds, in order: all weights, then all biases."""
    rows, size, ways = GATES[attrs["mode"]] * attrs["state_size"], _output_size(attrs), _directions(attrs)
    weights: list[Piece] = []
    biases: list[Piece] = []
    for unit in range(attrs["num_layers"] * ways):
        weights.append((unit, "i2h_weight", (rows, features if unit < ways else size * ways)))
        weights.append((unit, "h2h_weight", (rows, size)))
        if attrs["projection_size"]:
            weights.append((unit, "h2r_weight", (size, attrs["state_size"])))
        biases += [(unit, "i2h_bias", (rows,)), (unit, "h2h_bias", (rows,))]
    return weights + biases


def layout_of_size(attrs: Attrs, size: int) -> list[Piece] | None:
    """The layout of a flat vector of `size` values, if that fits some number of features."""
    one, two = (sum(piece_sizes(flat_layout(attrs, features))) for features in (1, 2))
    wider, left = divmod(size - one, two - one)
    return None if wider < 0 or left else flat_layout(attrs, 1 + wider)


def piece_sizes(layout: Sequence[Piece]) -> list[int]:
    return [math.prod(shape) for _, _, shape in layout]


def unpack(parts: Sequence[Array], layout: Sequence[Piece]) -> list[Weights]:
    """`parts` is the flat vector alone, or one array for each piece of it."""
    if len(parts) == 1:
        parts = jnp.split(parts[0], list(accumulate(piece_sizes(layout)))[:-1])
    units: dict[int, dict[str, Array]] = {}
    for (unit, name, shape), part in zip(layout, parts, strict=True):
        units.setdefault(unit, {})[name] = part.reshape(shape)
    return [Weights(**arrays) for arrays in units.values()]


class Cell(NamedTuple):
    """The elementwise part of one step."""

    mode: str
    clip: tuple[float, float] | None
    clip_nan: bool

    def join(self, from_input: Array, from_state: Array) -> States:
        """The gates before their activations. Only a GRU needs the two terms apart."""
        return (from_input, from_state) if self.mode == "gru" else (from_input + from_state,)

    def advance(self, gates: States, states: States) -> States:
        if self.mode == "gru":
            (reset_x, keep_x, new_x), (reset_h, keep_h, new_h) = (jnp.split(g, 3, -1) for g in gates)
            reset, keep = jax.nn.sigmoid(reset_x + reset_h), jax.nn.sigmoid(keep_x + keep_h)
            return ((1 - keep) * jnp.tanh(new_x + reset * new_h) + keep * states[0],)
        if self.mode != "lstm":
            return (relu(gates[0]) if self.mode == "rnn_relu" else jnp.tanh(gates[0]),)
        enter, forget, candidate, leave = self.lstm_gates(gates[0])
        memory = forget * states[1] + enter * candidate
        if self.clip is not None:
            if self.clip_nan:
                memory = jnp.where(jnp.isnan(memory), self.clip[0], memory)
            memory = jnp.clip(memory, *self.clip)
        return leave * jnp.tanh(memory), memory

    def lstm_gates(self, gates: Array) -> Sequence[Array]:
        enter, forget, candidate, leave = jnp.split(gates, 4, -1)
        return jax.nn.sigmoid(enter), jax.nn.sigmoid(forget), jnp.tanh(candidate), jax.nn.sigmoid(leave)


def hold(running: Array | None, new: States, old: States) -> States:
    """Sequences that are not running at this step keep their states."""
    if running is None:
        return new
    return tuple(jnp.where(running, *pair) for pair in zip(new, old, strict=True))


Sweep = Callable[[Cell, Weights, Array, States, Array | None, bool], tuple[Array, States]]


def sweep(
    cell: Cell, weights: Weights, data: Array, states: States, running: Array | None, reverse: bool
) -> tuple[Array, States]:
    """One direction of one layer: the first state after each step, and the last states."""
    wide = jax.tree.map(widened, weights)  # their gradients are totals over all steps

    def step(old: States, inputs: tuple[Array, Array | None]) -> tuple[States, Array]:
        own = jax.tree.map(lambda each: each.astype(data.dtype), wide)
        from_state = old[0] @ own.h2h_weight.T + own.h2h_bias
        new = cell.advance(cell.join(inputs[0], from_state), old)
        if own.h2r_weight is not None:
            new = (new[0] @ own.h2r_weight.T, *new[1:])
        new = hold(inputs[1], new, old)
        return new, new[0]

    projected = data @ weights.i2h_weight.T + weights.i2h_bias
    last, outputs = lax.scan(step, states, (projected, running), reverse=reverse)
    return outputs, last


def run_layers(
    data: Array, parts: Sequence[Array], rest: Sequence[Array], attrs: Attrs, key: Array, run: Sweep = sweep
) -> list[Array]:
    """The operator's outputs. `rest` are its inputs after the parameters."""
    states, running = list(rest), None
    if attrs["use_sequence_length"]:
        steps = jnp.arange(data.shape[0], dtype="int32")
        running = (steps[:, None] < states.pop().astype("int32"))[..., None]
        data = jnp.where(running, data, 0)  # or a NaN in the padding would reach the gradients
    bounds = attrs["lstm_state_clip_min"], attrs["lstm_state_clip_max"]
    cell = Cell(attrs["mode"], None if None in bounds else bounds, attrs["lstm_state_clip_nan"])
    units, ways = unpack(parts, flat_layout(attrs, data.shape[2])), _directions(attrs)
    finals = []
    for first in range(0, len(units), ways):
        if first:
            data = dropout(data, p=attrs["p"], training=attrs["training"], key=jax.random.fold_in(key, first))
        outputs = []
        for unit in range(first, first + ways):
            output, last = run(cell, units[unit], data, tuple(s[unit] for s in states), running, unit > first)
            outputs.append(output if running is None else jnp.where(running, output, 0))
            finals.append(last)
        data = jnp.concatenate(outputs, -1)
    return [data, *map(jnp.stack, zip(*finals, strict=True))] if attrs["state_outputs"] else [data]


def _check_attributes(attrs: Attrs) -> None:
    low, high = attrs["lstm_state_clip_min"], attrs["lstm_state_clip_max"]
    if min(attrs["state_size"], attrs["num_layers"], _output_size(attrs)) < 1:
        raise ValueError("state_size, num_layers and projection_size must be at least 1")
    if not 0 <= attrs["p"] <= 1:
        raise ValueError(f"p is a probability, and cannot be {attrs['p']}")
    if attrs["mode"] != "lstm" and (attrs["projection_size"] or (low, high) != (None, None)):
        raise ValueError("only an LSTM has a projection or state clipping")
    if (low is None) != (high is None) or (low is not None and low > high):
        raise ValueError(f"state clipping needs a minimum and a maximum above it, not {low} and {high}")


def _parameters_shape(attrs: Attrs, data: Fact, parameters: Fact) -> None:
    """The vector's length and the input's width each follow from the other."""
    parameters.has_shape((None,))
    (length,), features = parameters.shape or (), (data.shape or ())[2]
    fixed, with_one = (sum(piece_sizes(flat_layout(attrs, width))) for width in (0, 1))
    if length is not None:
        taken, left = divmod(length - fixed, with_one - fixed)
        if taken > 0 and not left and features not in (None, taken):
            raise ValueError(
                f"the weights take {taken} features, but the input has {features}. "
                "Use a separate layer for inputs of another width"
            )
        if features is None and taken > 0:
            features = taken
            data.has_shape((None, None, taken))
    if features is not None:
        parameters.has_shape((fixed + features * (with_one - fixed),))


def _rnn_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    _check_attributes(attrs)
    data, parameters, *states = inputs
    if data.shape is not None and len(data.shape) != 3:
        raise ValueError("data needs three axes: time, batch and features")
    data.has_shape((None, None, None))
    _parameters_shape(attrs, data, parameters)
    lengths = [states.pop()] if attrs["use_sequence_length"] else []
    on_axis = [(data, 1), (outputs[0], 1), *((s, 1) for s in states), *((n, 0) for n in lengths)]
    sizes = (fact.shape[axis] for fact, axis in on_axis if len(fact.shape or ()) > axis and fact.shape)
    batch = next((size for size in sizes if size is not None), None)
    units = attrs["num_layers"] * _directions(attrs)
    for at, state in enumerate(states):
        wanted = (units, batch, attrs["state_size"] if at else _output_size(attrs))
        try:
            state.has_shape(wanted)
        except Conflict:
            shapes = f"Expecting {show_shape(wanted)}, got {show_shape(state.shape)}"
            raise BadShape(f"Invalid recurrent state shape. {shapes}.") from None
        if attrs["state_outputs"]:
            outputs[1 + at].has_shape(wanted)
    for each in lengths:
        each.has_shape((batch,))
    steps = data.shape[0] if data.shape else None
    outputs[0].has_shape((steps, batch, _output_size(attrs) * _directions(attrs)))
    data.has_shape((*(outputs[0].shape or ())[:2], None))


def _output_names(attrs: Attrs) -> Sequence[str]:
    count = 1 if not attrs["state_outputs"] else 3 if attrs["mode"] == "lstm" else 2
    return ("output", "state_output", "statecell_output")[:count]


@operator(
    "RNN",
    outputs=_output_names,
    optional={
        "state_cell": lambda attrs: attrs["mode"] == "lstm",
        "sequence_length": lambda attrs: attrs["use_sequence_length"],
    },
    any_dtype=["sequence_length"],
    shape=_rnn_shape,
    precision=Precision.HALF,
    draws=lambda attrs: attrs["training"] and attrs["p"] != 0,
)
def rnn(
    data: Array,
    parameters: Array,
    state: Array,
    state_cell: Array | None = None,
    sequence_length: Array | None = None,
    *,
    state_size: int,
    num_layers: int,
    bidirectional: bool = False,
    mode: Literal["gru", "lstm", "rnn_relu", "rnn_tanh"],
    p: float = 0.0,
    state_outputs: bool = False,
    projection_size: int | None = None,
    lstm_state_clip_min: float | None = None,
    lstm_state_clip_max: float | None = None,
    lstm_state_clip_nan: bool = False,
    use_sequence_length: bool = False,
    training: bool = False,
    key: Array,
) -> list[Array]:
    """Recurrent layers over data of shape (time, batch, features), with dropout `p` between them.

    `parameters` holds every weight and then every bias, by layer and then by direction. LSTM gates
    are in the order input, forget, candidate, output, and GRU gates reset, update, candidate. Past
    a sequence's length its outputs are zero and its states stay as they are.

    Let n be `num_layers` times the number of directions, and `size` be `projection_size` or else
    `state_size`.

    Args:
        data: (time, batch, features).
        parameters: one flat vector. Each layer and direction has an input weight, (gates * state_size, its
            input's width), a state weight, (gates * state_size, size), and with a projection its weight,
            (size, state_size). After all of those, each has an input bias and a state bias, (gates *
            state_size,). An LSTM has 4 gates, a GRU 3, and the others 1.
        state: (n, batch, size), the first hidden state.
        state_cell: (n, batch, state_size), the first cell state. Only an LSTM takes it.
        sequence_length: (batch,), the number of real steps in each sequence.
        state_size: the number of hidden units in each direction.
        num_layers: how many layers are stacked.
        bidirectional: whether each layer also runs backwards, and joins the two outputs.
        mode: "lstm", "gru", or the plain "rnn_tanh" or "rnn_relu".
        p: the probability of dropout on the input of each layer but the first, in training.
        state_outputs: whether the last hidden state, and an LSTM's last cell state, follow the output.
        projection_size: for an LSTM, the width to which its hidden state is projected.
        lstm_state_clip_min, lstm_state_clip_max: bounds of an LSTM's cell state. Give both or neither.
        lstm_state_clip_nan: with those bounds, whether a NaN in the cell state becomes the lower one.
        use_sequence_length: whether `sequence_length` is given.

    Returns:
        The last layer's output at every step, (time, batch, directions * size), and any states.

    >>> from gluonjax import nd
    >>> x, parameters, state = nd.ones((5, 2, 3)), nd.zeros(4 * 3 + 4 * 4 + 4 + 4), nd.zeros((1, 2, 4))
    >>> nd.RNN(x, parameters, state, state_size=4, num_layers=1, mode="rnn_tanh").shape
    (5, 2, 4)
    """
    attrs: dict[str, Any] = {
        "state_size": state_size,
        "num_layers": num_layers,
        "bidirectional": bidirectional,
        "mode": mode,
        "p": p,
        "state_outputs": state_outputs,
        "projection_size": projection_size,
        "lstm_state_clip_min": lstm_state_clip_min,
        "lstm_state_clip_max": lstm_state_clip_max,
        "lstm_state_clip_nan": lstm_state_clip_nan,
        "use_sequence_length": use_sequence_length,
        "training": training,
    }
    rest = [each for each in (state, state_cell, sequence_length) if each is not None]
    return run_layers(data, [parameters], rest, attrs, key)


def _flat_vector_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """As for `concat`, but unknown lengths are equal: they are the two directions' input weights."""
    concat_shape(attrs, inputs, outputs)
    unknown = [fact for fact in inputs if fact.shape == (None,)]
    total = product(outputs[0].shape or [None])
    if unknown and total is not None:
        known = sum(size or 0 for fact in inputs for size in fact.shape or ())
        for fact in unknown:
            fact.has_shape((max(total - known, 0) // len(unknown),))
        concat_shape(attrs, inputs, outputs)


operator("_rnn_param_concat", shape=_flat_vector_shape, precision=Precision.OF_INPUTS)(concat)
