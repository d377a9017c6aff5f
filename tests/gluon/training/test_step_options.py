"""Accumulating, the gradients' norm, gradients inside a step, and recomputation."""

import jax
import numpy as np
import pytest
from jax.sharding import PartitionSpec

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack, train_step, weights

IDS = nd.array(np.arange(22).reshape(11, 2) % 8, dtype="int32")


def model(wrap=lambda block: block):
    mx.random.seed(1)
    net = stack(
        wrap(stack(nn.Embedding(8, 3, sparse_grad=True), nn.Dense(4, "tanh", in_units=6))),
        nn.Dense(1, in_units=4),
    )
    net.initialize(mx.init.Normal(0.5))
    return net, gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5, "momentum": 0.5})


def plain_steps(loss_of, batch_size, max_norm=np.inf):
    """Two steps on the whole batch: the last loss and norm, and the weights."""
    net, trainer = model()
    for _ in range(2):
        with autograd.record():
            loss = loss_of(net, IDS)
        loss.backward()
        gradients = [param.grad() for param in net.collect_params().values()]
        norm = np.sqrt(sum((each.asnumpy() ** 2).sum() for each in gradients))
        trainer.step(batch_size * max(norm / max_norm, 1))
    return loss, [norm], *weights(net)


LOSSES = {
    "each": (lambda net, ids: net(ids) ** 2, 11),
    "sum": (lambda net, ids: (net(ids) ** 2).sum(), 1),
    "mean": (lambda net, ids: (net(ids) ** 2).mean() * 3 + net[1].weight.data().square().sum(), 1),
}


@pytest.mark.parametrize(("name", "parts"), [("each", 1), ("each", 4), ("sum", 3), ("mean", 4), ("mean", 20)])
def test_accumulating_equals_one_large_batch(name, parts):
    (net, trainer), (loss_of, size) = model(), LOSSES[name]
    step = trainer.compile(lambda ids: loss_of(net, ids), None, 2, accumulate=parts, return_grad_norm=True)
    step(IDS, batch_size=size)
    assert_close([*step(IDS, batch_size=size), *weights(net)], plain_steps(loss_of, size, 2))


def test_a_partitioned_step_accumulates():
    (net, trainer), (loss_of, size) = model(), LOSSES["each"]
    rules = {r"0\..\.weight": PartitionSpec("data")}
    step = trainer.compile(
        lambda ids: loss_of(net, ids), jax.make_mesh((2,), ("data",)), partition=rules, accumulate=3
    )
    step(IDS)
    wanted = plain_steps(loss_of, size)
    assert_close([step(IDS), *weights(net)], [wanted[0], *wanted[2:]])


@pytest.mark.parametrize("combine", [nd.max, lambda x: x.sum() / x.shape[0], lambda x: x / x.sum()])
def test_a_loss_that_cannot_be_put_together_is_refused(combine):
    net, trainer = model()
    with pytest.raises(mx.MXNetError, match="cannot be put together"):
        trainer.compile(lambda ids: combine(net(ids)), accumulate=2)(IDS, batch_size=1)


def test_a_fault_in_one_part_changes_no_weight():
    net, trainer = model()
    before, step = weights(net), trainer.compile(net, accumulate=2)
    with pytest.raises(IndexError, match="99"):
        step(nd.array([[99, 0], [1, 2]])).wait_to_read()
    assert_close(weights(net), before, atol=0, rtol=0)


def test_a_gradient_penalty_equals_that_of_the_plain_loop(rng):
    x, results = rand(rng, 4, 3), []
    for compiled in (False, True):
        mx.random.seed(1)
        net = stack(nn.Dense(5, "tanh", in_units=3), nn.Dense(1, in_units=5))
        net.initialize(mx.init.Normal(1))

        def loss_of(x, net=net):
            mixed = x * 0.5
            mixed.attach_grad()
            score = net(mixed)
            (slope,) = autograd.grad(score, [mixed], create_graph=True)
            return score[:, 0] + (slope.norm(axis=1) - 1) ** 2

        trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1})
        loss = trainer.compile(loss_of)(x) if compiled else train_step(trainer, loss_of, x)
        results.append([loss, *weights(net)])
    assert_close(*results)


def test_a_gradient_inside_a_step_sees_the_same_dropout():
    net = stack(nn.Dropout(0.5), nn.Dense(1, use_bias=False, in_units=64, weight_initializer="ones"))
    net.initialize()

    def loss_of(x):
        x.attach_grad()
        score = net(x)
        return score, autograd.grad(score, [x])[0]

    score, slope = gluon.Trainer(net.collect_params(), "sgd").compile(loss_of)(nd.ones((4, 64)))
    assert set(slope.asnumpy().ravel()) == {0, 2}
    assert_close(slope.sum(1, keepdims=True), score)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("how", ["eager", "hybridized", "compiled"])
def test_remat_changes_no_result_and_no_path(how):
    (net, trainer), (loss_of, size) = model(nn.Remat), LOSSES["each"]
    if how == "hybridized":
        net.hybridize()
    step = trainer.compile(lambda ids: loss_of(net, ids))
    for _ in range(2):
        loss = step(IDS) if how == "compiled" else train_step(trainer, lambda ids: loss_of(net, ids), IDS)
    wanted = plain_steps(loss_of, size)
    assert_close([loss, *weights(net)], [wanted[0], *wanted[2:]])
    assert net._collect_params_with_prefix().keys() == model()[0]._collect_params_with_prefix().keys()


def test_remat_moves_statistics_once_and_repeats_its_dropout():
    net = nn.Remat(stack(nn.BatchNorm(use_global_stats=False, beta_initializer="ones"), nn.Dropout(0.5)))
    net.initialize()
    with autograd.record():
        output = net(nd.ones((64, 1)))
    output.backward()
    norm = net.block[0]
    assert_close([norm.running_mean.data(), norm.beta.grad()], [[0.1], output.sum().asnumpy()])


@pytest.mark.default_settings
def test_remat_and_accumulating_lower_a_steps_scratch_memory():
    def scratch(wrap, parts=1):
        net = stack(*(wrap(stack(*(nn.Dense(32, "tanh", in_units=32) for _ in range(4)))) for _ in range(6)))
        net.initialize()
        step = gluon.Trainer(net.collect_params(), "sgd").compile(lambda x: net(x).sum(1), accumulate=parts)
        memory = step.lower(nd.ones((4096, 32))).compile().memory_analysis()
        return memory.temp_size_in_bytes + memory.output_size_in_bytes

    plain = scratch(lambda block: block)
    assert scratch(nn.Remat) < 0.6 * plain
    assert scratch(lambda block: block, 4) < 0.4 * plain


@pytest.mark.parametrize(
    ("combine", "cause"),
    [
        (lambda x: nd.dot(x, x.T).sum(1), "dot"),
        (lambda x: x - x.mean(0, keepdims=True), "broadcast_sub"),
        (lambda x: x - x.max(0, keepdims=True), "max"),
        (lambda x: nd.log_softmax(x, axis=0), "log_softmax"),
        (lambda x: x / len(x), "_div_scalar"),
        (lambda x: x.mean() * len(x), "_mul_scalar"),
        (lambda x: (x, x.T), "transpose"),
    ],
)
def test_accumulating_refuses_what_depends_on_the_other_samples(combine, cause):
    net, trainer = model()
    before = weights(net)
    step = trainer.compile(lambda ids: combine(nd.tile(net(ids), (1, 6))), accumulate=2)
    with pytest.raises(mx.MXNetError, match=f"cannot be put together.*from {cause} on"):
        step(IDS, batch_size=1)
    assert_close(weights(net), before, atol=0, rtol=0)


def test_accumulating_refuses_to_cut_a_sequence_in_time():
    net = gluon.rnn.GRU(2, input_size=1)
    net.initialize()
    with pytest.raises(mx.MXNetError, match="from RNN on"):
        gluon.Trainer(net.collect_params(), "sgd").compile(net, accumulate=2)(nd.ones((4, 3, 1)))


@pytest.mark.parametrize("parts", [3, 11])
def test_accumulating_puts_together_sums_and_means_along_the_batch(parts):
    def results(net, ids):
        wide = nd.softmax(net(ids) * nd.arange(4).reshape(1, 4) / ids.shape[1])
        return (wide**2).sum(0).mean(), wide.mean(0), wide.sum(0)

    net, trainer = model()
    wanted = results(net, IDS)
    step = trainer.compile(lambda ids: results(net, ids), accumulate=parts)
    assert_close(step(IDS, batch_size=1), wanted)
    step(IDS, batch_size=1)
    assert_close(weights(net), plain_steps(lambda net, ids: results(net, ids)[0], 1)[2:])


def test_a_block_in_remat_decodes_with_a_cache(rng):
    layer, x = nn.MultiHeadAttention(4, 2, causal=True), nd.array(rand(rng, 2, 4, 4))
    layer.initialize(mx.init.Normal(0.5))
    wanted, net, cache = layer(x), nn.Remat(layer), layer.begin_cache(2, 4)
    assert_close(nd.concat(net(x[:, :3], cache=cache), net(x[:, 3:], cache=cache), dim=1), wanted)
