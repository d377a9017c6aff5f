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
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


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
