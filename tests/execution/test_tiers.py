"""Programs start in NumPy, move to XLA when that pays, and show no seam between the two."""

import gc
import os
import subprocess
import sys
import threading
import warnings
from unittest.mock import Mock

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._core import settings
from gluonjax._core.modes import modes
from gluonjax._core.settings import Engine
from gluonjax._execution import estimates, tiers
from gluonjax._execution.kernel import DEVICE
from gluonjax._execution.xla import maps
from gluonjax.gluon import nn
from tests.support import ROOT, Compilations, assert_close, assert_differs, rand, stack, train_step, weights


@pytest.fixture
def compiles(change):
    """Counts compilations, with the default choice of engine and no call counted so far."""
    change(engine=None)
    with Compilations() as counter:
        yield counter


@pytest.fixture
def cheap_compiling(monkeypatch):
    monkeypatch.setattr(estimates, "_COMPILATION", 1e-3)
    monkeypatch.setattr(estimates, "_LOOP", 1e-5)
    monkeypatch.setattr(estimates, "_C_LIBRARY", 0)  # or it would matter whether an earlier test needed that


def small_net(hybrid=True):
    layers = nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.GlobalAvgPool2D()
    net = stack(*layers, nn.Dropout(0.3), nn.Dense(8, "tanh"), nn.Dropout(0.2), nn.Dense(3))
    net.initialize(mx.init.Xavier())
    net.hybridize(hybrid)
    return net


def trained(steps, hybrid=True):
    mx.random.seed(1)
    rng, net, loss_fn = np.random.RandomState(0), small_net(hybrid), gluon.loss.SoftmaxCrossEntropyLoss()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9, "learning_rate": 0.05})
    for _ in range(steps):
        train_step(trainer, lambda x, y: loss_fn(net(x), y), rand(rng, 8, 2, 6, 6), nd.arange(8) % 3)
    return net


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_short_training_on_ever_new_shapes_compiles_nothing(hybrid, compiles, rng):
    net = small_net(hybrid)
    trainer = gluon.Trainer(net.collect_params(), "adam")
    for size in range(2, 20):
        train_step(trainer, lambda x: net(x) ** 2, rand(rng, size, 2, 4 + size % 5, 6))
    assert compiles.take() == 0


def test_sparse_training_on_ever_new_shapes_compiles_nothing(compiles):
    table = nn.Embedding(300, 2, sparse_grad=True, weight_initializer="zeros")
    table.initialize()
    trainer, counts = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 1}), np.zeros(300)
    for size in range(2, 30):
        ids, others = np.arange(size) * 7 % 11, np.arange(size + 3) + 200
        with autograd.record():
            loss = table(nd.array(ids)).sum() + table(nd.array(others)).sum()
        loss.backward()
        trainer.step(1)
        counts += np.bincount([*ids, *others], minlength=300)
    assert_close(table.weight.data(), -np.stack([counts, counts], 1))
    assert compiles.take() == 0


def test_small_operators_stay_in_numpy(compiles, cheap_compiling):
    x = nd.ones((16, 16))
    for _ in range(2000):
        y = nd.tanh(nd.dot(x, x) * 0.01 + x)
    assert_close(y, np.full((16, 16), np.tanh(1.16)))
    assert compiles.take() == 0


def test_a_hot_block_is_compiled_once_and_says_so(compiles, cheap_compiling):
    net, x = small_net(), nd.ones((64, 2, 16, 16))
    first = net(x)
    assert compiles.take() == 0
    assert "runs in NumPy" in net._repr_html_()
    for _ in range(50):
        last = net(x)
    assert compiles.take() == 1
    assert_close(last, first)
    assert "compiled by XLA" in net._repr_html_()
    records = mx.profiler.compilations(net)
    assert [(each.engine, each.compiled) for each in records] == [("NumPy", False), ("XLA", True)]
    assert "often enough" in records[1].reason
    net(x[:5])
    assert compiles.take() == 0


def test_what_numpy_has_freed_is_given_back_once_when_xla_takes_over(compiles, cheap_compiling, monkeypatch):
    net, x, compiled_by_then = small_net(), nd.ones((64, 2, 16, 16)), []
    monkeypatch.setattr(
        tiers, "heap", Mock(release_free_pages=lambda: compiled_by_then.append(compiles.take()))
    )
    for _ in range(50):
        net(x)
    assert compiled_by_then == [0] and compiles.take() == 1


def test_a_small_operator_follows_a_compiled_block_but_stays_in_numpy_on_its_own(compiles, cheap_compiling):
    net, x = small_net(), nd.ones((64, 2, 16, 16))
    for _ in range(50):
        after_the_block = nd.exp(net(x))
    assert compiles.take() == 2
    assert not isinstance(after_the_block._cell.value, np.ndarray)
    assert isinstance(nd.exp(nd.ones((64, 3)))._cell.value, np.ndarray)


def test_a_net_that_has_met_several_shapes_in_numpy_compiles_for_each(compiles, change, rng):
    net = stack(nn.Conv2D(3, 3), nn.BatchNorm(), nn.Conv2D(2, 1), nn.MaxPool2D())
    net.initialize()
    net.hybridize()
    inputs = [rand(rng, 1, 2, size, size) for size in (5, 6, 7)]
    expected = list(map(net, inputs))
    change(engine=Engine.XLA)
    assert_close(list(map(net, inputs)), expected)
    assert compiles.take() == 3


def test_a_compiled_step_is_compiled_at_once(compiles):
    net = nn.Dense(1, in_units=2)
    net.initialize()
    gluon.Trainer(net.collect_params(), "sgd").compile(net)(nd.ones((1, 2)))
    assert compiles.take() == 1


@pytest.mark.parametrize("hybrid", [False, True])
def test_training_with_dropout_is_the_same_on_both_engines_and_across_a_promotion(
    hybrid, change, compiles, monkeypatch
):
    in_numpy = weights(trained(6, hybrid))
    assert compiles.take() == 0
    calls = {}

    def in_the_third_call(self, *_):
        calls[self] = calls.get(self, 0) + 1
        return calls[self] == 3

    monkeypatch.setattr(tiers.Tiers, "_is_due", in_the_third_call)
    monkeypatch.setattr(tiers.Tiers, "_is_best_in_numpy", lambda _: False)
    change(engine=None)
    assert_close(weights(trained(6, hybrid)), in_numpy)
    assert compiles.take() > 0
    change(engine=Engine.XLA)
    assert_close(weights(trained(6, hybrid)), in_numpy)
    assert_differs(weights(trained(5, hybrid))[0], in_numpy[0])


@pytest.mark.parametrize("kind", [gluon.rnn.LSTM, gluon.rnn.GRU])
def test_dropout_between_recurrent_layers_is_the_same_on_both_engines(kind, change, rng):
    net, x, found = (
        stack(nn.Dropout(0.2), kind(5, 3, dropout=0.4, bidirectional=True)),
        rand(rng, 4, 3, 2),
        [],
    )
    net.initialize(mx.init.Uniform(1))
    net.hybridize()
    net(x)
    x.attach_grad()
    for engine in Engine:
        change(engine=engine)
        mx.random.seed(2)
        with autograd.record():
            y = net(x)
        y.backward()
        found.append([each.asnumpy() for each in (y, x.grad, net[1].l0_i2h_weight.grad())])
    assert_close(*found)
    assert_differs(found[0][0], net(x))


def test_a_backward_pass_stays_on_the_engine_of_its_forward_pass(compiles, cheap_compiling):
    x, results = nd.ones((500, 500)), []
    x.attach_grad()
    with autograd.record():
        for scale in range(60):
            results.append(nd.square(x * scale))
    assert compiles.take() > 0
    autograd.backward(results)
    assert_close(x.grad, np.full((500, 500), 2 * (np.arange(60) ** 2).sum()))


REPEATS = """
import hashlib, mxnet as mx
mx.random.seed(0)
x = mx.nd.random.uniform(shape=(1000, 1000))
for _ in range(200):
    x = mx.nd.expm1(mx.nd.sin(x * 5))
print(hashlib.sha256(x.asnumpy()).hexdigest(), type(x._cell.value).__module__)
"""


def test_a_program_repeats_to_the_bit_with_an_empty_cache_and_a_full_one(tmp_path):
    (tmp_path / "chaos.py").write_text(REPEATS)
    command = [sys.executable, "-m", "gluonjax", "run", tmp_path / "chaos.py"]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "GLUONJAX_ENGINE": ""}
    first, second = (subprocess.check_output(command, cwd=ROOT, env=environment, text=True) for _ in range(2))
    assert first == second
    assert "jax" in first.split()[1]


def test_loader_threads_stay_in_numpy(compiles, cheap_compiling):
    dataset = gluon.data.SimpleDataset([nd.ones((400, 400))] * 60).transform(lambda x: nd.exp(x).sum())
    batches = list(gluon.data.DataLoader(dataset, 10, num_workers=2, thread_pool=True))
    assert_close(batches[-1], np.full((10, 1), 160_000 * np.e))
    assert compiles.take() == 0


def test_numpy_gives_no_warnings(compiles):
    x = nd.array([0, -1, 1e38])
    x.attach_grad()
    with warnings.catch_warnings(action="error"), np.errstate(all="raise"):
        with autograd.record():
            y = nd.log(x) / x + x * 1e300
        y.backward()
        assert np.isnan(y.asnumpy()[:2]).all()


@pytest.mark.parametrize(("name", "count"), [("numpy", 0), ("XLA", 2)])
def test_the_environment_pins_the_engine(name, count, compiles, cheap_compiling, monkeypatch):
    monkeypatch.setenv("GLUONJAX_ENGINE", name)
    monkeypatch.setattr(settings, "_chosen", {})
    settings.change_settings()
    nd.cos(nd.ones(3))
    for _ in range(40):
        nd.cos(nd.ones((500, 500)))
    assert compiles.take() == count


def test_an_unknown_engine_is_refused(change, monkeypatch):
    monkeypatch.setenv("GLUONJAX_ENGINE", "torch")
    change()
    with pytest.raises(ValueError, match=r"GLUONJAX_ENGINE is 'torch'.*numpy or xla"):
        nd.ones(1) + 1


def test_slices_of_what_xla_has_computed_compile_nothing_and_leave_it_free_to_be_donated(compiles):
    net = nn.Dense(4, in_units=4, use_bias=False)
    net.initialize()
    step = gluon.Trainer(net.collect_params(), "sgd").compile(net)
    step(nd.ones((1, 4))).wait_to_read()
    compiles.take()
    weight = net.weight.data()
    address, before = weight._cell.value.unsafe_buffer_pointer(), weight.asnumpy()
    parts = [weight[:, :count] for count in (1, 2, 3)] + [weight.T]
    step(nd.ones((1, 4))).wait_to_read()
    assert weight._cell.value.unsafe_buffer_pointer() == address
    assert_close(parts, [before[:, :1], before[:, :2], before[:, :3], before.T])
    assert compiles.take() == 0


def test_a_rare_shape_does_not_bring_a_large_compiled_table_to_the_host(compiles, monkeypatch):
    monkeypatch.setattr(estimates, "_MOVED_BYTE", 1e-3)
    table = nn.Embedding(1000, 4, sparse_grad=True)
    table.initialize()
    trainer = gluon.Trainer(table.collect_params(), "sgd")
    trainer.compile(table)(nd.arange(8))
    address = table.weight.data()._cell.value.unsafe_buffer_pointer()
    train_step(trainer, table, nd.arange(5))
    assert table.weight.data()._cell.value.unsafe_buffer_pointer() == address


def test_a_sparse_update_follows_a_compiled_lookup_at_once(compiles, monkeypatch):
    table = nn.Embedding(300_000, 4, sparse_grad=True, weight_initializer="zeros")
    table.initialize()
    trainer, addresses = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 1}), []
    for _ in range(5):
        with autograd.record(), monkeypatch.context() as hot:
            hot.setattr(modes, "engine", Engine.XLA)
            rows = table(nd.arange(8))
        rows.backward()
        trainer.step(1)
        addresses.append(table.weight.data()._cell.on_host().ctypes.data)
    assert compiles.take() == 3  # the lookup, its gradient and the update
    assert len(set(addresses[1:])) == 1
    assert_close(table.weight.data()[7:9], [[-5] * 4, [0] * 4])


def test_a_table_that_a_compiled_lookup_has_taken_never_comes_back(compiles, monkeypatch):
    table = nn.Embedding(300_000, 4, sparse_grad=True, weight_initializer="zeros")
    table.initialize()
    trainer = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 1})
    with autograd.record(), monkeypatch.context() as hot:
        hot.setattr(modes, "engine", Engine.XLA)
        rows = table(nd.arange(8))
    rows.backward()
    trainer.step(1)
    assert table.weight.data()._cell.place is DEVICE
    assert_close(table.weight.data()[7:9], [[-1] * 4, [0] * 4])


def test_a_csr_batch_counts_by_its_entries_and_not_by_its_width(compiles, cheap_compiling, rng):
    columns, table = np.sort(rng.choice(1000, (512, 1)) + np.arange(0, 8000, 1000)), rand(rng, 8000, 64)
    parts = np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 8)
    batch = nd.sparse.csr_matrix(parts, shape=(512, 8000), dtype="float32")
    for _ in range(4):
        product = nd.dot(batch, table)
    assert compiles.take() == 1
    assert_close(product, table.asnumpy()[columns].sum(1))


def test_shapes_that_come_once_do_not_push_out_compiled_code(compiles, cheap_compiling, monkeypatch):
    monkeypatch.setattr(tiers, "KERNELS_PER_PROGRAM", 4)
    net, hot = small_net(), nd.ones((64, 2, 16, 16))
    for _ in range(50):
        net(hot)
    assert compiles.take() == 1
    for size in range(1, 20):
        net(nd.ones((size, 2, 3, 3)))
    for _ in range(50):
        net(hot)
    assert compiles.take() == 0


def test_compiled_code_is_dropped_when_memory_maps_run_out_the_least_used_first(compilations, monkeypatch):
    monkeypatch.setattr(tiers, "_compiled", type(tiers._compiled)())
    monkeypatch.setattr(maps, "are_left", lambda count: len(tiers._compiled) < 3)
    net = nn.Activation("tanh")
    net.hybridize()
    for size in (1, 2, 3, 1, 4, 1, 5, 1):
        net(nd.ones(size))
    assert compilations.take() == 5
    assert_close(net(nd.ones(2)), [np.tanh(1)] * 2)
    assert compilations.take() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="the limit on memory maps is Linux's")
def test_dropping_compiled_code_gives_its_memory_maps_back(compilations):
    def count():
        gc.collect()
        return (ROOT / "/proc/self/maps").read_text().count("\n")

    net = stack(nn.Dense(5, "tanh"), nn.LayerNorm(), nn.Dense(3))
    net.initialize()
    net.hybridize()
    earlier = set(tiers._compiled)
    for size in range(2, 8):
        net(nd.ones((size, 4))).wait_to_read()
    before = count()
    for each in set(tiers._compiled) - earlier:
        each.drop_compiled()
    assert count() <= before - 6
    assert maps.are_left(1) and not maps.are_left(2**40)


def test_threads_that_promote_a_block_together_compile_it_once(compiles, cheap_compiling):
    net, x, results = small_net(), nd.ones((64, 2, 16, 16)), []
    expected = net(x)
    threads = [threading.Thread(target=lambda: results.extend(net(x) for _ in range(20))) for _ in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert_close(results, [expected] * 80)
    assert compiles.take() == 1


TRAINS_IN_A_CHILD = """
import os, signal, warnings
from tests.execution.test_tiers import trained, weights, nd
warnings.simplefilter("ignore")
expected = weights(trained(2))[0]
nd.ones(1).to_jax() + 1
if not os.fork():
    signal.alarm(60)
    large = nd.dot(nd.ones((500, 500)), nd.ones((500, 500)))
    print((weights(trained(2))[0] == expected).all(), large.max().asscalar(), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_trains():
    environment = os.environ | {"GLUONJAX_ENGINE": ""}
    found = subprocess.check_output([sys.executable, "-c", TRAINS_IN_A_CHILD], cwd=ROOT, env=environment)
    assert found.split() == [b"True", b"500.0"]
