"""Programs that MXNet 1.9.1 gets wrong and gluonjax should get right.

Each test is a small case of a problem that users have reported. Its docstring says what
MXNet 1.9.1 does. Expected values come from NumPy or from the un-hybridized block.
The last test crashes the interpreter on MXNet 1.9.1: run it separately there.
"""

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn


def rand(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype("float32")


def close(actual, expected):
    actual, expected = actual.asnumpy(), np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=False)


@pytest.fixture
def numpy_mode():
    mx.npx.set_np()
    yield
    mx.npx.reset_np()


# Hybridizing does not change what a block means.


def test_shape_is_readable_and_follows_the_input():
    """MXNet: AttributeError, a Symbol has no shape."""

    class PixelMean(gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            batch, channels, height, width = x.shape
            return x.reshape((batch, channels, height * width)).sum(axis=2) / (height * width)

    net = PixelMean()
    net.hybridize()
    for x in rand(2, 3, 4, 5), rand(1, 3, 6, 2):
        close(net(nd.array(x)), x.mean(axis=(2, 3)))


def test_integer_index_selects_a_row():
    """MXNet: silently returns the whole array, reading the index as an output number."""
    net = nn.HybridLambda(lambda F, x: x[0] * 2)
    net.hybridize()
    x = rand(4, 3)
    close(net(nd.array(x)), x[0] * 2)


def test_arithmetic_broadcasts():
    """MXNet: shape error, because Symbol arithmetic is strictly element by element."""
    net = nn.HybridLambda(lambda F, x, row: (x + row) / (row + 3))
    net.hybridize()
    x, row = rand(4, 3), rand(1, 3, seed=1)
    close(net(nd.array(x), nd.array(row)), (x + row) / (row + 3))


def test_indexing_by_arrays(numpy_mode):
    """MXNet: IndexError, only integers and slices may index a symbol."""

    class Cells(gluon.HybridBlock):
        def hybrid_forward(self, F, grid, rows, cols):
            return grid[rows, cols]

    net = Cells()
    net.hybridize()
    grid, rows, cols = rand(4, 5), [3, 0, 3], [1, 4, 2]
    out = net(mx.np.array(grid), mx.np.array(rows, dtype="int32"), mx.np.array(cols, dtype="int32"))
    close(out, grid[rows, cols])


class Masked(gluon.HybridBlock):
    def hybrid_forward(self, F, x, mask=None):
        return x + 1 if mask is None else x * mask


def test_optional_input_may_come_and_go():
    """MXNet: ValueError, the first call fixes the argument structure for good."""
    net = Masked()
    net.hybridize()
    x, mask = rand(2, 3), rand(2, 3, seed=1)
    close(net(nd.array(x), None), x + 1)
    close(net(nd.array(x), nd.array(mask)), x * mask)
    close(net(nd.array(x)), x + 1)


@pytest.mark.parametrize("hybrid", [False, True])
def test_inputs_by_keyword(hybrid):
    """MXNet: TypeError, a block takes positional arguments only."""
    net = Masked()
    net.hybridize(hybrid)
    x, mask = rand(2, 3), rand(2, 3, seed=1)
    close(net(nd.array(x), mask=nd.array(mask)), x * mask)


def test_outputs_by_name():
    """MXNet: ValueError, a hybridized block may not return a dict."""
    net = nn.HybridLambda(lambda F, x: {"total": x.sum(axis=1), "peak": x.max(axis=1)})
    net.hybridize()
    x = rand(2, 3)
    out = net(nd.array(x))
    assert sorted(out) == ["peak", "total"]
    close(out["total"], x.sum(axis=1))
    close(out["peak"], x.max(axis=1))


def test_python_number_as_input():
    """MXNet: ValueError, every input of a hybridized block must be an array."""
    net = nn.HybridLambda(lambda F, x, gain: x * gain)
    net.hybridize()
    x = rand(2, 3)
    for gain in 2.0, 0.25, 2.0:
        close(net(nd.array(x), gain), x * gain)


# Deferred initialization.


def test_deferred_init_with_an_unused_input():
    """MXNet: ValueError, shape inference trips over the input that is not in the graph."""

    class IgnoresHint(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(2, use_bias=False)

        def hybrid_forward(self, F, x, hint):
            return self.dense(x)

    net = IgnoresHint()
    net.initialize(mx.init.Normal(1))
    net.hybridize()
    x = rand(4, 3)
    out = net(nd.array(x), nd.ones(4))
    close(out, x @ net.dense.weight.data().asnumpy().T)


def test_deferred_init_of_a_gru_with_sequence_lengths():
    """MXNet: ValueError, shape inference asks for a cell state that a GRU does not have."""
    net = gluon.rnn.GRU(3, use_sequence_length=True)
    net.initialize(mx.init.Normal(0.5))
    x, lengths = nd.array(rand(4, 2, 5)), [4, 2]
    out = net(x, sequence_length=nd.array(lengths))

    plain = gluon.rnn.GRU(3, input_size=5, params=net.collect_params())
    expected = plain(x).asnumpy()
    for sample, length in enumerate(lengths):
        close(out[:length, sample], expected[:length, sample])


# Gradients.


def test_gradient_of_a_parameter_returned_as_is():
    """MXNet: backward claims that the output is not part of any graph."""

    class Prior(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.mean = self.params.get("mean", shape=(3,), init=mx.init.One())

        def hybrid_forward(self, F, x, mean):
            return mean

    net = Prior()
    net.initialize()
    net.hybridize()
    x = rand(3)
    with autograd.record():
        loss = (net(nd.array(x)) * nd.array(x)).sum()
    loss.backward()
    close(net.mean.grad(), x)


def test_gradient_through_repeated_cond():
    """MXNet: no error, but the gradients are garbage."""

    class Router(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.left = nn.Dense(3, in_units=3)
            self.right = nn.Dense(3, in_units=3)

        def hybrid_forward(self, F, x, route):
            for step in range(3):
                go_left = F.slice_axis(route, axis=0, begin=step, end=step + 1) > 0
                x = F.contrib.cond(go_left, lambda x=x: self.left(x), lambda x=x: self.right(x))
            return x

    net = Router()
    net.initialize()
    net.left.weight.set_data(nd.array(rand(3, 3, seed=1)))
    net.right.weight.set_data(nd.array(rand(3, 3, seed=2)))

    def gradients():
        with autograd.record():
            out = net(nd.array(rand(2, 3)), nd.array([1, -1, 1]))
        out.backward()
        return [p.grad().copy() for p in net.collect_params().values()]

    expected = [g.asnumpy() for g in gradients()]
    net.hybridize()
    for _ in range(3):
        for actual, wanted in zip(gradients(), expected, strict=True):
            close(actual, wanted)


def test_gradient_penalty_through_a_convolution():
    """MXNet: the backward pass of Convolution cannot be differentiated again."""
    w = rand(2, 3, 1, 1, seed=1)
    conv = nn.Conv2D(2, 1, in_channels=3, use_bias=False)
    conv.initialize()
    conv.weight.set_data(nd.array(w))
    x = nd.array(rand(1, 3, 4, 4))
    x.attach_grad()
    with autograd.record():
        (slope,) = autograd.grad(conv(x).sum(), [x], create_graph=True)
        penalty = (slope * slope).sum()
    penalty.backward()
    # At each of the 16 pixels the slope of channel c is the sum of w[:, c].
    close(conv.weight.grad(), np.broadcast_to(2 * 16 * w.sum(axis=0, keepdims=True), w.shape))


def test_gradient_after_optimize_for():
    """MXNet: the output is right, but the weight gradient is silently zero."""
    x, w = rand(5, 3), rand(4, 3, seed=1)
    net = nn.Dense(4, in_units=3, activation="relu")
    net.initialize()
    net.weight.set_data(nd.array(w))
    net.optimize_for(nd.array(x), backend="MKLDNN")
    with autograd.record():
        out = net(nd.array(x))
    out.backward()
    close(out, np.maximum(x @ w.T, 0))
    close(net.weight.grad(), (x @ w.T > 0).T.astype("float32") @ x)


# Row-sparse gradients.


def test_sparse_gradients_accumulate():
    """MXNet: a sparse embedding refuses grad_req='add'."""
    table = nn.Embedding(6, 2, sparse_grad=True)
    table.initialize()
    table.weight.grad_req = "add"
    for ids in [1, 2], [2, 4]:
        with autograd.record():
            out = table(nd.array(ids))
        out.backward()
    grad = table.weight.grad()
    close(grad, np.outer([0, 1, 2, 0, 1, 0], [1, 1]))
    assert grad.stype == "row_sparse"
    assert grad.indices.asnumpy().tolist() == [1, 2, 4]


def test_sparse_embedding_trains_in_numpy_mode(numpy_mode):
    """MXNet: ValueError, NumPy mode cannot allocate a row-sparse gradient."""
    table = nn.Embedding(6, 2, sparse_grad=True)
    table.initialize(mx.init.One())
    trainer = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 0.25})
    with autograd.record():
        loss = table(mx.np.array([3, 0, 3])).sum()
    loss.backward()
    trainer.step(1)
    close(table.weight.data(), np.outer([0.75, 1, 1, 0.5, 1, 1], [1, 1]))


# Export, import and resuming.


def test_export_records_the_dtype_after_a_cast(tmp_path):
    """MXNet: the graph file still says float32, so its own parameter file is refused."""
    x = rand(4, 3).astype("float64")
    net = nn.Dense(2, use_bias=False)
    net.initialize(mx.init.Normal(1))
    net(nd.array(x, dtype="float32"))
    net.cast("float64")
    net.hybridize()
    net(nd.array(x, dtype="float64"))
    net.export(str(tmp_path / "net"))

    graph = mx.sym.load(str(tmp_path / "net-symbol.json"))
    loaded = gluon.SymbolBlock(graph, mx.sym.var("data", dtype="float64"))
    loaded.collect_params().load(str(tmp_path / "net-0000.params"))
    out = loaded(nd.array(x, dtype="float64"))
    assert out.dtype == np.float64
    close(out, x @ net.weight.data().asnumpy().T)


def test_symbol_block_honours_variable_attributes():
    """MXNet: the variable's init and lr_mult are silently dropped."""
    data = mx.sym.var("data")
    weight = mx.sym.var("mix_weight", shape=(3, 2), init=mx.init.One(), lr_mult=0.5)
    net = gluon.SymbolBlock(mx.sym.dot(data, weight), data)
    net.initialize()
    x = rand(4, 3)
    with autograd.record():
        out = net(nd.array(x))
    out.backward()
    gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1.0}).step(1)
    close(net.collect_params()["mix_weight"].data(), 1 - 0.5 * x.T @ np.ones((4, 2)))


def test_schedule_resumes_on_another_device(tmp_path):
    """MXNet: steps are counted per device, so the learning-rate schedule stalls."""

    def build(ctx):
        net = nn.Dense(1, in_units=1, use_bias=False, prefix="net_")
        net.initialize(mx.init.Zero(), ctx=ctx)
        halving = mx.lr_scheduler.FactorScheduler(step=1, factor=0.5)
        options = {"learning_rate": 1.0, "lr_scheduler": halving}
        return net, gluon.Trainer(net.collect_params(), "sgd", options)

    def two_steps(net, trainer, ctx):
        for _ in range(2):
            with autograd.record():
                out = net(nd.ones((1, 1), ctx=ctx))
            out.backward()
            trainer.step(1)

    first, second = mx.cpu(0), mx.cpu(1)
    net, trainer = build(first)
    two_steps(net, trainer, first)
    net.save_parameters(str(tmp_path / "params"))
    trainer.save_states(str(tmp_path / "states"))

    net, trainer = build(second)
    net.load_parameters(str(tmp_path / "params"), ctx=second)
    trainer.load_states(str(tmp_path / "states"))
    two_steps(net, trainer, second)
    close(net.weight.data(), [[-(1 + 0.5 + 0.25 + 0.125)]])


# Keep this one last.


def test_backward_through_a_comparison_of_a_sliced_concat():
    """MXNet: segmentation fault."""
    a, b = rand(2, 3), rand(2, 3, seed=1)
    x = nd.array(a)
    x.attach_grad()
    with autograd.record():
        doubled = nd.concat(x, x * 2, dim=1).slice_axis(axis=1, begin=3, end=6)
        out = nd.broadcast_lesser_equal(doubled, nd.array(b)) * x
    out.backward()
    close(x.grad, (a * 2 <= b).astype("float32"))
