"""Indexing does what NumPy's does: on the host, on the device, and in a hybridized block."""

import numpy as np
import pytest

from gluonjax import nd
from gluonjax.gluon import nn
from tests.support import assert_close

VALUES = np.arange(60, dtype="float32").reshape(3, 4, 5)


def random_key(seed):
    rng = np.random.RandomState(seed)

    def item(size):
        kind = rng.randint(5)
        if kind == 0:
            return int(rng.randint(-size, size))
        if kind == 1:
            return rng.permutation(size)[:2].tolist()
        bounds = [None if rng.rand() < 0.4 else int(rng.randint(-size, size + 2)) for _ in range(2)]
        return slice(*bounds, [None, None, 2, -1, -2][rng.randint(5)])

    key = [item(size) for size in VALUES.shape[: rng.randint(1, 4)]]
    if rng.rand() < 0.3:
        key.insert(rng.randint(len(key) + 1), None)
    return tuple(key)


def hybridized(function):
    block = nn.HybridLambda(function)
    block.hybridize()
    return block


@pytest.mark.parametrize("seed", range(25))
def test_reading_and_writing(seed):
    key = random_key(seed)
    expected = np.atleast_1d(VALUES[key])
    written = VALUES.copy()
    written[key] = -VALUES[key]

    def negate(F, x):
        x[key] = -x[key]
        return x

    for make in (lambda: nd.array(VALUES), lambda: nd.array(VALUES) + 0):
        assert_close(make()[key], expected)
        x = make()
        x[key] = -expected
        assert_close(x, written)
    assert_close(hybridized(lambda F, x: x[key])(nd.array(VALUES)), expected)
    assert_close(hybridized(negate)(nd.array(VALUES)), written)


@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_wide_values_survive_views_and_writes(dtype):
    big = 2**53 - 1
    x = nd.zeros((2, 2), dtype=dtype) + big
    x[0][1] = big - 2
    assert x.asnumpy().tolist() == [[big, big - 2], [big, big]]


def test_slice_assign():
    x = nd.zeros((2, 3))
    assert x.slice_assign(nd.ones((1, 2)), (0, None), (1, None), (1, 2)) is x
    assert_close(x.slice_assign_scalar(5, (1,), (2,), ()), [[1, 0, 1], [5, 5, 5]])


@pytest.mark.parametrize("key", [(0, 0, 0, 0), (..., ...), 3, (0, -5), [0, 3], nd.array([0, 3])])
def test_an_index_that_does_not_fit_is_an_index_error(key):
    with pytest.raises(IndexError):
        nd.array(VALUES)[key]


@pytest.mark.parametrize("key", [0, slice(None), (slice(None), 0), [0, 1]], ids=str)
@pytest.mark.parametrize("make", [nd.ones, np.ones])
@pytest.mark.parametrize("on_device", [False, True])
def test_a_value_that_does_not_fit_is_a_value_error_and_changes_nothing(key, make, on_device):
    x = nd.array(VALUES).abs() if on_device else nd.array(VALUES)
    with pytest.raises(ValueError, match=r"test_indexing\.py"):
        x[key] = make(7)
    assert_close(x, VALUES)
