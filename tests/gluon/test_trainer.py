import copy
import pickle

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, train_step


def test_gradients_of_several_contexts_are_summed():
    contexts = [mx.cpu(0), mx.cpu(1), mx.cpu(2)]
    net = nn.Dense(1, use_bias=False)
    net.initialize("zeros", contexts)
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    with autograd.record():
        outputs = [net(part) for part in gluon.utils.split_and_load(np.arange(6.0)[:, None], contexts)]
    autograd.backward(outputs)
    trainer.step(6)
    assert [each.context for each in net.weight.list_data()] == contexts
    assert_close(net.weight.list_data(), [[[-2.5]]] * 3)


def test_accumulated_gradients_make_one_step():
    net = nn.Dense(1, in_units=1, use_bias=False)
    net.initialize("zeros")
    net.weight.grad_req = "add"
    for value in (1, 2):
        with autograd.record():
            out = net(nd.array([[value]]))
        out.backward()
    gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).step(2)
    net.zero_grad()
    assert_close([net.weight.data(), net.weight.grad()], [[[-1.5]], [[0]]])


def test_momentum_follows_a_move_and_restarts_after_a_cast():
    net = nn.Dense(1, in_units=1, use_bias=False)
    net.initialize("zeros")
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1, "momentum": 0.5})
    train_step(trainer, net, nd.ones((1, 1)))
    net.reset_ctx(mx.cpu(1))
    train_step(trainer, net, nd.ones((1, 1), mx.cpu(1)))
    net.cast("float64")
    train_step(trainer, net, nd.ones((1, 1), mx.cpu(1), "float64"))
    assert_close(net.weight.data(), [[-(1 + 1.5 + 1)]])


def test_clip_global_norm_scales_all_arrays_together():
    arrays = [nd.array([3, 0]), nd.array([[4]], mx.cpu(1))]
    assert gluon.utils.clip_global_norm(arrays, 10) == pytest.approx(5)
    assert gluon.utils.clip_global_norm(arrays, 1) == pytest.approx(5)
    assert_close(arrays, [[0.6, 0], [[0.8]]])


@pytest.mark.parametrize("options", [{"kvstore": "dist_async"}, {"compression_params": {"type": "2bit"}}])
def test_what_is_not_supported_is_named(options):
    with pytest.raises(mx.MXNetError, match=f"{next(iter(options))}.*not supported"):
        gluon.Trainer([], "sgd", **options)


def test_a_failed_step_puts_back_states_that_are_kept_in_a_dict():
    class Failing(mx.optimizer.Optimizer):
        def create_state(self, index, weight):
            return {"sum": sums[index]}

        def update(self, index, weight, grad, state):
            state["sum"][:] = state["sum"] + 1
            if index == 1:
                raise ZeroDivisionError

    net, sums = nn.Dense(1, in_units=1), [nd.zeros(1), nd.zeros(1)]
    net.initialize()
    with pytest.raises(ZeroDivisionError):
        train_step(gluon.Trainer(net.collect_params(), Failing()), net, nd.ones((1, 1)))
    assert_close(sums, [[0], [0]])


def unit_layer():
    layer = nn.Dense(1, in_units=1, use_bias=False)
    layer.initialize("ones")
    return layer


@pytest.mark.parametrize("route", ["step", "update", "compile"])
def test_trainers_that_share_an_optimizer_keep_their_own_multipliers(route):
    frozen, decaying, optimizer = unit_layer(), unit_layer(), mx.optimizer.SGD(learning_rate=0.25, wd=1)
    frozen.weight.lr_mult, frozen.weight.wd_mult, decaying.weight.wd_mult = 0, 0, 2
    pairs = [(net, gluon.Trainer(net.collect_params(), optimizer)) for net in (frozen, decaying)]
    for net, trainer in pairs:
        if route == "compile":
            trainer.compile(net)(nd.ones((1, 1)))
        else:
            with autograd.record():
                loss = net(nd.ones((1, 1)))
            loss.backward()
            getattr(trainer, route)(1)
    assert [net.weight.data().asscalar() for net, _ in pairs] == [1, 0.25]


def test_a_new_trainer_does_not_divide_by_the_last_ones_batch_size():
    optimizer = mx.optimizer.SGD(learning_rate=1, rescale_grad=0.5)
    for net in (unit_layer(), unit_layer()):
        train_step(gluon.Trainer(net.collect_params(), optimizer), net, nd.ones((4, 1)))
        assert net.weight.data().asscalar() == 0.5


def test_a_copy_of_a_trainer_follows_its_parameters_multipliers():
    net = unit_layer()
    net.weight.lr_mult = 0.5
    net, trainer = copy.deepcopy((net, gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})))
    train_step(trainer, net, nd.ones((1, 1)))
    assert net.weight.data().asscalar() == 0.5


def test_a_trainer_that_has_taken_a_step_is_pickled_with_its_momentum():
    net = unit_layer()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25, "momentum": 0.5})
    train_step(trainer, net, nd.ones((1, 1)))
    net, trainer = pickle.loads(pickle.dumps((net, trainer)))
    train_step(trainer, net, nd.ones((1, 1)))
    assert net.weight.data().asscalar() == 1 - 0.25 - (0.125 + 0.25)


def test_a_subclass_may_change_the_scale_as_in_mxnet():
    class Averaging(gluon.Trainer):
        def __init__(self, params):
            super().__init__(params, "sgd", {"learning_rate": 1})
            self._scale /= 4

    net = unit_layer()
    trainer = Averaging(net.collect_params())
    train_step(trainer, net, nd.ones((1, 1)))
    assert (trainer._params, trainer._optimizer.rescale_grad) == ([net.weight], 0.25)
    assert net.weight.data().asscalar() == 0.75
