import pickle
from functools import partial

import numpy as np
import optax
import pytest

import gluonjax as mx
from gluonjax import MXNetError, gluon, nd
from gluonjax.gluon import nn
from tests.formats import FIXTURES, RECORDED
from tests.support import assert_close, rand, stack, train_step, weights

BUILT_IN = sorted(
    n for n, kind in mx.optimizer.Optimizer.opt_registry.items() if kind.__module__.startswith("gluonjax")
)


class Halving(mx.lr_scheduler.LRScheduler):
    def __init__(self):
        super().__init__(0.1)
        self.rates = np.array([0.5**step for step in range(10)])

    def __call__(self, num_update):
        return self.base_lr * self.rates[num_update]


def lone_weight(values, dtype="float32"):
    weight = gluon.Parameter("w", shape=np.shape(values), dtype=dtype, init=mx.init.Constant(values))
    weight.initialize()
    return weight


def descend(weight, trainer, count):
    for _ in range(count):
        train_step(trainer, lambda _: (weight.data() * weight.data()).sum(), [0, 0])
    return weight.data().asnumpy()


def assert_resumes(make_optimizer, path, make_other=None):
    weight = lone_weight([[1, -2], [3, 4]])
    trainer = gluon.Trainer([weight], make_optimizer())
    halfway = descend(weight, trainer, 3)
    trainer.save_states(path)
    again = lone_weight(halfway.tolist())
    resumed = gluon.Trainer([again], (make_other or make_optimizer)())
    resumed.load_states(path)
    mx.random.seed(1)
    expected = descend(weight, trainer, 3)
    mx.random.seed(1)
    assert np.array_equal(descend(again, resumed, 3), expected)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_file_alone_restores_every_optimizer(name, tmp_path):
    def make():
        schedule = mx.lr_scheduler.FactorScheduler(2, 0.5, base_lr=0.1)
        return mx.optimizer.create(name, lr_scheduler=schedule)

    assert_resumes(make, tmp_path / "states", lambda: mx.optimizer.SGD(learning_rate=9))


def test_a_users_scheduler_is_restored_and_a_function_is_kept(tmp_path):
    assert_resumes(lambda: mx.optimizer.Adam(lr_scheduler=Halving()), tmp_path / "a", mx.optimizer.Adam)
    assert_resumes(lambda: mx.optimizer.SGD(momentum=0.9, lr_scheduler=lambda n: 0.1 / n), tmp_path / "b")
    with pytest.raises(MXNetError, match=r"holds a function.*as it was made before"):
        gluon.Trainer([lone_weight([[1, 2], [3, 4]])], "sgd").load_states(tmp_path / "b")


def test_a_scheduler_is_not_mistaken_for_an_optimizer_of_its_name(tmp_path):
    namesake = type("Halving", (mx.optimizer.SGD,), {})
    assert_resumes(lambda: namesake(lr_scheduler=Halving()), tmp_path / "a", namesake)


def test_a_compiled_run_that_is_rolled_back_repeats_itself(rng, tmp_path):
    net, x = stack(nn.Dense(4), nn.BatchNorm(), nn.Dense(1)), rand(rng, 8, 3)
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1})
    step = trainer.compile(lambda x: (net(x) - 1) ** 2)
    step(x)
    net.save_parameters(tmp_path / "params")
    trainer.save_states(tmp_path / "states")
    expected = [step(x).asnumpy() for _ in range(3)] + weights(net)
    net.load_parameters(tmp_path / "params")
    trainer.load_states(tmp_path / "states")
    assert_close([step(x).asnumpy() for _ in range(3)] + weights(net), expected, rtol=0, atol=0)


@pytest.mark.parametrize("file", [*(f"v1-{name}" for name in RECORDED["trainers"]), "gluonjax-1"])
def test_resumes_as_mxnet_did(file):
    recorded = RECORDED["trainers"].get(file.removeprefix("v1-"), RECORDED["trainers"]["adam"])
    weight = lone_weight(recorded["before"], recorded["dtype"])
    trainer = gluon.Trainer([weight], "sgd")
    trainer.load_states(FIXTURES / f"{file}.states")
    assert_close(descend(weight, trainer, 3), np.array(recorded["after"]), rtol=1e-3)


def test_a_refused_file_runs_nothing_and_changes_nothing(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "other.pickle").write_bytes(pickle.dumps(({}, MakesAFile())))
    ours = (FIXTURES / "gluonjax-1.states").read_bytes()
    (tmp_path / "newer").write_bytes(ours.replace(b'"version": 1', b'"version": 2'))
    causes = {
        tmp_path / "other.pickle": r"pickle of _?io\.open",
        tmp_path / "newer": "version 2",
        FIXTURES / "v1-conv.params": "load_parameters",
        FIXTURES / "v1-adam.states": "another model",
    }
    weight = lone_weight([1, 2])
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 0.5})
    for path, cause in causes.items():
        with pytest.raises(MXNetError, match=f"{path.name}.*{cause}"):
            trainer.load_states(path)
    assert not (tmp_path / "ran").exists()
    assert_close(descend(weight, trainer, 1), nd.array([0.5, 1]))


@pytest.mark.parametrize(
    "make", [lambda: optax.adamw(optax.linear_schedule(0.1, 0, 8)), lambda: mx.interop.adagrad(0.1)]
)
def test_optax_resumes(make, tmp_path):
    assert_resumes(make, tmp_path / "states")
    for other in ("sgd", optax.sgd(0.1)):
        with pytest.raises(MXNetError, match=r"as it was made before|another model or transformation"):
            gluon.Trainer([lone_weight([[1, 2], [3, 4]])], other).load_states(tmp_path / "states")


@pytest.mark.parametrize("kind", [partial(nn.Embedding, sparse_grad=True), gluon.contrib.nn.SparseEmbedding])
def test_a_sparse_table_resumes(kind, tmp_path):
    runs = [(table, gluon.Trainer(table.collect_params(), "adagrad")) for table in (kind(6, 2), kind(6, 2))]
    (first, trainer), (second, resumed) = runs
    first.initialize()
    train_step(trainer, first, nd.array([1, 4]))
    first.save_parameters(tmp_path / "params")
    trainer.save_states(tmp_path / "states")
    second.load_parameters(tmp_path / "params")
    resumed.load_states(tmp_path / "states")
    for table, each in runs:
        train_step(each, table, nd.array([4, 5]))
    assert_close(second(nd.arange(6)), first(nd.arange(6)), rtol=0, atol=0)


def test_states_follow_their_layers_when_names_sort_otherwise(rng, tmp_path):
    def build(first):
        net = stack(*(nn.Dense(2, in_units=2, prefix=f"dense{first + at}_") for at in range(2)))
        return net, gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1})

    (net, trainer), (again, resumed), x = build(0), build(9), rand(rng, 4, 2)
    net.initialize()
    train_step(trainer, net, x)
    net.save_parameters(tmp_path / "params")
    trainer.save_states(tmp_path / "states")
    again.load_parameters(tmp_path / "params")
    resumed.load_states(tmp_path / "states")
    train_step(trainer, net, x)
    train_step(resumed, again, x)
    assert_close(weights(again), weights(net), rtol=0, atol=0)
