"""What the NumPy engine traces, and whose memory it writes."""

import jax
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._core.settings import Engine
from gluonjax._execution.numpy import threads, tracing, updates
from gluonjax.gluon import nn, rnn
from tests.support import assert_close, rand, stack, train_step


@pytest.fixture(autouse=True)
def in_numpy(change):
    change(engine=Engine.NUMPY)


@pytest.fixture
def traces(monkeypatch):
    """The name of each operator that is traced."""
    names, trace = [], tracing.Trace.__init__
    monkeypatch.setattr(
        tracing.Trace, "__init__", lambda self, op, *rest: names.append(op.name) or trace(self, op, *rest)
    )
    return names


def address(array):
    return array._cell.value.ctypes.data


def test_an_operator_is_traced_for_its_first_shape_and_once_for_all_others(traces, rng):
    for rows in range(9, 40):
        x = rand(rng, rows, 3)
        x.attach_grad()
        with autograd.record():
            y = nd.sin(x).mean(axis=0)
        y.backward()
        assert_close([y, x.grad], [np.sin(x.asnumpy()).mean(0), np.cos(x.asnumpy()) / rows])
    assert sorted(traces) == ["mean", "mean", "sin", "sin"]


def test_a_size_that_is_compared_with_an_attribute_is_traced_for_each_power_of_two_at_most(traces, rng):
    for size in range(127, 15, -1):
        x = rand(rng, size)
        assert_close(nd.topk(x, k=10, ret_typ="value"), np.sort(x.asnumpy())[::-1][:10])
    assert len(traces) <= 5
    with pytest.raises(mx.MXNetError, match="only 9 elements"):
        nd.topk(nd.ones(9), k=10)


def test_an_unrolled_graph_traces_what_one_step_does(traces):
    class Unrolled(gluon.HybridBlock):
        def __init__(self, steps):
            super().__init__()
            self.steps, self.cell = steps, rnn.LSTMCell(4, input_size=4)

        def hybrid_forward(self, F, x):
            return self.cell.unroll(self.steps, x, merge_outputs=True)[0]

    for steps in (3, 80):
        traces.clear()
        net = Unrolled(steps)
        net.initialize()
        net.hybridize()
        train_step(gluon.Trainer(net.collect_params(), "adam"), net, nd.ones((2, steps, 4)))
    assert traces == []


def test_inferring_ever_new_shapes_stops_tracing(traces, monkeypatch):
    evaluate = jax.eval_shape
    monkeypatch.setattr(jax, "eval_shape", lambda *each: traces.append("inference") or evaluate(*each))
    total = mx.sym.nanprod(mx.sym.var("x"), axis=1, keepdims=True)
    for size in range(5, 50):
        assert total.infer_shape(x=(size, 4, 2))[1] == [(size, 1, 2)]
    assert len(traces) <= 3
    with pytest.raises(mx.MXNetError, match="axis 1 is out of range"):
        total.infer_shape(x=(3,))


def test_a_users_own_lowering_sees_true_sizes():
    @mx.backends.register("only_fives")
    def only_fives(symbol, args, aux):
        graph = mx.backends.Graph(symbol, args, aux)
        return graph.partition(lambda node: node.op == "relu", lambda part, x: x * (x.shape[0] == 5))

    net = nn.HybridLambda("relu")
    net.optimize_for(nd.ones(3), backend="only_fives")
    for size in (3, 4, 5):
        assert_close(net(nd.ones(size)), [size == 5] * size)


def test_weights_of_all_shapes_share_the_traces_of_their_update(traces):
    net = stack(*(nn.Conv1D(width, 1 + width % 3, padding=1) for width in range(2, 30)))
    net.initialize()
    train_step(gluon.Trainer(net.collect_params(), "adam"), net, nd.ones((1, 3, 5)))
    assert traces == ["adam_update"] * 2


@pytest.mark.parametrize("size", [7, 8, 9, 16, 21])
def test_an_update_in_blocks_covers_the_whole_weight(size, monkeypatch, rng):
    monkeypatch.setattr(updates, "_BLOCK", 8)
    weight, grad, momentum = (rand(rng, size, 1) for _ in range(3))
    step = 0.5 * momentum.asnumpy() - 0.1 * grad.asnumpy()
    expected = weight.asnumpy() + step
    nd.sgd_mom_update(weight, grad, momentum, lr=0.1, momentum=0.5, out=weight)
    assert_close([weight, momentum], [expected, step])


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad", "adam"])
def test_a_sparse_update_writes_its_rows_in_place_unless_the_table_is_shared(optimizer):
    table = nn.Embedding(100, 2, sparse_grad=True, weight_initializer="ones")
    table.initialize()
    trainer = gluon.Trainer(table.collect_params(), optimizer)
    copy = table.weight.data().copy()
    train_step(trainer, table, nd.array([3]))
    first = address(table.weight.data())
    train_step(trainer, table, nd.array([5]))
    assert address(table.weight.data()) == first
    assert np.flatnonzero(table.weight.data().asnumpy()[:, 0] != 1).tolist() == [3, 5]
    assert_close(copy, np.ones((100, 2)))


def test_no_result_shares_memory_with_another_array():
    class Views(gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            doubled = x * 2
            return F.identity(x), F.transpose(x), doubled, F.transpose(doubled), F.ones_like(x)

    net, x = Views(), nd.ones((200, 200))
    net.hybridize()
    for _ in range(2):
        arrays = [x, *net(x)]
        for at, each in enumerate(arrays):
            each[at, 100] = -1
        assert [np.argwhere(each.asnumpy() < 0).tolist() for each in arrays] == [
            [[at, 100]] for at in range(6)
        ]
        x[0, 100] = 1


def test_the_gradients_of_a_sum_are_separate_arrays():
    a, b = nd.ones((200, 200)), nd.ones((200, 200))
    a.attach_grad(), b.attach_grad()
    with autograd.record():
        total = (a + b) * 3
    total.backward()
    a.grad[0] = 0
    assert_close(b.grad, np.full((200, 200), 3))


def test_a_gradient_that_is_a_saved_input_is_a_copy_of_it():
    class Constant(autograd.Function):
        def forward(self, x, slope):
            self.save_for_backward(slope)
            return x + 0

        def backward(self, head):
            return self.saved_tensors[0], head * 0

    class Net(gluon.HybridBlock):
        def forward(self, x, slope):
            return Constant()(x, slope)

    net, x, slope = Net(), nd.ones((200, 200)), nd.full((200, 200), 5)
    net.hybridize()
    x.attach_grad()
    with autograd.record():
        y = net(x, slope)
    y.backward()
    slope[0] = 0
    assert_close(x.grad, np.full((200, 200), 5))


def test_a_sparse_update_leaves_the_data_that_its_table_was_made_from():
    rows = np.ones((3, 2), "float32")
    dense = nd.array(rows)
    grad = nd.sparse.row_sparse_array(([[1, 1]], [0]), shape=(3, 2))
    for table in (nd.sparse.row_sparse_array((rows, [0, 1, 2])), dense.tostype("row_sparse")):
        mx.optimizer.SGD(learning_rate=1).update(0, table, grad, None)
        assert_close(table.asnumpy(), [[0, 0], [1, 1], [1, 1]])
    assert_close([rows, dense], [np.ones((3, 2))] * 2)


def test_a_view_writes_to_a_result_in_any_memory_order(rng):
    x = rand(rng, 30, 4, 20, 20)
    y = nd.Pooling(x, kernel=(1, 1))
    y[1][:] = 7
    expected = x.asnumpy()
    expected[1] = 7
    assert_close(y, expected)
    assert y.asnumpy().flags.c_contiguous


def test_a_gradient_that_is_always_zero_meets_no_infinity():
    x = nd.zeros(2)
    x.attach_grad()
    net = nn.HybridLambda(lambda F, x: F.broadcast_like(F.sum(x), F.log(x)))
    net.hybridize()
    with autograd.record():
        y = net(x)
    y.backward()
    assert_close(x.grad, [2, 2])


@pytest.mark.parametrize("shapes", [((70, 9), (9, 40)), ((40, 9), (9, 70)), ((5, 4, 9), (9, 6))], ids=str)
def test_a_product_in_parts_is_the_product(shapes, monkeypatch, rng):
    monkeypatch.setattr(threads, "_FLOPS_OF_A_PART", 100)
    monkeypatch.setattr(threads, "CORES", 3)
    left, right = (rng.uniform(-1, 1, shape) for shape in shapes)
    assert_close(threads.matmul(left, right), left @ right)


@pytest.mark.parametrize("order", "CF")
def test_a_vector_times_a_large_matrix_is_shared_out(order, monkeypatch, rng):
    parts, for_each = [], threads.for_each
    monkeypatch.setattr(threads, "CORES", 2)
    monkeypatch.setattr(threads, "for_each", lambda work, cuts: (parts.extend(cuts), for_each(work, cuts)))
    left, right = rng.uniform(-1, 1, (1, 1000)), np.asarray(rng.uniform(-1, 1, (1000, 901)), order=order)
    assert_close(threads.matmul(left, right), left @ right)
    assert len(parts) == 2


def test_the_users_own_products_keep_their_threads():
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        nd.dot(nd.ones((300, 300)), nd.ones((300, 300)))
        assert threadpool_info() == before
