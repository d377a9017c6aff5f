"""On a CPU, compiled code reads a batch where NumPy has it. What comes again is uploaded."""

import numpy as np
import pytest

from gluonjax import autograd, gluon, nd
from gluonjax._core.modes import modes, using_modes
from gluonjax._core.settings import Engine
from gluonjax._runtime import cell
from tests.support import assert_close, train_step


@pytest.fixture
def uploads(monkeypatch):
    """The shape of each array that is uploaded."""
    shapes, place = [], cell._place
    monkeypatch.setattr(cell, "_place", lambda x, spec: (shapes.append(spec.shape), place(x, spec))[1])
    return shapes


@pytest.mark.xla
def test_batches_are_never_uploaded_and_weights_and_constants_once(uploads):
    layer, constant = gluon.nn.Dense(3, in_units=2, use_bias=False), nd.array(np.ones((1, 3)))
    layer.initialize()
    layer.hybridize()
    trainer = gluon.Trainer(layer.collect_params(), "sgd")
    for _ in range(4):
        train_step(trainer, lambda x: layer(x) * constant, nd.array(np.ones((5, 2))))
    assert sorted(uploads) == [(1, 3), (3, 2)]


@pytest.mark.xla
def test_a_head_gradient_that_comes_again_is_uploaded_once(uploads):
    x, head = nd.array(np.ones((2, 1))), nd.array(np.full((2, 3), 5))
    x.attach_grad()
    for _ in range(4):
        with autograd.record():
            y = nd.exp(x.broadcast_to((2, 3)) - 1)
        y.backward(head)
    assert uploads.count((2, 3)) == 1
    assert_close(x.grad, np.full((2, 1), 15))


def test_a_write_in_numpy_does_not_reach_a_call_that_has_the_array(change, monkeypatch):
    monkeypatch.delenv("GLUONJAX_ENGINE", raising=False)
    change()
    x, weight = nd.array(np.ones((300, 300))), nd.array(np.ones((300, 300)))
    weight.attach_grad()
    with using_modes(recording=True, training=True):
        modes.engine = Engine.XLA
        product = x * weight
    with using_modes(recording=False, training=False):
        modes.engine = Engine.NUMPY
        x += 1
    product.backward()
    assert (product.asnumpy() == 1).all() and (weight.grad.asnumpy() == 1).all() and (x.asnumpy() == 2).all()


@pytest.mark.xla
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_second_derivative_reads_the_batch_again(dtype):
    x, weight = (nd.array(each, dtype=dtype) for each in ([1 + 2**-20, 3], [2, 5]))
    weight.attach_grad()
    with autograd.record():
        (slope,) = autograd.grad(x * (weight * weight), [weight], create_graph=True)
    slope.backward()
    assert weight.grad.dtype == np.dtype(dtype)
    assert_close(weight.grad, np.array([2 + 2**-19, 6]), rtol=0, atol=0)
