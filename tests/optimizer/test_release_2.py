"""What MXNet 2 added to optimizers."""

import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from tests.support import assert_close, train_step


@pytest.mark.parametrize(
    ("name", "settings", "recorded"),
    [
        ("adabelief", {"use_fused_step": True}, [0.6727795, -2.0806038, 0.5620955]),
        ("adabelief", {"correct_bias": False}, [-0.2679622, -2.1898584, 0.6129632]),
        ("lans", {"aggregate_num": 4}, [0.4660444, -1.9181464, 0.4736755]),
        ("lans", {"upper_bound": 1.5}, [0.6441163, -1.9464467, 0.4816839]),
    ],
)
def test_three_steps_give_what_mxnet_gave(name, settings, recorded):
    common = {"learning_rate": 0.1, "wd": 0.2, "rescale_grad": 0.5, "clip_gradient": 0.6}
    optimizer, weight = mx.optimizer.create(name, **common, **settings), nd.array([1, -2, 0.5])
    state = optimizer.create_state(0, weight)
    for grad in ([1, 2, -3], [0.5, -1, 1], [0, 0.3, 2]):
        optimizer.update([0], [weight], [nd.array(grad)], [state])
    assert_close(weight, recorded)


def test_epsilon_reaches_adamax_and_lars():
    optimizer, weight = mx.optimizer.Adamax(1, epsilon=2), nd.zeros(3)
    optimizer.update(0, weight, nd.full(3, 2), optimizer.create_state(0, weight))
    assert_close(weight, [-0.5] * 3)
    assert mx.optimizer.LARS(epsilon=0.5).eps == 0.5


@pytest.mark.parametrize("base", [mx.optimizer.Optimizer, mx.optimizer.SGD])
@pytest.mark.parametrize(("fused", "expected"), [(False, 3), (True, 5)])
def test_a_subclass_may_define_its_steps_on_lists(base, fused, expected):
    class Setter(base):
        def step(self, indices, weights, grads, states):
            weights[0][:] = 3

        def fused_step(self, indices, weights, grads, states):
            weights[0][:] = 5

    net = gluon.nn.Dense(1, use_bias=False)
    net.initialize()
    train_step(gluon.Trainer(net.collect_params(), Setter(use_fused_step=fused)), net, nd.ones((1, 1)))
    assert net.weight.data().asscalar() == expected
