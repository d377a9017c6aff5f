"""Real MXNet and IREE run what gluonjax exports. `make interchange` installs both, and runs this."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from gluonjax import gluon, nd
from gluonjax._formats.numpy_graphs import needs_mxnet_2
from gluonjax._ops import OPERATORS
from tests.interchange import models
from tests.support import assert_close

HERE = Path(__file__).parent
SHARED = [build.__name__ for build in models.SHARED]


def run(interpreter, script, *arguments):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    subprocess.run([os.environ[interpreter], HERE / script, *arguments], env=environment, check=True)


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    """For each model, where its files are, an input of another batch size, and gluonjax's output."""
    folder, results = tmp_path_factory.mktemp("mxnet"), {}

    def export(name, net, x):
        net.export(folder / name)
        net.save_parameters(folder / f"{name}.params")
        np.save(folder / f"{name}-input.npy", x)
        results[name] = folder / name, nd.array(x), net(nd.array(x))

    for build in models.SHARED:
        net, sample = models.ready(build)
        export(build.__name__, net, sample(3))
    for name, function in (models.ANY_BATCH | models.ONE_SHAPE).items():
        export(name, models.traced(function, 1 if name in models.ANY_BATCH else 3), models.floats(3, 4, 5))
    run("MXNET_PYTHON", "in_mxnet.py", folder)
    return results


def imported(prefix):
    return gluon.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0000.params")


@pytest.mark.parametrize("name", [*SHARED, *models.ANY_BATCH, *models.ONE_SHAPE])
def test_to_mxnet_and_back(crossed, name):
    prefix, x, expected = crossed[name]
    error = Path(f"{prefix}-error.txt")
    assert not error.exists(), error.read_text()
    assert_close(np.load(f"{prefix}-output.npy"), expected)
    assert_close(imported(f"{prefix}-back")(x), expected)


@pytest.mark.parametrize("name", SHARED)
def test_mxnet_loads_saved_parameters(crossed, name):
    prefix, _, expected = crossed[name]
    assert_close(np.load(f"{prefix}-loaded.npy"), expected)


@pytest.mark.parametrize("name", SHARED)
def test_what_mxnet_traced_itself(crossed, name):
    prefix, x, _ = crossed[name]
    assert_close(imported(f"{prefix}-native")(x), np.load(f"{prefix}-native.npy"))


@pytest.mark.parametrize("build", [models.conv, models.lstm, models.embedding])
def test_iree_runs_the_stablehlo(build, tmp_path):
    net, sample = models.ready(build)
    text, _ = net.export_hlo(tmp_path / "model", nd.array(sample(3)), platforms="cpu")
    np.save(tmp_path / "input.npy", sample(3))
    run("IREE_PYTHON", "in_iree.py", text, tmp_path / "input.npy", tmp_path / "output.npy")
    assert_close(np.load(tmp_path / "output.npy"), net(nd.array(sample(3))))


def test_only_operators_that_mxnet_has_are_written(crossed):
    theirs = set((crossed["conv"][0].parent / "operators.txt").read_text().split())
    written = {op.name: op.in_mxnet and not needs_mxnet_2(op) for op in OPERATORS.values()}
    assert {name for name, is_written in written.items() if is_written != (name in theirs)} == set()
