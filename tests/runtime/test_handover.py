"""A large array moves from NumPy to XLA with its values, and without being held twice."""

import subprocess
import sys
import threading

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd
from gluonjax._runtime import cell, handover
from tests.support import ROOT

pytestmark = pytest.mark.xla


@pytest.fixture(autouse=True)
def drained(monkeypatch):
    """Small arrays count as large. The list has the shape of each one that is moved."""
    shapes, drain = [], handover.drain
    monkeypatch.setattr(cell, "_HAND_OVER_BYTES", 100)
    monkeypatch.setattr(handover, "drain", lambda box, array: (shapes.append(array.shape), drain(box, array)))
    return shapes


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64", "uint8"])
@pytest.mark.parametrize("shape", [(1001,), (1, 300), (37, 3, 5)])
def test_the_values_arrive(shape, dtype, drained, rng):
    values = rng.randint(0, 100, shape).astype(dtype)
    doubled = nd.array(values, dtype=dtype) * 2
    np.testing.assert_array_equal(doubled.asnumpy(), values * 2, strict=True)
    assert drained == [shape]


@pytest.mark.parametrize("arrange", [np.asfortranarray, lambda values: np.repeat(values, 2, 1)[:, ::2]])
def test_any_memory_order_will_do(arrange, rng):
    values = rng.rand(40, 7).astype("float32")
    moved = cell.host_cell(arrange(values), mx.cpu()).upload()
    np.testing.assert_array_equal(moved, values)


def test_a_table_that_stores_every_row_moves_too(drained, rng):
    values = rng.rand(40, 7).astype("float32")
    table = nd.sparse.row_sparse_array((values, np.arange(40)), shape=values.shape)
    np.testing.assert_array_equal(nd.Embedding(nd.array([39, 0]), table, 40, 7).asnumpy(), values[[39, 0]])
    assert drained == [(40, 7)] and table.stype == "row_sparse"


def test_a_copy_and_a_view_of_the_source_keep_their_values():
    first, second = nd.array(np.arange(100)), nd.array(np.arange(100))
    copy, view = first.copy(), second._cell.value[50:]
    first += second
    np.testing.assert_array_equal(first.asnumpy(), 2 * np.arange(100))
    np.testing.assert_array_equal(copy.asnumpy(), np.arange(100))
    np.testing.assert_array_equal(view, np.arange(50, 100))


def test_an_array_that_jax_was_given_is_not_overwritten(drained):
    array = nd.array(np.arange(100_000))
    given = array.to_jax()
    array += 1
    np.testing.assert_array_equal(given, np.arange(100_000))
    assert drained == [(100_000,)]


def test_a_move_is_not_taken_for_a_computation_that_gave_nan():
    source = nd.array([np.nan, np.inf] * 50)._cell
    with jax.debug_nans(True), jax.debug_infs(True):
        np.testing.assert_array_equal(source.upload(), [np.nan, np.inf] * 50)


@pytest.mark.parametrize("writes", [False, True])
def test_another_thread_waits_for_the_move(writes, monkeypatch):
    array, ones, seen, drain = nd.array(np.arange(100)), nd.array(np.ones(100)), [], handover.drain
    other = threading.Thread(target=lambda: ones.copyto(array) if writes else seen.append(array.asnumpy()))

    def slowly(box, target):
        other.start()
        other.join(0.05)
        drain(box, target)

    monkeypatch.setattr(handover, "drain", slowly)
    array._cell._hand_over()
    other.join()
    np.testing.assert_array_equal(*((array.asnumpy(), 1) if writes else (seen[0], np.arange(100))))


def test_a_child_that_is_forked_during_a_move_does_not_wait_for_it(monkeypatch):
    array, drain = nd.array(np.arange(100)), handover.drain

    def forking(box, target):
        with monkeypatch.context() as child, pytest.raises(mx.MXNetError, match="forked"):
            child.setattr(cell.Process, "is_forked", True)
            array.asnumpy()
        drain(box, target)

    monkeypatch.setattr(handover, "drain", forking)
    array._cell._hand_over()
    np.testing.assert_array_equal(array.asnumpy(), np.arange(100))


def test_a_move_that_is_broken_off_leaves_an_error_and_no_wrong_values(monkeypatch):
    def interrupted(box, target):
        raise KeyboardInterrupt

    monkeypatch.setattr(handover, "drain", interrupted)
    array = nd.array(np.arange(100))
    with pytest.raises(KeyboardInterrupt):
        array + 1
    with pytest.raises(mx.MXNetError, match="moved to XLA"):
        array.asnumpy()


MOVES_A_TABLE = """
from gluonjax import gluon, nd

def peak():
    return next(int(line.split()[1]) << 10 for line in open("/proc/self/status") if "VmHWM" in line)

ids, tables = nd.array([0, 5]), [gluon.nn.Embedding(rows, 64) for rows in (9, 1 << 20)]
for table in tables:
    table.initialize("ones")
    table.weight.data()._cell.on_host()
    before = peak()
    assert table(ids).asnumpy().sum() == 128
print((peak() - before) / (1 << 28))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_a_table_is_not_held_twice():
    assert (
        float(subprocess.check_output([sys.executable, "-W", "error", "-c", MOVES_A_TABLE], cwd=ROOT)) < 0.5
    )
