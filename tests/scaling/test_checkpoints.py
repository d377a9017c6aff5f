"""A checkpoint resumes a run, on any number of devices."""

import shutil
import sys
from pathlib import Path

import optax
import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from tests.scaling.models import NoisyRecommender, mesh_of
from tests.scaling.test_mesh import BY_ROW, START, Linear, X, part_shape
from tests.support import assert_close

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1"
"""Checkpoint 1 of `with_momentum()` on 8 devices, after one step."""


def with_momentum(mesh=None, **options):
    return Linear(mesh, "sgd", {"learning_rate": 0.25, "momentum": 0.5}, **options)


def after_two_steps():
    first = Linear.after(START, X)
    return Linear.after(first, X) + 0.5 * (first - START)


def test_a_run_resumes_on_another_number_of_devices(tmp_path):
    model = NoisyRecommender(mesh_of(8))
    assert model.step.load_checkpoint(tmp_path / "absent") is None
    model.train(range(3))
    model.step.save_checkpoint(tmp_path, 3)
    expected = model.train(range(3, 6))
    resumed = NoisyRecommender(mesh_of(2), seed=1)
    assert resumed.step.load_checkpoint(tmp_path) == 3
    tables = [resumed.net.user.weight.data(), *resumed.trainer._train_state.updates.states[0]]
    assert list(map(part_shape, tables)) == [(2048, 6)] * 3
    assert_close(resumed.train(range(3, 6)), expected)
    assert_close(resumed.weights(), model.weights())


def test_version_1_opens_on_one_device_and_settles_a_deferred_shape():
    model = with_momentum()
    model.net = gluon.nn.Dense(8, use_bias=False)
    model.net.initialize()
    trainer = gluon.Trainer(model.net.collect_params(), "sgd")
    step = trainer.compile(model.step._fn)
    assert step.load_checkpoint(VERSION_1) == 1
    step(nd.array(X))
    assert_close(model.net.weight.data(), after_two_steps())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_state_of_an_optax_transformation_resumes(dtype, tmp_path):
    optimizer, x = optax.sgd(optax.constant_schedule(0.25), momentum=0.5), nd.array(X, dtype=dtype)
    first, second = (Linear(mesh_of(8), optimizer, dtype=dtype, partition=BY_ROW) for _ in range(2))
    first.step(x)
    first.step.save_checkpoint(tmp_path, 1)
    second.step.load_checkpoint(tmp_path)
    second.step(x)
    assert_close(second.weight, after_two_steps(), atol=0, rtol=1e-12 if dtype == "float64" else 1e-4)


def test_the_newest_are_kept_and_an_unfinished_one_is_passed_over(tmp_path):
    model = with_momentum()
    for number in (1, 2, 3):
        model.step.save_checkpoint(tmp_path, number, keep=2)
    shutil.copytree(tmp_path / "3", tmp_path / "4.orbax-checkpoint-tmp")
    assert model.step.load_checkpoint(tmp_path) == 3
    with pytest.raises(mx.MXNetError, match=r"no checkpoint 1. It has \[2, 3\]"):
        model.step.load_checkpoint(tmp_path, 1)
    with pytest.raises(mx.MXNetError, match="already has checkpoint 3"):
        model.step.save_checkpoint(tmp_path, 3)
    model.step.save_checkpoint(tmp_path, 4)
    assert model.step.load_checkpoint(tmp_path) == 4


def test_a_load_that_fails_changes_nothing(tmp_path):
    with pytest.raises(mx.MXNetError, match="another model: 'fit_weight' is default float32"):
        with_momentum(dtype="float64").step.load_checkpoint(VERSION_1)
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    for data in tmp_path.glob("1/arrays/**/d/*"):
        data.write_bytes(data.read_bytes()[:20])
    model = with_momentum()
    with pytest.raises(mx.MXNetError, match=r"checkpoint 1 in .*: it is damaged"):
        model.step.load_checkpoint(tmp_path)
    assert_close(model.weight, START)
    assert model.trainer.optimizer.num_update == 0


def test_without_orbax_the_error_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "orbax.checkpoint", None)
    with pytest.raises(mx.MXNetError, match=r"gluonjax\[checkpoints\]"):
        with_momentum().step.save_checkpoint(tmp_path, 0)
