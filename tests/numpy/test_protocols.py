"""NumPy's functions on our arrays, and ours that run in NumPy."""

import numpy
import pytest

from gluonjax import autograd, np
from tests.support import assert_close

VALUES = numpy.array([[3, 1, 2], [1, 5, 4]], "float32")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: numpy.concatenate([x, x], axis=1),
        lambda x: numpy.exp(x),
        lambda x: numpy.float32(2) * x,
        lambda x: VALUES * x,
        lambda x: numpy.linalg.norm(x),
        lambda x: numpy.add.accumulate(x),
        lambda x: numpy.gradient(x, axis=1),
    ],
)
def test_numpy_gives_our_arrays_for_ours(function):
    result = function(np.array(VALUES))
    assert (type(result), result.dtype) == (np.ndarray, "float32")
    assert_close(result, function(VALUES))


def test_a_numpy_array_is_updated_by_one_of_ours():
    total = VALUES.copy()
    total += np.array(VALUES)
    assert total.tolist() == (2 * VALUES).tolist()


def test_a_gradient_flows_through_numpys_name_or_else_is_refused():
    x = np.array(VALUES)
    x.attach_grad()
    with autograd.record():
        y = numpy.exp(x)
        for function in (numpy.gradient, lambda x: np.union1d(x, x)):
            with pytest.raises(ValueError, match="has no gradient"):
                function(x)
    y.backward()
    assert_close(x.grad, numpy.exp(VALUES))


def test_the_long_tail_compiles_nothing_and_gives_numpys_scalars(compilations):
    x = np.array(VALUES)
    assert np.allclose(x, x) is True
    assert (np.count_nonzero(x), np.nanmax(x), np.median(x).shape) == (6, 5, ())
    assert np.setdiff1d(x, np.array([1, 2])).tolist() == [3, 4, 5]
    assert np.in1d(x, [1]).tolist() == [False, True, False, True, False, False]
    assert [each.tolist() for each in np.histogram(x, 2)] == [[3, 3], [1, 3, 5]]
    assert compilations.take() == 0


def test_numbers_alone_give_a_number():
    assert (np.sqrt(4.0), np.maximum(2, 3), np.clip(5, 0, 1)) == (2, 3, 1)


def test_the_financial_functions_agree_with_a_loan_worked_by_hand():
    payment = -121 / 2.1  # 100 at 10% for two periods: 100 * 1.1**2 + payment * (1.1 + 1) = 0
    assert_close(
        [np.pmt(0.1, 2, 100), np.pv(0.1, 2, payment), np.rate(2, payment, 100, 0)], [payment, 100, 0.1]
    )
    assert_close(np.ppmt(0.1, np.array([1, 2]), 2, 100), numpy.array([payment + 10, -110 - payment]))
    assert_close([np.npv(0.1, [100, payment, payment]), np.mirr([-100, 0, 121], 0.1, 0.1)], [0, 0.1])
