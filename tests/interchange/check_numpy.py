"""Graphs of `mx.np` cross to real MXNet and back: a model, and each row of the operators' table."""

import contextlib
import pickle

import numpy
import pytest

from gluonjax import MXNetError, gluon, np, npx, sym
from tests.interchange import numpy_models
from tests.interchange.check_consumers import run
from tests.ops.numpy.rows import INPUTS, ROWS, evaluate, expected
from tests.support import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:MXNet 1.9 cannot read")


def names_of(row):
    return row.inputs() or ["z"]  # a block needs an input


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numpy")
    npx.set_np()
    numpy_models.ready().export(folder / "model")
    for number, row in enumerate(ROWS):
        net = numpy_models.Expression(evaluate, row.text, names_of(row))
        net.hybridize()
        with contextlib.suppress(MXNetError, NameError):  # a row that MXNet has is missed below
            net(*[np.array(INPUTS[name]) for name in names_of(row)])
            net.export(folder / str(number))
    run("MXNET_PYTHON", "numpy_in_mxnet.py", folder)
    yield folder, pickle.loads((folder / "found.pickle").read_bytes())
    npx.reset_np()


def test_a_model_goes_both_ways(crossed):
    folder, found = crossed
    x = np.array(numpy_models.sample(3))
    wanted = numpy_models.ready()(x)
    theirs = gluon.SymbolBlock.imports(
        folder / "model-native-symbol.json", "data", folder / "model-native-0000.params"
    )
    assert_close([found["model", "ours"], found["model", "native"], theirs(x)], [wanted] * 3)


def agrees(results, row):
    wanted = expected(row, INPUTS)
    if isinstance(results, str) or [each.shape for each in results] != [each.shape for each in wanted]:
        return False
    return all(numpy.allclose(*pair, 1e-3, 1e-4, True) for pair in zip(results, wanted, strict=True))


def within_reach(found):
    """The rows that MXNet can trace, and gets right."""
    rows = [(number, row) for number, row in enumerate(ROWS) if agrees(found[row.text, "native"], row)]
    assert len(rows) > len(ROWS) / 2
    return rows


def test_mxnet_runs_our_rows(crossed):
    found = crossed[1]
    ours = {row: found[row.text, "ours"] for _, row in within_reach(found)}
    assert {row.text: results for row, results in ours.items() if not agrees(results, row)} == {}


def test_we_run_mxnets_rows(crossed):
    folder, found = crossed
    wrong = {}
    for number, row in within_reach(found):
        path = folder / f"{number}-native-symbol.json"
        if '"Custom"' in path.read_text():  # MXNet calls back into NumPy
            continue
        given = {label: np.array(INPUTS[name]) for label, name in numpy_models.labelled(names_of(row))}
        try:
            results = sym.load(path).eval(**given)
        except MXNetError as error:
            wrong[row.text] = str(error)
            continue
        dtypes = [each.dtype for each in found[row.text, "native"]]
        if (
            not agrees([each.asnumpy() for each in results], row)
            or [each.dtype for each in results] != dtypes
        ):
            wrong[row.text] = results
    assert wrong == {}
