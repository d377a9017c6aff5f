"""A step that has run many times still notices all that its first call would."""

import copy
import gc
import sys
import weakref

import jax
import numpy as np
import optax
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._runtime.handle import storage_of
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack, train_step, weights

LOSS = gluon.loss.L2Loss()


class Run:
    """A net, its trainer and a batch. `step` is compiled, or is the plain loop."""

    def __init__(self, compiled, optimizer="sgd", options=None):
        rng = np.random.RandomState(0)
        self.net = stack(nn.Dense(4, "tanh", in_units=3), nn.Dense(2, in_units=4))
        self.net.initialize()
        self.params = list(self.net.collect_params().values())
        for param in self.params:
            param.set_data(rand(rng, *param.shape))
        self.x, self.y, self.scale, self.shift = rand(rng, 4, 3), rand(rng, 4, 2), 1.0, nd.zeros(1)
        if optimizer == "sgd":
            options = {"learning_rate": 0.1, "momentum": 0.9, "wd": 0.01}
        self.trainer = gluon.Trainer(self.params, optimizer, options)
        self.optimizer = self.trainer.optimizer

        def loss_of(x, y):
            return LOSS(self.net(x) + self.shift, y) * self.scale

        plain = lambda *batch: train_step(self.trainer, loss_of, *batch)  # noqa: E731
        self.take = self.trainer.compile(loss_of) if compiled else plain

    def steps(self, count=3):
        return [self.take(self.x, self.y).asnumpy() for _ in range(count)]


def reload_states(run, folder):
    run.trainer.save_states(folder / "states")
    run.steps()
    run.trainer.load_states(folder / "states")


def widen(run, _):
    run.net.cast("float64")
    run.x, run.y, run.shift = (each.astype("float64") for each in (run.x, run.y, run.shift))


def thaw_later(run, _):
    run.params[0].grad_req = "null"
    run.steps()
    run.params[0].grad_req = "write"


CHANGES = {
    "learning rate": lambda run, _: run.trainer.set_learning_rate(0.02),
    "momentum": lambda run, _: setattr(run.optimizer, "momentum", 0.1),
    "lazy_update": lambda run, _: setattr(run.optimizer, "lazy_update", False),
    "schedule": lambda run, _: setattr(run.optimizer, "lr_scheduler", lambda updates: 0.3 / updates),
    "lr_mult": lambda run, _: setattr(run.params[1], "lr_mult", 0.2),
    "wd_mult": lambda run, _: setattr(run.params[2], "wd_mult", 30),
    "hook": lambda run, _: setattr(run.optimizer, "_get_lrs", lambda keys: [0.01 * key for key in keys]),
    "freezing": lambda run, _: setattr(run.params[0], "grad_req", "null"),
    "thawing": thaw_later,
    "set_data": lambda run, _: run.params[0].set_data(nd.ones((4, 3))),
    "initialize": lambda run, _: run.net.initialize(mx.init.Constant(0.3), force_reinit=True),
    "cast": widen,
    "load_states": reload_states,
    "a number in Python": lambda run, _: setattr(run, "scale", 3.0),
    "an array in Python": lambda run, _: setattr(run, "shift", nd.ones(1)),
    "a write to that array": lambda run, _: run.shift.__iadd__(2),
    "a new layer": lambda run, _: run.net.add(nn.Activation("sigmoid")),
    "a batch of views": lambda run, _: setattr(run, "x", nd.concat(run.x * 2, run.x, dim=0)[:4]),
    "a shorter batch": lambda run, _: vars(run).update(x=run.x[:3], y=run.y[:3]),
    "a weight as the batch": lambda run, _: setattr(run, "x", run.params[0].data().detach()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_between_steps_has_the_effect_that_it_has_in_the_plain_loop(change, tmp_path):
    found = []
    for compiled in (True, False):
        run = Run(compiled)
        run.steps()
        CHANGES[change](run, tmp_path)
        found.append([*run.steps(), *weights(run.net)])
    assert_close(*found)


@pytest.mark.parametrize("name", ["adam", "nadam", "optax"])
def test_warm_steps_count_their_updates(name):
    compiled, plain = (Run(each, optax.adam(0.01) if name == "optax" else name) for each in (True, False))
    assert_close([*compiled.steps(6), *weights(compiled.net)], [*plain.steps(6), *weights(plain.net)])
    assert compiled.optimizer.num_update == 6


def test_a_copy_of_a_weight_and_a_tape_keep_their_values():
    run = Run(True)
    run.steps()
    before = weights(run.net)
    kept = run.params[0].data().copy()
    run.steps(2)
    assert_close(kept, before[0])
    (probe := nd.ones((1, 4))).attach_grad()
    expected = run.params[2].data().asnumpy().sum(0, keepdims=True)
    with autograd.record():
        output = run.net[1](probe)
    run.steps(2)
    output.backward()
    assert_close(probe.grad, expected)


def test_a_step_that_fails_changes_nothing():
    run = Run(True, "adam")
    run.steps()
    before = weights(run.net)
    run.optimizer.lr_scheduler = lambda updates: 1 / (updates - 4)
    with pytest.raises(ZeroDivisionError):
        run.steps(1)
    assert run.optimizer.num_update == 3
    assert_close(weights(run.net), before, rtol=0, atol=0)


def test_a_batch_with_a_fault_makes_no_update():
    run = Run(True)
    run.steps()
    before, x = weights(run.net), run.x
    take = nn.HybridLambda(lambda F, x, rows: F.take(x, rows, mode="raise"))
    take.hybridize()
    with pytest.raises(IndexError):
        run.take(take(x, nd.array([0, 1, 2, 9])), run.y).asnumpy()
    assert_close(weights(run.net), before, rtol=0, atol=0)


def test_nan_debugging_can_begin_late():
    run = Run(True)
    run.steps()
    run.x = run.x * np.nan
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        run.steps(1)


def test_a_step_keeps_neither_its_batch_nor_states_that_were_replaced(tmp_path):
    run = Run(True)
    run.take(run.x[:2], run.y[:2])
    run.steps()
    state = gluon.trainer.train_state_of(run.trainer).updates.states[0]
    gone = [weakref.ref(each) for each in (run.x, state, storage_of(state).value)]
    del state
    run.x = run.x + 1
    run.trainer.save_states(tmp_path / "states")
    run.trainer.load_states(tmp_path / "states")
    run.steps(1)
    gc.collect()
    assert [each() for each in gone] == [None] * 3


def test_a_copy_of_a_trained_optimizer_has_only_its_settings():
    run = Run(True)
    names = set(vars(run.optimizer))
    run.steps()
    assert set(vars(copy.deepcopy(run.optimizer))) - names <= {"_first_updates", "_rescaling"}


def test_a_warm_step_makes_no_call_in_python_for_a_weight_before_it_starts_the_program():
    def calls(layers):
        net = stack(*(nn.Dense(2, in_units=2) for _ in range(layers)))
        net.initialize()
        step, x, seen = gluon.Trainer(net.collect_params(), "adam").compile(net), nd.ones((3, 2)), []
        for _ in range(4):
            step(x)
        sys.setprofile(lambda frame, event, _: event == "call" and seen.append(frame.f_code.co_qualname))
        try:
            step(x)
        finally:
            sys.setprofile(None)
        return seen[: seen.index("CompiledKernel.run")]

    assert calls(1) == calls(8)


def test_an_argument_that_was_a_weight_at_first_is_not_taken_for_one_later():
    found = []
    for compiled in (True, False):
        run = Run(compiled)
        run.take(run.params[0].data(), run.y)
        found.append([*run.steps(), *weights(run.net)])
    assert_close(*found)


class Model:
    def __init__(self):
        self.net = nn.Dense(1, use_bias=False, in_units=1, weight_initializer="zeros")
        self.net.initialize()
        self.step = gluon.Trainer(self.net.collect_params(), "sgd", {"learning_rate": 1}).compile(self.loss)

    def loss(self, x):
        return self.net(x)


def test_a_copy_of_a_warm_step_trains_the_copy_of_its_net():
    model, x = Model(), nd.ones((1, 1))
    for _ in range(3):
        model.step(x)
    other = copy.deepcopy(model)
    other.step(x)
    assert_close([model.net.weight.data(), other.net.weight.data()], [[[-3]], [[-4]]])
