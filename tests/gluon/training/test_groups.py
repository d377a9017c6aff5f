import pickle

import jax
import numpy as np
import optax
import pytest
from jax.sharding import PartitionSpec

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, stack, train_step, weights

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
IDS = nd.array([[1, 5], [5, 2], [0, 7], [3, 3]], dtype="int32")


def model():
    mx.random.seed(1)
    net = stack(nn.Embedding(8, 3, sparse_grad=True), nn.Dense(1, "tanh", in_units=6))
    net.initialize(mx.init.Normal(0.5))
    return net


def choices():
    return mx.optimizer.AdaGrad(learning_rate=0.3, rescale_grad=2), optax.adam(0.1)


def grouped(net, table=None, rest=None):
    return gluon.Trainer(
        net.collect_params(), {net[0].weight: table or choices()[0], ".*": rest or choices()[1]}
    )


def by_two_trainers(steps):
    net = model()
    trainers = [gluon.Trainer(part.collect_params(), each) for part, each in zip(net, choices(), strict=True)]
    for _ in range(steps):
        with autograd.record():
            loss = net(IDS)
        loss.backward()
        for trainer in trainers:
            trainer.step(len(IDS))
    return weights(net)


def stepping(how, net, trainer):
    if how == "mesh":
        return trainer.compile(
            net, jax.make_mesh((4,), ("data",)), partition={"0.weight": PartitionSpec("data")}
        )
    return trainer.compile(net) if how == "compiled" else lambda ids: train_step(trainer, net, ids)


@pytest.mark.parametrize("how", ["plain", "compiled", "mesh"])
def test_groups_equal_a_trainer_for_each_and_resume(how, tmp_path):
    net, other, table = model(), model(), choices()[0]
    step, resumed = stepping(how, net, trainer := grouped(net)), grouped(other, table)
    step(IDS), step(IDS)
    trainer.save_states(tmp_path / "states")
    net.save_parameters(tmp_path / "weights")
    other.load_parameters(tmp_path / "weights")
    resumed.load_states(tmp_path / "states")
    step(IDS), stepping(how, other, resumed)(IDS)
    assert_close([weights(net), weights(other)], [by_two_trainers(3)] * 2)
    assert table.num_update == 3 and resumed.optimizer.optimizers[0] is table


def test_groups_resume_from_a_checkpoint(tmp_path):
    net, other = model(), model()
    step, resumed = (stepping("mesh", each, grouped(each)) for each in (net, other))
    step(IDS)
    step.save_checkpoint(tmp_path, 1)
    resumed.load_checkpoint(tmp_path)
    step(IDS), resumed(IDS)
    assert_close([weights(net), weights(other)], [by_two_trainers(2)] * 2)


@pytest.mark.parametrize("how", ["plain", "compiled"])
def test_a_group_may_update_in_python(how):
    class Mine(mx.optimizer.AdaGrad):
        def update(self, *arguments):
            super().update(*arguments)

    net = model()
    step = stepping(how, net, grouped(net, Mine(learning_rate=0.3, rescale_grad=2)))
    step(IDS), step(IDS)
    assert_close(weights(net), by_two_trainers(2))


def test_a_trainer_with_groups_is_pickled():
    net = model()
    trainer = gluon.Trainer(
        net.collect_params(), {"0.weight": "adagrad", ".*": "adam"}, {"learning_rate": 0.1}
    )
    train_step(trainer, net, IDS)
    twin, its_trainer = pickle.loads(pickle.dumps((net, trainer)))
    train_step(trainer, net, IDS), train_step(its_trainer, twin, IDS)
    assert_close(weights(twin), weights(net))


def test_the_table_stays_sparse_beside_optax():
    net = stack(nn.Embedding(100_000, 3, sparse_grad=True), nn.Dense(1, in_units=6))
    net.initialize()
    assert grouped(net).compile(net).lower(IDS).cost_analysis()["flops"] < 100_000


def test_optax_sees_attribute_paths():
    net, labels = model(), {"0.weight": "frozen", "1.weight": "frozen", "1.bias": "trained"}
    before = weights(net)
    rules = optax.multi_transform({"frozen": optax.set_to_zero(), "trained": optax.sgd(1.0)}, labels)
    with pytest.warns(UserWarning, match="a group of its own"):
        gluon.Trainer(net.collect_params(), rules).compile(net)(IDS)
    assert [np.array_equal(*pair) for pair in zip(before, weights(net), strict=True)] == [True, True, False]


@pytest.mark.parametrize(
    ("rules", "error", "problem"),
    [
        ({"0.weight": "sgd"}, ValueError, "in none of the optimizers' groups"),
        ({"nothing": "sgd", ".*": "sgd"}, ValueError, "matches the whole name of none"),
        ({3: "sgd"}, TypeError, "a pattern or a Parameter"),
    ],
)
def test_rules_that_do_not_fit_are_refused(rules, error, problem):
    with pytest.raises(error, match=problem):
        gluon.Trainer(model().collect_params(), rules)
