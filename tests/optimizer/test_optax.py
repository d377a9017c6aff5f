import warnings

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import gluonjax as mx
from gluonjax import gluon, interop, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand, train_step, weights

TRANSFORMATIONS = {
    "adamw": lambda: optax.adamw(optax.linear_schedule(0.1, 0.01, 3), weight_decay=0.1),
    "clipped": lambda: optax.chain(optax.clip_by_global_norm(0.1), optax.sgd(1.0)),
    "by name": lambda: optax.multi_transform(
        {"a": optax.sgd(0.1), "b": optax.lion(0.1)}, {"weight": "a", "bias": "b"}
    ),
    "accumulating": lambda: optax.MultiSteps(optax.adam(0.1), 2),
    "noisy": lambda: optax.noisy_sgd(0.1, key=jax.random.key(1)),
}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_training_equals_a_loop_in_plain_jax(name, compiled, rng, compilations):
    net, x = nn.Dense(2, in_units=3, prefix=""), rand(rng, 4, 3)
    net.initialize()
    params = dict(zip(("weight", "bias"), weights(net), strict=True))
    trainer = gluon.Trainer(net.collect_params(), TRANSFORMATIONS[name]())

    def loss(x):
        return (net(x) - 1) ** 2

    step = trainer.compile(loss) if compiled else lambda x: train_step(trainer, loss, x)
    step(x)
    compilations.take()
    for _ in range(3):
        step(x)
    assert compilations.take() == 0

    transformation = TRANSFORMATIONS[name]()

    @jax.jit
    def reference(params, state):
        grads = jax.grad(lambda p: jnp.sum((x.asnumpy() @ p["weight"].T + p["bias"] - 1) ** 2) / 4)(params)
        updates, state = transformation.update(grads, state, params)
        return optax.apply_updates(params, updates), state

    state = transformation.init(params)
    for _ in range(4):
        params, state = reference(params, state)
    assert_close(weights(net), [params["weight"], params["bias"]])


def table_trainer(optimizer):
    table = nn.Embedding(4, 1, sparse_grad=True)
    table.initialize("ones")
    return table, gluon.Trainer(table.collect_params(), optimizer)


@pytest.mark.parametrize(("optimizer", "expected"), [(optax.sgd(0.5), 1), (interop.adagrad(0.5), 0)])
def test_a_sparse_gradient_is_made_dense_with_one_warning_except_for_our_adagrad(optimizer, expected):
    table, trainer = table_trainer(optimizer)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for ids in ([1], [2, 2]):
            train_step(trainer, table, nd.array(ids))
    assert ["dense" in str(each.message) for each in caught] == [True] * expected
    assert_close(table.weight.data(), [[1], [0.5], [0.5], [1]])


def test_what_optax_cannot_honour_is_refused():
    table, trainer = table_trainer(interop.adagrad())
    with pytest.raises(UserWarning, match="optax schedule"):
        trainer.set_learning_rate(0.1)
    table.weight.lr_mult = 2
    with pytest.raises(mx.MXNetError, match="lr_mult"):
        train_step(trainer, table, nd.array([1]))
    assert_close(table.weight.data(), np.ones((4, 1)))


def test_lowering_a_step_does_not_advance_the_state():
    table, trainer = table_trainer(interop.adagrad(0.5))
    step = trainer.compile(table)
    assert "scatter" in step.lower(nd.array([1])).as_text()
    step(nd.array([1]))
    assert_close(table.weight.data(), [[1], [0.5], [1], [1]])


@pytest.mark.parametrize("change", ["freeze", "move"])
def test_the_state_outlasts_a_frozen_parameter_and_a_move(change):
    net = nn.Dense(1, in_units=1)
    net.initialize("zeros")
    rates = optax.piecewise_constant_schedule(1.0, {1: 0.25})
    trainer = gluon.Trainer(net.collect_params(), optax.sgd(rates, momentum=0.5))
    train_step(trainer, net, nd.ones((1, 1)))
    if change == "freeze":
        net.bias.grad_req = "null"
    else:
        net.reset_ctx(mx.cpu(1))
    train_step(trainer, net, nd.ones((1, 1), net.weight.list_ctx()[0]))
    assert net.weight.data().asscalar() == -1 - 0.25 * (1 + 0.5)


def test_a_trainer_that_is_given_anothers_optimizer_has_a_state_of_its_own():
    nets, optimizer = [nn.Dense(1, in_units=1, prefix="") for _ in range(2)], optax.sgd(1.0, momentum=0.5)
    trainers = []
    for net in nets:
        net.initialize("zeros")
        trainers.append(gluon.Trainer(net.collect_params(), optimizer))
        optimizer = trainers[-1].optimizer
    for trainer, net in zip(trainers, nets, strict=True):
        train_step(trainer, net, nd.ones((1, 1)))
    assert [net.weight.data().asscalar() for net in nets] == [-1, -1]
