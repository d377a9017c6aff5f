"""Casts on the host and in XLA, and totals of 16-bit floats."""

import numpy as np
import pytest

from gluonjax import autograd, nd

pytestmark = pytest.mark.default_settings

NAN, INF = np.nan, np.inf
LOW, LOWER = -(2**31), -(2**63)
VALUES = [NAN, INF, -INF, 2.0**35, -(2.0**35), 2.0**31, 2.0**63, -1.5, 300.5]
IN_MXNET = {
    "int32": [LOW] * 7 + [-1, 300],
    "int64": [LOWER] * 3 + [2**35, -(2**35), 2**31, LOWER, -1, 300],
    "uint8": [0] * 7 + [255, 44],
    "int8": [0] * 7 + [-1, 44],
}


def both_ways(values, dtype="float32"):
    """An array that is still on the host, and an equal one that XLA has computed."""
    return nd.array(values, dtype=dtype), nd.array(values, dtype=dtype) * 1


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("dtype", IN_MXNET)
def test_a_cast_does_not_depend_on_how_the_array_was_made(source, dtype):
    for array in both_ways(VALUES, source):
        assert array.astype(dtype).asnumpy().tolist() == IN_MXNET[dtype]


@pytest.mark.parametrize("source", ["float16", "bfloat16"])
def test_16_bit_floats_become_integers_in_the_same_way(source):
    for array in both_ways([NAN, INF, -INF, -1.5, 49152], source):
        assert array.astype("int32").asnumpy().tolist() == [LOW, LOW, LOW, -1, 49152]


@pytest.mark.parametrize("number", [3e10, INF, NAN])
def test_a_number_beside_integers_is_cast_in_the_same_way(number):
    assert (nd.zeros(1, dtype="int32") + number).asscalar() == LOW


def test_float64_becomes_float16_by_way_of_float32():
    for array in both_ways([1 + 2**-11 + 2**-30, 1e5], "float64"):
        assert array.astype("float16").asnumpy().tolist() == [1, INF]


def test_image_operators_cast_alike_on_the_host_and_in_xla():
    for image in both_ways([[[0, 10, 200]]], "uint8"):
        assert nd.image.normalize(image, 10, 0.5).asnumpy().ravel().tolist() == [236, 0, 124]
    for image in both_ways([[[1, 2**30, 0]]], "int32"):
        assert nd.image.random_brightness(image, 4, 4).asnumpy().ravel().tolist() == [4, LOW, 0]


def ones(*shape):
    return nd.ones(shape, dtype="float16")


def gradient(function, data):
    data.attach_grad()
    with autograd.record():
        result = function(data)
    result.backward()
    return data.grad


def recurrent_bias_gradient():
    def run(flat):
        return nd.RNN(ones(2500, 1, 1), flat, ones(1, 1, 1), mode="rnn_tanh", state_size=1, num_layers=1)

    return gradient(run, 0 * ones(4))[3]


TOTALS = {
    "sum": lambda: ones(2500, 2).sum(axis=0),
    "dot": lambda: nd.dot(ones(2500), ones(2500)),
    "add_n": lambda: nd.add_n(2496 * ones(1), *[ones(1)] * 4),
    "broadcast": lambda: gradient(lambda x: x + ones(2500, 2), ones(1, 2)),
    "indexing": lambda: gradient(lambda x: x[nd.zeros(2500)], ones(2, 2)),
    "count_sketch": lambda: nd.contrib.count_sketch(ones(1, 2500), nd.zeros(2500), ones(2500), out_dim=1),
    "col2im": lambda: nd.col2im(ones(1, 2500, 2500), output_size=(4999,), kernel=(2500,)).max(),
    "BilinearSampler": lambda: gradient(
        lambda x: nd.BilinearSampler(x, -ones(1, 2, 50, 50)), ones(1, 1, 2, 2)
    ),
    "ROIPooling": lambda: gradient(
        lambda x: nd.ROIPooling(x, 0 * ones(2500, 5), (1, 1), 1), ones(1, 1, 2, 2)
    ),
    "RNN": recurrent_bias_gradient,
    "global mean": lambda: nd.Pooling(2500 * ones(1, 1, 7, 7), global_pool=True, pool_type="avg"),
    "window mean": lambda: nd.Pooling(2500 * ones(1, 1, 7, 7), kernel=(7, 7), pool_type="avg"),
    "window norm": lambda: nd.Pooling(1250 * ones(1, 1, 2, 2), kernel=(2, 2), pool_type="lp", p_value=2),
    "LRN": lambda: nd.LRN(2500 * ones(1, 1, 1, 1), nsize=1, alpha=0, knorm=1),
}


@pytest.mark.parametrize("name", TOTALS)
def test_a_total_of_float16_neither_stalls_nor_overflows_on_the_way(name):
    total = TOTALS[name]().asnumpy()
    assert (total.dtype, total.flat[0]) == ("float16", 2500)
