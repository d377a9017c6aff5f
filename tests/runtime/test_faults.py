"""A bad index or matrix raises when a result is read, and changes no weight."""

import threading

import jax
import numpy as np
import optax
import pytest
from jax.sharding import Mesh, PartitionSpec

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._runtime import faults
from gluonjax.gluon import nn

ROW = [5, 6, 7]
SINGULAR = [[1, 2], [2, 4]]


def hybrid(function):
    block = nn.HybridLambda(function)
    block.hybridize()
    return block


@pytest.fixture(autouse=True)
def nothing_is_left_to_raise():
    yield
    nd.waitall()


@pytest.mark.parametrize(
    "index, dtype", [(3, "float32"), (-4, "float32"), (np.nan, "float32"), (2**32 + 1, "int64")]
)
@pytest.mark.parametrize(
    "read",
    [nd.gather_nd, hybrid(lambda F, x, at: F.gather_nd(x, at)), hybrid(lambda F, x, at: x[at])],
    ids=["eager", "hybridized", "indexing"],
)
def test_an_index_out_of_range_raises(read, index, dtype):
    assert read(nd.array(ROW), nd.array([[-3, 2]], dtype=dtype)).asnumpy().ravel().tolist() == [5, 7]
    with pytest.raises(IndexError, match="out of bounds for axis 0 with size 3"):
        read(nd.array(ROW), nd.array([[0, index]], dtype=dtype)).asnumpy()


@pytest.mark.parametrize("index", [3, -1])
def test_take_raises_if_it_is_asked_to(index):
    with pytest.raises(mx.MXNetError, match=f"take: index {index} is out of bounds"):
        nd.take(nd.array(ROW), nd.array([index]), mode="raise").asnumpy()


def test_the_error_names_the_index_and_the_line_that_used_it():
    result = nd.gather_nd(nd.array(ROW), nd.array([[9]]))
    with pytest.raises(mx.MXNetError, match=r"gather_nd: index 9 is(.|\n)*result = nd.gather_nd"):
        result.asnumpy()


@pytest.mark.parametrize(
    "read",
    [
        nd.NDArray.asscalar,
        nd.NDArray.wait_to_read,
        nd.NDArray.to_jax,
        lambda x: nd.waitall(),
        lambda x: (x.copy().reshape((1, 1)) * 2).as_in_context(mx.cpu(1)).asnumpy(),
        lambda x: x.tostype("row_sparse").data.asnumpy(),
        lambda x: mx.metric.MAE().update([nd.ones(1)], [x]),
    ],
)
def test_every_way_to_read_a_result_raises(read):
    with pytest.raises(IndexError):
        read(nd.gather_nd(nd.array(ROW), nd.array([[9]])))


def test_other_arrays_stay_readable_and_a_bad_one_never_is():
    bad, good = (nd.gather_nd(nd.array(ROW), nd.array([[at]])) for at in (9, 1))
    assert good.asscalar() == 6
    for _ in range(4):  # by then the addition takes its shortcut
        with pytest.raises(IndexError):
            (bad + good).asscalar()
    bad[:] = 2
    assert bad.asscalar() == 2


def test_a_result_from_another_thread_raises_where_it_is_read():
    found = []
    worker = threading.Thread(target=lambda: found.append(nd.gather_nd(nd.array(ROW), nd.array([[9]])) + 1))
    worker.start()
    worker.join()
    with pytest.raises(IndexError):
        found[0].asnumpy()


def test_a_traced_assignment_out_of_range_raises_and_writes_nothing():
    def mark(F, x, at):
        x[at] = 0
        return at + 1

    x = nd.array(ROW)
    with pytest.raises(IndexError):
        hybrid(mark)(x, nd.array([0, 3])).asnumpy()
    assert x.asnumpy().tolist() == ROW


def in_foreach(F, x, at):
    return F.contrib.foreach(lambda own, state: (x[own], state), at, [])[0]


def in_while_loop(F, x, at):
    def body(count):
        return x[F.take(at, count)], [count + 1]

    return F.contrib.while_loop(lambda count: count < 2, body, [F.zeros(1)], max_iterations=3)[0]


def in_cond(F, x, at):
    return F.contrib.cond(at.min() >= 0, lambda: F.take(x, at, mode="raise"), lambda: at * x.sum())


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("function, unused", [(in_foreach, 0), (in_while_loop, 9), (in_cond, -9)])
def test_control_flow_reports_only_what_it_runs(function, unused, recorded):
    block, x = hybrid(function), nd.array(ROW)
    x.attach_grad()

    def run(at):
        with autograd.record() if recorded else autograd.pause():
            result = block(x, nd.array(at))
        if recorded:
            result.backward()
        return (x.grad if recorded else result).asnumpy()

    assert np.isfinite(run([0, 1, unused])).all()
    with pytest.raises(IndexError, match="index 4 "):
        run([0, 4, 1])


@pytest.mark.parametrize(
    "function, matrix",
    [
        (nd.linalg.potrf, SINGULAR),
        (nd.linalg.potrf, [[1, 2], [2, 1]]),
        (nd.linalg.potri, [[1, 0], [2, 0]]),
        (nd.linalg.inverse, SINGULAR),
    ],
)
def test_an_unsuitable_matrix_raises_but_nan_is_passed_on(function, matrix):
    with pytest.raises(mx.MXNetError, match="matrix 1 of the batch"):
        function(nd.array([np.eye(2), matrix])).asnumpy()
    result = function(nd.array([np.eye(2), [[np.nan, 0], [0, 1]]])).asnumpy()
    assert result[0].tolist() == [[1, 0], [0, 1]] and np.isnan(result[1, 0, 0])


def test_potrf_reads_one_triangle():
    assert nd.linalg.potrf(nd.array([[4, np.nan], [2, 10]])).asnumpy().tolist() == [[2, 0], [1, 3]]


@pytest.mark.parametrize("index", [3, -1])
@pytest.mark.parametrize("also_whole", [False, True])
def test_a_sparse_gradient_refuses_the_id_that_its_lookup_clips(index, also_whole):
    def look_up(F, ids, table):
        rows = F.Embedding(ids, table, 3, 1, sparse_grad=True)
        return rows + 0 * table.sum() if also_whole else rows

    table = nd.array(ROW).reshape((3, 1)).copy()
    table.attach_grad(stype="row_sparse")
    with autograd.record():
        rows = hybrid(look_up)(nd.array([index]), table)
    assert rows.asscalar() == ROW[np.clip(index, 0, 2)]
    rows.backward()
    with pytest.raises(mx.MXNetError, match=f"id {index} is out of bounds for a table of 3 rows"):
        table.grad.asnumpy()


def test_a_row_sparse_table_refuses_an_id_out_of_range():
    with pytest.raises(IndexError):
        nd.Embedding(nd.array([3]), nd.ones((3, 2)).tostype("row_sparse"), 3, 2).asnumpy()


class Net(nn.HybridBlock):
    def __init__(self, rows=8, dtype="float32"):
        super().__init__()
        self.table = nn.Embedding(rows, 2, dtype=dtype, sparse_grad=True)
        self.norm, self.dense = nn.BatchNorm(in_channels=2), nn.Dense(1, in_units=2)

    def hybrid_forward(self, F, ids, at):
        rows = F.gather_nd(self.table(ids), at.reshape((1, -1)))
        return F.square(self.dense(self.norm(rows.astype("float32")) + 1) - at.reshape((-1, 1)))


class InPython(mx.optimizer.Optimizer):
    def update(self, index, weight, grad, state):
        weight[:] -= grad.tostype("default")


def loop(net, trainer):
    def step(*batch):
        with autograd.record():
            loss = net(*batch)
        loss.backward()
        trainer.step(len(loss))
        return loss

    return step


def hybridized_loop(net, trainer):
    net.hybridize()
    return loop(net, trainer)


def by_hand(net, trainer):
    def step(*batch):
        with autograd.record():
            loss = net(*batch)
        loss.backward()
        weight = net.table.weight.data()
        weight -= net.table.weight.grad().tostype("default")
        return loss

    return step


def compiled(net, trainer):
    return trainer.compile(net)


def on_a_mesh(net, trainer):
    mesh = Mesh(np.array(jax.devices()[:2]), ["data"])
    return trainer.compile(net, mesh, partition={net.table.weight: PartitionSpec("data")})


GOOD = [0, 1, 2, 3]


@pytest.mark.parametrize(
    "way, optimizer, options",
    [
        (loop, "adagrad", {}),
        (hybridized_loop, mx.optimizer.SGD(momentum=0.9, wd=0.1, lazy_update=False), {}),
        (loop, InPython(), {}),
        (by_hand, "sgd", {}),
        (compiled, mx.optimizer.SGD(momentum=0.9, multi_precision=True), {"dtype": "float16"}),
        (compiled, "adagrad", {"rows": 2**16}),  # large enough to be two programs
        (on_a_mesh, "adagrad", {}),
    ],
)
def test_a_step_that_meets_a_bad_index_changes_no_weight(way, optimizer, options):
    net = Net(**options)
    net.initialize()
    step = way(net, gluon.Trainer(net.collect_params(), optimizer))

    def values(select=None):
        return [param.data().asnumpy() for param in net.collect_params(select).values()]

    step(nd.array(GOOD), nd.array(GOOD)).wait_to_read()
    trained = ".*(weight|bias|gamma|beta)"
    for ids, at, kept in [(GOOD, [0, 1, 2, 4], None), ([0, 1, 2, -1], GOOD, trained)]:
        before = values(kept)
        with pytest.raises(IndexError):
            step(nd.array(ids), nd.array(at))
            values()
        np.testing.assert_equal(values(kept), before)
    step(nd.array(GOOD), nd.array(GOOD))
    after = values(trained)
    assert all(np.isfinite(each).all() for each in after) and (after[0] != before[0]).any()


def test_a_sum_of_gradients_keeps_a_fault_until_it_is_zeroed():
    weight = gluon.Parameter("weight", shape=(3,), grad_req="add", init="ones")
    weight.initialize()
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1})

    def step(*indices):
        for at in indices:
            with autograd.record():
                loss = nd.gather_nd(weight.data(), nd.array([[at]]))
            loss.backward()
        trainer.step(1)
        weight.zero_grad()

    step(9, 0)
    with pytest.raises(IndexError, match="The update that depended on it was not made"):
        weight.data().asnumpy()
    step(1, 1)
    assert weight.data().asnumpy().tolist() == [1, -1, 1]


@pytest.mark.parametrize("way", [hybridized_loop, compiled])
def test_a_step_neither_waits_for_its_checks_nor_compiles_again(way, compilations, monkeypatch):
    net = Net()
    net.initialize()
    step = way(net, gluon.Trainer(net.collect_params(), "adagrad"))
    step(nd.array(GOOD), nd.array(GOOD))
    compilations.take()
    with monkeypatch.context() as patch:
        patch.setattr(faults.Fault, "is_settled", lambda self: False)
        patch.setattr(faults.Fault, "failed", lambda self: pytest.fail("the step waited"))
        for _ in range(3):
            step(nd.array(GOOD), nd.array(GOOD))
    assert compilations.take() == 0


def test_a_long_run_keeps_few_faults():
    total = nd.zeros(1)
    for _ in range(50):
        total += nd.gather_nd(nd.array(ROW), nd.array([[0]]))
        assert total.asscalar() % 5 == 0
    assert len(total._cell.faults) < 8 and len(faults._unraised.faults) < 8


@pytest.mark.parametrize("read", [lambda F, x, at: x[at], lambda F, x, at: F.take(x, at, mode="raise")])
def test_a_pure_function_gives_nan_where_it_cannot_raise(read):
    apply, params, state = mx.functional(nn.HybridLambda(read))
    result, _ = apply(params, state, np.float32(ROW), np.int32([1, 3]))
    np.testing.assert_array_equal(result, [6, np.nan])


def test_a_module_changes_no_weight_either():
    rows = mx.sym.Embedding(mx.sym.var("data"), input_dim=3, output_dim=1, sparse_grad=True, name="table")
    scores = mx.sym.FullyConnected(rows, num_hidden=1)
    module = mx.mod.Module(mx.sym.MakeLoss(scores), label_names=None, context=[mx.cpu(0), mx.cpu(1)])
    module.bind([("data", (2,))])
    module.init_params(mx.init.One())
    module.init_optimizer(optimizer_params={"learning_rate": 1, "rescale_grad": 1})

    def table_after(ids):
        module.forward_backward(mx.io.DataBatch([nd.array(ids)]))
        module.update()
        return module.get_params()[0]["table_weight"].asnumpy().ravel().tolist()

    with pytest.raises(IndexError):
        table_after([0, 3])
    assert table_after([1, 2]) == [1, 0, 0]


@pytest.mark.parametrize("optimizer", ["adam", optax.adam(0.1)], ids=["adam", "optax"])
def test_a_fault_on_one_context_stops_the_step_on_all(optimizer):
    contexts, weight = [mx.cpu(0), mx.cpu(1)], gluon.Parameter("weight", shape=(3,), init="ones")
    weight.initialize(ctx=contexts)
    trainer = gluon.Trainer([weight], optimizer)
    with autograd.record():
        losses = [
            nd.gather_nd(weight.data(ctx), nd.array([[at]], ctx))
            for ctx, at in zip(contexts, [0, 3], strict=True)
        ]
    autograd.backward(losses)
    with pytest.raises(IndexError):
        trainer.step(2)
        weight.data(contexts[0]).asnumpy()
    assert [each.asnumpy().tolist() for each in weight.list_data()] == [[1, 1, 1]] * 2


@pytest.mark.parametrize(
    "function, problem",
    [
        (lambda F, x: F.np.random.normal(0, x), "scale must be 0 or more, but is -1"),
        (lambda F, x: F.np.random.weibull(x), "a must be positive, but is -1"),
        (lambda F, x: F.np.percentile(x, x), "one is -1"),
    ],
)
def test_a_graph_checks_parameters_that_are_arrays(function, problem, numpy_mode):
    block = hybrid(function)
    assert np.isfinite(block(mx.np.array([1, 2])).asnumpy()).all()
    with pytest.raises(ValueError, match=problem):
        block(mx.np.array([1, -1])).asnumpy()
