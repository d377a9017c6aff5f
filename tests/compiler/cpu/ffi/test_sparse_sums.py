"""Products with a CSR matrix, and the rows of their gradients, are summed in C as NumPy sums them."""

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, nd, sym
from gluonjax._compiler.cpu.sparse_rules import merged_rows
from gluonjax._execution.xla import library
from tests.support import assert_close, rand

SAMPLES, HEIGHT = 150, 333
ROWS = pytest.mark.parametrize("row", [(), (1,), (5,), (16,), (70,)], ids=str)


@pytest.fixture
def matrix(rng):
    """Some samples have no entry, the first and the last among them, and no entry is in column 9."""
    found = rng.uniform(-1, 1, (SAMPLES, HEIGHT)).astype("float32") * (rng.rand(SAMPLES, HEIGHT) < 0.05)
    found[[0, 63, 64, -1]] = found[:, 9] = 0
    return found


def csr(matrix):
    return nd.sparse.csr_matrix(matrix)


@ROWS
@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_a_product_reads_only_the_rows_of_its_entries(row, stype, matrix, targets, rng):
    table = rng.uniform(1, 2, (HEIGHT, *row)).astype("float32")
    expected = matrix @ table
    table[9], table[-1] = np.nan, np.inf
    found, meets_last = nd.dot(csr(matrix), nd.array(table).tostype(stype)).asnumpy(), matrix[:, -1] != 0
    assert "gluonjax_sparse_product" in targets
    assert_close(found[~meets_last], expected[~meets_last])
    assert meets_last.any() and np.isinf(found[meets_last]).all()


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_the_gradient_of_a_product(stype, matrix, targets, rng):
    table, head = rand(rng, HEIGHT, 3), rand(rng, SAMPLES, 3)
    table.attach_grad(stype=stype)
    with autograd.record():
        product = nd.dot(csr(matrix), table)
    product.backward(head)
    assert_close(table.grad, matrix.T @ head.asnumpy())


@pytest.mark.parametrize("width", [1, 20])
def test_a_factorization_machine_and_its_gradient(width, matrix, targets, rng):
    x, table = sym.var("x", stype="csr"), sym.var("v_weight", shape=(HEIGHT, width), stype="row_sparse")
    squares = sym.dot(sym.square(x), sym._internal._square_sum(table, axis=1, keepdims=True))
    module = mx.mod.Module(sym.square(sym.dot(x, table)).sum(axis=1, keepdims=True) - squares, ["x"], [])
    module.bind([("x", matrix.shape)])
    v = rng.uniform(-1, 1, (HEIGHT, width)).astype("float32")
    module.set_params({"v_weight": nd.array(v)}, {})
    module.forward(mx.io.DataBatch([csr(matrix)]))
    module.backward([nd.ones((SAMPLES, 1))])
    expected = ((matrix @ v) ** 2 - matrix**2 @ v**2).sum(1, keepdims=True)
    assert_close(module.get_outputs()[0], expected)
    slope = 2 * (matrix.T @ (matrix @ v) - (matrix**2).sum(0)[:, None] * v)
    assert_close(module._exec_group.grad_arrays[0][0], slope, atol=1e-4)
    assert {"gluonjax_sparse_product", "gluonjax_rows_merge"} <= targets


@ROWS
@pytest.mark.parametrize("height", [1, 64, 65, 3000, 400_000])
def test_merged_rows_are_in_order_and_padded(row, height, targets, rng):
    ids = rng.randint(-3, height + 3, 2000).astype("int32")
    ids[:4] = np.iinfo("int32").min, np.iinfo("int32").max, 0, height - 1
    rows = rng.randint(-9, 9, (len(ids), *row)).astype("float32")
    merged = merged_rows(ids, rows, height, library.has_rows)
    inside, capacity = (ids >= 0) & (ids < height), min(height, len(ids))
    distinct, places = np.unique(ids[inside], return_inverse=True)
    sums = np.zeros((capacity, *row), "float32")
    np.add.at(sums, places, rows[inside])
    assert "gluonjax_rows_merge" in targets
    np.testing.assert_array_equal(merged.indices, np.r_[distinct, [height] * (capacity - len(distinct))])
    np.testing.assert_array_equal(merged.values, sums)


def test_merging_has_a_gradient(targets, rng):
    ids, head = rng.randint(0, HEIGHT, 2000).astype("int32"), rng.rand(HEIGHT, 2).astype("float32")

    def total(rows):
        return (merged_rows(ids, rows, HEIGHT, library.has_rows).todense() * head).sum()

    np.testing.assert_array_equal(jax.grad(total)(np.ones((2000, 2), "float32")), head[ids])


def test_few_ids_of_a_large_table_need_no_bit_for_each_row(targets):
    merged = merged_rows(np.arange(2000, dtype="int32"), np.ones(2000, "float32"), 1 << 30, library.has_rows)
    assert not targets
    np.testing.assert_array_equal(merged.indices, np.arange(2000))
