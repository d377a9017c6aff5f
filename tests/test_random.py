"""The samplers' front end. The distributions' moments are checked in tests/ops."""

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, nd
from tests.support import assert_close


def test_the_exponential_takes_its_mean_as_a_number_or_an_array():
    assert nd.random.exponential(4, 20000).asnumpy().mean() == pytest.approx(4, rel=0.03)
    assert_close(nd.random.exponential(nd.array([1, 4]), 20000).asnumpy().mean(1), np.array([1, 4]), 0.03)


def test_shapes_and_dtypes():
    drawn = [
        (nd.random.uniform(), (1,), np.float32),
        (nd.random.normal(0, 1, (2, 3), "float16"), (2, 3), np.float16),
        (nd.random.randn(2, 3, dtype="float64"), (2, 3), np.float64),
        (nd.random.uniform(nd.zeros((2, 1)), nd.ones((2, 1)), 3), (2, 1, 3), np.float32),
        (nd.random_uniform(0, 1, (2,), mx.cpu(), "float64"), (2,), np.float64),
        (nd.random.multinomial(nd.array([0.5, 0.5]), (2, 3), False, None, "uint8"), (2, 3), np.uint8),
    ]
    assert [(array.shape, array.dtype) for array, *_ in drawn] == [tuple(rest) for _, *rest in drawn]


def test_samples_go_to_the_context_or_the_array_that_is_given():
    assert nd.random.normal(0, 1, 2, None, mx.cpu(1)).context == mx.cpu(1)
    out = nd.zeros((2, 3), dtype="float64")
    assert nd.random.uniform(1, 2, out=out) is out
    assert out.asnumpy().min() >= 1


def test_randint_covers_its_range_and_excludes_the_end():
    assert set(nd.random.randint(-1, 2, 200).asnumpy()) == {-1, 0, 1}
    assert set(nd.random.randint(2**40, 2**40 + 2, 200, "int64").asnumpy()) == {2**40, 2**40 + 1}


def test_shuffle_moves_whole_rows():
    rows = np.arange(40).reshape(20, 2).tolist()
    shuffled = nd.random.shuffle(nd.array(rows)).asnumpy().tolist()
    assert shuffled != rows
    assert sorted(shuffled) == rows


def test_multinomial_gives_log_likelihoods_and_their_gradient():
    chances = np.array([0.2, 0.3, 0.5])
    given = nd.array(chances)
    given.attach_grad()
    with autograd.record():
        classes, logs = nd.random.multinomial(given, 10, get_prob=True)
    logs.backward()
    assert_close(logs, np.log(chances[classes.asnumpy()]))
    assert_close(given.grad, np.bincount(classes.asnumpy(), minlength=3) / chances)


def test_seeding_one_context_leaves_the_others():
    def draws():
        mx.random.seed(3, mx.cpu(1))
        return [nd.random.uniform(ctx=mx.cpu(number)).asscalar() for number in (0, 1)]

    first, second = draws(), draws()
    assert first[0] != second[0]
    assert first[1] == second[1]


def test_new_seeds_and_parameters_compile_nothing(compilations):
    nd.random.normal(0, 1, (3, 7))
    compilations.take()
    for number in range(1, 5):
        mx.random.seed(number)
        nd.random.normal(number, number / 2, (3, 7))
    assert compilations.take() == 0


@pytest.mark.parametrize(
    ("draw", "error", "named"),
    [
        (lambda: nd.random.normal(0, -1), mx.MXNetError, "scale"),
        (lambda: nd.random.exponential(0), mx.MXNetError, "scale"),
        (lambda: nd.random.poisson(-1), mx.MXNetError, "lam"),
        (lambda: nd.random.negative_binomial(1, 2), mx.MXNetError, "p must"),
        (lambda: nd.random.randint(3, 3), mx.MXNetError, "empty"),
        (lambda: nd.random.uniform(nd.zeros(1), 1), AssertionError, "all arrays or all numbers"),
        (lambda: nd.random.poisson(1, 2, None, None, None, 5), TypeError, "at most 5"),
        (lambda: mx.random.seed(0.5), ValueError, "int"),
    ],
)
def test_bad_arguments_are_named(draw, error, named):
    with pytest.raises(error, match=named):
        draw()


def test_multinomial_gives_log_likelihoods_by_default_only_on_symbols():
    chances = mx.sym.var("chances")
    assert mx.sym.random.multinomial(chances).infer_type(chances="float32")[1] == [np.int32, np.float32]
    assert mx.sym.random.multinomial(chances, 2, False, "uint8").infer_type(chances="float32")[1] == [
        np.uint8
    ]
    assert isinstance(nd.random.multinomial(nd.array([0.5, 0.5])), nd.NDArray)
