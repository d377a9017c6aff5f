import copy
import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse

import gluonjax as mx
from gluonjax import autograd, nd
from tests.support import assert_close

sp = nd.sparse


def patchy(seed, shape=(6, 4)):
    rng = np.random.RandomState(seed)
    kept = (rng.rand(*shape) < 0.6) & (rng.rand(shape[0], 1) < 0.6)
    return (rng.uniform(-1, 1, shape) * kept).astype("float32")


A, B, DENSE = patchy(1), patchy(2), np.arange(1, 25, dtype="float32").reshape(6, 4)
SAME, D = "the inputs' storage", "default"
BOTH = [
    (lambda a, b, d: a + b, A + B, SAME),
    (lambda a, b, d: a - b, A - B, SAME),
    (lambda a, b, d: a * b, A * B, SAME),
    (lambda a, b, d: a * d, A * DENSE, SAME),
    (lambda a, b, d: nd.elemwise_mul(d, a), A * DENSE, SAME),
    (lambda a, b, d: d - a, DENSE - A, D),
    (lambda a, b, d: nd.tanh(a / 2), np.tanh(A / 2), SAME),
    (lambda a, b, d: a > 0.2, A > 0.2, SAME),
    (lambda a, b, d: a.clip(-0.1, 0.3), A.clip(-0.1, 0.3), SAME),
    (lambda a, b, d: a.astype("float64"), A, SAME),
    (lambda a, b, d: nd.zeros_like(a), 0 * A, SAME),
    (lambda a, b, d: a.sum(axis=0), A.sum(0), D),
    (lambda a, b, d: a.mean(axis=1, keepdims=True), A.mean(1, keepdims=True), D),
    (lambda a, b, d: a.norm(), [np.linalg.norm(A)], D),
    (lambda a, b, d: nd._internal._square_sum(a, axis=1), (A * A).sum(1), D),
]
CSR_ONLY = [
    (lambda a, b, d: a / d[:1], A / DENSE[:1], SAME),
    (lambda a, b, d: a[2:5], A[2:5], SAME),
    (lambda a, b, d: (a * 1, a)[1][-2], A[4:5], SAME),
    (lambda a, b, d: a.slice((1, 1), (5, 3)), A[1:5, 1:3], SAME),
    (lambda a, b, d: nd.take(a, nd.array([4, 0, 4, 9])), A[[4, 0, 4, 5]], SAME),
    (lambda a, b, d: nd.concat(a, b, dim=0), np.vstack([A, B]), SAME),
    (lambda a, b, d: sp.dot(a, d.T), A @ DENSE.T, D),
    (lambda a, b, d: sp.dot(a, d, transpose_a=True), A.T @ DENSE, "row_sparse"),
    (lambda a, b, d: sp.dot(d, a, transpose_b=True), DENSE @ A.T, SAME),
    (lambda a, b, d: nd.contrib.getnnz(a, axis=1), (A != 0).sum(1), D),
]


@pytest.mark.parametrize(
    ("stype", "function", "expected", "storage"),
    [(stype, *row) for stype in ("row_sparse", "csr") for row in BOTH] + [("csr", *row) for row in CSR_ONLY],
)
def test_sparse_forms_agree_with_numpy_and_do_not_fall_back(stype, function, expected, storage):
    with warnings.catch_warnings(action="error"):
        result = function(nd.array(A).tostype(stype), nd.array(B).tostype(stype), nd.array(DENSE))
    assert result.stype == (stype if storage == SAME else storage)
    assert_close(result, expected)


@pytest.mark.parametrize(("function", "expected"), [(nd.cos, np.cos(A)), (lambda a: a > -1, A > -1)])
def test_other_operators_fall_back_to_dense_with_a_warning(function, expected):
    with pytest.warns(UserWarning, match="Storage type fallback detected.*row_sparse"):
        result = function(nd.array(A).tostype("row_sparse"))
    assert result.stype == "default"
    assert_close(result, expected)


def test_indices_are_sorted_and_repeats_summed():
    rows = sp.row_sparse_array(([[1], [2], [4]], [3, 0, 3]), shape=(4, 1))
    assert (rows.indices.asnumpy().tolist(), rows.data.asnumpy().tolist()) == ([0, 3], [[2], [5]])
    for matrix in (
        sp.csr_matrix(([1, 2, 4], [2, 0, 2], [0, 3])),
        sp.csr_matrix(([1, 2, 4], ([0] * 3, [2, 0, 2]))),
    ):
        assert (matrix.indices.asnumpy().tolist(), matrix.data.asnumpy().tolist()) == ([0, 2], [2, 5])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: sp.row_sparse_array(([[1]], [4]), shape=(4, 1)), r"4, which is outside \[0, 4\)"),
        (lambda: sp.row_sparse_array(([[1]], [-1]), shape=(4, 1)), "-1, which is outside"),
        (lambda: sp.row_sparse_array(([[1]], [0.5]), shape=(4, 1)), "whole numbers"),
        (lambda: sp.row_sparse_array(([[1, 2]], [0, 1]), shape=(4, 2)), "2 rows of shape"),
        (lambda: sp.csr_matrix(([1], [3], [0, 1]), shape=(1, 3)), "3, which is outside"),
        (lambda: sp.csr_matrix(([1, 2], [0, 1], [0, 2, 1, 2]), shape=(3, 3)), "never fall"),
        (lambda: sp.csr_matrix(([1, 2], [0, 1], [1, 2]), shape=(1, 3)), "start at 0"),
        (lambda: sp.csr_matrix(([1, 2], [0, 1], [0, 1]), shape=(1, 3)), "end at the number of values"),
        (lambda: sp.csr_matrix(([1], [0], [0, 1]), shape=(2, 3)), "one item more than the 2 rows"),
        (lambda: nd.ones(3).tostype("csr"), "is a matrix"),
    ],
)
def test_bad_indices_are_refused(make, words):
    with pytest.raises(mx.MXNetError, match=words):
        make()


def test_retain_takes_ids_in_any_order_and_ignores_those_out_of_range():
    kept = nd.array(DENSE).tostype("row_sparse").retain(nd.array([5, -1, 1, 5, 6]))
    assert kept.indices.asnumpy().tolist() == [1, 5]
    assert_close(kept.data, DENSE[[1, 5]])


def test_scipy_goes_both_ways():
    matrix = scipy.sparse.random(5, 7, 0.3, "coo", "float64", 0)
    for converted in (sp.csr_matrix(matrix), sp.array(matrix.tocsc()), nd.array(matrix)):
        assert (converted.stype, converted.dtype) == ("csr", np.float64)
        assert (converted.asscipy() != matrix).nnz == 0


@pytest.mark.parametrize("stype", ["row_sparse", "csr"])
def test_copies_and_pickles_stay_sparse(stype):
    x = nd.array(A).tostype(stype) * 1
    for twin in (copy.deepcopy(x), pickle.loads(pickle.dumps(x)), x.as_in_context(mx.cpu(1)), nd.array(x)):
        assert type(twin) is type(x)
        assert_close(twin, A)


def test_adding_again_and_again_does_not_grow_an_array(compilations):
    total, term = sp.zeros("row_sparse", (10**6, 2)), sp.row_sparse_array(([[1, 2]], [7]), shape=(10**6, 2))
    total += term
    compilations.take()
    for _ in range(30):
        total += term
    assert compilations.take() == 0
    assert total.data.asnumpy().tolist() == [[31, 62]]


@pytest.mark.parametrize(
    ("entries", "capacity"), [(0, 8), (9000, 16_384), (16_385, 20_480), (33_900, 40_960), (65_536, 65_536)]
)
def test_a_large_matrix_has_little_padding(entries, capacity):
    matrix = sp.csr_matrix((np.ones(entries, "float32"), np.arange(entries), [0, entries]), shape=(1, 70_000))
    assert matrix._cell.spec.sparse.capacity == capacity
    assert nd.dot(matrix, nd.ones((70_000, 1))).asscalar() == entries


def test_elements_that_are_not_stored_have_gradients_too():
    x = nd.array(A).tostype("row_sparse")
    x.attach_grad(stype="default")
    with autograd.record():
        doubled = x * 2
        y = doubled + nd.array(DENSE)
    y.backward(nd.array(DENSE))
    assert doubled.stype == "row_sparse"
    assert_close(x.grad, 2 * DENSE)
