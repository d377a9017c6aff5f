"""The array class: conversions, printing, views, writes and the two flavours."""

import copy
import pickle

import numpy
import pytest

import gluonjax as mx
from gluonjax import MXNetError, autograd, nd, np


def grid():
    return np.array(numpy.arange(6, dtype="float32").reshape(2, 3))


@pytest.mark.parametrize(
    ("source", "dtype"),
    [([1, 2], "float32"), (True, "float32"), (numpy.ones(2), "float64"), (numpy.int16([1]), "int32")],
)
def test_only_what_has_a_dtype_keeps_it(source, dtype):
    assert np.array(source).dtype == dtype


def test_an_array_is_a_copy_and_asarray_need_not_be():
    source = numpy.ones(2, "float32")
    x = np.array(source)
    y = np.array(x)
    source[0], x[1] = 5, 7
    assert (x.tolist(), y.tolist()) == ([1, 7], [1, 1])
    assert np.asarray(x) is x
    assert np.array([x[0], x[1]]).tolist() == [1, 7]
    assert np.ones(1, device=mx.cpu(1)).ctx == np.array([1], ctx=mx.cpu(1)).device == mx.cpu(1)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (grid, "array([[0., 1., 2.],\n       [3., 4., 5.]])"),
        (lambda: np.array(2.5), "array(2.5)"),
        (lambda: np.array([1, 0], bool), "array([ True, False])"),
        (lambda: np.zeros(2, "int64"), "array([0, 0], dtype=int64)"),
        (lambda: np.zeros((0, 3)), "array([], shape=(0, 3))"),
    ],
)
def test_repr_is_mxnets(make, text):
    assert repr(make()) == text


def test_one_element_acts_as_a_number():
    x = np.array(2.5)
    assert (float(x), int(x), bool(x), f"{x:.2f}", f"{x}", str(x)) == (2.5, 2, True, "2.50", "2.5", "2.5")
    one = np.array(1, "int32")
    assert ("abc"[one], grid()[:one].shape, np.zeros((one, 2)).shape) == ("b", (1, 3), (1, 2))
    for misuse in (len, iter, lambda x: "abc"[x], lambda x: float(grid()), lambda x: f"{grid():.2f}"):
        with pytest.raises(TypeError):
            misuse(x)


def test_copies_and_pickles_keep_the_flavour_and_no_axes():
    x = np.array(3, "int32")
    for other in (
        pickle.loads(pickle.dumps(x)),
        copy.deepcopy(x),
        x.copy(),
        x.detach(),
        x.as_in_ctx(mx.cpu(1)),
    ):
        assert (type(other), other.shape, other.dtype, other.item()) == (np.ndarray, (), "int32", 3)


def test_contiguous_indices_are_views_and_the_rest_copies():
    x = grid()
    views, copies = [x[1], x[1, 2], x[None], x.as_nd_ndarray()], [x[:, 1], x[[1]], x.reshape(6), x.T]
    assert [np.shares_memory(x, each) for each in (*views, *copies)] == [True] * 4 + [False] * 4
    assert not np.shares_memory(x[0], x[1])
    views[1][...] = 9
    views[0][0] = -1
    assert x.tolist() == views[2][0].tolist() == [[0, 1, 2], [-1, 4, 9]]
    assert copies[2].tolist() == [0, 1, 2, 3, 4, 5]


def test_out_and_augmented_assignment_write_in_place():
    x = grid()
    row = alias = x[0]
    assert np.add(x[1], x[1], out=row) is row
    row += 1
    assert row is alias
    assert x.tolist() == [[7, 9, 11], [3, 4, 5]]
    np.fill_diagonal(x, 0)
    assert x.tolist() == [[0, 9, 11], [3, 0, 5]]


def test_a_write_under_a_mask_compiles_once_whatever_the_mask_selects(compilations):
    x = grid()
    x[np.array(numpy.eye(2, 3, dtype=bool))] = 8
    compilations.take()
    x[np.array(x.asnumpy() < 4)] = -1
    assert compilations.take() == 0
    assert x.tolist() == [[8, -1, -1], [-1, 8, 5]]


@pytest.mark.parametrize(
    ("mistake", "error", "phrase"),
    [
        (lambda x: x[2], IndexError, "out of bounds"),
        (lambda x: x[np.array([0, 5])], IndexError, "out of bounds"),
        (lambda x: x[[True, False, True]], IndexError, "does not match"),
        (lambda x: x.__setitem__(x.asnumpy() > 2, [1, 2]), ValueError, "cannot fill"),
        (lambda x: np.take(x, [6]), IndexError, "out of bounds"),
        (lambda x: np.delete(x, [3], 1), IndexError, "out of bounds"),
        (lambda x: x + [1, 2, 3], TypeError, "mx.np.array"),  # noqa: RUF005
        (lambda x: x + x.T, MXNetError, "broadcast"),
        (lambda x: x.reshape(4, -1), MXNetError, "cannot be reshaped"),
        (lambda x: x.astype("int32").__itruediv__(2), MXNetError, "cannot be stored"),
        (lambda x: np.exp(x, out=x.T), MXNetError, "cannot be stored"),
        (lambda x: np.split(x, 2, 1), ValueError, "equal division"),
        (lambda x: np.zeros(-1), MXNetError, "negative"),
        (lambda x: np.zeros(2, order="F"), NotImplementedError, "order"),
        (lambda x: np.exp(x, where=False), NotImplementedError, "where"),
        (lambda x: np.pad(x, 1, "edge", constant_values=1), ValueError, "constant_values"),
        (lambda x: np.bincount([-1]), ValueError, "negative"),
        (lambda x: np.linalg.norm(x[0], "fro"), ValueError, "two axes"),
        (lambda x: np.sin(x.astype(bool)), MXNetError, "not bools"),
        (lambda x: numpy.put(x, 0, 1), ValueError, "read-only"),
        (lambda x: np.fft, AttributeError, r"^(gluonjax|mxnet)\.numpy\.fft is not supported"),
        (lambda x: nd.zeros((1, 1), stype="csr").as_np_ndarray(), TypeError, "sparse"),
    ],
)
def test_mistakes_are_named(mistake, error, phrase):
    with pytest.raises(error, match=phrase):
        mistake(grid())


def test_the_operators_of_nd_keep_their_rules_and_their_inputs_flavour():
    x = grid()
    total = nd.sum(x)
    assert (type(total), total.shape) == (np.ndarray, (1,))
    assert type(nd.sum(x.as_nd_ndarray())) is nd.NDArray
    assert type(x.as_nd_ndarray() + x) is np.ndarray


def test_gradients_keep_the_flavour_and_cross_conversions():
    class Double(autograd.Function):
        def forward(self, x):
            return x + x

        def backward(self, head):
            assert type(head) is np.ndarray
            return head + head

    x = np.array(3.0)
    x.attach_grad()
    with autograd.record():
        y = Double()(x).as_nd_ndarray().as_np_ndarray() * x
        (slope,) = autograd.grad(y, [x], retain_graph=True)
    y.backward()
    assert [(type(each), each.shape, each.item()) for each in (slope, x.grad)] == [(np.ndarray, (), 12)] * 2
