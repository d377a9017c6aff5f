"""An unsuitable matrix or index raises, as in MXNet, by the time that the result is read."""

import pytest

from gluonjax import gluon, np
from gluonjax.base import MXNetError

SINGULAR, TURN = [[1, 2], [2, 4]], [[0, 1], [-1, 0]]


def hybridized(function):
    net = gluon.nn.HybridLambda(lambda F, *inputs: function(*inputs))
    net.hybridize()
    return net


@pytest.mark.parametrize(
    ("function", "matrix", "problem"),
    [
        (np.linalg.cholesky, [[1, 2], [2, 1]], "not positive definite"),
        (np.linalg.inv, SINGULAR, "singular"),
        (lambda a: np.linalg.solve(a, a), SINGULAR, "singular"),
        (lambda a: np.linalg.tensorinv(a, 1), SINGULAR, "singular"),
        (lambda a: np.linalg.tensorsolve(a, a[0]), SINGULAR, "singular"),
        (np.linalg.eigvals, TURN, "not real"),
        (lambda a: np.linalg.eig(a)[1], TURN, "not real"),
    ],
)
def test_an_unsuitable_matrix_raises(function, matrix, problem):
    assert np.isfinite(function(np.eye(2))).all()
    with pytest.raises(MXNetError, match=problem):
        function(np.array(matrix)).asnumpy()


@pytest.mark.parametrize("function", [np.take, lambda a, at: np.take_along_axis(a, at, 0)])
def test_an_index_out_of_range_raises_in_a_graph(function):
    net, values = hybridized(function), np.array([5, 6, 7])
    assert net(values, np.array([-3, 2], "int32")).tolist() == [5, 7]
    for index in (3, -4):
        with pytest.raises(MXNetError, match="out of bounds"):
            net(values, np.array([0, index], "int32")).asnumpy()


def test_a_choice_out_of_range_raises_in_a_graph():
    net, choices = hybridized(np.choose), np.array([[1, 2], [3, 4]])
    assert net(np.array([1, 0], "int32"), choices).tolist() == [3, 2]
    with pytest.raises(IndexError, match="out of bounds"):
        net(np.array([2, 0], "int32"), choices).asnumpy()
