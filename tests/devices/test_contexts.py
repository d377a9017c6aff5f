"""Where arrays are made, stored and loaded, and where a CPU's may meet a GPU's."""

import pickle
import struct
import sys

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close

GPU, BOTH = mx.gpu(0), [mx.gpu(0), mx.gpu(1)]


class WithF(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return F.broadcast_add(x, F.arange(3).reshape((1, 3)))


class WithForward(gluon.HybridBlock):
    def forward(self, x):
        return x + nd.array([[0, 1, 2]])


@pytest.mark.parametrize("kind", [WithF, WithForward])
@pytest.mark.parametrize("hybridized", [False, True])
def test_what_a_block_makes_is_beside_its_input(gpus, kind, hybridized):
    block = kind()
    block.hybridize(hybridized)
    result = block(nd.ones((1, 3), GPU))
    assert (result.asnumpy().tolist(), result.context, mx.current_context()) == ([[1, 2, 3]], GPU, mx.cpu())


@pytest.mark.parametrize("make", [nd.array, mx.np.array])
@pytest.mark.parametrize("places", [(GPU, mx.cpu()), (mx.cpu(), GPU), BOTH], ids=str)
def test_an_index_and_a_value_follow_the_array(gpus, make, places):
    array, index = make([5, 6, 7], ctx=places[0]), make([2, 0], ctx=places[1], dtype="int32")
    assert array[index].asnumpy().tolist() == [7, 5]
    array[index] = make([1, 2], ctx=places[1])
    assert (array.asnumpy().tolist(), array.context) == ([2, 6, 1], places[0])


def test_contexts_meet_wherever_mxnet_moves_an_argument(gpus):
    here, there = nd.array([[3.0, 0.0], [0.0, 1.0]]), nd.array([[0.0, 4.0], [1.0, 0.0]], GPU)
    assert gluon.utils.clip_global_norm([here.copy(), there.copy()], 1) == pytest.approx(27**0.5)
    assert_close(
        gluon.loss.SDMLLoss()(there, there * 2),
        gluon.loss.SDMLLoss()(there.copyto(mx.cpu()), there.copyto(mx.cpu()) * 2).asnumpy(),
    )
    image = nd.array(np.arange(4).reshape(1, 1, 2, 2), GPU)
    assert_close(mx.image.imrotate(image, nd.array([180])), [[[[3, 2], [1, 0]]]], atol=1e-5)
    assert nd.contrib.rand_zipfian(nd.array([1]), 2, 5, ctx=GPU)[1].context == GPU
    for convert in (nd.sparse.csr_matrix, nd.sparse.row_sparse_array):
        assert convert(here, ctx=GPU).context == nd.sparse.array(convert(here), ctx=GPU).context == GPU
    masked = mx.np.ones(2, ctx=GPU)
    masked[mx.np.array([True, False], dtype=bool)] = 5
    assert masked[mx.np.array([True, False], dtype=bool)].tolist() == [5]
    weight, states = nd.ones(1, GPU), [nd.zeros(1, GPU) for _ in range(2)]
    nd.contrib.adamw_update(weight, weight.copy(), *states, nd.ones(1), lr=1, eta=1, out=weight)
    assert_close(states[0], [0.1])


@pytest.mark.parametrize("make", [nd.ones, mx.np.ones, lambda *a, **k: nd.ones(*a, **k).tostype("csr")])
def test_a_stored_array_comes_back_on_its_gpu_or_else_on_the_cpu(gpus, make, tmp_path, monkeypatch):
    array = make((1, 2), ctx=mx.gpu(1))
    pickled = pickle.dumps(array)
    nd.save(tmp_path / "saved", {"there": array, "here": nd.ones(1)})
    assert struct.pack("<iii", 2, 1, 0) in (tmp_path / "saved").read_bytes()
    for ctx in (mx.gpu(1), mx.cpu()):
        loaded = nd.load(tmp_path / "saved")
        assert loaded["here"].context == mx.cpu()
        for each in (pickle.loads(pickled), loaded["there"]):
            assert (each.context, each.asnumpy().tolist()) == (ctx, [[1, 1]])
        monkeypatch.undo()


def test_a_file_of_parameters_names_no_gpu(gpus, tmp_path):
    net = nn.Dense(1, in_units=1)
    net.initialize(ctx=GPU)
    net.save_parameters(tmp_path / "net.params")
    assert {each.context for each in nd.load(tmp_path / "net.params").values()} == {mx.cpu()}


def test_the_reason_that_cuda_did_not_start_is_shown(monkeypatch):
    def broken(process_index=None, backend=None):
        raise RuntimeError(
            "Backend 'cuda' failed to initialize: the driver is too old."
            if backend == "cuda"
            else "Unknown backend"
        )

    monkeypatch.setattr(jax, "local_devices", broken)
    with pytest.raises(mx.MXNetError, match="driver is too old"):
        nd.zeros(1, GPU)
    with pytest.warns(UserWarning, match="driver is too old"):
        assert mx.num_gpus() == 0


MPI = {
    f"OMPI_COMM_WORLD_{name}": "1" if "RANK" in name else "2"
    for name in ("SIZE", "LOCAL_SIZE", "RANK", "LOCAL_RANK")
}
DMLC = {
    "DMLC_NUM_WORKER": "2",
    "DMLC_WORKER_ID": "1",
    "DMLC_PS_ROOT_URI": "127.0.0.1",
    "DMLC_PS_ROOT_PORT": "9",
}


@pytest.mark.parametrize(
    ("environment", "asked", "expected"),
    [
        (MPI, None, [1]),
        (DMLC, None, [1]),
        (MPI, [2, 3], [2, 3]),
        (MPI | {"CUDA_VISIBLE_DEVICES": "5"}, None, None),
        (DMLC | {"DMLC_PS_ROOT_URI": "first.invalid"}, None, None),
    ],
)
def test_processes_that_share_a_machine_get_a_gpu_each(environment, asked, expected, monkeypatch):
    given = {}
    monkeypatch.setattr(jax.distributed, "initialize", lambda **arguments: given.update(arguments))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    mx.distributed.initialize(local_device_ids=asked)
    assert (given["process_id"], given.get("local_device_ids")) == (1, expected)


def test_a_gpu_has_tf32_in_products_and_nowhere_else(gpus):
    def precisions(function):
        text = nn.HybridLambda(function).lower(nd.ones((4, 4), GPU)).as_text()
        return {name for name in ("DEFAULT", "HIGHEST") if f"precision = [{name}" in text}

    assert precisions(lambda F, x: F.dot(x, x)) == {"DEFAULT"}
    assert precisions(lambda F, x: F.linalg.syrk(x)) == {"HIGHEST"}
    with jax.default_matmul_precision("highest"):
        assert precisions(lambda F, x: F.dot(x, x)) == {"HIGHEST"}


@pytest.mark.parametrize("ascending", [False, True])
def test_the_best_few_are_found_without_a_sort_and_in_its_order(gpus, ascending):
    values = np.array([[0.0, np.nan, -0.0, 2, -np.inf, 2, 0.0, -np.nan, np.inf]], "float32")
    best = nn.HybridLambda(lambda F, x: F.topk(x, k=8, is_ascend=ascending))
    assert "stablehlo.sort" not in best.lower(nd.array(values, GPU)).as_text()
    expected = [4, 0, 2, 6, 3, 5, 8, 1] if ascending else [1, 7, 8, 3, 5, 0, 2, 6]
    assert best(nd.array(values, GPU)).asnumpy().tolist() == [expected]


def trained(contexts, optimizer, between, tmp_path):
    """A table and a layer after four steps, with `between` called after the second."""
    mx.random.seed(1)
    net = nn.HybridSequential()
    net.add(nn.Embedding(20, 3, sparse_grad=True), nn.Dense(2, in_units=3))
    net.initialize(mx.init.Uniform(1), ctx=contexts)
    trainer = gluon.Trainer(net.collect_params(), optimizer)
    for turn in range(4):
        with autograd.record():
            losses = [net(x) ** 2 for x in gluon.utils.split_and_load(nd.array([1, 2, 2, turn]), contexts)]
        autograd.backward(losses)
        if between == "halves":
            trainer.allreduce_grads()
            net[1].weight.list_grad()[0][:] *= 0.5
        (trainer.update if between == "halves" else trainer.step)(4)
        if turn == 0:
            trainer.save_states(tmp_path / "states")
        if turn == 1 and between == "load":
            trainer.load_states(tmp_path / "states")
        if turn == 1 and between == "write":
            net[1].weight.list_data()[0][:] = 1
    return [[each.asnumpy() for each in param.list_data()] for param in net.collect_params().values()]


@pytest.mark.parametrize("between", [None, "load", "write", "halves"])
@pytest.mark.parametrize("optimizer", ["adam", "groups"])
def test_updates_on_each_gpu_equal_one_update_that_is_copied(gpus, optimizer, between, tmp_path):
    import optax

    optimizer = {".*embedding.*": "adagrad", ".*": optax.adam(0.1)} if optimizer == "groups" else optimizer
    expected = trained([mx.cpu(0), mx.cpu(1)], optimizer, between, tmp_path)
    for (first, second), (wanted, _) in zip(
        trained(BOTH, optimizer, between, tmp_path), expected, strict=True
    ):
        np.testing.assert_array_equal(first, second)
        assert_close(first, wanted, rtol=1e-4, atol=1e-5)


def test_an_optimizer_that_draws_keeps_the_copies_equal(gpus, tmp_path):
    for first, second in trained(BOTH, "sgld", None, tmp_path):
        np.testing.assert_array_equal(first, second)
