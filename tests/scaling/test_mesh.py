"""A step on a mesh of 8 virtual devices does what a step on one device does."""

import jax
import numpy as np
import optax
import pytest
from jax.sharding import PartitionSpec as P

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from gluonjax.optimizer._loss_scaler import LossScaler
from tests.scaling.hlo import collectives
from tests.scaling.models import BATCH, ROWS, WIDTH, ConvNet, NoisyRecommender, Recommender, mesh_of
from tests.support import assert_close, stack


def part_shape(array):
    """The shape of what one device holds."""
    (whole,) = jax.tree.leaves(array._cell.value)
    return whole.sharding.shard_shape(whole.shape)


@pytest.mark.parametrize(("kind", "steps"), [(ConvNet, 20), (Recommender, 20), (NoisyRecommender, 3)])
def test_the_loss_curve_and_the_weights_are_those_of_one_device(kind, steps, compilations):
    alone = kind()
    expected = alone.train(range(steps))
    spread = kind(mesh_of(8))
    losses = spread.train([0])
    compilations.take()
    losses += spread.train(range(1, steps))
    assert compilations.take() == 0
    assert_close(losses, expected)
    assert_close(spread.weights(), alone.weights())
    assert steps < 20 or np.mean(losses[-5:]) < 0.9 * np.mean(losses[:5])


def test_no_collective_and_no_temporary_has_the_size_of_a_table():
    model = Recommender(mesh_of(8))
    compiled = model.step.lower(*map(nd.array, model.batch(0))).compile()
    one_part, rows_of_a_batch = 4 * WIDTH * ROWS // 8, 4 * WIDTH * BATCH
    assert max(size for _, size in collectives(compiled)) == rows_of_a_batch
    memory = compiled.memory_analysis()
    assert memory.temp_size_in_bytes < one_part / 2
    # Two tables and their histories, all updated in place.
    assert memory.alias_size_in_bytes == 4 * one_part
    assert memory.argument_size_in_bytes < 4.1 * one_part


class Linear:
    """Least squares, with gradient descent on the host as the answer."""

    def __init__(self, mesh, optimizer="sgd", settings=None, dtype="float32", **options):
        self.net = nn.Dense(8, in_units=4, use_bias=False, dtype=dtype, prefix="fit_")
        self.net.initialize(mx.init.Constant(0.5))
        settings = settings or ({"learning_rate": 0.25} if optimizer == "sgd" else None)
        self.trainer = gluon.Trainer(self.net.collect_params(), optimizer, settings)
        self.step = self.trainer.compile(lambda x: (self.net(x) ** 2).sum(axis=1) / 2, mesh, **options)
        self.weight = self.net.weight.data()

    @staticmethod
    def after(weight, x):
        return weight - 0.25 * weight @ x.T @ x / len(x)


X = np.random.RandomState(0).uniform(-1, 1, (16, 4))
START, BY_ROW = np.full((8, 4), 0.5), {".*weight": P("data")}


@pytest.mark.parametrize("rules", [None, BY_ROW], ids=["replicated", "partitioned"])
def test_a_spread_parameter_is_an_ordinary_array(rules, tmp_path):
    model, x = Linear(mesh_of(8), partition=rules), nd.array(X)
    model.step(x)
    first = Linear.after(START, X)
    assert part_shape(model.weight) == ((1, 4) if rules else (8, 4))
    copy, theirs = model.weight.copy(), model.weight.to_jax()
    assert_close(model.net(x), X @ first.T)
    model.net.save_parameters(tmp_path / "net.params")
    model.step(x)
    second = Linear.after(first, X)
    assert_close([copy, theirs, nd.load(tmp_path / "net.params")["weight"]], [first] * 3)
    with autograd.record():
        product = (model.weight * model.weight).sum()
    model.step(x)
    product.backward()
    assert_close(model.net.weight.grad(), 2 * second)
    model.trainer.step(1)
    model.weight[0] = 1
    edited = np.concatenate([np.ones((1, 4)), (Linear.after(second, X) - second / 2)[1:]])
    model.step(x)
    assert_close(model.weight, Linear.after(edited, X))
    model.net.weight.set_data(nd.array(START))
    model.step(x)
    assert_close([model.weight, x], [first, X])


def test_a_step_reuses_the_memory_of_its_weights():
    model = Linear(mesh_of(8), partition=BY_ROW)
    for _ in range(2):
        model.step(nd.array(X))
    before = model.weight._cell.value
    model.weight.asnumpy()
    model.step(nd.array(X))
    assert before.is_deleted()


def test_a_batch_that_does_not_divide_is_padded():
    size = 13
    alone, spread = ConvNet(), ConvNet(mesh_of(8))
    mx.random.seed(1)
    expected = alone.train([0], slice(size))
    mx.random.seed(1)
    assert_close(spread.train([0], slice(size)), expected)
    assert_close(spread.weights(), alone.weights())


def test_states_follow_their_parameter_on_a_mesh_of_two_axes():
    mesh, rules = jax.make_mesh((2, 4), ("data", "model")), {"fit_weight": P("model", "data")}
    adam = Linear(mesh, "adam", partition=rules)
    by_row = Linear(mesh, "groupadagrad", partition=rules)
    theirs = Linear(mesh, optax.sgd(0.25, momentum=0.9), partition=rules)
    for model in (adam, by_row, theirs):
        model.step(nd.array(X))
    assert [part_shape(each) for each in (adam.weight, *adam.trainer._train_state.updates.states[0])] == [
        (2, 2)
    ] * 3
    assert part_shape(by_row.trainer._train_state.updates.states[0]) == (2, 1)
    assert list(map(part_shape, theirs.trainer.optimizer.state_arrays)) == [(2, 2)]
    assert_close(theirs.weight, Linear.after(START, X))


def test_a_row_sparse_table_is_partitioned_with_its_history():
    table = gluon.contrib.nn.SparseEmbedding(16, 2)
    table.initialize("ones")
    trainer = gluon.Trainer(table.collect_params(), "adagrad", {"learning_rate": 0.5})
    trainer.compile(table, mesh_of(8), partition={table.weight: P("data")})(nd.array([3, 15] * 4))
    assert [part_shape(table.weight._data[0]), part_shape(trainer._train_state.updates.states[0])] == [
        (2, 2)
    ] * 2
    rows = table.weight.row_sparse_data(nd.array([2, 3, 15]))
    assert_close(rows.data, [[1, 1], [0.5, 0.5], [0.5, 0.5]])


class Halving(mx.optimizer.Optimizer):
    def update(self, index, weight, grad, state):
        weight -= grad * (self.rescale_grad / 4)


def test_an_optimizer_in_python_gets_the_gradient_of_the_whole_batch():
    model = Linear(mesh_of(8), Halving())
    for _ in range(2):
        model.step(nd.array(X))
    assert_close(model.weight, Linear.after(Linear.after(START, X), X))
    with pytest.raises(mx.MXNetError, match="Partition rules are not supported with"):
        Linear(mesh_of(8), Halving(), partition=BY_ROW).step(nd.array(X))


def test_loss_scaling_skips_a_step_when_one_device_overflows():
    model = Linear(mesh_of(8))
    model.trainer._amp_loss_scaler = LossScaler()
    model.step(nd.array(np.concatenate([X[:-1], np.full((1, 4), 1e30)])))
    model.step(nd.array(X))
    assert_close(model.weight, Linear.after(START, X))


def test_float64_keeps_its_precision():
    model = Linear(mesh_of(8), dtype="float64", partition=BY_ROW)
    model.step(nd.array(X, dtype="float64"))
    copy = model.weight.copy()
    model.step(nd.array(X, dtype="float64"))
    first = Linear.after(START, X)
    assert_close([copy + 0, model.weight], [first, Linear.after(first, X)], rtol=1e-13, atol=0)


def test_extras_closures_and_arguments_of_other_lengths():
    model, shift, total = Linear(None), nd.array([1]), nd.zeros(1)

    def loss(x, scale):
        total[:] += x.sum()
        prediction = model.net(x) + shift
        return prediction.mean() * scale, {"prediction": prediction}

    step = model.trainer.compile(loss, mesh_of(8))
    for value in (1, 2):
        shift[:] = value
        _, extras = step(nd.array(X), scale=nd.array([0]), batch_size=1)
        assert_close(extras["prediction"] * 2, 2 * (X @ START.T + value))
    assert_close(total, [2 * X.sum()])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"mesh": [mx.cpu()]}, TypeError, "must be a jax.sharding.Mesh"),
        ({"mesh": None, "partition": BY_ROW}, ValueError, "need a mesh"),
        ({"partition": {"fit": P("data")}}, ValueError, "none of the trainer's parameters: fit_weight"),
        ({"partition": {"*": P("data")}}, ValueError, "no regular expression"),
        ({"partition": {".*": "data"}}, TypeError, "to a jax.sharding.PartitionSpec"),
        ({"partition": {".*": P("model")}}, ValueError, r"mesh's axes \('data',\)"),
        ({"partition": {".*": P(None, None, "data")}}, mx.MXNetError, "is for 3 axes"),
        ({"partition": {".*": P(None, "data")}}, mx.MXNetError, "4 does not divide over 8 .* size of 8"),
    ],
)
def test_bad_meshes_and_rules_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        Linear(**{"mesh": mesh_of(8), **options}).step(nd.array(X))


def test_a_refused_step_changes_nothing():
    model = Linear(None)
    step = model.trainer.compile(lambda x: nd.contrib.boolean_mask(model.net(x), x[:, 0] > 0), mesh_of(8))
    with pytest.raises(mx.MXNetError, match="depends on data"):
        step(nd.array(X))
    assert model.trainer.optimizer.num_update == 0
    assert_close(model.weight, START)


def normalized(x):
    return (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5)


@pytest.mark.parametrize("hybrid", [False, True])
def test_sync_batch_norm_trains_on_one_context_and_not_on_several(hybrid):
    net = stack(gluon.contrib.nn.SyncBatchNorm(4, num_devices=2))
    net.initialize()
    net.hybridize(hybrid)
    with autograd.record():
        assert_close(net(nd.array(X)), normalized(X))
    contexts = [mx.cpu(0), mx.cpu(1)]
    net.collect_params().reset_ctx(contexts)
    parts = gluon.utils.split_and_load(X.astype("float32"), contexts)
    assert net(parts[1]).context == contexts[1]
    with autograd.record(), pytest.raises(mx.MXNetError, match="mesh="):
        [net(part) for part in parts]


def test_sync_batch_norm_sees_the_whole_batch_on_a_mesh():
    layer = gluon.contrib.nn.SyncBatchNorm(4, num_devices=8)
    layer.initialize()
    arrays = [nd.ones(4), nd.zeros(4), nd.zeros(4), nd.ones(4)]

    def both(x):
        return layer(x), nd.contrib.SyncBatchNorm(x, *arrays, ndev=8, key="a", eps=1e-5)

    step = gluon.Trainer(layer.collect_params(), "sgd").compile(both, mesh_of(8))
    assert_close(step(nd.array(X)), [normalized(X)] * 2)
    assert_close([layer.running_mean.data(), arrays[2]], [0.1 * X.mean(0)] * 2)
