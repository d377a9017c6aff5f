"""Updates happen in place, and nobody can tell."""

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, train_step

pytestmark = pytest.mark.each_engine


def address(array):
    return array._cell.value.unsafe_buffer_pointer()


def setup(width=4):
    net = nn.Dense(width, in_units=width, use_bias=False)
    net.initialize("ones")
    net.hybridize()
    return net, gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}), nd.ones((1, width))


@pytest.mark.parametrize("width", [4, 600])
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.xla
def test_steps_reuse_the_weights_memory(compiled, width):
    net, trainer, x = setup(width)
    step = trainer.compile(net) if compiled else lambda x: train_step(trainer, net, x)
    step(x)
    first = address(net.weight.data())
    for _ in range(3):
        step(x).wait_to_read()
        assert address(net.weight.data()) == first
    assert_close(net.weight.data(), np.full((width, width), -3))


def test_copies_keep_their_values_and_aliases_follow():
    net, trainer, x = setup()
    train_step(trainer, net, x)
    weight = net.weight.data()
    copies = [weight.copy(), weight.asnumpy(), weight.as_in_context(mx.cpu(8)), weight.astype("float32")]
    aliases = [weight.detach(), weight.reshape((4, 4))]
    train_step(trainer, net, x)
    assert_close(copies, [np.zeros((4, 4))] * 4)
    assert_close(aliases, [-np.ones((4, 4))] * 2)


def test_a_live_tape_keeps_the_weights_that_it_saw():
    net, trainer, x = setup()
    x.attach_grad()
    with autograd.record():
        pending = net(x)
    train_step(trainer, net, nd.ones((1, 4)) * 5)
    pending.backward()
    assert_close(x.grad, [[4] * 4])


@pytest.mark.xla
def test_a_large_array_is_written_in_place_even_from_itself():
    x = nd.ones((256, 256)) + 0
    x[0] = 0
    first = address(x)
    x[1] = 5
    x += 1
    assert address(x) == first
    x += x
    assert x.asnumpy()[:3, 0].tolist() == [2, 12, 4]


@pytest.mark.xla
def test_a_recorded_forward_pass_does_not_copy_its_weights():
    net, _, x = setup(64)
    net(x)  # after which the batch is uploaded too
    with autograd.record():
        out = net(x)
    saved = out._source[0].rule.residuals
    assert {each.unsafe_buffer_pointer() for each in saved} <= {address(net.weight.data()), address(x)}
