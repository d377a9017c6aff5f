"""What each of the two processes in `check_processes.py` does. Each has two devices."""

import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._runtime.planned import Plan
from tests.scaling.models import BATCH, ConvNet, NoisyRecommender, Recommender, mesh_of
from tests.support import assert_close

TIMEOUT = 20


def own_part():
    return slice(mx.distributed.rank() * BATCH // 2, (mx.distributed.rank() + 1) * BATCH // 2)


def curves():
    rank = mx.distributed.rank()
    # The replicated net starts from process 0's weights, whatever the other has drawn.
    for kind, seed in (ConvNet, rank), (Recommender, 0):
        model, name = kind(mesh_of(), seed=seed), kind.__name__
        np.save(f"{name}-{rank}.npy", model.train(range(20), own_part()))
        model.net.save_parameters(f"{name}-{rank}.params")


def large_table(**options):
    """The losses of two steps that accumulate, on a table of 256 MB, for this process's part of the batch."""
    mx.random.seed(mx.distributed.rank())  # process 0's draws count
    table = gluon.nn.Embedding(1 << 20, 64, sparse_grad=True)
    table.initialize(mx.init.Normal(1))
    trainer = gluon.Trainer(table.collect_params(), "adagrad", {"initial_accumulator_value": 0.1})
    step = trainer.compile(lambda ids: (table(ids) ** 2).sum(axis=1), **options)
    ids = np.array_split(np.arange(8, dtype="int32") << 17, mx.distributed.num_workers())
    return [step(ids[mx.distributed.rank()]).asnumpy() for _ in range(2)]


def sharded_start():
    drawn, part = [], Plan.part
    Plan.part = lambda *args: drawn.append((values := part(*args)).nbytes) or values
    rules = {"weight": jax.sharding.PartitionSpec("data")}
    np.save(f"losses-{mx.distributed.rank()}.npy", large_table(mesh=mesh_of(), partition=rules, accumulate=2))
    assert set(drawn) == {64 << 20}  # a quarter: what one of the job's four devices holds


def mistakes():
    rank, model = mx.distributed.rank(), Recommender(mesh_of())
    with pytest.raises(mx.MXNetError, match=r"batches of \[4, 6\] samples"):
        model.train([0], slice(4 + 2 * rank))
    with pytest.raises(mx.MXNetError, match="batch of 3 does not divide over its 2 devices"):
        model.train([0], slice(3))
    model.train([0], own_part())
    with pytest.raises(mx.MXNetError, match="same calls in the same order"):
        model.train([1], own_part()) if rank else model.weights()
    trainer = gluon.Trainer(model.net.collect_params(), "sgd", kvstore="dist_sync")
    with pytest.raises(mx.MXNetError, match="Pass mesh="):
        trainer.compile(model.loss)
    with pytest.raises(mx.MXNetError, match="1 of the job's 2 processes"):
        trainer.compile(model.loss, jax.make_mesh((2,), ("data",), devices=jax.local_devices()))


def stores():
    store = mx.kv.create("dist_sync")
    rank, out = store.rank, nd.zeros(2)
    assert (rank, store.num_workers) == (jax.process_index(), 2)
    store.broadcast("w", nd.array([1, 2]) + rank, out)
    assert_close(out, [1, 2])
    store.pushpull("w", [nd.ones(2, mx.cpu(i)) * (1 + rank) for i in range(2)], out)
    assert_close(out, [6, 6])

    store.init("table", nd.ones((4, 1)).tostype("row_sparse"))
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    store.push(
        "table", nd.array([[0], [2], [3], [0]] if rank else [[0], [1], [0], [0]]).tostype("row_sparse")
    )
    rows = nd.sparse.zeros("row_sparse", (4, 1))
    store.row_sparse_pull("table", rows, row_ids=nd.array([0, 1, 2]))
    assert_close(rows.data, [[1], [-2], [-2]])

    model, contexts = Recommender(), [mx.cpu(0), mx.cpu(1)]
    model.net.reset_ctx(contexts)
    trainer = gluon.Trainer(model.net.collect_params(), *model.optimizer, kvstore=store)
    for step in range(3):
        parts = [gluon.utils.split_and_load(nd.array(a[own_part()]), contexts) for a in model.batch(step)]
        with autograd.record():
            losses = [model.loss(*batch) for batch in zip(*parts, strict=True)]
        autograd.backward(losses)
        trainer.step(BATCH)
    alone = Recommender()
    alone.train(range(3))
    assert_close(model.weights(), alone.weights())

    net = gluon.nn.Dense(1, in_units=1, use_bias=False)
    net.initialize(mx.init.Constant(1 + rank))
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}, kvstore="dist_device_sync")
    with autograd.record():
        output = net(nd.array([[1 + 2 * rank]]))
    output.backward()
    trainer.step(2)
    assert_close(net.weight.data(), [[1 - (1 + 3) / 2]])

    line = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="line")
    module = mx.mod.Module(mx.sym.LinearRegressionOutput(line, name="softmax"))
    data = mx.io.NDArrayIter(np.array([[1.0 + 2 * rank]]), np.zeros((1, 1)))
    start, rate = mx.init.Constant(1 + rank), {"learning_rate": 0.1}
    module.fit(data, eval_metric="mse", kvstore=store, initializer=start, optimizer_params=rate, num_epoch=1)
    assert_close(module.get_params()[0]["line_weight"], [[1 - 0.1 * (1 + 9) / 2]])


def resumable():
    """Takes 12 steps. If the file `wait` exists, process 1 waits after the 8th to be killed."""
    model = NoisyRecommender(mesh_of())
    start = model.step.load_checkpoint("checkpoints") or 0
    print("starting at", start, flush=True)
    for step in range(start, 12):
        if step == 8 and mx.distributed.rank() == 1 and Path("wait").exists():
            Path("waiting").touch()
            time.sleep(600)
        model.train([step], own_part())
        if step % 3 == 2:
            model.step.save_checkpoint("checkpoints", step + 1)
    model.net.save_parameters("final.params")


def failing():
    mx.distributed.barrier()
    if mx.distributed.rank() == 1:
        raise ValueError("a bad sample")
    mx.distributed.barrier()


def waiting():
    mx.distributed.barrier()
    Path(f"waiting-{mx.distributed.rank()}").touch()
    time.sleep(600)


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 2)
    mx.distributed.initialize(timeout=TIMEOUT)
    globals()[sys.argv[1]]()
