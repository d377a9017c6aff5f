"""Ctrl-C and failures leave a net and its trainer at a whole number of steps, or say what was lost."""

import signal

import jax
import numpy as np
import optax
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._core import interrupts
from gluonjax._core.interrupts import held
from gluonjax._core.settings import current_settings
from gluonjax._execution.xla.engine import CompiledKernel
from gluonjax.gluon import nn
from tests.soak import interrupting
from tests.soak.jobs import Heavy, Rehearsed
from tests.support import assert_close, train_step


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory):
    runs = {}

    def run(*case):
        # Runs are compared to the bit, and the engines round differently.
        if (key := (case, current_settings().engine)) not in runs:
            runs[key] = Rehearsed(*case, tmp_path_factory.mktemp("job"))
        return runs[key]

    return run


@pytest.mark.parametrize("compiled", [False, True])
def test_200_random_interrupts_leave_whole_steps(rehearsed, compiled):
    assert interrupting.at_random(rehearsed("adam", compiled), 200) > 0


@pytest.mark.parametrize(
    ("kind", "compiled", "stride"),
    [("adam", False, 11), ("adam", True, 11), ("contexts", False, 47), ("python", True, 31)],
)
def test_an_interrupt_at_any_line_leaves_whole_steps(rehearsed, kind, compiled, stride):
    assert interrupting.sweep(rehearsed(kind, compiled), stride) > 15


def test_an_interrupted_first_step_can_be_taken_again(rehearsed):
    assert interrupting.sweep_first_step(rehearsed("adam", True), "adam", 2, everywhere=False) > 0


def test_no_interrupt_leaves_a_scope_open():
    def enter_and_leave():
        with autograd.record(), autograd.predict_mode():
            pass

    with interrupting.ctrl_c_interrupts():
        for point in interrupting.points_of(enter_and_leave):
            assert interrupting.interrupted_at(point, enter_and_leave)
            assert not autograd.is_recording() and not autograd.is_training()


def test_an_interrupted_save_leaves_the_old_file_or_the_new(tmp_path):
    path, new = tmp_path / "arrays", [nd.array([2])]
    with interrupting.ctrl_c_interrupts():
        points = interrupting.points_of(lambda: nd.save(path, new))
        tidying = [point for point in points if point[0][0].endswith("files.py")][-4:]
        found = set()
        for point in points:
            nd.save(path, [nd.array([1])])
            interrupting.interrupted_at(point, lambda: nd.save(path, new))
            found.add(nd.load(path)[0].asscalar())
            assert list(tmp_path.iterdir()) == [path] or point in tidying
    assert found == {1, 2}


def test_a_held_interrupt_goes_to_the_users_handler_once_and_insisting_gets_through(monkeypatch):
    calls = []
    with interrupting.handling(signal.SIGINT, lambda *_: calls.append("handled")):
        for patience in (60, -1):
            monkeypatch.setattr(interrupts, "_PATIENCE_SECONDS", patience)
            with held:
                signal.raise_signal(signal.SIGINT)
                signal.raise_signal(signal.SIGINT)
                calls.append("whole")
    assert calls == ["whole", "handled", "handled", "whole"]


class Planted(Exception):
    pass


def fail(*arguments):
    raise Planted


@pytest.mark.parametrize(
    ("kind", "compiled"), [("adam", False), ("adam", True), ("contexts", False), ("python", True)]
)
def test_an_exception_in_a_scheduler_undoes_the_step(rehearsed, kind, compiled, monkeypatch):
    run = rehearsed(kind, compiled)
    scheduler = type(run.job.trainer.optimizer.lr_scheduler)
    rate = scheduler.__call__
    for _ in range(2):  # the rate falls at every other step
        run.job.step()
        with monkeypatch.context() as patch, pytest.raises(Planted):
            patch.setattr(scheduler, "__call__", lambda *arguments: fail(rate(*arguments)))
            run.job.step()
        run.check()


@pytest.mark.parametrize("compiled", [False, True])
def test_an_exception_in_the_last_weights_update_undoes_the_others(rehearsed, compiled, monkeypatch):
    run, update = rehearsed("python", compiled), Heavy.update

    def failing(self, index, *arguments):
        update(self, index, *arguments)
        if index == 2:
            fail()

    with monkeypatch.context() as patch, pytest.raises(Planted):
        patch.setattr(Heavy, "update", failing)
        run.job.step()
    run.check()


@pytest.mark.parametrize("compiled", [False, True])
def test_an_exception_while_tracing_leaves_nothing_behind(rehearsed, compiled):
    run = rehearsed("adam", compiled)
    run.job.net.hybridize()
    with run.job.net[1].register_forward_hook(fail), pytest.raises(Planted):
        run.job.step()
    run.check()
    run.job.step()
    run.check()


def fail_in_the_donating_call(job, monkeypatch, consumes):
    run = CompiledKernel.run

    def fail(kernel, values, *rest):
        for at in kernel.donated if consumes else ():
            values[at].delete()
        return run(kernel, [*values, "one argument too many"] if kernel.donated else values, *rest)

    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(CompiledKernel, "run", fail)
        job.step()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.xla
def test_a_call_that_fails_before_it_takes_any_memory_loses_nothing(rehearsed, compiled, monkeypatch):
    run = rehearsed("adam", compiled)
    fail_in_the_donating_call(run.job, monkeypatch, consumes=False)
    run.check()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.xla
def test_a_lost_parameter_says_to_reload_and_that_repairs_it(rehearsed, compiled, monkeypatch, tmp_path):
    run = rehearsed("adam", compiled)
    job, weight = run.job, run.job.params[0]
    job.step()
    array, row = weight.data(), weight.data()[0]
    row.asnumpy()
    fail_in_the_donating_call(job, monkeypatch, consumes=True)
    routes = [
        weight.data,
        array.asnumpy,
        array.copy,
        array.sum,
        array.to_jax,
        array.wait_to_read,
        row.asnumpy,
    ]
    routes += [job.step, lambda: job.net(nd.ones((4, 3))), lambda: repr(array)]
    routes += [
        lambda: job.net.save_parameters(tmp_path / "a"),
        lambda: job.trainer.save_states(tmp_path / "b"),
    ]
    for route in routes:
        with pytest.raises(mx.MXNetError, match=r"was lost.*TypeError.*reload"):
            route()
    assert not list(tmp_path.iterdir())
    weight.set_data(nd.ones((2, 3)))
    assert_close(row, [1, 1, 1])
    job.params[1].initialize(force_reinit=True)
    assert_close(job.params[1].data(), [1, 1])
    run.rewind()


def test_a_failure_on_the_device_says_to_reload():
    def update(grads, state, params):
        return jax.pure_callback(fail, grads, grads), state

    net = nn.Dense(1, in_units=3, use_bias=False)
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), optax.GradientTransformation(lambda params: (), update))
    with pytest.raises(Exception, match="callback"):
        train_step(trainer, net, nd.ones((4, 3)))
        net.weight.data().wait_to_read()
    with pytest.raises(mx.MXNetError, match="reload"):
        net.weight.data().asnumpy()
    net.weight.set_data(np.ones((1, 3)))
    assert_close(net(nd.ones((4, 3))), [[3]] * 4)


def test_an_array_that_jax_code_has_deleted_says_so():
    value = jax.device_put(np.ones(3, "float32"), jax.devices()[0])
    array = mx.from_jax(value)
    array.to_jax().delete()
    for route in (array.asnumpy, array.sum):
        with pytest.raises(mx.MXNetError, match="given away"):
            route()
