"""One direction of one recurrent layer, from its projected inputs to its states, and back.

Whatever does not depend on the step before is done for all steps at once, outside the loops. The forward
loops keep each gate's values together. The backward loops put a sample's gates side by side, so that one
product takes them through the weights.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonjax._execution.numpy.routes.activation import logistic, rectified, through_relu, through_tanh
from gluonjax._execution.numpy.threads import matmul

Arrays = Sequence[np.ndarray]


class Cell(NamedTuple):
    forward: Callable[[np.ndarray, np.ndarray, np.ndarray, Arrays], Any]
    """Takes the projected inputs (gates, steps, batch, size), which it may overwrite, the state's weights
    (gates, size, size) and bias (gates, 1, size), and the states (steps + 1, batch, size). It fills in the
    states after the first, and returns what `backward` needs."""
    backward: Callable[[Any, np.ndarray, Arrays, Arrays], tuple[np.ndarray, np.ndarray]]
    """Takes that, the weights (gates * size, size), the states and their gradients, to which it adds what
    each step sends to the one before. It returns the gradients of the inputs' and of the states'
    projections, as (steps, batch, gates * size)."""
    calls: tuple[int, int]
    """The overhead in a step of each pass, as `Work` counts calls. These are cheaper than most."""
    passes: tuple[int, int]
    """The work on each element of the state, in each pass."""


def _sample_major(gates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Room for the gradients of `gates`, as (steps, batch, gates * size) and (steps, gates, batch, size)."""
    count, steps, batch, size = gates.shape
    room = np.empty((steps, batch, count, size), gates.dtype)
    return room.reshape(steps, batch, -1), room.swapaxes(1, 2)


def _plain(activate: Callable[..., np.ndarray], through: Callable[..., np.ndarray]) -> Cell:
    def forward(gates: np.ndarray, weights: np.ndarray, bias: np.ndarray, states: Arrays) -> None:
        (hidden,), (weight,) = states, weights
        gates += bias[:, None]
        for gate, old, new in zip(gates[0], hidden, hidden[1:], strict=False):
            gate += matmul(old, weight)
            activate(gate, new)

    def backward(_: None, weight: np.ndarray, states: Arrays, sent: Arrays) -> tuple[np.ndarray, np.ndarray]:
        (hidden,), (to_hidden,) = states, sent
        to_gates = np.empty_like(hidden[1:])
        for step in reversed(range(len(to_gates))):
            to_gates[step] = through(hidden[step + 1], to_hidden[step + 1])
            to_hidden[step] += matmul(to_gates[step], weight)
        return to_gates, to_gates

    return Cell(forward, backward, (3, 6), (5, 8))


def _lstm_forward(gates: np.ndarray, weights: np.ndarray, bias: np.ndarray, states: Arrays) -> Any:
    hidden, memory = states
    gates += bias[:, None]
    opened = np.empty(gates.swapaxes(0, 1).shape, gates.dtype)
    candidates, squashed = np.empty((2, *gates.shape[1:]), gates.dtype)
    for step, now in enumerate(opened):
        matmul(hidden[step], weights, now)
        now += gates[:, step]
        candidate = np.tanh(now[2], candidates[step])
        logistic(now, now)
        kept = np.multiply(now[1], memory[step], memory[step + 1])
        kept += now[0] * candidate
        np.multiply(now[3], np.tanh(kept, squashed[step]), hidden[step + 1])
    return opened, candidates, squashed


def _lstm_backward(
    saved: Any, weight: np.ndarray, states: Arrays, sent: Arrays
) -> tuple[np.ndarray, np.ndarray]:
    (opened, candidates, squashed), (to_hidden, to_memory) = saved, sent
    enter, forget, _, leave = opened.swapaxes(0, 1)
    slopes = 1 - opened
    slopes *= opened
    slopes[:, 0] *= candidates
    slopes[:, 1] *= states[1][:-1]
    slopes[:, 2] = through_tanh(candidates, enter)
    slopes[:, 3] *= squashed
    revealed = through_tanh(squashed, leave)
    to_gates, by_gate = _sample_major(opened.swapaxes(0, 1))
    for step in reversed(range(len(opened))):
        outer, inner, now = to_hidden[step + 1], to_memory[step + 1], slopes[step]
        inner += outer * revealed[step]
        now[:3] *= inner
        now[3] *= outer
        by_gate[step] = now
        to_memory[step] += inner * forget[step]
        to_hidden[step] += matmul(to_gates[step], weight)
    return to_gates, to_gates


def _gru_forward(gates: np.ndarray, weights: np.ndarray, bias: np.ndarray, states: Arrays) -> Any:
    (hidden,) = states
    opened = np.empty(gates.swapaxes(0, 1).shape, gates.dtype)
    for step, now in enumerate(opened):
        matmul(hidden[step], weights, now)
        now += bias
        both, candidate = now[:2], gates[2, step]
        both += gates[:2, step]
        logistic(both, both)
        candidate += now[0] * now[2]
        np.tanh(candidate, candidate)
        new = np.multiply(now[1], hidden[step], hidden[step + 1])
        new += (1 - now[1]) * candidate
    return opened, gates[2].copy()


def _gru_backward(
    saved: Any, weight: np.ndarray, states: Arrays, sent: Arrays
) -> tuple[np.ndarray, np.ndarray]:
    (opened, candidates), (hidden,), (to_hidden,) = saved, states, sent
    reset, keep, from_state = opened.swapaxes(0, 1)
    renewed = through_tanh(candidates, 1 - keep)
    slopes = 1 - opened
    slopes *= opened
    slopes[:, 0] *= renewed * from_state
    slopes[:, 1] *= hidden[:-1] - candidates
    slopes[:, 2] = renewed * reset
    to_states, by_gate = _sample_major(opened.swapaxes(0, 1))
    for step in reversed(range(len(opened))):
        outer, earlier = to_hidden[step + 1], to_hidden[step]
        by_gate[step] = slopes[step] * outer
        earlier += outer * keep[step]
        earlier += matmul(to_states[step], weight)
    to_inputs = to_states.copy()
    to_inputs[..., -hidden.shape[2] :] = renewed * to_hidden[1:]
    return to_inputs, to_states


CELLS = {
    "rnn_relu": _plain(rectified, through_relu),
    "rnn_tanh": _plain(np.tanh, through_tanh),
    "lstm": Cell(_lstm_forward, _lstm_backward, (9, 8), (36, 40)),
    "gru": Cell(_gru_forward, _gru_backward, (10, 6), (26, 32)),
}
