"""Under the alias, NumPy and Python answer as they did when MXNet's programs were written."""

import collections
import inspect
import math
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from gluonjax import nd
from tests.support import ROOT


def test_an_array_of_one_element_is_a_number():
    loss = nd.array([1, 1.5]).sum().asnumpy()
    totals = np.zeros(2)
    totals[1] = loss
    assert (float(loss), int(loss * 2), math.floor(loss), "%.1f" % loss, totals[1]) == (2.5, 5, 2, "2.5", 2.5)  # noqa: UP031
    assert type(loss) is np.ndarray
    with pytest.raises(TypeError):
        float(totals)


def test_the_class_of_arrays_is_closed_again():
    with pytest.raises(TypeError, match="immutable"):
        np.ndarray.anything = 1


def test_bytes_are_read_and_written():
    values = np.fromstring(b"\x01\x02", dtype=np.uint8)
    values.itemset(0, 7)
    assert (values.tostring(), values.ptp()) == (b"\x07\x02", 5)
    assert np.fromstring("1 2", sep=" ").tolist() == [1, 2]


def test_lists_of_unequal_length_become_arrays_of_objects(tmp_path):
    np.save(tmp_path / "order.npy", [np.arange(2), np.arange(3)])
    assert [len(row) for row in np.load(tmp_path / "order.npy", allow_pickle=True)] == [2, 3]
    assert np.array([[1], [2, 3]], copy=False).tolist() == [[1], [2, 3]]
    with pytest.raises(ValueError, match="inhomogeneous"):
        np.array([[1], [2, 3]], "float32")


def test_a_package_for_todays_numpy_still_gets_its_error():
    with pytest.raises(ValueError, match="inhomogeneous"):
        exec("np.asarray([[1], [2, 3]])", {"np": np, "__name__": "pandas.core"})


def test_old_forms_of_calls():
    assert np.array([1, 2], copy=False).tolist() == [1, 2]
    assert np.reshape(np.vstack(np.ones(2) * n for n in (1, 2)), newshape=-1).tolist() == [1, 1, 2, 2]
    assert np.sum(n for n in (1, 2)) == 3
    assert np.percentile([1, 2, 3, 4], 40, interpolation="higher") == 3


def test_a_class_that_handles_numpys_functions_finds_them():
    class Handling:
        def __array_function__(self, func, *rest):
            return {np.sum: "summed"}[func]

    assert np.sum(Handling()) == "summed"
    assert pickle.loads(pickle.dumps([np.sum, np.array])) == [np.sum, np.array]


def test_pythons_removed_names():
    assert isinstance({}, collections.Mapping)
    assert inspect.getargspec(lambda a, b=1, **c: 0) == (["a", "b"], None, "c", (1,))
    assert sorted(random.sample({1, 2}, 2)) == [1, 2]


PROGRAM = """
import logging, sys
logging.basicConfig(level=logging.DEBUG, stream=sys.stdout, format="log %(name)s")
import multiprocessing, urllib, mxnet
assert {"mxnet.ndarray", "mxnet.symbol", "mxnet.gluon.nn"} <= set(sys.modules)
multiprocessing.pool, urllib.request
from mxnet.test_utils import *
from mxnet.autograd import *
print(mx is mxnet, np.__name__, isinstance((mx.nd.ones(3) + 1).to_jax(), NDArray), Symbol is mx.sym.Symbol)
logging.debug("own")
"""


def test_what_importing_mxnet_brings_and_that_jax_logs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("GLUONJAX_ENGINE", "xla")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "gluonjax", "run", tmp_path / "program.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["True numpy False True", "log root"], done.stderr
