"""Recurrent layers that take all their steps in C."""

import jax
import numpy as np
import pytest
from scipy.special import expit

from gluonjax._compiler.cpu.ffi import gru, lstm
from gluonjax._compiler.cpu.ffi.steps import suits

SIZES = pytest.mark.parametrize(
    "steps, batch, size, reverse",
    [(1, 1, 9, False), (5, 13, 37, True), (3, 200, 16, False), (2, 7, 270, True)],
)


def lstm_by_steps(data, data_weight, weight, bias, output, memory, reverse):
    """In float64, or with complex numbers, whose imaginary parts give derivatives."""
    projected, outputs = data @ data_weight.T, []
    for row in projected[::-1] if reverse else projected:
        enter, forget, candidate, leave = np.split(row + output @ weight.T + bias, 4, -1)
        memory = memory / (1 + np.exp(-forget)) + np.tanh(candidate) / (1 + np.exp(-enter))
        outputs.append(output := np.tanh(memory) / (1 + np.exp(-leave)))
    return np.stack(outputs[::-1] if reverse else outputs), memory


def gru_by_steps(data, data_weight, weight, data_bias, bias, state, reverse):
    projected, outputs = data @ data_weight.T + data_bias, []
    for row in projected[::-1] if reverse else projected:
        from_data, from_state = np.split(row, 3, -1), np.split(state @ weight.T + bias, 3, -1)
        reset, keep = (1 / (1 + np.exp(-from_data[at] - from_state[at])) for at in (0, 1))
        outputs.append(state := (1 - keep) * np.tanh(from_data[2] + reset * from_state[2]) + keep * state)
    return (np.stack(outputs[::-1] if reverse else outputs),)


def check(in_c, by_steps, operands, reverse, rng):
    results, pullback = jax.vjp(in_c, *operands)
    wide = [each.astype("float64") for each in operands]
    for actual, expected in zip(results, by_steps(*wide, reverse), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)

    heads = tuple(rng.standard_normal(each.shape).astype("float32") for each in results)
    for at, gradient in enumerate(map(np.asarray, pullback(heads))):
        way = rng.standard_normal(gradient.shape)
        moved = by_steps(*wide[:at], wide[at] + 1e-20j * way, *wide[at + 1 :], reverse)
        slope = sum((head * each.imag).sum() for head, each in zip(heads, moved, strict=True)) * 1e20
        assert abs((gradient * way).sum() - slope) < 1e-5 * np.linalg.norm(gradient)


@SIZES
def test_an_lstm_and_its_gradients_follow_the_formula(steps, batch, size, reverse, lanes, rng):
    shapes = [(steps, batch, 3), (4 * size, 3), (4 * size, size), (4 * size,), (batch, size), (batch, size)]
    operands = [rng.standard_normal(shape).astype("float32") for shape in shapes]
    operands[2] /= size**0.5
    assert suits(operands[2], lanes)
    check(
        lambda *given: lstm.sweep(lstm.Operands(*given), reverse, lanes, None),
        lstm_by_steps,
        operands,
        reverse,
        rng,
    )


@SIZES
def test_a_gru_and_its_gradients_follow_the_formula(steps, batch, size, reverse, lanes, rng):
    shapes = [(steps, batch, 3), (3 * size, 3), (3 * size, size), (3 * size,), (3 * size,), (batch, size)]
    operands = [rng.standard_normal(shape).astype("float32") for shape in shapes]
    operands[2] /= size**0.5
    assert suits(operands[2], lanes)
    check(
        lambda *given: (gru.sweep(gru.Operands(*given), reverse, lanes, None),),
        gru_by_steps,
        operands,
        reverse,
        rng,
    )


@pytest.mark.parametrize("gate, function", [(0, expit), (2, np.tanh)])
def test_the_activations_are_right_over_all_floats(gate, function, lanes):
    sizes = np.concatenate([np.logspace(-30, 30, 999), np.linspace(0, 100, 999), [3e38, np.nan]])
    x = np.concatenate([sizes, -sizes]).astype("float32")
    data_weight, weight, state = (np.zeros(shape, "float32") for shape in [(4, 16), (64, 16), (len(x), 16)])
    data_weight[gate] = 1
    bias = np.where(data_weight, 0, np.float32(100))  # the other gates give 1
    operands = lstm.Operands(
        x.reshape(1, -1, 1), data_weight.reshape(-1, 1), weight, bias.ravel(), state, state
    )
    memory = lstm.sweep(operands, False, lanes, None)[1][:, 0]
    np.testing.assert_allclose(memory, function(x.astype("float64")), rtol=5e-7, atol=2e-38)
