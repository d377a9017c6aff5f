"""Hybridizing never changes what a block means."""

import copy
import pickle

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.blocks import hybridized
from tests.support import assert_close, rand, stack, weights


def adds_in_place(F, x):
    y = x * 2
    alias = y
    y += x[0]
    return alias


def writes_through_views(F, x):
    y = x * x
    row = y[1]
    y *= 2
    y.reshape((-1,))[0:2] = row[1:]
    return y + row


def pauses(F, x):
    with autograd.pause():
        scale = x * x
    return scale * x + x.detach()


def sets_its_own_mode(F, x):
    with autograd.predict_mode():
        return F.Dropout(x, p=0.9)


BODIES = [
    adds_in_place,
    writes_through_views,
    pauses,
    sets_its_own_mode,
    lambda F, x: sum(row * len(x) for row in x),
    lambda F, x: F.maximum(x, x[:, :1]) * (x > x[0]) + x.T.T**2,
    lambda F, x: x * 2 if autograd.is_training() else x,
    lambda F, x: x * nd.array([1, 2, 3]),
    lambda F, x: F.split(x, 3)[1] + F.ones(x.shape, dtype=x.dtype),
]


@pytest.mark.parametrize("body", BODIES)
def test_values_and_gradients_equal_the_eager_ones(body, rng):
    inputs = [rand(rng, 2, 3), rand(rng, 4, 3)]

    def run(hybrid):
        net, found = nn.HybridLambda(body), []
        net.hybridize(hybrid)
        for x in inputs:
            x.attach_grad()
            with autograd.record():
                y = net(x)
            y.backward()
            found += [y, x.grad, net(x)]
        return found

    assert_close(run(True), run(False))


def test_a_write_to_an_input_reaches_the_caller():
    net = nn.HybridLambda(lambda F, x: x.__iadd__(1) * 2)
    net.hybridize()
    x = nd.zeros(2)
    assert_close([net(x), net(x), x], [[2, 2], [4, 4], [2, 2]])


def test_a_layer_used_twice_moves_its_statistics_twice_in_order(rng):
    class Twice(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm(momentum=0.5, in_channels=1)

        def hybrid_forward(self, F, a, b):
            first, second = self.norm(a), self.norm(b)
            return second + first

    net = Twice()
    net.initialize()
    net.hybridize()
    with autograd.record():
        net(nd.full((2, 1), 4), nd.full((2, 1), 16))
    assert_close(net.norm.running_mean.data(), [(0 + 4) / 4 + 16 / 2])


def test_only_what_was_read_causes_a_new_trace():
    traces = []
    blind = nn.HybridLambda(lambda F, x: traces.append("blind") or x[0].reshape((-1, 1)))
    sighted = nn.HybridLambda(lambda F, x: traces.append("sighted") or x * x.shape[0])
    for net in (blind, sighted):
        net.hybridize()
        for rows in (2, 3, 2):
            net(nd.ones((rows, 2)))
    assert traces == ["blind", "sighted", "sighted"]


def test_changing_a_child_is_seen_by_the_hybridized_parent():
    inner = stack(nn.HybridLambda(lambda F, x: x + 1))
    net = stack(inner)
    net.hybridize()
    assert_close(net(nd.zeros(1)), [1])
    inner.add(nn.HybridLambda(lambda F, x: x * 5))
    assert_close(net(nd.zeros(1)), [5])


def test_deferred_weights_are_the_same_in_every_mode(rng):
    def first_weights(mode):
        mx.random.seed(3)
        net = stack(nn.Conv2D(2, 2), nn.Dense(3), nn.Dense(2))
        net.initialize()
        net.hybridize(mode == "hybridized")
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0})
        (trainer.compile(net) if mode == "compiled" else net)(nd.ones((1, 2, 3, 3)))
        return weights(net)

    assert_close(first_weights("hybridized"), first_weights("eager"))
    assert_close(first_weights("compiled"), first_weights("eager"))


def test_a_deferred_parameter_is_inferred_through_plain_arithmetic():
    class Shift(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.by = self.params.get("by", shape=(1, 0), allow_deferred_init=True, init="ones")

        def hybrid_forward(self, F, x, by):
            return x + by

    net = Shift()
    net.initialize()
    assert_close(net(nd.zeros((2, 3))), np.ones((2, 3)))
    assert net.by.shape == (1, 3)


@pytest.mark.parametrize("inside", [False, True])
def test_a_block_with_only_forward_is_traced_too(inside):
    class Scale(gluon.HybridBlock):
        calls = 0

        def __init__(self):
            super().__init__()
            self.gain = self.params.get("gain", shape=(2,), init=mx.init.Constant(3))

        def forward(self, x):
            self.calls += 1
            return nd.relu(x) * nd.square(self.gain.data())

    scale = Scale()
    net = stack(scale) if inside else scale
    net.initialize()
    net.hybridize()
    assert_close(net(nd.array([-1, 2])), [0, 18])
    scale.gain.set_data(nd.ones(2))
    assert_close(net(nd.array([-1, 2])), [0, 2])
    assert scale.calls == 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_of_a_hybridized_net_is_independent(duplicate, rng):
    net, x = stack(nn.Dense(2), nn.BatchNorm()), rand(rng, 3, 2)
    net.initialize()
    net.hybridize()
    expected = net(x)
    twin = duplicate(net)
    net[0].weight.data()[:] = 0
    assert_close(twin(x), expected)


def test_lower_gives_stablehlo_and_counts_flops():
    net = nn.Dense(8, use_bias=False)
    net.initialize()
    lowered = net.lower(nd.ones((4, 16)))
    assert "stablehlo.dot_general" in lowered.as_text()
    assert lowered.cost_analysis()["flops"] == 2 * 4 * 16 * 8


def test_summary_counts_shared_and_frozen_parameters(capsys):
    dense = nn.Dense(3)
    net = stack(dense, nn.BatchNorm(), dense)
    net.initialize()
    net.hybridize()
    net.summary(nd.ones((2, 3)))
    text = " ".join(capsys.readouterr().out.split())
    for line in ["Dense-3 (2, 3) 12", "Total params: 36", "Non-trainable params: 6", "Shared params: 12"]:
        assert line in text


def test_an_unknown_option_is_refused():
    net = nn.Flatten()
    with pytest.raises(mx.MXNetError, match="'static_allok' is not supported"):
        net.hybridize(static_allok=True)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda F, x: F.split(x, 1, axis=1)[0], lambda x: x),
        (lambda F, x: F.split(x, 1, axis=1)[0][1], lambda x: x[1]),
        (lambda F, x: x * len(x.split(1, axis=1)), lambda x: x),
        (lambda F, x: F.concat(*F.split(x, 1, axis=1, squeeze_axis=True), dim=0), lambda x: x[:, 0]),
        (lambda F, x: F.split(x, 1, axis=1) * 2, lambda x: x * 2),
    ],
)
def test_a_traced_split_into_one_piece_is_a_sequence_of_one(function, expected):
    x = np.arange(6, dtype="float32").reshape(2, 1, 3)
    assert_close(hybridized(function)(nd.array(x)), expected(x))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda F, x, y: F.concat(x, x, dim=0), [1, 2, 1, 2]),
        (lambda F, x, y: F.concat(y, x, dim=0), [3, 4, 1, 2]),
        (lambda F, x, y: F.split(x, 2, axis=0)[1], [2]),
    ],
)
def test_a_graph_of_one_operator_follows_its_edges_on_arrays_that_are_on_the_host(function, expected):
    net = gluon.nn.HybridLambda(function)
    net.hybridize()
    assert net(nd.array([1, 2]), nd.array([3, 4])).asnumpy().tolist() == expected


def test_a_handle_attaches_one_hook_to_a_dict_of_the_users_own():
    hooks, handle = {}, gluon.utils.HookHandle()
    handle.detach()
    with handle:
        handle.attach(hooks, print)
        assert list(hooks.values()) == [print]
        with pytest.raises(AssertionError, match="already attached"):
            handle.attach(hooks, repr)
    assert not hooks


@pytest.mark.parametrize("batches", [(3, 1), (1, 3)])
@pytest.mark.parametrize("written", ["whole", "slice"])
def test_a_slice_is_a_view_for_the_shapes_for_which_it_is_one_eagerly(batches, written):
    """The column of a single row is contiguous, so MXNet makes it a view."""

    def cleared(F, x):
        whole = x * 1
        column = whole[:, 0]
        changed, other = (whole, column) if written == "whole" else (column, whole)
        changed *= 0
        return other

    net = nn.HybridLambda(cleared)
    net.hybridize()
    for batch in batches:
        assert net(nd.ones((batch, 2))).asnumpy().flat[0] == (batch != 1)
