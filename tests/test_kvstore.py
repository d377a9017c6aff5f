"""Stores in one process. The answers are those of MXNet 1.9.1."""

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from tests.support import assert_close


def pulled(store, key):
    out = nd.zeros(2, mx.cpu(1))
    store.pull(key, out)
    assert out.context == mx.cpu(1)
    return out.asnumpy().tolist()


@pytest.mark.parametrize("name", ["local", "device", "NCCL", "dist_sync", "dist_device_sync"])
def test_a_push_replaces_the_value_by_the_sum_over_contexts(name):
    store, first = mx.kv.create(name), nd.ones(2)
    assert (store.type, store.rank, store.num_workers) == (name.lower(), 0, 1)
    store.init([1, 2], [first, first])
    first += 1
    assert pulled(store, 1) == [1, 1]
    store.push([1, 2], [[nd.ones(2, mx.cpu(i)) for i in range(count)] for count in (2, 3)])
    assert [pulled(store, 1), pulled(store, 2)] == [[2, 2], [3, 3]]
    store.push([1, 1], [first, nd.ones(2)])
    assert pulled(store, 1) == [3, 3]


def test_pushpull_and_broadcast_write_to_every_array():
    store, arrays = mx.kvstore.create(), [nd.ones(2), nd.ones(2, mx.cpu(1))]
    store.broadcast("w", nd.array([1, 2]), arrays)
    store.pushpull("w", arrays)
    assert_close(arrays, [[2, 4]] * 2)


@pytest.mark.parametrize("whole", [False, True])
def test_an_optimizer_updates_the_stored_value_and_resumes(whole, tmp_path):
    def started(weight, rate):
        store = mx.kv.create()
        store.init("w", nd.ones(2) * weight)
        store.set_optimizer(mx.optimizer.SGD(learning_rate=rate, momentum=0.5))
        return store

    store = started(1, 0.1)
    store.push("w", [nd.ones(2)] * 2)
    store.save_optimizer_states(tmp_path / "states", dump_optimizer=whole)
    store = started(pulled(store, "w")[0], 7 if whole else 0.1)
    store.load_optimizer_states(tmp_path / "states")
    store.push("w", nd.ones(2))
    assert_close(pulled(store, "w"), [0.6, 0.6])
    store._set_updater(lambda key, pushed, stored: stored.__iadd__(pushed))
    store.push("w", nd.ones(2))
    assert_close(pulled(store, "w"), [1.6, 1.6])


def test_rows_are_pulled_by_id():
    store, table = mx.kv.create(), np.array([[1, 1], [2, 2], [3, 3]])
    store.init(7, nd.array(table).tostype("row_sparse"))
    outs = [nd.sparse.zeros("row_sparse", (3, 2), mx.cpu(i)) for i in range(2)]
    store.pull(7, outs[0])
    assert not outs[0].asnumpy().any()
    store.row_sparse_pull(7, outs, row_ids=[nd.array([[2, 0], [2, 2]]), nd.array([1])])
    assert [out.indices.asnumpy().tolist() for out in outs] == [[0, 2], [1]]
    assert_close(outs[0].data, table[::2])
    store.pull(7, outs[1], ignore_sparse=False)
    assert_close(outs[1].asnumpy(), table)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda kv: kv.init(3, nd.ones(2)), mx.MXNetError, "already has a value"),
        (lambda kv: kv.init("a", nd.ones(2)), mx.MXNetError, "all ints or all strs"),
        (lambda kv: kv.push([3, 9], [nd.zeros(2)] * 2), mx.MXNetError, "no key 9"),
        (lambda kv: kv.push(3, nd.ones(3)), mx.MXNetError, r"shape \(2,\), but .* \(3,\)"),
        (lambda kv: kv.push([3], nd.ones(2)), AssertionError, "1 keys need"),
        (lambda kv: kv.pull(3), AssertionError, "must be an NDArray"),
        (lambda kv: kv.row_sparse_pull(3, nd.ones(2), row_ids=nd.ones(1)), mx.MXNetError, "row_sparse"),
        (lambda kv: kv.save_optimizer_states("unused"), AssertionError, "set_optimizer"),
        (lambda kv: kv.set_gradient_compression({"type": "2bit"}), mx.MXNetError, "not supported"),
        (lambda kv: mx.kv.create("dist_async"), mx.MXNetError, "parameter server.*dist_sync"),
        (lambda kv: mx.kv.create("horovod"), mx.MXNetError, "'horovod' is not supported"),
    ],
)
def test_mistakes_are_named_and_change_nothing(mistake, error, message):
    store = mx.kv.create()
    store.init(3, nd.ones(2))
    with pytest.raises(error, match=message):
        mistake(store)
    assert pulled(store, 3) == [1, 1]


@pytest.mark.parametrize("name", ["device", "dist_sync"])
def test_a_trainer_takes_a_store_and_sums_over_contexts(name):
    contexts, net = [mx.cpu(0), mx.cpu(1)], gluon.nn.Dense(1, in_units=1, use_bias=False)
    net.initialize("zeros", ctx=contexts)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}, kvstore=mx.kv.create(name))
    with autograd.record():
        outputs = [net(part) for part in gluon.utils.split_and_load(nd.array([[1], [3]]), contexts)]
    autograd.backward(outputs)
    assert_close(net.weight.list_grad(), [[[1]], [[3]]])
    trainer.step(2)
    assert_close(net.weight.list_data(), [[[-2]]] * 2)
