"""States outside a Trainer. MXNet 1.9.1 wrote the fixtures after one step of `sgd()` from [1, 2] to zero."""

import pickle
from collections import namedtuple
from pathlib import Path

import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd

FIXTURES = Path(__file__).parent / "fixtures"
SECOND_STEP = [-1.5, -3]


def sgd(rate=0.25):
    return mx.optimizer.SGD(learning_rate=rate, momentum=0.5)


def after_one_step():
    updater = mx.optimizer.get_updater(sgd())
    updater("w", nd.array([4, 8]), nd.array([1, 2]))
    return updater


def mxnet_file(whole):
    return FIXTURES / ("mxnet-updater-and-optimizer.states" if whole else "mxnet-updater.states")


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("from_mxnet", [False, True])
def test_an_updater_resumes_from_bytes_on_its_weights_context(from_mxnet, whole):
    updater, weight = mx.optimizer.get_updater(sgd(7 if whole else 0.25)), nd.zeros(2, mx.cpu(1))
    updater.set_states(mxnet_file(whole).read_bytes() if from_mxnet else after_one_step().get_states(whole))
    updater("w", nd.array([4, 8], mx.cpu(1)), weight)
    assert weight.asnumpy().tolist() == SECOND_STEP
    assert updater.states["w"].context == mx.cpu(1)


def test_an_updater_refuses_other_bytes_and_the_state_of_another_weight():
    updater = after_one_step()
    with pytest.raises(mx.MXNetError, match="not an optimizer's states"):
        updater.set_states(b"momentum")
    updater.set_states(updater.get_states())
    with pytest.raises(mx.MXNetError, match=r"state of 'w' is float32\[2\], where float32\[3\]"):
        updater("w", nd.ones(3), nd.ones(3))


@pytest.mark.parametrize("whole", [False, True])
def test_a_kvstore_reads_mxnets_states(whole):
    store, weight = mx.kv.create(), nd.zeros(2)
    store.init("w", weight)
    store.set_optimizer(sgd(7 if whole else 0.25))
    store.load_optimizer_states(mxnet_file(whole))
    store.pushpull("w", nd.array([4, 8]), weight)
    assert weight.asnumpy().tolist() == SECOND_STEP


Named = namedtuple("Named", "total")


@pytest.mark.parametrize("holder", [Named, dict])
def test_a_state_in_any_container_follows_its_parameter_to_another_context(holder):
    class Summing(mx.optimizer.Optimizer):
        def create_state(self, index, weight):
            return holder(total=weight * 0)

        def update(self, index, weight, grad, state):
            total = state["total"] if holder is dict else state.total
            total += grad
            weight[:] = total

    param = gluon.Parameter("weight", shape=2)
    param.initialize()
    trainer = gluon.Trainer([param], Summing())
    for ctx in (mx.cpu(0), mx.cpu(1)):
        param.reset_ctx(ctx)
        with autograd.record():
            loss = param.data() * 3
        loss.backward()
        trainer.step(1)
    assert param.data().asnumpy().tolist() == [6, 6]


def test_an_updater_that_has_updated_is_pickled_with_its_states():
    updater, weight = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=1, momentum=0.5)), nd.zeros(1)
    updater(0, nd.ones(1), weight)
    pickle.loads(pickle.dumps(updater))(0, nd.ones(1), weight)
    assert weight.asscalar() == -1 - (0.5 + 1)
