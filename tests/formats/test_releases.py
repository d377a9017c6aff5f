"""What gluonjax 0.1.0 stored opens today, and training goes on from it as it did then."""

import io
import pickle
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax._old_pickles import MOVED
from tests.formats import make_release_fixtures as script

STORED = Path(__file__).with_name("fixtures") / "gluonjax-0.1.0"
with np.load(STORED / "reached.npz") as _file:
    RECORDED = dict(_file)


def python(*args):
    done = subprocess.run([sys.executable, *args], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Naming(pickle.Unpickler):
    """Notes what a pickle names. The script's own classes were written as those of `__main__`."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.private = set()

    def find_class(self, module, name):
        if module.startswith("gluonjax") and "._" in module:
            self.private.add(f"{module}.{name}")
        return super().find_class(script.__name__ if module == "__main__" else module, name)


def private_names(value):
    (reader := Naming(pickle.dumps(value))).load()
    return reader.private


def test_each_kind_of_file_leads_to_the_recorded_values(tmp_path):
    pytest.importorskip("orbax.checkpoint")
    python(script.__file__, "resume", STORED, tmp_path / "reached.npz")
    with np.load(tmp_path / "reached.npz") as reached:
        assert list(reached) == list(RECORDED)
        for key, expected in RECORDED.items():
            np.testing.assert_allclose(reached[key], expected, rtol=1e-4, atol=1e-5, err_msg=key, strict=True)


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in STORED.glob("*.pickle")} - {"functional", "names"})
)
def test_what_is_pickled_again_names_no_private_module(name):
    assert private_names(Naming((STORED / f"{name}.pickle").read_bytes()).load()) == set()


def test_a_public_class_pickles_under_a_public_path():
    classes = [each for each in script.public_objects().values() if isinstance(each, type)]
    assert {gluon.nn.Dense, mx.io.NDArrayIter} <= set(classes)
    assert (
        private_names(
            [*classes, mx.model.FeedForward, mx.np.ndarray, nd.sparse.CSRNDArray, nd.relu, mx.np.tanh]
        )
        == set()
    )


@pytest.mark.parametrize("ctx", [mx.cpu(0), mx.cpu(1)], ids=str)
def test_a_trainer_that_is_pickled_between_steps_goes_on_like_the_original(ctx):
    net, x = script.small(), script.ROWS.as_in_context(ctx)
    net.reset_ctx(ctx)
    script.train(net, trainer := gluon.Trainer(net.collect_params(), script.adam()), x)
    assert private_names((net, trainer)) == set()
    resumed = script.train(*pickle.loads(pickle.dumps((net, trainer))), x)
    for ours, expected in zip(resumed, script.train(net, trainer, x), strict=True):
        np.testing.assert_array_equal(ours.asnumpy(), expected.asnumpy())


def test_a_symbol_block_keeps_how_its_results_nest():
    x = mx.sym.var("x")
    net = pickle.loads(pickle.dumps(gluon.SymbolBlock([x + 1, [None, x * 3]], x)))
    first, (nothing, second) = net(nd.array([2]))
    assert (first.asscalar(), nothing, second.asscalar()) == (3, None, 6)


def test_a_pickled_class_or_function_is_the_one_of_its_public_name():
    for name, value in pickle.loads((STORED / "names.pickle").read_bytes()).items():
        assert value is pkgutil.resolve_name(name), name


def test_everything_that_has_moved_is_found():
    for module, names in MOVED.items():
        for name in names:
            assert callable(pickle.loads(f"cgluonjax.{module}\n{name}\n.".encode()))


@pytest.mark.parametrize("runner", [[], ["-m", "gluonjax", "run"]], ids=["python", "gluonjax run"])
def test_a_pickle_opens_in_a_program_that_has_not_imported_gluonjax(runner, tmp_path):
    script = tmp_path / "load.py"
    script.write_text(
        "import pickle, sys\n"
        "for path in sys.argv[1:]:\n"
        "    print(type(pickle.load(open(path, 'rb'))).__name__)\n"
    )
    files = [STORED / f"{name}.pickle" for name in ("symbol-block", "under-run", "backend")]
    assert python(*runner, script, *files).split() == ["SymbolBlock", "HybridSequential", "HybridSequential"]


@pytest.mark.parametrize("pickled", [False, True])
def test_a_float32_copy_that_was_stored_before_its_momentum_comes_after_it(pickled):
    """Both files hold one step of 0.25 from a weight of 4, for a float16 and for a float32 weight."""
    updater = pickle.loads(STORED.with_name("gluonjax-float16-updater.pickle").read_bytes())
    if not pickled:
        updater = mx.optimizer.get_updater(mx.optimizer.SGD())
        updater.set_states(STORED.with_name("gluonjax-1-float16.states").read_bytes())
    updater = pickle.loads(pickle.dumps(updater))
    updater.set_states(updater.get_states())
    assert [each.asnumpy()[0] for each in updater.states[0]] == [-0.25, 3.75]
    for key, dtype in enumerate(["float16", "float32"]):
        updater(key, nd.ones(2, dtype=dtype), weight := nd.full(2, 3.75, dtype=dtype))
        assert weight.asnumpy()[0] == 3.75 - 0.125 - 0.25
