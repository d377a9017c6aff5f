import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, weights

HYBRID = pytest.mark.parametrize("hybrid", [False, True])


def differentiated(layer, hybrid, *inputs):
    layer.initialize()
    layer.hybridize(hybrid)
    with autograd.record():
        output = layer(*inputs)
    output.backward()
    return output, weights(layer)[0], layer.weight.grad()


@HYBRID
@pytest.mark.parametrize("rows", [5, 1 << 19])
def test_the_padding_row_starts_at_zero_and_gets_no_gradient(hybrid, rows):
    layer = nn.Embedding(rows, 2, sparse_grad=True, padding_idx=-1)
    output, table, gradient = differentiated(layer, hybrid, nd.array([[1, rows - 1]], dtype="int32"))
    assert table[1].all() and not table[-1].any()
    assert_close(output, table[None, [1, -1]])
    assert_close(gradient.asnumpy()[[1, -1]], [[1, 1], [0, 0]])


@pytest.mark.each_engine
@HYBRID
def test_ragged_bags_are_weighted_and_summed(hybrid):
    inputs = nd.array([4, 1, 4, 2]), nd.array([0, 3, 3, 4]), nd.array([1, 2, 3, 5])
    output, table, gradient = differentiated(nn.EmbeddingBag(6, 2, "sum", sparse_grad=True), hybrid, *inputs)
    assert_close(output, [4 * table[4] + 2 * table[1], [0, 0], 5 * table[2], [0, 0]])
    assert gradient.indices.asnumpy().tolist() == [1, 2, 4]
    assert_close(gradient.data[:, 0], [2, 5, 4])


@HYBRID
def test_a_mean_leaves_out_the_padding(hybrid):
    ids = nd.array([[1, 2, 0], [0, 0, 0]])
    output, table, gradient = differentiated(nn.EmbeddingBag(3, 1, padding_idx=0), hybrid, ids)
    assert_close([output, gradient], [np.array([table[1:].mean(0), [0]]), np.array([[0], [0.5], [0.5]])])


@pytest.mark.parametrize(
    ("ids", "offsets", "problem"),
    [
        ([1, 9], [0], "id 9"),
        ([1, 2], [1], "start at 0"),
        ([1, 2], [0, 2, 1], "never fall"),
        ([1, 2], [0, 3], "within"),
    ],
)
def test_bad_bags_are_refused_and_change_nothing(ids, offsets, problem):
    layer = nn.EmbeddingBag(6, 2, sparse_grad=True)
    layer.initialize()
    before, step = weights(layer), gluon.Trainer(layer.collect_params(), "sgd").compile(layer)
    with pytest.raises(IndexError, match=problem):
        step(nd.array(ids), nd.array(offsets), batch_size=1).wait_to_read()
    assert_close(weights(layer), before, atol=0, rtol=0)


def test_a_step_does_not_take_ragged_ids_for_the_batch():
    layer = nn.EmbeddingBag(6, 2)
    layer.initialize()
    with pytest.raises(ValueError, match="ragged bags"):
        gluon.Trainer(layer.collect_params(), "sgd").compile(layer)(nd.array([1, 2, 3]), nd.array([0, 1]))


class Reads(gluon.HybridBlock):
    def __init__(self, lookup, shape):
        super().__init__()
        self.weight, self.lookup = gluon.Parameter("weight", shape=shape, grad_stype="row_sparse"), lookup

    def forward(self, ids):
        return self.lookup(self.weight.data(), ids)


def in_a_loop(table, ids):
    return nd.contrib.foreach(lambda one, _: (table[one], []), ids, [])[0]


LOOKUPS = {
    "index": (lambda table, ids: table[ids], [7, 7, 99_999]),
    "index and slice": (lambda table, ids: table[ids, :], [7, 7, 99_999]),
    "clip": (nd.take, [7, 7, 0]),
    "wrap": (lambda table, ids: table.take(ids, mode="wrap"), [7, 7, 99_999]),
    "loop": (in_a_loop, [7, 7, 99_999]),
}


@pytest.mark.filterwarnings("error")
@HYBRID
@pytest.mark.parametrize("name", LOOKUPS)
def test_reading_rows_of_a_sparse_table_costs_what_the_rows_cost(hybrid, name):
    (lookup, rows), ids = LOOKUPS[name], nd.array([7, 7, -1], dtype="int32")
    net = Reads(lookup, (100_000, 2, 2))
    output, table, gradient = differentiated(net, hybrid, ids)
    assert_close(output.reshape(3, 2, 2), table[rows])
    assert gradient._cell.spec.sparse.capacity <= 8
    assert_close(gradient.asnumpy()[[7, rows[2], 5], 0, 0], [2, 1, 0])
    step = gluon.Trainer(net.collect_params(), "adagrad").compile(net)
    assert step.lower(ids).cost_analysis()["flops"] < 100_000


def test_the_history_of_adagrad_can_start_above_zero():
    layer = nn.Embedding(4, 1, sparse_grad=True, weight_initializer="zeros")
    layer.initialize()
    trainer = gluon.Trainer(
        layer.collect_params(), "adagrad", {"learning_rate": 1, "initial_accumulator_value": 3}
    )
    trainer.compile(layer)(nd.array([2]))
    assert_close(weights(layer), [[[0], [0], [-0.5], [0]]])


def test_ignored_labels_count_for_nothing(rng):
    scores, labels = nd.array(rng.normal(size=(3, 4, 5))), np.array([[1, 2, -100, 0], [-100] * 4, [4] * 4])
    scores.attach_grad()
    with autograd.record():
        loss = gluon.loss.SoftmaxCrossEntropyLoss(ignore_index=-100)(scores, nd.array(labels))
    loss.backward()
    logs = scores.asnumpy() - np.log(np.exp(scores.asnumpy()).sum(2, keepdims=True))
    assert_close(loss, [-logs[0, [0, 1, 3], [1, 2, 0]].mean(), 0, -logs[2, :, 4].mean()])
    assert np.array_equal(scores.grad.asnumpy().any(2), labels != -100)


def test_auc_is_the_share_of_pairs_in_the_right_order(rng):
    labels, scores, auc = rng.randint(2, size=200), rng.randint(10, size=200), mx.metric.create("auc")
    assert np.isnan(auc.get()[1])
    for part in np.split(np.arange(200), 4):
        auc.update(nd.array(labels[part]), nd.array(scores[part, None]))
    with pytest.raises(ValueError, match="0 and 1"):
        auc.update(nd.array([2]), nd.array([0.5]))
    signs = np.sign(scores[labels == 1, None] - scores[labels == 0])
    assert auc.get()[1] == pytest.approx((signs.mean() + 1) / 2)
