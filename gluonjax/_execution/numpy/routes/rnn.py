"""The fused recurrent operator: its layers and directions, and the products outside their loops."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.random import is_partitionable, uniforms
from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain, product, selected, sums
from gluonjax._execution.numpy.routes.cells import CELLS, Arrays, Cell
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.draws import HostKey
from gluonjax._ops.facts import Attrs
from gluonjax._ops.rnn import GATES, flat_layout, piece_sizes

STEPS_TO_TRANSPOSE = 16
"""From this many steps, faster products repay a transposed copy of the state's weights."""


def _sweep(cell: Cell, weights: Arrays, data: np.ndarray, first: Arrays) -> tuple[np.ndarray, Any]:
    """All the states (kinds, steps + 1, batch, size) of one direction, and what its gradient needs."""
    from_input, from_state, input_bias, state_bias = weights
    (steps, batch, features), size = data.shape, from_state.shape[1]
    rows = data.reshape(-1, features)
    gates = product(rows, from_input.reshape(-1, size, features).mT)
    gates += input_bias.reshape(-1, 1, size)
    states = np.empty((len(first), steps + 1, batch, size), data.dtype)
    states[:, 0] = first
    by_gate = from_state.reshape(-1, size, size).mT
    by_gate = np.ascontiguousarray(by_gate) if steps >= STEPS_TO_TRANSPOSE else by_gate
    gates = gates.reshape(-1, steps, batch, size)
    return states, (rows, states, cell.forward(gates, by_gate, state_bias.reshape(-1, 1, size), [*states]))


def _sweep_back(cell: Cell, weights: Arrays, saved: Any, sent: np.ndarray, totals: Arrays) -> np.ndarray:
    """The gradient of the projected inputs, as rows. Those of the weights go into `totals`, if any."""
    rows, states, kept = saved
    to_inputs, to_states = (
        each.reshape(len(rows), -1) for each in cell.backward(kept, weights[1], [*states], [*sent])
    )
    if totals:
        product(to_inputs.T, rows, totals[0])
        product(to_states.T, states[0, :-1].reshape(len(rows), -1), totals[1])
        totals[2][:], totals[3][:] = sums(to_inputs.T), sums(to_states.T)
    return to_inputs


@route("RNN")
def rnn(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    rate = attrs["p"] if attrs["training"] and attrs["num_layers"] > 1 else 0
    clips = attrs["lstm_state_clip_min"] is not None
    if clips or attrs["projection_size"] or attrs["use_sequence_length"] or not are_plain(inputs):
        return None
    if rate == 1 or (rate and not is_partitionable()):
        return None
    (steps, batch, features), (units, _, size) = inputs[0].shape, inputs[2].shape
    cell, ways, kinds = CELLS[attrs["mode"]], 1 + attrs["bidirectional"], len(inputs) - 2
    layout, shows_states = flat_layout(attrs, features), attrs["state_outputs"]
    ends = list(accumulate(piece_sizes(layout), initial=0))
    directions = (slice(None), slice(None, None, -1))

    def unpacked(flat: np.ndarray) -> list[list[np.ndarray]]:
        pieces: list[list[np.ndarray]] = [[] for _ in range(units)]
        for at, (unit, _, shape) in enumerate(layout):
            pieces[unit].append(flat[ends[at] : ends[at + 1]].reshape(shape))
        return pieces

    def forward(data: np.ndarray, flat: np.ndarray, *rest: Any) -> tuple[list[np.ndarray], Any]:
        weights, first, saved, masks = unpacked(np.ascontiguousarray(flat)), rest[:kinds], [], {}
        last = np.empty((kinds, units, batch, size), data.dtype)
        for layer in range(0, units, ways):
            if layer and rate:
                masks[layer] = uniforms(HostKey.after(*rest[kinds:]).fold_in(layer), data.shape) >= rate
                data = selected(masks[layer], data * (1 / (1 - rate)))
            outputs = []
            for unit, way in enumerate(directions[:ways], layer):
                states, kept = _sweep(cell, weights[unit], data[way], [each[unit] for each in first])
                outputs.append(states[0, 1:][way])
                last[:, unit] = states[:, -1]
                saved.append(kept if any(needed) else None)
            data = np.concatenate(outputs, 2)
        return [data, *last] if shows_states else [data], (weights, saved, masks)

    def backward(both: Any, gradient: np.ndarray, *to_last: np.ndarray) -> list[np.ndarray | None]:
        (weights, saved, masks), dtype = both, gradient.dtype
        to_flat = np.empty(ends[-1], dtype) if needed[1] else None
        totals = [[]] * units if to_flat is None else unpacked(to_flat)
        to_first = np.empty((kinds, units, batch, size), dtype)
        for layer in reversed(range(0, units, ways)):
            parts = []
            for unit, way in enumerate(directions[:ways], layer):
                sent = np.zeros((kinds, steps + 1, batch, size), dtype)
                sent[0, 1:] = gradient.reshape(steps, batch, ways, size)[way, :, unit - layer]
                for kind, each in enumerate(to_last):
                    sent[kind, -1] += each[unit]
                to_inputs = _sweep_back(cell, weights[unit], saved[unit], sent, totals[unit])
                to_first[:, unit] = sent[:, 0]
                if layer or needed[0]:
                    parts.append(product(to_inputs, weights[unit][0]).reshape(steps, batch, -1)[way])
            if parts:
                gradient = sum(parts[1:], parts[0])
            if layer in masks:
                gradient = selected(masks[layer], gradient * (1 / (1 - rate)))
        return [gradient if needed[0] else None, to_flat, *to_first]

    passes, width = 1 + any(needed), GATES[attrs["mode"]] * size
    work = Work(
        units * (30 * passes + steps * sum(cell.calls[:passes])),
        # Each step reads the state's weights again, and with a small batch that is most of its time.
        units * steps * size * (batch * sum(cell.passes[:passes]) + passes * width / 2)
        + 2 * needed[1] * ends[-1]
        + 80 * bool(rate) * (units - ways) * steps * batch * size,
        (4 * passes - 2) * steps * batch * ends[-1],
        units * (50 if any(needed) else 14),
        units * (30 if attrs["mode"] == "lstm" and any(needed) else 5),
    )
    shapes = [(steps, batch, ways * size), *[inputs[2].shape] * (kinds * shows_states)]
    return Route(shapes, forward, backward, work, takes_seed=bool(rate))
