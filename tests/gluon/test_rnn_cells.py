"""Recurrent cells: unrolling, composing, and the ones that draw random masks."""

import copy

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd, sym
from gluonjax.gluon import nn, rnn
from gluonjax.gluon.contrib import rnn as extra
from tests.blocks import shared
from tests.differences import outputs_and_gradients
from tests.support import assert_close, assert_differs, rand

pytestmark = pytest.mark.filterwarnings("error:.*has changed")


class Unrolled(gluon.HybridBlock):
    def __init__(self, cell, length, **settings):
        super().__init__()
        self.cell, self.length, self.settings = cell, length, settings

    def hybrid_forward(self, F, x, lengths=None):
        return self.cell.unroll(self.length, x, valid_length=lengths, **self.settings)


def chain(*cells):
    result = rnn.HybridSequentialRNNCell()
    for cell in cells:
        result.add(cell)
    return result


def identity_cell():
    """Its output is its input, if that is not negative."""
    cell = rnn.RNNCell(40, "relu", input_size=40)
    cell.initialize("zeros")
    cell.i2h_weight.set_data(nd.eye(40))
    return cell


CELLS = {
    "chain": lambda: chain(rnn.LSTMCell(2), rnn.ResidualCell(rnn.GRUCell(2)), rnn.DropoutCell(0)),
    "two ways": lambda: rnn.BidirectionalCell(extra.LSTMPCell(3, 2), rnn.RNNCell(2, nn.LeakyReLU(0.1))),
}


@pytest.mark.parametrize("name", CELLS)
def test_hybridizing_changes_nothing(name, rng):
    net = Unrolled(CELLS[name](), 3, merge_outputs=True)
    net.initialize(mx.init.Normal(0.5))
    x, lengths, params = rand(rng, 2, 3, 2), nd.array([3, 1]), net.collect_params().values()
    eager = outputs_and_gradients(lambda x: net(x, lengths), x, params=params)
    net.hybridize()
    assert_close(outputs_and_gradients(lambda x: net(x, lengths), x, params=params), eager)
    short, states = net.cell.unroll(1, x[1:, :1], merge_outputs=True)
    assert_close(eager[0][1:], np.pad(short.asnumpy(), [(0, 0), (0, 2), (0, 0)]))
    assert_close([each[1:] for each in eager[1 : 1 + len(states)]], states)


def test_a_stepped_stack_is_the_stack_unrolled(rng):
    cell, x = CELLS["chain"](), rand(rng, 2, 2, 2)
    cell.initialize(mx.init.Normal(0.5))
    expected, last = cell.unroll(2, x, merge_outputs=False)
    cell.hybridize()
    states = cell.begin_state(2)
    for step in range(2):
        output, states = cell(x[:, step], states)
        assert_close(output, expected[step])
    assert_close(states, last)


def test_the_projected_cell_is_the_projected_layer(rng):
    layer = rnn.LSTM(3, projection_size=2, input_size=2, prefix="r_")
    layer.initialize(mx.init.Normal(0.5))
    cell, x = extra.LSTMPCell(3, 2, params=shared(layer, "r_l0_")), rand(rng, 3, 2, 2)
    assert_close(cell.unroll(3, x, layout="TNC", merge_outputs=True)[0], layer(x))


@pytest.mark.parametrize(("kind", "layout"), [("RNN", "NCW"), ("LSTM", "NHWC"), ("GRU", "NCDHW")])
def test_a_convolutional_cell_on_one_pixel_is_a_dense_cell(kind, layout, rng):
    rank = len(layout) - 2
    shape = tuple(3 if axis == "C" else 1 for axis in layout[1:])
    cell = getattr(extra, f"Conv{rank}D{kind}Cell")(shape, 2, 3, 3, i2h_pad=1, conv_layout=layout)
    net, dense, x = Unrolled(cell, 2, merge_outputs=True), getattr(rnn, f"{kind}Cell")(2), rand(rng, 2, 2, 3)
    net.initialize(mx.init.Normal(0.5))
    net.hybridize()
    dense.initialize()
    centre = tuple(slice(None) if axis in "NC" else 1 for axis in layout)
    for own, other in zip(cell.params.values(), dense.params.values(), strict=True):
        other.set_data(own.data().asnumpy()[centre if len(own.shape) > 1 else ...])
    assert_close(
        net(x.reshape((2, 2, *shape)))[0].reshape(2, 2, 2), dense.unroll(2, x, merge_outputs=True)[0]
    )


def test_a_convolutional_state_has_the_size_of_the_convolved_input():
    cell = extra.Conv2DLSTMCell((2, 9, 8), 3, (3, 2), 3, i2h_pad=(1, 0), i2h_dilate=2, h2h_dilate=2)
    output, _ = cell.unroll(2, sym.var("x"), merge_outputs=True)
    assert cell.state_info(5) == [{"shape": (5, 3, 7, 6), "__layout__": "NCHW"}] * 2
    assert output.infer_shape(x=(5, 2, 2, 9, 8))[1] == [(5, 2, 3, 7, 6)]
    with pytest.raises(AssertionError, match="must be odd"):
        extra.Conv1DGRUCell((2, 9), 3, 3, 2)


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("rates", [{"drop_inputs": 0.5}, {"drop_outputs": 0.5, "drop_states": 0.5}])
def test_variational_dropout_keeps_its_mask_for_a_sequence(rates, hybrid):
    net = Unrolled(extra.VariationalDropoutCell(identity_cell(), **rates), 3, merge_outputs=True)
    net.hybridize(hybrid)
    with autograd.train_mode():
        first, second = (net(nd.ones((2, 3, 40)))[0].asnumpy() for _ in range(2))
    assert set(first.ravel()) == {0, 2}
    assert (first == first[:, :1]).all()
    assert_differs(first, second)


def test_a_hybridized_cell_keeps_its_mask_until_reset():
    cell = rnn.ResidualCell(extra.VariationalDropoutCell(identity_cell(), drop_inputs=0.5))
    cell.hybridize()

    def step(cell):
        with autograd.train_mode():
            return cell(nd.ones((2, 40)), cell.begin_state(batch_size=2))[0].asnumpy()

    first = step(cell)
    assert (step(cell) == first).all()
    assert_differs(step(copy.deepcopy(cell)), first)
    cell.reset()
    assert_differs(step(cell), first)


@pytest.mark.parametrize("hybrid", [False, True])
def test_zoneout_keeps_some_of_the_last_output_and_state(hybrid):
    cell = rnn.ZoneoutCell(identity_cell(), 0.25, 0.5)
    cell.hybridize(hybrid)
    x = nd.stack(nd.ones((30, 40)), nd.ones((30, 40)) * 2, axis=1)
    assert_close(cell.unroll(2, x, merge_outputs=True)[0], x)
    with autograd.train_mode():
        (first, second), (state,) = cell.unroll(2, x)
    kept = second.asnumpy() != 2
    assert (second.asnumpy()[kept] == first.asnumpy()[kept]).all()
    assert abs(kept.mean() - 0.25) < 0.05
    assert abs((state.asnumpy() != 2).mean() - 0.5) < 0.05


def test_unrolling_in_a_compiled_step(rng):
    cell, x = rnn.GRUCell(2), rand(rng, 3, 2, 4)
    cell.initialize()
    trainer = gluon.Trainer(cell.collect_params(), "sgd", {"learning_rate": 0})
    loss = trainer.compile(lambda x: cell.unroll(2, x, merge_outputs=True)[0])(x)
    assert_close(loss, cell.unroll(2, x, merge_outputs=True)[0])


def test_a_cast_cell_unrolls_from_states_of_its_dtype(rng):
    cell = rnn.RNNCell(2)
    cell.initialize()
    cell.cast("float64")
    assert cell.unroll(1, rand(rng, 2, 1, 3, dtype="float64"))[1][0].dtype == np.float64


def test_mistakes_are_named(rng):
    cell, x = rnn.LSTMCell(2), rand(rng, 2, 3, 2)
    cell.initialize()
    with pytest.raises(AssertionError, match="length 2, but the input has 3 steps"):
        cell.unroll(2, x)
    with pytest.raises(ValueError, match=r"takes a list of 2 state\(s\)"):
        cell(x[:, 0], nd.zeros((2, 2)))
    with pytest.raises(AssertionError, match="BidirectionalCell doesn't support zoneout"):
        rnn.ZoneoutCell(rnn.BidirectionalCell(rnn.RNNCell(1), rnn.RNNCell(1)))
    rnn.ResidualCell(cell)
    with pytest.raises(AssertionError, match="Call the modifier cell instead"):
        cell.begin_state(2)


@pytest.mark.long
def test_100_000_nodes_trace_and_infer_without_recursion():
    net = Unrolled(rnn.LSTMCell(2), 7800, merge_outputs=True)
    net.infer_shape(nd.zeros((3, 7800, 5)))
    assert net.cell.i2h_weight.shape == (8, 5)
    output, _ = net(sym.var("x"))
    assert len(output._graph().nodes) > 100_000
    assert output.infer_shape(x=(4, 7800, 5))[1] == [(4, 7800, 2)]
