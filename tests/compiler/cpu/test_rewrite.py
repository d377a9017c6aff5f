"""Whole nets give the same values and gradients on the tuned path as on the plain one."""

import copy

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack, weights


def results(net, x, training):
    net, x = copy.deepcopy(net), x.copy()
    net.hybridize()
    predicted = net(x)
    x.attach_grad()
    with autograd.record(train_mode=training):
        y = net(x)
    y.backward(nd.array(np.cos(np.arange(y.size)).reshape(y.shape), dtype=y.dtype))
    gradients = [p.grad() for p in net.collect_params().values() if p.grad_req != "null"]
    return [predicted, y, x.grad, *gradients, *weights(net)]


@pytest.fixture
def check(change, rng, lanes):
    def compare(net, shape, training=True, x=None):
        x = rand(rng, *shape) if x is None else x
        net.cast(x.dtype)
        net.initialize()
        net.infer_shape(x)
        for name, param in net.collect_params().items():
            param.set_data(rand(rng, *param.shape) * 0.4 + name.endswith("var"))
        tuned = results(net, x, training)
        change(tuned=False)
        assert_close(tuned, results(net, x, training), atol=1e-4)

    return compare


def test_a_tied_maximum_sends_its_gradient_to_the_first(check):
    check(nn.MaxPool2D(3, 2, 1), None, x=nd.ones((1, 2, 5, 5)))


class Branches(gluon.HybridBlock):
    """Uses one value in several layouts, and for more than one operator."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.pool = nn.Conv2D(4, 3, padding=1), nn.BatchNorm(), nn.MaxPool2D()
        self.gate = nn.Conv2D(4, 1)

    def hybrid_forward(self, F, x):
        h = self.conv(x)
        gated = F.broadcast_mul(self.norm(h), F.sigmoid(self.gate(F.mean(h, axis=(2, 3), keepdims=True))))
        joined = F.concat(gated + h, x, F.LeakyReLU(h), dim=1)
        return F.concat(self.pool(F.relu(joined)), F.softmax(self.pool(joined), axis=1), dim=-1)


class Residual(gluon.HybridBlock):
    """Sums and activations that move into the layer before them, beside some that must not."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2D(32, 3, padding=1), nn.Conv2D(32, 1, use_bias=False)
        self.third, self.fourth, self.norm = nn.Conv2D(32, 1), nn.Conv2D(32, 1), nn.BatchNorm()

    def hybrid_forward(self, F, x):
        kept = F.clip(self.norm(self.first(x)), -0.5, 1)
        summed = F.relu(self.second(kept) + kept)
        twice = F.relu(self.third(x)) + self.fourth(x) + summed
        spread = F.broadcast_add(self.third(x), F.mean(twice, 1, keepdims=True))
        return F.concat(F.clip(F.relu(spread), 0.5, 2), twice, dim=1)


NETS = {
    "residual": lambda: [Residual()],
    "several filters for each channel": lambda: [
        nn.Conv2D(6, 3, groups=3, activation="relu"),
        nn.AvgPool2D(),
    ],
    "bias and relu before pooling": lambda: [nn.Conv2D(4, 3, activation="relu"), nn.MaxPool2D(), nn.Dense(3)],
    "normalized": lambda: [nn.Conv2D(4, 3), nn.BatchNorm(scale=False), nn.GlobalAvgPool2D(), nn.Dense(3)],
    "depthwise": lambda: [nn.Conv2D(3, 3, 2, 1, groups=3), nn.BatchNorm(), nn.GlobalMaxPool2D()],
    "vectors": lambda: [nn.Dense(5, flatten=False), nn.Dense(4), nn.BatchNorm()],
    "up": lambda: [nn.Conv2DTranspose(4, 4, 2, 1, activation="relu"), nn.Conv2DTranspose(4, 2, 2, groups=4)],
    "branches": lambda: [Branches()],
}


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("name", NETS)
def test_whole_nets(name, training, check):
    check(stack(*NETS[name]()), (4, 3, 6, 6), training)


def test_a_cached_winograd_filter_is_folded_with_its_batch_norm(check):
    check(stack(nn.Conv2D(64, 3, padding=1), nn.BatchNorm(), nn.GlobalAvgPool2D()), (2, 64, 16, 16), False)


def test_float64(check, rng):
    check(stack(*NETS["depthwise"](), nn.Conv2D(2, 1)), None, x=rand(rng, 4, 3, 6, 6, dtype="float64"))


@pytest.mark.parametrize("recurrent", [None, gluon.rnn.LSTM, gluon.rnn.GRU])
def test_second_derivatives(recurrent, change, rng, lanes):
    if recurrent:
        net, x = recurrent(12, bidirectional=True, input_size=2), rand(rng, 4, 3, 2)
        weights = net.l0_h2h_weight, net.r0_i2h_weight, net.l0_h2h_bias
    else:
        net = stack(nn.Conv2D(4, 2), nn.BatchNorm(), nn.Activation("tanh"), nn.Conv2D(4, 2, groups=4))
        net.add(nn.MaxPool2D(), nn.AvgPool2D(), nn.Dense(2, activation="tanh"))
        x, weights = rand(rng, 3, 2, 6, 6), (net[0].weight, net[3].weight)
    net.initialize(mx.init.Uniform(0.7))
    x.attach_grad()

    def penalty_gradients():
        net.hybridize()
        with autograd.record():
            (slope,) = autograd.grad(net(x), [x], create_graph=True)
            penalty = (slope * slope).sum()
        penalty.backward()
        return [x.grad.copy(), *(each.grad().copy() for each in weights)]

    tuned = penalty_gradients()
    change(tuned=False)
    assert_close(tuned, penalty_gradients(), atol=1e-4)


def test_a_step_runs_tuned_and_a_lowered_net_stays_plain():
    net = nn.Conv2D(4, 3, padding=1)
    net.initialize()
    x = nd.ones((2, 8, 2, 2))
    step = gluon.Trainer(net.collect_params(), "sgd").compile(net)
    assert "stablehlo.convolution" not in step.lower(x).as_text()
    assert "stablehlo.convolution" in net.lower(x).as_text()


WRITES = {
    "set_data": lambda net: net[0].weight.set_data(net[0].weight.data() * 2),
    "in place": lambda net: net[0].weight.data().__imul__(2),
    "through a view": lambda net: net[0].weight.data()[1].__setitem__(0, 3),
    "through an alias": lambda net: net[1].running_var.data().detach().__iadd__(1),
    "a training pass": lambda net: training_pass(net),
    "reinitializing": lambda net: net.initialize(force_reinit=True),
}


def training_pass(net):
    with autograd.train_mode():
        net(nd.ones((2, 2, 4, 4)))


@pytest.mark.parametrize("route", WRITES)
def test_cached_filters_see_every_write(route, rng):
    net, x = stack(nn.Conv2D(2, 3), nn.BatchNorm()), rand(rng, 1, 2, 4, 4)
    net.initialize()
    net.hybridize()
    before = net(x).asnumpy()
    WRITES[route](net)
    after = net(x).asnumpy()
    net.hybridize(False)
    assert not np.allclose(before, after)
    assert_close(after, net(x))


def test_tiny_loops_compile_without_complaint(check, capfd):
    def body(F):
        return lambda row, _: (F.softmax(F.take(row, F.ones((2,)))), [])

    looped = nn.HybridLambda(lambda F, x: F.contrib.foreach(body(F), x, [])[0])
    check(stack(gluon.rnn.GRU(2, input_size=2), looped), (4, 1, 2))
    assert capfd.readouterr().err == ""
