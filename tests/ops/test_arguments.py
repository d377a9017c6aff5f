"""Arguments that choose another result, and those that no result suits."""

import numpy
import pytest

import gluonjax as mx
from gluonjax import MXNetError, nd, np, npx, sym
from tests.support import assert_close


def test_the_upper_cholesky_factor_and_its_inverse_read_the_upper_triangle():
    upper = numpy.array([[2, 1], [0, 2]])
    ignored = numpy.array([[0, 0], [9, 0]])
    assert_close(nd.linalg.potrf(nd.array(upper.T @ upper + ignored), lower=False), upper)
    assert_close(nd.linalg.potri(nd.array(upper + ignored), lower=False), numpy.linalg.inv(upper.T @ upper))


def test_the_determinant_of_integers_is_the_nearest_integer(rng):
    matrices = rng.randint(-5, 6, (50, 4, 4), "int32")
    found = nd.linalg.det(nd.array(matrices, dtype="int32")).asnumpy()
    assert found.dtype == "int32" and found.tolist() == numpy.linalg.det(matrices).round().tolist()


@pytest.mark.parametrize("name", ["inverse", "slogdet", "potrf", "potri", "gelqf", "syevd"])
def test_factorizations_refuse_integers(name):
    with pytest.raises(MXNetError, match="takes floats"):
        getattr(nd.linalg, name)(nd.array([[4, 2], [2, 5]], dtype="int32"))


@pytest.mark.parametrize(("dtype", "result"), [("int32", "float32"), ("float16", "float16")])
def test_numpys_inverse_of_integers_and_of_16_bits(dtype, result):
    matrix = numpy.array([[4, 2], [2, 5]])
    inverse = np.linalg.inv(np.array(matrix, dtype))
    assert inverse.dtype == result
    assert_close(inverse, numpy.linalg.inv(matrix), rtol=1e-3)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_randint_reaches_the_largest_number_of_its_dtype(dtype):
    low, high = int(numpy.iinfo(dtype).min), int(numpy.iinfo(dtype).max) + 1
    mx.random.seed(0)
    assert set(np.random.randint(high - 2, high, 200, dtype).tolist()) == {high - 2, high - 1}
    everything = nd.random.randint(low, high, 200, dtype).asnumpy().tolist()
    assert {4 * (each - low) // (high - low) for each in everything} == {0, 1, 2, 3}
    for bounds in ((low, high + 1), (low - 1, high)):
        with pytest.raises(MXNetError, match=f"does not fit {dtype}"):
            nd.random.randint(*bounds, dtype=dtype)


def test_samples_of_listed_parameters_are_drawn_on_the_context():
    ctx = mx.cpu(1)
    samples = np.random.uniform([1, 2], [1, 2], ctx=ctx), npx.random.bernoulli([0, 1], ctx=ctx)
    assert [(each.ctx, each.tolist()) for each in samples] == [(ctx, [1, 2]), (ctx, [0, 1])]


def test_sum_takes_out_and_keepdims_in_numpys_order_too():
    x, out = np.ones((2, 2)), np.zeros((1, 2))
    assert np.sum(x, 0, None, None, True).tolist() == [[2, 2]]
    assert np.sum(x, 0, None, out, True) is out
    assert out.tolist() == [[2, 2]]


def test_inference_uses_the_notation_of_numpy_mode():
    graph = sym.var("x") + 1
    with mx.np_shape():
        assert graph.infer_shape(x=(0, 3))[1] == [(0, 3)]
        assert graph.infer_shape(x=())[1] == [()]
        assert graph.infer_shape_partial(x=(-1, 3))[1] == [(-1, 3)]
        assert graph.infer_shape_partial()[1] == [None]
        assert (graph + sym.zeros((-1, 3))).infer_shape(x=(2, 3))[1] == [(2, 3)]


def test_importing_everything_brings_operators_and_no_plumbing():
    for module in (nd.contrib, sym.contrib):
        names = {}
        exec(f"from {module.__name__} import *", names)
        assert {"box_nms", "foreach", "isnan"} <= names.keys()
        assert not {"install", "FUNCTIONS"} & names.keys()


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: nd.tile(nd.ones(2), -1), MXNetError, "cannot be negative"),
        (lambda: nd.random.normal(shape=-1), MXNetError, "cannot be negative"),
        (lambda: nd.contrib.arange_like(nd.ones(2), repeat=0), MXNetError, "at least 1"),
        (lambda: nd.depth_to_space(nd.ones((4, 2, 2)), 2), MXNetError, "4 axes"),
        (lambda: nd.space_to_depth(nd.ones((1, 1, 3, 2)), 2), MXNetError, "divides"),
        (lambda: nd.slice_like(nd.ones((2, 2)), nd.ones(1)), MXNetError, "no axis 1"),
        (lambda: nd.subtract(nd.ones(1), lhs=nd.ones(1)), TypeError, "each of them once"),
        (lambda: nd.sparse.zeros("csr", (2, 2))[()], ValueError, "only a row"),
        (lambda: sym.var("x", stype="dense"), ValueError, "default, row_sparse, csr"),
        (lambda: np.unravel_index(np.array([6]), (2, 3)), ValueError, "out of bounds"),
        (lambda: np.rollaxis(np.ones((2, 2)), 1, -3), ValueError, "from -2 to 2"),
        (lambda: np.expand_dims(np.ones(2), (0, -3)), ValueError, "twice"),
        (lambda: npx.fully_connected(np.ones((1, 2))), TypeError, "Give the weight"),
    ],
)
def test_a_mistake_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_unravel_index_takes_the_largest_integer_for_an_unknown_size():
    assert nd.unravel_index(nd.array([7, 2]), shape=(2**63 - 1, 3)).asnumpy().tolist() == [[2, 0], [1, 2]]
