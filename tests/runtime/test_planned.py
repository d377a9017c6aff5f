import tracemalloc

import jax
import numpy as np
import pytest
from jax.sharding import PartitionSpec

import gluonjax as mx
from gluonjax import gluon, nd
from tests.support import assert_close

ROWS, WIDTH = 400_008, 64


def table(stype="default"):
    mx.random.seed(3)
    param = gluon.Parameter("table", shape=(ROWS, WIDTH), stype=stype, grad_stype="row_sparse")
    param.initialize(mx.init.Normal(1))
    return param


def test_a_large_weight_has_its_distribution_and_no_block_twice():
    values = table().data().asnumpy()
    assert abs(values.mean()) < 0.01 and abs(values.std() - 1) < 0.01
    assert len(np.unique(values[:, :2].copy().view("int64"))) == ROWS


@pytest.mark.parametrize(
    ("stype", "spec", "start"),
    [
        ("default", PartitionSpec("x"), 0.5),
        ("default", PartitionSpec(None, "x"), 0),
        ("row_sparse", PartitionSpec("x"), 0),
    ],
)
def test_a_partitioned_table_never_exists_whole_on_the_host(stype, spec, start, monkeypatch):
    def trained(**options):
        param, ids = table(stype), nd.array([0, 5, 100_000, ROWS - 1] * 2, dtype="int32")
        trainer = gluon.Trainer([param], "adagrad", {"initial_accumulator_value": start})
        read = (lambda ids: param.data()) if stype == "default" else param.row_sparse_data
        trainer.compile(lambda ids: nd.take(read(ids), ids), **options)(ids).wait_to_read()
        return param

    # A CPU device adopts a NumPy buffer that happens to be aligned. Here it copies, as any other device does.
    put = jax.device_put
    monkeypatch.setattr(jax, "device_put", lambda *args, **kw: jax.tree.map(jax.numpy.copy, put(*args, **kw)))
    tracemalloc.start()  # it sees what NumPy allocates, and not what the devices hold
    spread = trained(mesh=jax.make_mesh((8,), ("x",)), partition={"table": spec})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < ROWS * WIDTH * 4 * 0.6
    assert_close(spread._mean().asnumpy(), trained()._mean().asnumpy())
