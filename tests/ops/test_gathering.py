"""Lookups read the right row of a table of any length, and sum its gradient in full."""

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, nd
from gluonjax.gluon import nn

LOOKUPS = {
    "Embedding": lambda table, ids: nd.Embedding(ids, table, *table.shape),
    "sparse Embedding": lambda table, ids: nd.Embedding(ids, table, *table.shape, sparse_grad=True),
    "take": nd.take,
    "gather_nd": lambda table, ids: nd.gather_nd(table, ids.reshape((1, -1))),
    "indexing": lambda table, ids: table[ids],
}


@pytest.mark.parametrize("look_up", LOOKUPS.values(), ids=LOOKUPS)
@pytest.mark.parametrize("dtype, limit", [("float32", 2**24), ("float16", 2048)])
def test_float_ids_are_refused_for_a_table_that_they_cannot_count(look_up, dtype, limit):
    values = np.zeros((limit + 2, 1), "uint8")
    values[-2:, 0] = 1, 2
    assert look_up(nd.array(values[:-1], dtype="uint8"), nd.array([limit], dtype=dtype)).asscalar() == 1
    table = nd.array(values, dtype="uint8")
    assert look_up(table, nd.array([limit + 1], dtype="int32")).asscalar() == 2
    with pytest.raises(mx.MXNetError, match=f"{dtype} indices are exact only up to {limit}"):
        look_up(table, nd.array([0], dtype=dtype))


@pytest.mark.parametrize("name", LOOKUPS)
@pytest.mark.parametrize("dtype, count", [("float16", 5000), ("bfloat16", 512)])
def test_a_16_bit_table_sums_the_gradient_of_a_frequent_id(name, dtype, count):
    table = nd.zeros((4, 1), dtype=dtype)
    table.attach_grad(stype="row_sparse" if "sparse" in name else "default")
    with autograd.record():
        rows = LOOKUPS[name](table, nd.ones(count, dtype="int32"))
    rows.backward()
    assert table.grad.asnumpy().ravel().tolist() == [0, count, 0, 0]


def test_so_does_a_pure_function_with_either_kind_of_gradient():
    table = nn.Embedding(4, 1, dtype="float16")
    table.initialize()
    apply, params, state = mx.functional(table)

    def total(params):
        return apply(params, state, np.ones(5000, "int32"))[0].astype("float32").sum()

    sparse = mx.interop.value_and_sparse_grad(total)(params)[1]["weight"]
    for gradient in (jax.grad(total)(params)["weight"], sparse.todense()):
        assert gradient.ravel().tolist() == [0, 5000, 0, 0]


@pytest.mark.default_settings
def test_positions_past_2_to_the_31_are_read_and_written():
    marks = nd.array(np.arange(2**15 + 1)[:, None] == 2**15, dtype="uint8")
    large = marks + nd.zeros((1, 2**16), dtype="uint8")  # 2 GB, whose last row is ones
    assert large[-1, -1].asscalar() == 1 and large[-1].asnumpy().all() and not large[-2].asnumpy().any()
    assert nd.take(large, nd.array([0, 2**15])).asnumpy()[:, 7].tolist() == [0, 1]
    large[-1][3] = 9
    assert large[-1, 2:5].asnumpy().tolist() == [1, 9, 1] and large[0, 3].asscalar() == 0
    flat, at = large.reshape((-1,)), [3, 2**31 + 3]
    for found in (flat[at], nd.take(flat, nd.array(at, dtype="int64")), flat[3 :: 2**31]):
        assert found.asnumpy().tolist() == [0, 9]


def test_a_graph_refuses_a_position_that_only_an_inner_array_needs_64_bits_for():
    def last_row(F, marks):
        large = F.broadcast_add(marks, F.zeros((1, 2**16), dtype="uint8"))
        return F.take(large.reshape((-1,)), F.ones(1, dtype="int32"))

    block = nn.HybridLambda(last_row)
    block.hybridize()
    with pytest.raises(mx.MXNetError, match="need 64 bits"):
        block(nd.zeros((2**15 + 1, 1), dtype="uint8"))
