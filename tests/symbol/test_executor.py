import numpy as np
import pytest

import gluonjax as mx
from gluonjax import MXNetError, nd, sym
from tests.support import assert_close


@pytest.fixture
def executor():
    graph = sym.FullyConnected(sym.var("data"), num_hidden=1, no_bias=True, name="fc")
    bound = graph.simple_bind(mx.cpu(), {"fc_weight": "write"}, data=(1, 2))
    bound.copy_params_from({"fc_weight": nd.array([[1, 10]])})
    return bound


def test_outputs_are_overwritten_and_gradients_follow_a_prediction(executor):
    (output,) = executor.outputs
    executor.forward(data=np.array([[2, 3]]))
    executor.backward(nd.array([[2]]))
    assert_close([output, executor.grad_dict["fc_weight"]], [np.array([[32]]), np.array([[4, 6]])])
    assert executor.grad_dict["data"] is None


def test_a_reshaped_executor_shares_the_weights(executor):
    with pytest.raises(AssertionError, match="allow_up_sizing"):
        executor.reshape(data=(3, 2))
    larger = executor.reshape(allow_up_sizing=True, data=(3, 2))
    executor.arg_dict["fc_weight"][:] = 2
    assert_close(larger.forward(data=nd.ones((3, 2))), [np.full((3, 1), 4)])


def test_mistakes_are_named(executor):
    with pytest.raises(ValueError, match=r"data needs an array of shape \(1, 2\)"):
        executor.forward(data=nd.ones((2, 2)))
    with pytest.raises(MXNetError, match="group2ctx is not supported"):
        sym.var("a").bind(mx.cpu(), [nd.ones(1)], group2ctx={"one": mx.cpu()})


def test_bilinear_upsampling_makes_its_own_filter():
    data = sym.var("data")
    net = mx.gluon.SymbolBlock(sym.UpSampling(data, scale=2, sample_type="bilinear", num_filter=1), data)
    net.initialize()
    taps = [0.25, 0.75, 0.75, 0.25]
    impulse = nd.array([[[[0, 0, 0], [0, 1, 0], [0, 0, 0]]]])
    assert_close(net(impulse)[0, 0, 1:5, 1:5], np.outer(taps, taps))
