import threading

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close


def leaf(values):
    x = nd.array(values)
    x.attach_grad()
    return x


def accumulate(x):
    total = x * 2
    total += x * x
    total *= x
    return total


def fill_rows(x):
    rows = nd.zeros((2, 3))
    rows[0] = x * x
    second = rows[1]
    second += x * 3
    rows.reshape(-1)[:1] *= 10
    return rows


def view_sees_a_later_write(x):
    y = x * 1
    tail = y[1:]
    y *= x
    return tail


@pytest.mark.parametrize(
    ("function", "expected"),
    [(accumulate, [7, 20, 39]), (fill_rows, [23, 7, 9]), (view_sees_a_later_write, [0, 4, 6])],
)
def test_in_place_operations_on_intermediate_values_are_differentiated(function, expected):
    x = leaf([1, 2, 3])
    with autograd.record():
        y = function(x)
    y.backward()
    assert_close(x.grad, expected)


@pytest.mark.parametrize("write", [lambda x: x.__iadd__(1), lambda x: x[:1].__setitem__(..., 0)])
def test_overwriting_a_leaf_while_recording_is_refused(write):
    x = leaf([1, 2])
    with autograd.record(), pytest.raises(mx.MXNetError, match=r"autograd\.pause"):
        write(x)
    assert_close(x, [1, 2])


def test_backward_reads_operands_as_they_were():
    x, factor = leaf([1, 2]), nd.array([3, 4])
    with autograd.record():
        y = x * factor
    factor[:] = 0
    y.backward()
    assert_close(x.grad, [3, 4])


def test_an_array_given_twice_gets_both_head_gradients():
    x = leaf([1, 2])
    with autograd.record():
        y = x * 2
    autograd.backward([y, y], [nd.array([1, 1]), nd.array([10, 100])])
    assert_close(x.grad, [22, 202])


def test_third_derivative():
    x = leaf([0.5, 2])
    with autograd.record():
        value = x**4
        for _ in range(2):
            (value,) = autograd.grad(value, [x], create_graph=True)
    value.backward()
    assert_close(x.grad, [12, 48])


def test_second_derivative_through_a_dense_layer():
    w = np.array([[1, 2]], "float32")
    net = nn.Dense(1, in_units=2, use_bias=False)
    net.initialize(mx.init.Constant(w))
    x = leaf([[3, 4]])
    with autograd.record():
        (slope,) = autograd.grad(net(x) ** 2, [x], create_graph=True)
    slope.backward()
    # sum(slope) = 2 * (x . w) * sum(w)
    assert_close(net.weight.grad(), 2 * 3 * x.asnumpy() + 2 * 11)


def test_a_differentiable_gradient_uses_the_forward_passs_dropout_mask():
    x = leaf(np.ones(50))
    with autograd.record():
        y = nd.Dropout(x)
        (slope,) = autograd.grad(y, [x], create_graph=True)
    assert_close(slope, y)


def test_grad_for_an_intermediate_value():
    x = leaf([1, 2])
    with autograd.record():
        middle = x * 3
        y = middle * middle
    assert_close(autograd.grad(y, [middle, x]), [[6, 12], [18, 36]])


def test_a_freed_part_of_the_graph_is_an_error_and_not_a_wrong_gradient():
    x = leaf([1.0])
    with autograd.record():
        shared = x * 2
        first, second = shared * 3, shared * x
    first.backward()
    with pytest.raises(mx.MXNetError, match="retain_graph"):
        second.backward()


def test_a_long_tape_needs_no_recursion():
    x = value = leaf([1.0])
    with autograd.record():
        for _ in range(3000):
            value = value + x
    value.backward()
    assert_close(x.grad, [3001])


def test_modes_belong_to_a_thread():
    seen = []
    with autograd.record():
        thread = threading.Thread(
            target=lambda: seen.extend([autograd.is_recording(), autograd.is_training()])
        )
        thread.start()
        thread.join()
    assert seen == [False, False]


class RoundThrough(autograd.Function):
    def forward(self, x):
        self.save_for_backward(x)
        return x.round()

    def backward(self, dy):
        return dy * self.saved_tensors[0]


def test_a_function_keeps_its_gradient_in_a_compiled_step():
    net = nn.Dense(1, in_units=1, use_bias=False)
    net.initialize(mx.init.Constant(0.8))
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1})
    loss = trainer.compile(lambda x: RoundThrough()(net(x)) * 3)(nd.array([[2]]))
    assert_close([loss, net.weight.data()], [[[6]], [[0.8 - 0.1 * 3 * 1.6 * 2]]])
