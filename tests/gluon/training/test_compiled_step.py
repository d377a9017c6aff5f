"""`trainer.compile` does what the plain loop does."""

import copy

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from gluonjax.gluon._training import compiled_step as _compiled_step
from tests.scaling.models import mesh_of
from tests.support import assert_close, assert_differs, rand, stack, train_step, weights


class Halving(mx.optimizer.SGD):
    def update(self, index, weight, grad, state):
        super().update(index, weight, grad / 2, state)


def scalar_net(value=0):
    net = nn.Dense(1, in_units=1, use_bias=False)
    net.initialize(mx.init.Constant(value))
    return net, gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})


@pytest.mark.parametrize("programs", [1, 2])
@pytest.mark.parametrize("optimizer", [mx.optimizer.SGD, mx.optimizer.Adam, Halving])
def test_steps_equal_the_plain_loop(optimizer, programs, rng, monkeypatch):
    monkeypatch.setattr(_compiled_step, "_SPLIT_FROM", 0 if programs == 2 else np.inf)
    x, y, loss_fn = rand(rng, 6, 2, 5, 5), nd.array([0, 1, 2] * 2), gluon.loss.SoftmaxCELoss()
    plain = stack(nn.Conv2D(3, 2, use_bias=False), nn.BatchNorm(), nn.Activation("tanh"), nn.Dense(3))
    plain.initialize()
    plain.hybridize()
    plain(x)
    plain[3].bias.lr_mult = 3
    compiled = copy.deepcopy(plain)
    first, second = (
        gluon.Trainer(
            net.collect_params(),
            optimizer(learning_rate=0.1, wd=0.1, lr_scheduler=mx.lr_scheduler.FactorScheduler(1, 0.7)),
        )
        for net in (plain, compiled)
    )
    step = second.compile(lambda x, y: loss_fn(compiled(x), y))
    for _ in range(3):
        assert_close(step(x, y), train_step(first, lambda x, y: loss_fn(plain(x), y), x, y))
    assert_close(weights(compiled), weights(plain))
    assert second.learning_rate == first.learning_rate


def test_extras_come_back_and_gradient_buffers_are_untouched():
    net, trainer = scalar_net(2)
    step = trainer.compile(lambda x: (net(x) * 3, {"prediction": net(x), "twice": [x * 2]}))
    loss, extras = step(nd.ones((2, 1)), batch_size=1)
    assert_close([loss, extras["prediction"], extras["twice"][0]], [[[6]] * 2, [[2]] * 2, [[2]] * 2])
    assert_close([net.weight.data(), net.weight.grad()], [[[2 - 6]], [[0]]])


def test_closed_over_arrays_are_read_and_written_on_each_call():
    net, trainer = scalar_net()
    gain, total = nd.ones(1), nd.zeros(1)

    def loss(x):
        scratch = nd.array([1])
        scratch += 1
        total[:] += scratch
        return net(x) * gain

    step = trainer.compile(loss)
    step(nd.ones((1, 1)))
    gain[:] = 10
    step(nd.ones((1, 1)))
    assert_close([net.weight.data(), total], [[[-11]], [4]])


def test_a_weight_that_is_also_closed_over_gets_both_gradients():
    net, trainer = scalar_net(3)
    weight = net.weight.data()
    trainer.compile(lambda x: net(x) + weight * weight)(nd.ones((1, 1)))
    assert_close(weight, [[3 - (1 + 6)]])


def test_plain_blocks_frozen_nets_and_pause():
    class Model(gluon.Block):
        def __init__(self):
            super().__init__()
            self.student, self.teacher = nn.Dense(1, use_bias=False), stack(nn.Dropout(0.9), scalar_net(5)[0])

        def forward(self, x):
            with autograd.pause():
                target = self.teacher(x) + self.student(x)
            return (self.student(x) - target) ** 2 / 2

    model = Model()
    model.student.initialize("ones")
    gluon.Trainer(model.student.collect_params(), "sgd", {"learning_rate": 1}).compile(model)(nd.ones((1, 1)))
    assert_close(weights(model), [[[6]], [[5]]])


def test_changes_between_steps_are_seen():
    net = nn.Dense(1, in_units=1)
    net.initialize("zeros")
    step = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).compile(net)
    step(nd.ones((1, 1)))
    net.weight.set_data(nd.array([[7]]))
    net.bias.grad_req = "null"
    step(nd.ones((3, 1)))
    assert_close(weights(net), [[[6]], [-1]])


def test_each_step_draws_new_random_numbers():
    net, trainer = scalar_net()
    step = trainer.compile(lambda x: (net(x), nd.Dropout(nd.ones(64)), nd.random.normal(shape=4)))
    (_, mask, noise), (_, other_mask, other_noise) = step(nd.ones((1, 1))), step(nd.ones((1, 1)))
    assert set(mask.asnumpy()) == {0, 2}
    assert_differs(mask, other_mask)
    assert_differs(noise, other_noise)


def test_clip_global_norm_applies_to_the_summed_gradient():
    net = nn.Dense(1, in_units=2, use_bias=False)
    net.initialize("zeros")
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    trainer.compile(net, clip_global_norm=1)(nd.array([[3, 4], [3, 4]]))
    assert_close(net.weight.data(), [[-0.3, -0.4]])


def test_lower_shows_the_whole_step_in_place_and_takes_none():
    net, trainer = scalar_net(1)
    text = trainer.compile(net).lower(nd.ones((2, 1))).as_text()
    assert "stablehlo.dot_general" in text
    assert "tf.aliasing_output" in text or "jax.buffer_donor" in text
    assert trainer.optimizer.num_update == 0
    assert_close(net.weight.data(), [[1]])


@pytest.mark.parametrize(
    ("fn", "kind", "words"),
    [
        (lambda net, x: net(x).asnumpy(), mx.MXNetError, "cannot be read"),
        (lambda net, x: net(x) if x.sum() > 0 else x, mx.MXNetError, "cannot be read"),
        (lambda net, x: net(x).backward(), mx.MXNetError, "Return the loss"),
        (lambda net, x: None, TypeError, "must return the loss"),
        (lambda net, x: x * 2, UserWarning, "weight.*ignore_stale_grad"),
    ],
)
def test_misuse_is_explained_and_changes_nothing(fn, kind, words):
    net, trainer = scalar_net(1)
    with pytest.raises(kind, match=words):
        trainer.compile(lambda x: fn(net, x))(nd.ones((1, 1)))
    assert trainer.optimizer.num_update == 0
    train_step(trainer, net, nd.ones((1, 1)))
    assert_close(net.weight.data(), [[0]])


def test_a_closed_over_array_that_its_parameter_has_replaced_is_not_trained():
    net, trainer = scalar_net(3)
    old = net.weight.data()
    step = trainer.compile(lambda x: x * old)
    step(nd.ones((1, 1)))
    net.initialize(force_reinit=True)
    with pytest.raises(UserWarning, match=net.weight.name):
        step(nd.ones((1, 1)))
    assert old.asscalar() == 2 and trainer.optimizer.num_update == 1


@pytest.mark.parametrize("on_a_mesh", [False, True])
@pytest.mark.parametrize(("reduction", "batch_size"), [("mean", 1), ("sum", 8)])
def test_a_loss_of_one_element_for_several_samples_needs_batch_size(reduction, batch_size, on_a_mesh):
    net, trainer = scalar_net()
    step = trainer.compile(lambda x: (getattr(net(x), reduction)(), x), mesh_of(8) if on_a_mesh else None)
    for call in (step, step.lower):
        with pytest.raises(mx.MXNetError, match="batch_size=1 if the loss is a mean, and batch_size=8 if"):
            call(nd.ones((8, 1)))
    assert (net.weight.data().asscalar(), trainer.optimizer.num_update) == (0, 0)
    step(nd.ones((8, 1)), batch_size=batch_size)
    assert net.weight.data().asscalar() == -1


def test_a_trace_that_served_one_sample_still_asks_for_the_size_of_a_larger_batch():
    net, trainer = scalar_net()
    step = trainer.compile(lambda x: net(x.as_np_ndarray()).mean())
    step(nd.ones((1, 1)))
    with pytest.raises(mx.MXNetError, match="batch_size=2 if it is a sum"):
        step(nd.ones((2, 1)))
    assert net.weight.data().asscalar() == -1
