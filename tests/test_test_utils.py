"""Each check passes on what is right, and fails on what is wrong."""

import bz2
import gzip
import os

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd, sym
from gluonjax import test_utils as tu
from tests.formats.test_download import server, zipped  # noqa: F401

X, Y = np.array([[1, 2], [3, 4]], "float32"), np.array([[2, 1], [0, -1]], "float32")


def product():
    return sym.var("x") * sym.var("y")


def fails(match=None):
    return pytest.raises(AssertionError, match=match)


def test_tolerances_follow_the_less_precise_dtype():
    assert tu.almost_equal(nd.array([1], dtype="float16"), np.array([1.05]))
    assert tu.almost_equal(nd.array([1]), 1.001)
    assert not tu.almost_equal(np.array([1.0]), 1.001)
    assert not tu.almost_equal(np.array([100_000]), np.array([100_001]))
    assert tu.get_tols(X, X, {np.float32: 0.5}, None) == (0.5, 1e-3)


def test_a_failure_shows_the_worst_place_first():
    with fails(r"differ in 2 of 4 values.*\n  Largest error at \(1, 0\): mine=3, b=9\n  Error at \(0, 1\)"):
        tu.assert_almost_equal(nd.array(X), [[1, 2.5], [9, 4]], names=("mine", "b"))
    with fails("shapes differ"):
        tu.assert_almost_equal(np.ones(2), np.ones((1, 2)), use_broadcast=False)
    assert tu.find_max_violation(X, Y)[0] == (1, 1)


def test_nans_and_a_share_of_errors_pass_only_when_allowed():
    holed = np.where(X == 2, np.nan, X)
    tu.assert_almost_equal_ignore_nan(holed, X)
    tu.assert_allclose(holed, holed)
    tu.assert_almost_equal_with_err(holed, X, etol=0.25)
    with fails():
        tu.assert_almost_equal_with_err(holed, X, etol=0.2)
    with fails():
        tu.assert_almost_equal(holed, holed)
    with fails():
        tu.compare_ndarray_tuple((None, (X,)), (X, (Y,)))


def test_same_array_tells_a_view_from_a_copy():
    array = nd.array(X)
    assert tu.same_array(array, array.detach())
    assert not tu.same_array(array, array.copy())
    assert tu.same(array, X)


def test_exceptions_retries_and_the_surroundings(capfd):
    tu.assert_exception(int, ValueError, "x")
    with fails("did not raise"):
        tu.assert_exception(int, ValueError, "1")
    left = [1, 2, 3, 2, 3]
    check = tu.retry(2)(lambda: tu.assert_allclose(left.pop(), 1))
    with fails():
        check()
    del left[-1]
    check()
    with tu.environment("SOME_SETTING", "1"), tu.discard_stderr(), mx.cpu(0):
        os.write(2, os.environ["SOME_SETTING"].encode())
        tu.set_default_context(mx.cpu(1))
        assert nd.zeros(1).context == mx.cpu(1)
    assert (left, capfd.readouterr().err, os.environ.get("SOME_SETTING")) == ([], "", None)


def test_sparse_samples_have_the_pattern_and_the_values_asked_for():
    assert np.count_nonzero(tu.rand_ndarray((4, 5), "csr", 0.3, shuffle_csr_indices=True).asnumpy()) == 6
    steep = tu.rand_ndarray((4, 6), "csr", 0.5, distribution="powerlaw").asnumpy()
    assert np.count_nonzero(steep, axis=1).tolist() == [2, 4, 5, 1]
    rows = tu.create_sparse_array((3, 1), "row_sparse", 2, [2, 0], modifier_func=lambda x: x + 1)
    assert rows.asnumpy().tolist() == [[3], [0], [3]]
    assert not tu.create_sparse_array_zd((3, 1), "row_sparse", 1).asnumpy().any()


def test_numpy_helpers():
    cube = np.arange(24).reshape(2, 3, 4)
    assert tu.same(tu.np_reduce(cube, (0, -1), True, np.max), cube.max((0, 2), keepdims=True))
    assert tu.same(tu.collapse_sum_like(cube, (3, 1)), cube.sum((0, 2))[:, None])
    assert not np.linalg.eigvals(tu.new_matrix_with_real_eigvals_nd((5, 4, 4))).imag.any()
    symmetric = tu.new_sym_matrix_with_real_eigvals_2d(3)
    assert tu.same(symmetric, symmetric.T)
    assert {tu.rand_shape_2d(1, 2) for _ in range(30)} == {(1, 1), (1, 2)}


def test_forward_and_backward_checks():
    assert tu.same(tu.simple_forward(product(), x=X, y=Y), X * Y)
    tu.check_symbolic_forward(product(), [X, Y], [X * Y])
    with fails("the expected _mul._output"):
        tu.check_symbolic_forward(product(), {"x": X, "y": Y}, [X + Y])
    tu.check_symbolic_backward(product(), [X, Y], [X], [X * Y, X * X], grad_req={"x": "add", "y": "write"})
    with fails("gradient of y"):
        tu.check_symbolic_backward(product(), [X, Y], [X], [X * Y, X])


def test_finite_differences_catch_a_wrong_gradient():
    tu.check_numeric_gradient(product(), [X, Y], rtol=1e-2)
    with fails("gradient of x"):
        tu.check_numeric_gradient(sym.BlockGrad(sym.var("x")) * sym.var("y"), [X, Y], rtol=1e-2)


def test_consistency_across_dtypes_and_symbols():
    bindings = [{"ctx": mx.cpu(), "x": (2, 2), "type_dict": {"x": kind}} for kind in ("float32", "float64")]
    truth = tu.check_consistency(product(), bindings, arg_params={"x": X, "y": Y})
    assert (truth["x"].dtype, truth["_mul0_output"].tolist()) == (np.float64, (X * Y).tolist())
    others = [product(), sym.var("x") + sym.var("y")]
    with fails("of run 1"):
        tu.check_consistency(others, bindings[:1] * 2, grad_req="null")
    assert not tu.same_symbol_structure(*others)
    assert tu.same_symbol_structure(others[0], product())


def test_optimizers_and_blocks_are_compared():
    sgd = mx.optimizer.SGD
    tu.compare_optimizer(sgd(momentum=0.9), sgd(momentum=0.9), (2, 2), "float32")
    with fails("weight of opt1"):
        tu.compare_optimizer(sgd(learning_rate=1), sgd(), (2, 2), "float32")
    tu.check_gluon_hybridize_consistency(lambda: gluon.nn.Activation("tanh"), [nd.array(Y)], np.tanh)
    with fails():
        tu.check_gluon_hybridize_consistency(lambda: gluon.nn.Activation("tanh"), [nd.array(Y)], np.sin)


def test_generators_are_told_from_biased_ones(rng):
    buckets, chances = tu.gen_buckets_probs_with_ppf(lambda q: q, 4)
    tu.verify_generator(rng.rand, buckets, chances, 2000)
    with fails("does not fit"):
        tu.verify_generator(lambda n: rng.rand(n) ** 2, buckets, chances, 2000)
    # 4 is the square of the normal distribution's 95.45% point.
    assert tu.chi_square_check(lambda n: np.arange(n) < 60, [0, 1], [0.5, 0.5], 100)[0] == pytest.approx(
        0.0455, abs=1e-4
    )
    assert [tu.mean_check(rng.randn, mean, 1, 2000) for mean in (0, 0.2)] == [True, False]
    assert [tu.var_check(rng.randn, sigma, 2000) for sigma in (1, 1.2)] == [True, False]


def test_archives_and_models_are_fetched_once(server, tmp_path):  # noqa: F811
    server.answers += [zipped({"set/a": b"1"}), bz2.compress(b"2"), b"graph", b"weights"]
    urls = {"net": {"symbol": f"{server.url}/s", "params": f"{server.url}/p"}}
    for _ in range(2):
        tu.get_zip_data(tmp_path, f"{server.url}/set.zip", "set")
        tu.get_bz2_data(tmp_path, "b", f"{server.url}/b.bz2", "b.bz2")
        assert tu.download_model("net", tmp_path / "models", urls) == (str(tmp_path / "models/net"), 0)
    files = [(tmp_path / name).read_bytes() for name in ("set/a", "b", "models/net-0000.params")]
    assert (files, len(server.asked)) == ([b"1", b"2", b"weights"], 4)


def test_a_compressed_file_that_is_cut_short_is_named(server, tmp_path):  # noqa: F811
    server.answers.append(bz2.compress(b"2")[:-5])
    with pytest.raises(RuntimeError, match=r"b\.bz2.*Delete it"):
        tu.get_bz2_data(tmp_path, "b", f"{server.url}/b.bz2", "b.bz2")
    assert not (tmp_path / "b").exists()


def test_mnist_as_arrays_and_as_iterators(server, tmp_path):  # noqa: F811
    images = np.array([0x803, 2, 28, 28], ">u4").tobytes() + b"\xff" * 1568
    server.answers += [
        gzip.compress(images),
        gzip.compress(np.array([0x801, 2], ">u4").tobytes() + b"\7\7"),
    ] * 2
    mnist = tu.get_mnist(tmp_path)
    assert tu.same(mnist["test_data"], np.ones((2, 1, 28, 28)))
    assert mnist["train_label"].tolist() == [7, 7]
    train, _ = tu.get_mnist_iterator(2, (784,), path=str(tmp_path))
    assert tu.DummyIter(train).next().data[0].shape == (2, 784)
