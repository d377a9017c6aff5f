"""A run that is saved, stopped and resumed equals an unbroken one."""

import collections
import copy
import itertools
import os
import pickle
import signal
import sys

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import MXNetError, amp, autograd, backends, gluon, nd
from gluonjax.gluon import nn
from tests.support import ROOT, assert_close, stack, train_step


def one():
    return nd.ones((1, 1))


def unit(**options):
    net = nn.Dense(1, in_units=1, use_bias=False)
    net.initialize("ones")
    return net, gluon.Trainer(net.collect_params(), "sgd", options)


class Plain:
    def __init__(self):
        self.rate = 1.0

    def __call__(self, updates):
        return self.rate

    def lower(self):
        self.rate /= 2


class Queued(mx.lr_scheduler.LRScheduler):
    def __init__(self):
        super().__init__()
        self.rates, self.inner = collections.deque([1.0, 0.5, 0.25]), Plain()
        self.random = np.random.default_rng(0)

    def __call__(self, updates):
        return self.rates[0] * self.inner.rate

    def lower(self):
        self.rates.popleft()
        self.inner.rate = self.random.random()


def _object(kind):
    schedule = kind()
    return schedule, schedule.lower


def _method():
    schedule = Plain()
    return schedule.__call__, schedule.lower


def _closure():
    rates = [1.0]
    return lambda updates: rates[-1], lambda: rates.append(rates[-1] / 2)


@pytest.mark.parametrize("make", [lambda: _object(Plain), lambda: _object(Queued), _method, _closure])
def test_a_schedule_of_ones_own_goes_on_where_it_was(make, tmp_path):
    (schedule, lower), (other, lower_other) = make(), make()
    (_, trainer), (_, resumed) = unit(lr_scheduler=schedule), unit(lr_scheduler=other)
    lower()
    trainer.save_states(tmp_path / "states")
    resumed.load_states(tmp_path / "states")
    assert resumed.learning_rate == trainer.learning_rate < 1
    lower(), lower_other()
    assert resumed.learning_rate == trainer.learning_rate < 0.5


def test_a_schedule_with_an_iterator_is_refused(tmp_path):
    schedule = Plain()
    schedule.rates = itertools.count()
    with pytest.raises(MXNetError, match="in place of the iterator"):
        unit(lr_scheduler=schedule)[1].save_states(tmp_path / "states")


def test_a_load_that_fails_leaves_the_schedule(tmp_path):
    schedule, other = Plain(), Plain()
    net, trainer = unit(lr_scheduler=schedule, momentum=0.5)
    train_step(trainer, net, one())
    schedule.lower()
    trainer.save_states(tmp_path / "states")
    wider = nn.Dense(2, in_units=1, use_bias=False)
    wider.initialize()
    with pytest.raises(MXNetError, match="another model"):
        gluon.Trainer(wider.collect_params(), "sgd", {"lr_scheduler": other}).load_states(tmp_path / "states")
    assert other.rate == 1


def loss_scale(trainer):
    with autograd.record(), amp.scale_loss(one(), trainer) as scaled:
        return scaled.asscalar()


@pytest.mark.parametrize("loads_first", [False, True])
def test_the_loss_scale_and_the_dropout_masks_go_on(loads_first, tmp_path):
    (net, trainer), (_, resumed) = unit(), unit()
    amp.init_trainer(trainer)
    trainer.compile(net)(one() * np.inf)
    trainer.save_states(tmp_path / "states")
    mask = nd.Dropout(nd.ones(64), mode="always")
    actions = [lambda: amp.init_trainer(resumed), lambda: resumed.load_states(tmp_path / "states")]
    for action in reversed(actions) if loads_first else actions:
        action()
    assert_close(nd.Dropout(nd.ones(64), mode="always"), mask)
    assert loss_scale(resumed) == loss_scale(trainer) == 2**15


def test_a_stored_file_with_a_schedule_a_loss_scale_and_a_random_state_opens():
    _, trainer = unit(lr_scheduler=Queued())
    amp.init_trainer(trainer)
    trainer.load_states(ROOT / "tests/formats/fixtures/gluonjax-1-run.states")
    drawn = nd.random.uniform().asscalar()
    mx.random.seed(7)
    assert drawn == nd.random.uniform().asscalar() and loss_scale(trainer) == 2**15
    assert trainer.learning_rate == 0.5 * np.random.default_rng(0).random()


def with_a_gain(value):
    @backends.register("learned_gain")
    def gain(symbol, args, aux):
        graph = backends.Graph(symbol, args, aux)

        def rule(node):
            if node.op == "FullyConnected":
                return mx.sym.broadcast_mul(node.symbol, graph.add_parameter("gain", one()))

        return graph.rewrite(rule)

    net, _ = unit()
    net.optimize_for(one(), backend="learned_gain")
    net.collect_params()["gain"].set_data(one() * value)
    return net


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_keeps_its_backends_and_has_its_own_parameters(clone):
    net = with_a_gain(5)
    twin = clone(net)
    net.collect_params()["gain"].set_data(one())
    assert (twin(one()).asscalar(), net(one()).asscalar()) == (5, 1)


def test_parameters_that_a_backend_added_are_saved(tmp_path):
    stack(with_a_gain(5)).save_parameters(tmp_path / "params")
    resumed = stack(with_a_gain(1))
    resumed.load_parameters(tmp_path / "params")
    assert resumed(one()).asscalar() == 5
    with pytest.raises(MXNetError, match="Call optimize_for first"):
        stack(unit()[0]).load_parameters(tmp_path / "params")


def test_a_trained_parameter_is_not_derived_again_from_the_one_that_it_replaced(tmp_path):
    @backends.register("doubling")
    def doubling(symbol, args, aux):
        name = next(name for name in args if name.endswith("weight"))
        args["double"] = args.pop(name) * 2
        return symbol(**{name: mx.sym.var("double")})

    (net, _), (resumed, _) = unit(), unit()
    net.save_parameters(tmp_path / "plain")
    for each in (net, resumed):
        each.optimize_for(one(), backend="doubling")
    net.collect_params()["double"].set_data(one() * 7)
    net.save_parameters(tmp_path / "trained")
    for name, expected in [("trained", 7), ("plain", 2)]:
        resumed.load_parameters(tmp_path / name)
        assert resumed(one()).asscalar() == expected


def test_a_handler_of_sigterm_sees_a_whole_step_and_may_exit():
    seen = []

    def schedule(updates):
        if updates == 2:
            signal.raise_signal(signal.SIGTERM)
        return 0.25

    def handler(*_):
        seen.append((trainer.optimizer.num_update, net.weight.data().asscalar()))
        sys.exit(143)

    net, trainer = unit(lr_scheduler=schedule)
    before = signal.signal(signal.SIGTERM, handler)
    try:
        with pytest.raises(SystemExit):
            for _ in range(5):
                train_step(trainer, net, one())
        assert signal.getsignal(signal.SIGTERM) is handler
    finally:
        signal.signal(signal.SIGTERM, before)
    assert seen == [(2, 0.5)] and net.weight.data().asscalar() == 0.5


def test_debug_nans_leaves_the_weights_to_inspect():
    net, trainer = unit(learning_rate=0.5)
    step = trainer.compile(lambda x: nd.log(net(x)) * net(x))
    step(one())
    with jax.debug_nans(True), pytest.raises(Exception, match="nan"):
        step(-one())
    assert (net.weight.data().asscalar(), trainer.optimizer.num_update) == (0.5, 1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_save_removes_what_a_killed_one_left_and_spares_one_in_progress(tmp_path, monkeypatch):
    arrays, path = [nd.array([1])], tmp_path / "net.params"
    if not (child := os.fork()):
        os.fsync = lambda _: os._exit(0)
        try:
            nd.save(path, arrays)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and len(os.listdir(tmp_path)) == 1

    def save_meanwhile(_):
        monkeypatch.undo()
        nd.save(path, [nd.array([2])])

    monkeypatch.setattr(os, "fsync", save_meanwhile)
    nd.save(path, arrays)
    assert os.listdir(tmp_path) == ["net.params"] and nd.load(path)[0].asscalar() == 1
