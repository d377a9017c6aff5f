"""foreach, while_loop and cond. Eagerly they are Python's own, which is the answer for the graphs."""

import copy

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd, sym
from gluonjax.base import MXNetError
from gluonjax.gluon import nn, rnn
from tests.blocks import Calls, CallsOnArrays, hybridized
from tests.differences import arrays_in, check_gradients, outputs_and_gradients
from tests.support import assert_close, rand, train_step, weights


def scan(F, xs, h):
    def body(rows, states):
        x, (number,) = rows
        new = F.tanh(states[0] * h + x * number)
        return (new, [x, h]), [new, states[0]]

    return F.contrib.foreach(body, [xs, [F.sum(xs, axis=1)]], [h, h * 2])


def loop(F, xs, h):
    def body(i, v):
        return v * h, [i + 1, F.sin(v) + F.take(xs, i)[0]]

    start = F.zeros(1, dtype="int32")
    steps, (_, last) = F.contrib.while_loop(lambda i, v: i < 3, body, [start, h], max_iterations=5)
    return steps, last


def nested(F, xs, h):
    def body(x, state):
        def repeat():
            return F.contrib.while_loop(lambda v: F.sum(v * v) < 9, lambda v: (None, v * 2 + x), state, 4)[1]

        new = F.contrib.cond(
            F.sum(x) > 0, repeat, lambda: F.contrib.foreach(lambda y, s: ([], s * y), xs, h)[1]
        )
        return new, F.tanh(new)

    return F.contrib.foreach(body, xs, h)


@pytest.mark.parametrize("function", [scan, loop, nested])
def test_a_graph_gives_the_eager_values_and_true_gradients(function, rng):
    xs, h = nd.array([[0.5, 0.2], [-0.7, 0.1], [0.3, 0.9]], dtype="float64"), rand(rng, 2, dtype="float64")
    expected = function(nd, xs, h)
    assert_close(arrays_in(hybridized(function, kind=CallsOnArrays)(xs, h)), arrays_in(expected))
    block = hybridized(function)
    assert_close(arrays_in(block(xs, h)), arrays_in(expected))
    check_gradients(block, xs, h)


def test_eager_results_against_numpy():
    x = np.arange(6.0).reshape(3, 2)
    sums, total = nd.contrib.foreach(lambda row, s: (s + row, s + row), nd.array(x), nd.zeros(2))
    assert_close([sums, total], [x.cumsum(0), x.sum(0)])
    steps, (last,) = nd.contrib.while_loop(lambda v: v < 5, lambda v: (v, [v * 2]), [nd.ones(1)], 4)
    assert_close([steps, last], [[[1], [2], [4], [0]], [8]])
    assert nd.contrib.while_loop(lambda v: False, lambda v: (v, v), nd.ones(1), 4)[0] == []
    assert nd.contrib.cond(nd.array([0.5]), lambda: "then", lambda: "else") == "then"


@pytest.mark.parametrize(
    ("start", "steps", "last"), [(9, [0, 0, 0], 9), (3, [3, 0, 0], 6), (0.5, [0.5, 1, 2], 4)]
)
def test_a_loop_in_a_graph_stops_at_its_condition_or_its_limit(start, steps, last):
    graph = sym.Group(sym.contrib.while_loop(lambda v: v < 5, lambda v: (v, v * 2), sym.var("v"), 3))
    assert_close(graph.eval(v=nd.array([start])), [np.array(steps)[:, None], [last]])


def test_what_does_not_run_leaves_no_nan_in_the_gradient():
    def guarded(F, x):
        rooted = F.contrib.cond(x > 0, lambda: F.sqrt(x), lambda: x * 2)
        return rooted + F.contrib.while_loop(lambda v: v > 0, lambda v: (None, F.sqrt(v) - 2), x + 2, 4)[1]

    assert_close(outputs_and_gradients(hybridized(guarded), nd.array([-1])), [[-3], [2.5]])


def test_loops_and_branches_are_xlas_own():
    short, long = (hybridized(nested).lower(nd.ones((n, 2)), nd.ones(2)).as_text() for n in (10, 1000))
    assert "stablehlo.while" in short
    assert "stablehlo.case" in short
    assert short.count("\n") == long.count("\n")


def test_a_differentiated_loop_saves_its_weights_once():
    def repeat(F, dense, x):
        return F.contrib.while_loop(lambda v: F.sum(v) < 9, lambda v: (None, dense(v)), x, 77)[1]

    net = hybridized(repeat, nn.Dense(5))
    text = gluon.Trainer(net.collect_params(), "sgd").compile(net).lower(nd.ones((1, 5))).as_text()
    assert "77x1x5x" in text
    assert "77x5x5x" not in text


@pytest.mark.parametrize("batch", [1, 3])
def test_a_deferred_cell_in_a_loop_with_states_of_unknown_batch_size(batch, rng):
    net = hybridized(
        lambda F, cell, x: F.contrib.foreach(cell, x, cell.begin_state(func=F.zeros)), rnn.LSTMCell(2)
    )
    x = rand(rng, 4, batch, 3)
    found = arrays_in(net(x))
    (cell,) = net._children.values()
    assert_close(found, arrays_in(cell.unroll(4, x, layout="TNC", merge_outputs=True)))


def test_a_states_unknown_size_is_not_guessed_from_a_bias():
    def accumulate(F, xs, bias):
        states = F.contrib.foreach(lambda x, s: ([], F.elemwise_add(x, s + bias)), xs, F.zeros((0, 2)))[1]
        return states

    assert_close(hybridized(accumulate)(nd.ones((3, 4, 2)), nd.ones((1, 2))), np.full((4, 2), 6))


def test_zeros_in_a_branch_take_the_other_branchs_size():
    def positive_rows(F, xs):
        def body(x, states):
            return F.contrib.cond(F.sum(x) > 0, lambda: x, lambda: F.zeros((0, 1))), states

        return F.contrib.foreach(body, xs, [])[0]

    assert_close(hybridized(positive_rows)(nd.array([[[1], [2]], [[3], [-4]]])), [[[1], [2]], [[0], [0]]])


@pytest.mark.parametrize("name", ["foreach", "while_loop"])
def test_each_iteration_and_each_call_draws_anew(name):
    def noisy(F, x):
        if name == "foreach":
            return F.contrib.foreach(lambda row, s: (F.Dropout(row), s), x, [])[0]
        return F.contrib.while_loop(lambda v: True, lambda v: (F.Dropout(v), v), x[0], 3)[0]

    net, x = hybridized(noisy), nd.ones((3, 64))
    assert_close(net(x), x)
    x.attach_grad()
    with autograd.record():
        first, second = net(x), net(x)
    first.backward()
    assert len({tuple(row) for each in (first, second) for row in each.asnumpy()}) == 6
    assert_close(x.grad.sum(axis=0), first.sum(axis=0))


def normalized(F, norm, dense, xs):
    """One BatchNorm, used before, inside and after loops and branches."""

    def step(x, state):
        state = F.contrib.cond(F.sum(x) > 0, lambda: norm(dense(x) + state), lambda: state * 0.5)
        return state, state

    outputs, last = F.contrib.foreach(step, xs, norm(xs[0]))
    _, (_, last) = F.contrib.while_loop(
        lambda i, v: i < 2, lambda i, v: (None, [i + 1, norm(v * v)]), [F.zeros(1), last], 4
    )
    return F.sum(outputs**3, axis=(0, 2)) + F.sum(norm(last + 1) ** 3, axis=1)


@pytest.mark.parametrize("how", ["hybridized", "compiled"])
def test_training_with_parameters_and_statistics_inside(how, rng):
    xs = rand(rng, 3, 5, 2) * 0.9 + nd.array([1, -1, 1]).reshape(3, 1, 1)
    net = Calls(normalized, nn.BatchNorm(in_channels=2), nn.Dense(2, in_units=2))
    net.initialize(mx.init.Normal(0.5))
    eager = copy.deepcopy(net)
    trainer, reference = (gluon.Trainer(each.collect_params(), "sgd") for each in (net, eager))
    net.hybridize(how == "hybridized")
    loss = trainer.compile(net)(xs) if how == "compiled" else train_step(trainer, net, xs)
    assert_close(loss, train_step(reference, eager, xs), atol=1e-4)
    assert_close(weights(net), weights(eager), atol=1e-4)
    assert abs(weights(net)[2]).min() > 0.01  # the running mean has moved


def test_a_changing_number_in_a_body_stops_compiling(compilations):
    def grow(F, x, rate):
        return F.contrib.while_loop(lambda v: True, lambda v: (None, v * rate), x, 2)[1]

    net, x = hybridized(grow), nd.ones(1)
    for rate in (2.0, 3.0, 4.0):
        compilations.take()
        assert_close(outputs_and_gradients(lambda x, rate=rate: net(x, rate), x), [[rate**2]] * 2)
    assert compilations.take() == 0


def test_nodes_have_mxnets_attributes_and_input_order():
    """As MXNet 1.9.1 writes them for the same calls."""
    x, h, w, u = map(sym.var, "xhwu")
    c = w * 3

    def layout(symbol):
        node = symbol._node()
        assert all(graph.inputs == graph.variables for graph in node.subgraphs)
        return [entry.node.name for entry in node.inputs], dict(node.given)

    outputs, _ = sym.contrib.foreach(lambda d, s: ([c * d, d], [s[0] + d]), x, [h])
    locs = {"in_data_locs": (1,), "in_state_locs": (2,), "remain_locs": (0,)}
    assert layout(outputs[0]) == (["x", "h", c.name], {**locs, "num_out_data": 2, "num_outputs": 3})
    output, _ = sym.contrib.while_loop(lambda i, v: u > i, lambda i, v: (w * v, [i + 1, v + c]), [h, x], 4)
    locs = {"cond_input_locs": (0, 1), "func_input_locs": (2, 3, 1, 4), "func_var_locs": (2, 1)}
    counts = {"max_iterations": 4, "num_out_data": 1, "num_outputs": 3}
    assert layout(output) == (["u", "h", "w", "x", c.name], locs | counts)
    test = u > h
    locs = {"cond_input_locs": (0,), "then_input_locs": (1, 2), "else_input_locs": (3, 4)}
    chosen = sym.contrib.cond(test, lambda: x * c, lambda: w + h)
    assert layout(chosen) == ([test.name, "x", c.name, "w", "h"], {**locs, "num_outputs": 1})


def test_shapes_flow_backwards_through_a_loop():
    w = sym.var("w")
    outputs, _ = sym.contrib.foreach(lambda x, s: (x * w, s + x), sym.var("xs"), sym.var("h"))
    assert outputs.infer_shape(xs=(4, 0), h=(2,)) == ([(4, 2), (2,), (2,)], [(4, 2)], [])


def write_outside(F, x):
    total = x * 0

    def body(row, states):
        total[:] = total + row
        return row, states

    return F.contrib.foreach(body, x, [])


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda F, x: F.contrib.foreach(lambda r, s: (r, r), x, x), MXNetError, "a state has shape"),
        (lambda F, x: F.contrib.foreach(lambda r, s: (r, s.astype("int32")), x, x), MXNetError, "a state is"),
        (lambda F, x: F.contrib.foreach(lambda r, s: (r, []), [x, x.T], []), MXNetError, "one length"),
        (lambda F, x: F.contrib.foreach(lambda r, s: r, x, []), ValueError, "must return a pair"),
        (lambda F, x: F.contrib.foreach(lambda r, s: (r, []), x, [x]), ValueError, "but returned 0"),
        (lambda F, x: F.contrib.foreach(lambda r, s: (1, s), x, x), AssertionError, "list of arrays"),
        (lambda F, x: F.contrib.while_loop(lambda v: v, lambda v: (v, v), x), ValueError, "max_iterations"),
        (lambda F, x: F.contrib.while_loop(lambda v: v, lambda v: (v, v), x, 2), MXNetError, "one number"),
        (lambda F, x: F.contrib.cond(x.sum(), lambda: x, lambda: x.T), MXNetError, "Both branches"),
        (lambda F, x: F.contrib.cond(x.sum(), lambda: x, lambda: [x, x]), ValueError, "same number"),
        (write_outside, MXNetError, "cannot write in place"),
    ],
)
def test_mistakes_are_named(function, error, message):
    with pytest.raises(error, match=message):
        hybridized(function)(nd.ones((3, 2)))
