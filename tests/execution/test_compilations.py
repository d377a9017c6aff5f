"""Numbers that change never cause a compilation."""

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack, train_step


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adagrad"])
@pytest.mark.parametrize("mode", ["eager", "hybridized", "compiled"])
def test_100_steps_with_changing_numbers_compile_only_at_first(mode, optimizer, rng, compilations):
    net = stack(nn.Dense(4, activation="relu"), nn.Dropout(0.1), nn.Dense(1))
    net.initialize()
    net.hybridize(mode != "eager")
    data, labels = rand(rng, 120, 3) + 0, rand(rng, 120) + 0
    loss_fn, trainer = gluon.loss.L2Loss(), gluon.Trainer(net.collect_params(), optimizer)
    compiled = trainer.compile(lambda x, y: loss_fn(net(x), y))

    def step(i):
        trainer.set_learning_rate(0.1 / (i + 1))
        batch = data[i : i + 8] * (1 + i / 100) + data[i], labels[i : i + 8]
        compiled(*batch) if mode == "compiled" else train_step(
            trainer, lambda x, y: loss_fn(net(x), y), *batch
        )

    for i in range(2):
        step(i)
    assert compilations.take() > 0
    for i in range(2, 102):
        step(i)
    assert compilations.take() == 0


def test_numbers_passed_to_a_block_stop_compiling_once_seen_to_vary(compilations):
    net = nn.HybridLambda(lambda F, x, gain, row: x[row : row + 2] * gain + 1)
    net.hybridize()
    values = np.arange(60, dtype="float32").reshape(30, 2)
    x = nd.array(values)
    for row in range(20):
        if row == 2:
            compilations.take()
        assert_close(net(x, row / 4, row), values[row : row + 2] * (row / 4) + 1)
    assert compilations.take() == 0


def test_numbers_passed_to_a_compiled_step_stop_compiling_too(compilations):
    net = nn.Dense(1, in_units=1, use_bias=False)
    net.initialize("zeros")
    step = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).compile(lambda x, k: net(x) * k)
    for k in range(1, 21):
        if k == 3:
            compilations.take()
        step(nd.ones((1, 1)), float(k))
    assert compilations.take() == 0
    assert_close(net.weight.data(), [[-210]])


def test_seeds_and_assignments_compile_once(compilations):
    x = nd.zeros((50, 3)) + 0
    for i in range(50):
        if i == 1:
            compilations.take()
        mx.random.seed(i)
        nd.random.normal(i, 1 + i, shape=3)
        x[i] = i
    assert compilations.take() == 0
    assert_close(x[:, 0], np.arange(50))


def test_a_hybridized_net_is_one_program_forward_and_one_backward(rng, compilations):
    net = stack(nn.Conv2D(2, 3), nn.BatchNorm(), nn.Dense(4), nn.Dense(2))
    net.initialize()
    net.hybridize()
    with autograd.record():
        out = net(rand(rng, 2, 1, 5, 5))
    assert compilations.take() == 1
    out.backward()
    assert compilations.take() == 1


def test_making_and_batching_data_compiles_nothing(compilations):
    images = [nd.array(np.full((size, 3), size), dtype="uint8") for size in (4, 5, 6)]
    batch = nd.stack(*(image[:2, ::-1].astype("float32").reshape(-1) for image in images))
    batch[0, 1:] = 0
    assert nd.concat(batch, nd.zeros((3, 1))).asnumpy().sum() == 4 + 30 + 36
    assert compilations.take() == 0


def test_deferred_initialization_casts_and_cached_filters_compile_nothing_per_layer(compilations):
    net = stack(*(stack(gluon.nn.Conv2D(width, 2), gluon.nn.BatchNorm()) for width in range(2, 7)))
    net.initialize()
    net.hybridize()
    net(nd.ones((1, 1, 8, 8)))
    assert compilations.take() == 1
    net.cast("float64")
    net(nd.ones((1, 1, 8, 8), dtype="float64"))
    assert compilations.take() == 1


@pytest.mark.parametrize("compiled", [False, True])
def test_a_learning_rate_that_changes_after_many_equal_steps_is_used(compiled, compilations):
    net = gluon.nn.Dense(1, in_units=1, use_bias=False)
    net.initialize("zeros")
    trainer, x = gluon.Trainer(net.collect_params(), "sgd"), nd.ones((1, 1))
    step = trainer.compile(net) if compiled else lambda x: train_step(trainer, net, x)
    step(x)
    compilations.take()
    for rate in [1] * 6 + [10] * 6 + [1]:
        trainer.set_learning_rate(rate)
        step(x)
    assert compilations.take() == 0
    assert net.weight.data().asscalar() == pytest.approx(-67.01)
