"""A step writes its activations and gradients into those of an earlier one, and nothing that is in use."""

import gc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._execution.xla import library
from gluonjax.gluon import nn

ROWS, WIDTH, DEPTH = 1 << 16, 16, 5
SAVED = DEPTH * ROWS * WIDTH * 4


@pytest.fixture(autouse=True)
def needs_c():
    if not library.has_blanks():
        pytest.skip("this machine cannot build the loops in C")
    gc.collect()
    mx.cpu().empty_cache()


def make_net(*last):
    net = nn.HybridSequential()
    net.add(*(nn.Dense(WIDTH, "tanh", use_bias=False, in_units=WIDTH) for _ in range(DEPTH)))
    net.add(nn.Dense(WIDTH, use_bias=False, in_units=WIDTH), *last)
    net.initialize(mx.init.Xavier())
    net.hybridize()
    return net


def by_hand(net, x):
    """The output, and the gradient of its sum for `x`."""
    *hidden, last = [each.data().asnumpy().astype("float64") for each in net.collect_params().values()]
    values = [x.asnumpy()]
    for weight in hidden:
        values.append(np.tanh(values[-1] @ weight.T))
    gradient = last.sum(0)
    for weight, value in zip(hidden[::-1], values[::-1], strict=False):
        gradient = (gradient * (1 - value**2)) @ weight
    return values[-1] @ last.T, gradient


def recorded(net, rows=ROWS):
    x = nd.random.normal(shape=(rows, WIDTH))
    x.attach_grad()
    with autograd.record():
        return x, net(x)


def check(net, x, y):
    output, gradient = by_hand(net, x)
    np.testing.assert_allclose(y.asnumpy(), output, atol=1e-5)
    np.testing.assert_allclose(x.grad.asnumpy(), gradient, atol=1e-5)


def large_arrays():
    nd.waitall()
    return [each for each in jax.live_arrays() if each.ndim == 2 and len(each) >= ROWS]


def large_bytes():
    return sum(each.nbytes for each in large_arrays())


@pytest.mark.default_settings
def test_a_loop_keeps_its_buffers_and_its_earlier_results():
    net, pairs, buffers = make_net(), [], []
    for _ in range(4):
        x, y = recorded(net)
        y.backward()
        pairs.append((x, y))
        buffers.append({each.unsafe_buffer_pointer() for each in large_arrays()})
    assert len(buffers[-1]) >= DEPTH + 3 * len(pairs)
    assert buffers[0] < buffers[1] < buffers[2] < buffers[3]
    for pair in pairs:
        check(net, *pair)


def test_a_tape_keeps_its_activations_while_it_can_be_used():
    net = make_net()
    first, second = recorded(net), recorded(net)
    first[1].backward(retain_graph=True)
    second[1].backward()
    for _ in range(3):
        recorded(net)
    first[0].grad[:] = 0
    first[1].backward()
    check(net, *first)
    check(net, *second)


def test_threads_do_not_share_a_set():
    net = make_net()

    def step(_):
        x, y = recorded(net)
        autograd.backward(y)
        return x, y

    net.collect_params().setattr("grad_req", "null")
    with ThreadPoolExecutor(3) as pool:
        for pair in list(pool.map(step, range(9))):
            check(net, *pair)


@pytest.mark.default_settings
def test_a_compiled_step_trains_as_the_loop_does():
    nets, x = [make_net(), make_net()], nd.random.normal(shape=(ROWS, WIDTH))
    for one, other in zip(*(net.collect_params().values() for net in nets), strict=True):
        other.set_data(one.data())
    plain, fast = (gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1}) for net in nets)
    step, before = fast.compile(lambda x: nets[1](x).square().sum(1)), large_bytes()
    losses = [step(x) for _ in range(3)]
    assert SAVED <= large_bytes() - before < 2 * SAVED
    for found in losses:
        with autograd.record():
            loss = nets[0](x).square().sum(1)
        loss.backward()
        plain.step(ROWS)
        np.testing.assert_allclose(found.asnumpy(), loss.asnumpy(), rtol=1e-3, atol=1e-5)


def test_only_the_latest_shape_keeps_memory_and_it_can_be_given_back():
    net, before = make_net(), large_bytes()
    for more in (0, 1, 2) * 2:  # the second time, nothing is compiled
        recorded(net, ROWS + more)[1].backward()
    assert SAVED <= large_bytes() - before < 2 * SAVED
    mx.cpu().empty_cache()
    assert large_bytes() - before < SAVED / 2


def test_the_memory_goes_with_the_net():
    net, before = make_net(), large_bytes()
    recorded(net)[1].backward()
    recorded(net)[1].backward()
    assert large_bytes() - before >= SAVED
    del net
    gc.collect()
    assert large_bytes() - before < SAVED / 2


@pytest.mark.parametrize("failing", ["forward", "backward"])
def test_a_call_that_fails_while_it_runs_does_not_fail_the_next(failing):
    fails_in = set()

    def through_host(name, x):
        def same(value):
            if name in fails_in:
                raise OSError("the disk is full")
            return value

        return jax.pure_callback(same, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    fragile = jax.custom_vjp(lambda x: x)
    fragile.defvjp(
        lambda x: (through_host("forward", x), None), lambda _, dy: (through_host("backward", dy),)
    )
    operator = mx.jax_op(lambda x: fragile(x))
    net = make_net(nn.HybridLambda(lambda F, x: operator(x)))

    def step():
        x, y = recorded(net)
        y.backward()
        x.grad.wait_to_read()
        return x, y

    step()
    fails_in.add(failing)
    with pytest.raises((mx.MXNetError, jax.errors.JaxRuntimeError), match="callback"):  # later, or at once
        step()
    fails_in.clear()
    check(net, *step())


SIDE = 2048


def wide_net():
    """The gradient of its output's sum has the sum of the inputs in every row."""
    net = nn.Dense(SIDE, use_bias=False, in_units=SIDE)
    net.initialize("zeros")
    net.hybridize()
    return net


def fill_gradient(net, number):
    with autograd.record():
        y = net(nd.full((1, SIDE), number))
    y.backward()
    return net.weight.grad()


def square_arrays():
    nd.waitall()
    return [each for each in jax.live_arrays() if each.shape == (SIDE, SIDE)]


def test_a_loop_takes_turns_between_two_gradients():
    net, seen = wide_net(), []
    for number in range(6):
        np.testing.assert_array_equal(fill_gradient(net, number).asnumpy(), number)
        seen += [each for each in square_arrays() if not any(each is other for other in seen)]
    assert sum(each.is_deleted() for each in seen) == 4
    del seen
    before = len(square_arrays())
    mx.cpu().empty_cache()
    assert len(square_arrays()) == before - 1


def on_a_tape(gradient):
    ones = nd.ones_like(gradient)
    ones.attach_grad()
    with autograd.record():
        product = ones * gradient
    return lambda: product.backward() or ones.grad.asnumpy()


@pytest.mark.parametrize(
    "keep",
    [
        lambda gradient: gradient.copy().asnumpy,
        lambda gradient: partial(np.asarray, gradient.to_jax()),
        lambda gradient: partial(np.asarray, np.from_dlpack(gradient)),
        on_a_tape,
    ],
)
def test_a_gradient_that_was_kept_stays_as_it_was(keep):
    net = wide_net()
    kept = [keep(fill_gradient(net, number)) for number in range(4)]
    for number, read in enumerate(kept):
        np.testing.assert_array_equal(read(), number)


def test_a_compiled_step_keeps_one_gradient():
    net, before = wide_net(), len(square_arrays())
    step = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).compile(net)
    for number in range(5):
        step(nd.full((1, SIDE), number))
    np.testing.assert_array_equal(net.weight.data().asnumpy(), -sum(range(5)))
    assert len(square_arrays()) == before + 2  # with the weight


def test_an_optimizer_in_python_may_keep_a_compiled_steps_gradients():
    class Keeping(mx.optimizer.Optimizer):
        def update(self, index, weight, grad, state):
            kept.append(grad)

    net, kept = wide_net(), []
    step = gluon.Trainer(net.collect_params(), Keeping()).compile(net)
    for number in range(4):
        step(nd.full((1, SIDE), number))
    assert [each.asnumpy().mean() for each in kept] == [0, 1, 2, 3]
