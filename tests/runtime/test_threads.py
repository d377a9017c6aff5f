"""Threads share a hybridized net, and share no mode."""

import threading

import gluonjax as mx
from gluonjax import autograd, nd
from gluonjax._tracing import guards
from gluonjax.gluon import nn
from tests.soak import threads


def test_threads_trace_initialize_and_compile_a_new_net_once(compilations):
    assert threads.call_a_new_net(calls=10, shapes=1) == 1
    assert compilations.take() == 3  # prediction, the recorded forward pass and its backward pass


def test_each_call_draws_its_own_mask_in_its_own_threads_mode():
    threads.draw_dropout_masks(calls=10)


def test_threads_can_read_and_predict_while_one_trains():
    threads.read_while_one_trains(steps=30)


def test_threads_get_their_own_answers_from_a_cache_that_is_too_small(monkeypatch):
    monkeypatch.setattr(guards, "LIMIT", 2)
    net = nn.HybridLambda(lambda F, x, factor: x * factor)
    net.hybridize()
    found = threads.together(lambda n: [net(nd.ones(1), n + 0.5).asscalar() for _ in range(10)])
    assert found == [[number + 0.5] * 10 for number in range(threads.THREADS)]


def test_modes_names_and_the_default_context_are_per_thread():
    all_inside = threading.Barrier(threads.THREADS)

    def work(number):
        scope = (autograd.record if number % 2 else autograd.pause)(train_mode=number > 3)
        with scope, mx.cpu(number), nn.Block(f"t{number}_").name_scope(), mx.AttrScope(owner=str(number)):
            all_inside.wait()
            modes = autograd.is_recording(), autograd.is_training()
            found = *modes, nd.ones(1).context, nn.Dense(1).prefix, mx.sym.var("x").attr("owner")
            all_inside.wait()
        return found

    with autograd.record():
        found = threads.together(work)
    assert found == [(n % 2 == 1, n > 3, mx.cpu(n), f"t{n}_dense0_", str(n)) for n in range(threads.THREADS)]
