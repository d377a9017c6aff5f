"""The tuned sort keeps NumPy's stable order through ties, signed zeros, infinities and NaN."""

import numpy as np
import pytest

from gluonjax import autograd, gluon, nd
from gluonjax._compiler.cpu.ordering import distinct_ids

SPECIAL = [0.0, -0.0, 1, -1, 2.5, -2.5, np.inf, -np.inf, np.nan, -np.nan]


@pytest.mark.parametrize("k", [3, 40])
@pytest.mark.parametrize("ascending", [False, True])
def test_positions(k, ascending, rng):
    values = rng.choice(SPECIAL, (40, 5)).astype("float32")
    ranks = np.searchsorted(np.unique(values), values)
    expected = np.argsort(ranks if ascending else -ranks, 0, kind="stable")[:k]
    found = nd.topk(nd.array(values), axis=0, k=k, is_ascend=ascending)
    np.testing.assert_array_equal(found.asnumpy(), expected)


@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_the_first_extreme_of_a_long_row(name, rng):
    rows = [rng.choice(SPECIAL[:count], 70) for count in (2, 6, 8, 10) for _ in range(5)]
    values = np.array([*rows, [np.inf] * 70, [-np.inf] * 70, [1] * 69 + [np.nan]], "float32")
    found = getattr(nd, name)(nd.array(values), axis=1)
    np.testing.assert_array_equal(found.asnumpy(), getattr(values, name)(1))


def test_a_sort_in_a_recorded_loop(rng):
    def sorted_rows(F, x):
        return F.contrib.foreach(lambda row, _: (F.sort(row), []), x, [])[0]

    net, values = gluon.nn.HybridLambda(sorted_rows), rng.rand(3, 4)
    net.hybridize()
    x = nd.array(values)
    x.attach_grad()
    with autograd.record():
        y = net(x)
    y.backward(nd.array([[0, 1, 2, 3]] * 3))
    np.testing.assert_array_equal(x.grad.asnumpy(), values.argsort().argsort())


@pytest.mark.parametrize("rows", [5, 2**18, 10**7, 2**31 - 2])
@pytest.mark.parametrize("count", [2048, 8191])
def test_many_ids_are_ranked_without_a_sort(rows, count, rng):
    ids = np.concatenate([rng.randint(0, rows, count - 502), rng.randint(0, 5, 500), [rows - 1, rows]])
    ids, capacity = rng.permutation(ids).astype("int32"), min(len(ids), rows)
    expected, places = np.unique(ids, return_inverse=True)
    unique, ranks = distinct_ids(ids, rows, capacity)
    np.testing.assert_array_equal(ranks, places)
    np.testing.assert_array_equal(unique, np.append(expected, [rows] * capacity)[:capacity])
    assert " sort[" not in str(distinct_ids.trace(ids, rows, capacity).jaxpr)
