"""A row-sparse gradient is right, is never dense on the way, and does not depend on the ids to compile."""

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, train_step, weights

ROWS, WIDTH = 200_000, 8
MODES = ["eager", "hybridized", "compiled"]


class Pairs(gluon.HybridBlock):
    def __init__(self, rows, sparse=True):
        super().__init__(prefix="pairs_")
        with self.name_scope():
            self.table, self.head = (
                nn.Embedding(rows, WIDTH, sparse_grad=sparse),
                nn.Dense(1, in_units=WIDTH, use_bias=False),
            )

    def hybrid_forward(self, F, a, b):
        return self.head(F.tanh(self.table(a) * self.table(b).sum(axis=1))) ** 2


def stepper(net, mode, optimizer, **options):
    mx.random.seed(0)
    net.initialize(mx.init.Normal(0.5))
    net.hybridize(mode != "eager")
    trainer = gluon.Trainer(net.collect_params(), optimizer, options)
    return trainer.compile(net) if mode == "compiled" else lambda *batch: train_step(trainer, net, *batch)


def batch(rng, high):
    return nd.array(rng.randint(0, high, 6), dtype="int32"), nd.array(rng.randint(0, high, (6, 3)))


@pytest.mark.parametrize("mode", MODES)
def test_sparse_training_equals_dense_training(mode):
    def trained(sparse):
        net, rng = Pairs(30, sparse), np.random.RandomState(0)
        step = stepper(net, mode, "adagrad", learning_rate=0.3, clip_gradient=0.05)
        for _ in range(3):
            step(*batch(rng, 30))
        return weights(net)

    assert_close(trained(True), trained(False))


@pytest.fixture
def programs(monkeypatch):
    """The memory analysis of everything that is compiled."""
    found, compile_ = [], jax.stages.Lowered.compile

    def spy(lowered, *args, **kwargs):
        compiled = compile_(lowered, *args, **kwargs)
        found.append(compiled.memory_analysis())
        return compiled

    monkeypatch.setattr(jax.stages.Lowered, "compile", spy)
    return found


def allocated(analysis):
    return analysis.temp_size_in_bytes + analysis.output_size_in_bytes - analysis.alias_size_in_bytes


@pytest.mark.parametrize(
    ("mode", "optimizer", "options"),
    [(mode, "adagrad", {}) for mode in MODES]
    + [("compiled", "adam", {}), ("hybridized", "sgd", {"momentum": 0.9}), ("compiled", "groupadagrad", {})],
)
def test_a_step_allocates_nothing_like_the_table_and_ids_never_recompile(
    mode, optimizer, options, programs, rng
):
    net = Pairs(ROWS)
    step = stepper(net, mode, optimizer, **options)
    step(*batch(rng, ROWS))
    count, address = len(programs), net.table.weight.data()._cell.value.unsafe_buffer_pointer()
    assert max(map(allocated, programs)) < ROWS * WIDTH * 4 / 100
    for distinct in (1, 2, 5, 12, ROWS):
        step(*batch(rng, distinct))
    assert len(programs) == count
    assert net.table.weight.data()._cell.value.unsafe_buffer_pointer() == address


def test_the_same_check_sees_a_dense_gradient(programs, rng):
    stepper(Pairs(ROWS, sparse=False), "compiled", "adagrad")(*batch(rng, ROWS))
    assert max(map(allocated, programs)) >= ROWS * WIDTH * 4


def test_a_row_sparse_weight_is_updated_in_place_too(programs):
    layer = gluon.contrib.nn.SparseEmbedding(ROWS, WIDTH)
    layer.initialize("ones")
    step = gluon.Trainer(layer.collect_params(), "adagrad", {"learning_rate": 0.5}).compile(layer)
    step(nd.array([1, 1]))  # this one makes room for the history
    programs.clear()
    step(nd.array([2, 3]))
    assert max(map(allocated, programs)) < ROWS * WIDTH * 4 / 100
    assert_close(layer.weight.row_sparse_data(nd.arange(4)).data[:, 0], [1, 0.5, 0.5, 0.5])


def test_accumulating_and_clipping_stay_sparse(programs, rng):
    table = nn.Embedding(ROWS, WIDTH, sparse_grad=True)
    table.initialize()
    table.weight.grad_req = "add"
    for distinct in (2, 1000):
        count, expected = len(programs), np.zeros(1000)
        table.zero_grad()
        for _ in range(40):
            ids = rng.randint(0, distinct, 8)
            np.add.at(expected, ids, 1)
            with autograd.record():
                rows = table(nd.array(ids))
            rows.backward()
        norm = gluon.utils.clip_global_norm([table.weight.grad()], 1)
        assert table.weight.grad().indices.asnumpy().tolist() == np.flatnonzero(expected).tolist()
        assert_close(table.weight.grad().data.asnumpy()[:, 0] * norm, expected[expected > 0])
    assert len(programs) == count < 20
    assert max(map(allocated, programs)) < ROWS * WIDTH * 4 / 100


@pytest.mark.parametrize("mode", MODES)
def test_a_linear_model_on_csr_batches(mode, programs):
    class Linear(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.weight = self.params.get(
                "weight", shape=(ROWS, WIDTH), init="zeros", grad_stype="row_sparse"
            )

        def hybrid_forward(self, F, x, weight):
            return F.sparse.dot(x, weight)

    net = Linear()
    x = nd.sparse.csr_matrix(([2, 4, 6], [5, 9, 5], [0, 2, 3]), shape=(2, ROWS))
    stepper(net, mode, "sgd", learning_rate=1)(x)
    assert max(map(allocated, programs)) < ROWS * WIDTH * 4 / 100
    assert_close(net.weight.data().asnumpy()[:10, 0], [0, 0, 0, 0, 0, -4, 0, 0, 0, -2])


@pytest.mark.parametrize("mode", MODES)
def test_a_table_that_is_also_used_whole_gets_all_of_its_gradient(mode):
    class Tied(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.weight = self.params.get("weight", shape=(3, 1), init="ones", grad_stype="row_sparse")

        def hybrid_forward(self, F, ids, weight):
            return F.Embedding(ids, weight, 3, 1, sparse_grad=True) + weight.sum()

    net = Tied()
    stepper(net, mode, "sgd", learning_rate=1)(nd.array([1]))
    assert_close(net.weight.data(), [[0], [-1], [0]])


def scanned(F, table, ids, first):
    def body(row, total):
        return table(row) * total, F.tanh(total + table(row + 1))

    steps, last = F.contrib.foreach(body, ids, first)
    return steps.sum(axis=0) + last


def looped(F, table, ids, first):
    def body(count, total):
        return None, [count + 1, F.sin(total) * table(F.take(ids, count).reshape(-1))]

    return F.contrib.while_loop(lambda count, _: count < 2, body, [F.zeros(1), first], 5)[1][1]


def branched(F, table, ids, first):
    def body(row, total):
        return [], F.contrib.cond(row[0] > 4, lambda: total * table(row), lambda: total + table(row * 2) ** 2)

    return F.contrib.foreach(body, ids, first)[1] + table(ids[0])


@pytest.mark.parametrize("mode", ["hybridized", "compiled"])
@pytest.mark.parametrize("flow", [scanned, looped, branched])
def test_lookups_in_loops_and_branches_stay_sparse(flow, mode, programs):
    class Flow(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(ROWS, WIDTH, sparse_grad=True)

        def hybrid_forward(self, F, ids, first):
            return flow(F, self.table, ids, first)

    def trained(mode):
        net = Flow()
        # With decay, a row that was listed by mistake would move too.
        stepper(net, mode, "sgd", learning_rate=1, wd=0.5)(
            nd.array([[3, 9], [7, 3], [11, 20]]), nd.ones((2, WIDTH))
        )
        return net.table.weight.data().asnumpy()[:50]

    assert_close(trained(mode), trained("eager"))
    assert max(map(allocated, programs)) < ROWS * WIDTH * 4 / 100


@pytest.mark.parametrize("optimizer", ["adagrad", "adam", "sgd"])
@pytest.mark.parametrize("distinct", [1, 1024, 1025, 16_384])
def test_a_large_batch_updates_each_of_its_rows_once(optimizer, distinct, programs, rng):
    """Its gradient has room for 16,384 rows, which are applied in runs of 1,024."""
    rows = rng.permutation(ROWS)[:distinct]
    ids = np.resize(rows, 16_384)
    layer = nn.Embedding(ROWS, WIDTH, sparse_grad=True)
    layer.initialize("zeros")
    trainer = gluon.Trainer(layer.collect_params(), optimizer, {"learning_rate": 0.5})
    trainer.compile(layer)(nd.array(ids), batch_size=1)
    expected = np.zeros((ROWS, WIDTH))
    # The first step of an adaptive rule has the size of the rate, whatever the gradient's.
    expected[rows] = -0.5 * (np.bincount(ids)[rows, None] if optimizer == "sgd" else 1)
    assert_close(layer.weight.data(), expected)
    assert max(each.temp_size_in_bytes for each in programs) < ROWS * WIDTH * 4 / 2
