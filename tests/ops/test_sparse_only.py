"""Calls that need sparse inputs, which a row cannot give."""

import numpy as np

from gluonjax import autograd, nd

TABLE = np.float32([[1, 2], [0, 0], [3, 4], [5, 6]])


def test_retain_keeps_the_listed_rows_of_values_and_gradients():
    table, mask = nd.array(TABLE).tostype("row_sparse"), np.float32([[1], [0], [0], [1]])
    table.attach_grad()
    with autograd.record():
        kept = nd.sparse.retain(table, nd.array([0, 3]))
    kept.backward(nd.array(TABLE + 1))
    np.testing.assert_array_equal(kept.asnumpy(), mask * TABLE)
    np.testing.assert_array_equal(table.grad.asnumpy(), mask * (TABLE + 1))


def test_merging_adds_the_rows_that_terms_share():
    other = np.float32([[0, 0], [0, 0], [7, 8], [0, 0]])
    merged = nd._internal._merge_rows(
        *(nd.array(x).tostype("row_sparse") for x in (TABLE, other)), capacity=3
    )
    assert merged.indices.asnumpy().tolist() == [0, 2, 3]
    np.testing.assert_array_equal(merged.asnumpy(), TABLE + other)
