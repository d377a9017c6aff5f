"""Writes through aliases. Through `detach`, and under `pause`, they change a value but not its history."""

import weakref

import numpy as np
import pytest

from gluonjax import MXNetError, autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close


def a_detached_alias_sees_a_write_to_its_base(F, x):
    y = x * 1
    alias = y.detach()
    y += x
    return alias * x


def a_write_to_a_detached_alias_changes_the_value_of_its_base(F, x):
    y = x * 1
    alias = y.detach()
    alias *= x
    return y + alias


def a_detached_view_shares_its_history_with_its_own_views(F, x):
    y = x * 1
    part = y[1:].detach()
    inner = part.reshape((1, 1))
    inner *= x[:1]
    return y + part


def a_paused_write_keeps_the_gradient(F, x):
    y = x * 1
    with autograd.pause():
        y *= x
    return y


def a_paused_write_replaces_what_is_not_finite(F, x):
    y = x + nd.array([np.inf, np.nan])
    with autograd.pause():
        y[::-1] = 5
    return y


def a_view_that_is_read_in_a_pause_keeps_its_gradient(F, x):
    y = x * 1
    part = y[1:]
    y *= 2
    with autograd.pause():
        constant = part * 1
    return part + constant


CASES = [
    (a_detached_alias_sees_a_write_to_its_base, [8, 18], [4, 6]),
    (a_write_to_a_detached_alias_changes_the_value_of_its_base, [8, 18], [3, 4]),
    (a_detached_view_shares_its_history_with_its_own_views, [8, 12], [7, 1]),
    (a_paused_write_keeps_the_gradient, [4, 9], [1, 1]),
    (a_paused_write_replaces_what_is_not_finite, [5, 5], [1, 1]),
    (a_view_that_is_read_in_a_pause_keeps_its_gradient, [12], [0, 2]),
]


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize(("body", "values", "gradient"), CASES)
def test_values_are_shared_and_histories_are_not(body, values, gradient, hybrid):
    net, x = nn.HybridLambda(body), nd.array([2, 3])
    net.hybridize(hybrid)
    x.attach_grad()
    with autograd.record():
        y = net(x)
    y.backward()
    assert_close([y, x.grad], [nd.array(values), nd.array(gradient)])


def test_a_weight_that_a_step_clips_in_a_pause_still_learns():
    weight = gluon.Parameter("weight", shape=(2,), init="ones")
    weight.initialize()

    def loss(x):
        with autograd.pause():
            weight.data()[:] = weight.data().clip(0, 0.5)
        return weight.data() * x

    gluon.Trainer([weight], "sgd", {"learning_rate": 1}).compile(loss)(nd.array([2, 3]), batch_size=1)
    assert weight.data().asnumpy().tolist() == [-1.5, -2.5]


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_recorded_block_may_change_its_weight_off_the_record(hybrid):
    class Decaying(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.weight = self.params.get("weight", shape=(2,), init="ones")

        def hybrid_forward(self, F, x, weight):
            with autograd.pause():
                weight[1:] *= 0.5
            weight.detach()[:1] = 3
            return weight * x

    net = Decaying()
    net.initialize()
    net.hybridize(hybrid)
    with autograd.record():
        y = net(nd.array([2, 4]))
    y.backward()
    assert_close(
        [y, net.weight.data(), net.weight.grad()], [nd.array(each) for each in ([6, 2], [3, 0.5], [2, 4])]
    )


def test_a_traced_body_cannot_write_outside_through_a_detached_alias():
    def loop(F, x):
        y = x * 1
        return F.contrib.foreach(lambda row, _: (y.detach().__iadd__(row), []), x, [])[0]

    net = nn.HybridLambda(loop)
    net.hybridize()
    with pytest.raises(MXNetError, match="cannot write in place to an array from outside"):
        net(nd.array([2, 3]))


@pytest.mark.parametrize("hybrid", [False, True])
def test_the_transpose_of_a_vector_is_the_vector_and_that_of_a_matrix_a_copy(hybrid):
    def tripled_through_its_transpose(F, x):
        y = x * 1
        transposed = y.T
        transposed *= 3
        return y

    net = nn.HybridLambda(tripled_through_its_transpose)
    net.hybridize(hybrid)
    assert net(nd.ones(2)).asnumpy().tolist() == [3, 3]
    assert net(nd.ones((1, 2))).asnumpy().tolist() == [[1, 1]]


def tripled(written, read, x):
    """The value of `read` after a recorded write to `written`, and the gradient of that for `x`."""
    with autograd.record():
        written *= 3
        result = read * 1
    result.backward()
    return result.asnumpy().tolist(), x.grad.asnumpy().tolist()


def in_both_flavours():
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = x * 1
    return x, y, y.as_np_ndarray()


def test_a_write_through_a_numpy_alias_is_differentiated():
    x, y, alias = in_both_flavours()
    assert tripled(alias, y, x) == ([3, 3], [3, 3])


def test_a_numpy_alias_follows_a_write_to_its_base():
    x, y, alias = in_both_flavours()
    assert tripled(y, alias.as_nd_ndarray().as_np_ndarray(), x) == ([3, 3], [3, 3])


def test_a_buffer_that_is_filled_through_an_earlier_alias_is_differentiated():
    x, buffer = nd.ones(2), nd.zeros(2)
    alias = buffer.as_np_ndarray()
    x.attach_grad()
    with autograd.record():
        alias[:] = x * 2
    assert tripled(alias, buffer, x) == ([6, 6], [6, 6])


def test_a_write_to_a_view_of_a_numpy_alias_is_differentiated():
    x, y, alias = in_both_flavours()
    with autograd.record():
        part = alias[1:]
    assert tripled(part, y, x) == ([1, 3], [1, 3])


def test_an_alias_does_not_keep_its_twin_alive():
    _, y, alias = in_both_flavours()
    reference = weakref.ref(y)
    del y
    assert reference() is None
    assert alias.tolist() == [1, 1]
