"""A recurrent sweep whose loops hold one product each, forwards and backwards.

Plain differentiation adds to the recurrent weight's gradient at every step. Here that gradient is
one large product after the loop.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler.cpu import products
from gluonjax._compiler.cpu.ffi import gru, lstm
from gluonjax._compiler.cpu.ffi import products as in_c
from gluonjax._compiler.cpu.ffi.steps import before_each_step, suits
from gluonjax._ops import rnn
from gluonjax._ops.rnn import Cell, States, Weights, hold
from gluonjax._ops.storing import stored

_WORTH_A_CALL = 1 << 16
"""A step with fewer multiplications is left to XLA."""


class _ForwardCell(Cell):
    def lstm_gates(self, gates: Array) -> Sequence[Array]:
        """One tanh over all four gates, by sigmoid(x) = (1 + tanh(x / 2)) / 2: a third off the loop."""
        scale = np.repeat(np.array([0.5, 0.5, 1, 0.5], gates.dtype), gates.shape[-1] // 4)
        return jnp.split(jnp.tanh(gates * scale) * scale + (1 - scale), 4, -1)


def _adding_product(
    weight: Array, rows: int, lanes: int, transposes: bool
) -> Callable[[Array, Array], Array]:
    """The function `x @ weight + start`, or with `weight.T`."""
    if lanes and rows * weight.size >= _WORTH_A_CALL:
        return in_c.adding_product(weight, rows, lanes, transposes)
    if transposes and rows == 1:  # transposing the weight once pays for itself, except for a single sequence
        return lambda x, start: products.times_transposed(x, weight) + start
    arranged = weight.T if transposes else weight
    return lambda x, start: x @ arranged + start


def _forward(
    cell: Cell,
    reverse: bool,
    lanes: int,
    projected: Array,
    weight: Array,
    bias: Any,
    states: States,
    running: Any,
) -> Any:
    cell, product = _ForwardCell(*cell), _adding_product(weight, len(states[0]), lanes, transposes=True)

    def step(old: States, inputs: Any) -> Any:
        if bias is None:
            joined: States = (product(old[0], inputs[0]),)
        else:
            joined = cell.join(inputs[0], product(old[0], jnp.broadcast_to(bias, inputs[0].shape)))
        gates = tuple(map(stored, joined))
        new = hold(inputs[1], cell.advance(gates, old), old)
        return new, (new[0], gates, old[1:])

    last, (outputs, gates, memories) = lax.scan(step, states, (projected, running), reverse=reverse)
    return outputs, last, gates, memories


@partial(jax.custom_vjp, nondiff_argnums=(0, 1, 2))
def _loop(cell: Cell, reverse: bool, lanes: int, *operands: Any) -> tuple[Array, States]:
    return _forward(cell, reverse, lanes, *operands)[:2]


def _saving(cell: Cell, reverse: bool, lanes: int, *operands: Any) -> Any:
    outputs, last, gates, memories = _forward(cell, reverse, lanes, *operands)
    _, weight, bias, states, running = operands
    return (outputs, last), (outputs, gates, memories, weight, bias, states[0], running)


def _backward(cell: Cell, reverse: bool, lanes: int, saved: Any, heads: tuple[Array, States]) -> Any:
    outputs, gates, memories, weight, bias, first, running = saved
    previous = before_each_step(outputs, first, reverse)
    product = _adding_product(weight, len(first), lanes, transposes=False)

    def step(dnew: States, inputs: Any) -> Any:
        doutput, own_gates, old, active = inputs
        _, pullback = jax.vjp(lambda g, s: hold(active, cell.advance(g, s), s), own_gates, old)
        dgates, dold = pullback((dnew[0] + doutput, *dnew[1:]))
        return (product(dgates[-1], dold[0]), *dold[1:]), dgates

    steps = (heads[0], gates, (previous, *memories), running)
    dstates, dgates = lax.scan(step, heads[1], steps, reverse=not reverse)
    dbias = None if bias is None else dgates[-1].sum((0, 1))
    return dgates[0], products.outer_sum(dgates[-1], previous), dbias, dstates, None


_loop.defvjp(_saving, _backward)


def _projected(data: Array, weight: Array, bias: Array) -> Array:
    rows = products.times_transposed(data.reshape(-1, data.shape[2]), weight) + bias
    return rows.reshape(*data.shape[:2], -1)


def _lstm_by_steps(cell: Cell, reverse: bool, operands: lstm.Operands) -> tuple[Array, Array]:
    data, data_weight, weight, bias, *states = operands
    projected = _projected(data, data_weight, bias)
    outputs, (_, memory) = _loop(cell, reverse, 0, projected, weight, None, tuple(states), None)
    return outputs, memory


def _gru_by_steps(cell: Cell, reverse: bool, operands: gru.Operands) -> Array:
    data, data_weight, weight, data_bias, bias, state = operands
    return _loop(cell, reverse, 0, _projected(data, data_weight, data_bias), weight, bias, (state,), None)[0]


def sweep(
    cell: Cell,
    weights: Weights,
    data: Array,
    states: States,
    running: Array | None,
    reverse: bool,
    lanes: int,
) -> tuple[Array, States]:
    """What `rnn.sweep` gives."""
    if weights.h2r_weight is not None:
        return rnn.sweep(cell, weights, data, states, running, reverse)
    outer, inner = weights.i2h_bias + weights.h2h_bias, None
    if cell.mode == "gru":  # its reset gate scales the second bias too
        outer, inner = weights.i2h_bias, weights.h2h_bias
    is_all_in_c = lanes and cell.clip is None and running is None and suits(weights.h2h_weight, lanes)
    if is_all_in_c and cell.mode == "gru":
        given = gru.Operands(data, *weights[:4], *states)
        outputs = gru.sweep(given, reverse, lanes, partial(_gru_by_steps, cell, reverse))
        return outputs, (outputs[0 if reverse else -1],)
    if is_all_in_c and cell.mode == "lstm":
        operands = lstm.Operands(data, weights.i2h_weight, weights.h2h_weight, outer, *states)
        outputs, memory = lstm.sweep(operands, reverse, lanes, partial(_lstm_by_steps, cell, reverse))
        return outputs, (outputs[0 if reverse else -1], memory)
    projected = _projected(data, weights.i2h_weight, outer)
    return _loop(cell, reverse, lanes, projected, weights.h2h_weight, inner, states, running)
