"""A program from the archive gives what a freshly lowered one does, and is found only for its own graph."""

import jax
import numpy as np
import optax
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._compiler import lowering
from gluonjax._execution.xla import archive, library, toolchain
from gluonjax._execution.xla.archive import Archive
from gluonjax.gluon import nn
from gluonjax.optimizer import _fused
from tests.support import assert_close, stack, train_step, weights


@pytest.fixture
def lowered(tmp_path, monkeypatch):
    """Opens an archive, and collects the operators that are lowered."""
    monkeypatch.setattr(Archive, "folder", None)
    monkeypatch.setattr(archive, "MANY_OPERATORS", 1)
    Archive.open(tmp_path)
    names, lower_node = [], lowering._lower_node

    def noting(op, *arguments):
        names.append(op.name)
        return lower_node(op, *arguments)

    monkeypatch.setattr(lowering, "_lower_node", noting)
    return names


def hybrid(function):
    net = nn.HybridLambda(function)
    net.hybridize()
    return net


def a_run():
    """As a new process would: training with a sparse table, dropout and statistics, then inference."""
    mx.random.seed(0)
    _fused._programs.clear()
    net = stack(nn.Embedding(9, 4, sparse_grad=True), nn.Conv1D(2, 2), nn.BatchNorm(), nn.Dropout(0.5))
    net.initialize()
    net.hybridize()
    ids = nd.array([[1, 5, 1], [7, 0, 2]])
    train_step(gluon.Trainer(net.collect_params(), "adagrad"), net, ids)
    return [net(ids), *weights(net)]


def test_a_second_run_lowers_nothing_and_a_damaged_entry_is_made_again(lowered, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Archive, "folder", None)
        expected = a_run()
    assert_close(a_run(), expected)
    lowered.clear()
    assert_close(a_run(), expected)
    assert lowered == []
    programs = [path for path in tmp_path.iterdir() if path.suffix != ".library"]
    largest = max(programs, key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-40])
    assert_close(a_run(), expected)
    assert lowered


@pytest.mark.skipif(not toolchain.c_compiler(), reason="this machine cannot have the C lowerings")
def test_a_program_that_calls_c_is_lowered_anew_where_that_cannot_be_built(lowered, monkeypatch):
    table, ids = np.arange(96, dtype="float32").reshape(6, 16), np.arange(2000) % 6

    def is_lowered():
        lowered.clear()
        assert_close(hybrid(lambda F, *arrays: -F.take(*arrays))(nd.array(table), nd.array(ids)), -table[ids])
        return bool(lowered)

    assert is_lowered() and not is_lowered()
    monkeypatch.setattr(library, "has_rows", lambda: False)
    assert is_lowered()


def test_a_new_backward_pass_of_an_archived_forward_pass(lowered):
    x = nd.array([1, 2])
    x.attach_grad()
    for head in (None, nd.array([3, 5])):
        with autograd.record():
            y = hybrid(lambda F, x: F.square(x) * x)(x)
        y.backward(head)
    assert_close(x.grad, np.array([9, 60]))


def test_numbers_attributes_wiring_dtypes_and_settings_tell_programs_apart(lowered):
    x = np.array([[1, 2], [4, 8]])
    for function, expected in [
        (lambda F, x: F.sum(x, axis=0) * 2, x.sum(0) * 2),
        (lambda F, x: F.sum(x, axis=0) * 3, x.sum(0) * 3),
        (lambda F, x: F.sum(x, axis=1) * 3, x.sum(1) * 3),
        (lambda F, x: F.square(x) - x, x * x - x),
        (lambda F, x: x - F.square(x), x - x * x),
    ]:
        assert_close(hybrid(function)(nd.array(x)), expected)
    assert hybrid(function)(nd.array(x, dtype="int32")).dtype == np.int32
    lowered.clear()
    with jax.default_matmul_precision("highest"):
        hybrid(function)(nd.array(x))
    assert "square" in lowered


def test_a_users_transformation_is_not_kept(lowered):
    for rate in (1.0, 2.0):
        net = nn.Dense(1, in_units=1, use_bias=False)
        net.initialize("zeros")
        gluon.Trainer(net.collect_params(), optax.sgd(rate)).compile(net)(nd.ones((1, 1)))
        assert_close(net.weight.data(), np.array([[-rate]]))


def test_a_fallback_warns_in_every_run(lowered):
    for _ in range(2):
        with pytest.warns(UserWarning, match="Storage type fallback"):
            hybrid(lambda F, x: F.exp(x) + 1)(nd.eye(2).tostype("csr"))


def test_it_opens_only_beside_source_files_and_passes_over_a_broken_link(tmp_path, monkeypatch):
    monkeypatch.setattr(Archive, "folder", None)
    monkeypatch.setattr(Archive, "code", "")
    monkeypatch.setattr(archive, "__file__", str(tmp_path / "_execution" / "xla" / "archive.py"))
    (tmp_path / ".#editing.py").symlink_to("nowhere")
    Archive.open(tmp_path)
    assert Archive.folder is None
    (tmp_path / "editing.py").touch()
    Archive.open(tmp_path)
    assert Archive.folder == tmp_path
