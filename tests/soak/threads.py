"""Eight threads on one hybridized net, with answers from NumPy."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, stack, train_step

THREADS = 8


def together(work):
    """`work(0)` to `work(7)`, begun at once on threads that Python switches between as often as it can."""
    start, interval = threading.Barrier(THREADS), sys.getswitchinterval()

    def run(number):
        start.wait()
        return work(number)

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(run, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


def call_a_new_net(calls, shapes):
    """Odd threads record gradients while even ones predict, from the first call, with weights deferred.

    In prediction the filter is hoisted and the BatchNorm folded. Gives how often the net was traced.
    """
    net, traces = stack(nn.Conv2D(2, 1, use_bias=False), nn.BatchNorm(epsilon=3)), []
    net[0].register_forward_hook(lambda *_: traces.append(None))
    net.initialize(mx.init.Normal(1))
    net.hybridize()

    def work(number):
        rng, found = np.random.default_rng(number), []
        for call in range(calls):
            values = rng.normal(size=(1 + (number // 2 + call) % shapes, 3, 2, 2))
            x = nd.array(values)
            if number % 2:
                x.attach_grad()
                with autograd.record(train_mode=False):
                    out = net(x)
                out.backward()
            else:
                out = net(x)
            found.append((values, out.asnumpy(), x.grad.asnumpy() if number % 2 else None))
        return found

    results = together(work)
    weight = net[0].weight.data().asnumpy()[:, :, 0, 0] / 2  # over the root of the variance and epsilon
    for values, out, gradient in (each for found in results for each in found):
        assert_close(out, np.einsum("oc,nchw->nohw", weight, values))
        if gradient is not None:
            assert_close(gradient, np.broadcast_to(weight.sum(0)[:, None, None], values.shape))
    return len(traces)


def draw_dropout_masks(calls):
    """Half of the threads train, and half predict."""
    net = nn.Dropout(0.5)
    net.hybridize()
    x = nd.ones(128)

    def work(number):
        with autograd.train_mode() if number % 2 else autograd.predict_mode():
            return [tuple(net(x).asnumpy()) for _ in range(calls)]

    results = together(work)
    assert {out for found in results[::2] for out in found} == {(1,) * 128}
    masks = [out for found in results[1::2] for out in found]
    assert len(set(masks)) == len(masks) and all(set(mask) == {0, 2} for mask in masks)


def read_while_one_trains(steps):
    """Each step takes 1 from every weight, in place. The others must see one step's weights or another's."""
    net, x, done = nn.Dense(4, in_units=4, use_bias=False), nd.ones((1, 4)), threading.Event()
    net.initialize("zeros")
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    readers = [
        lambda: net(x).asnumpy() / 4,
        net.weight.data().asnumpy,
        lambda: net.weight.data().abs().asnumpy(),
    ]
    for read in (lambda: train_step(trainer, net, x), *readers):
        read()

    def work(number):
        try:
            for _ in range(steps * (number == 0)):
                train_step(trainer, net, x)
            latest = 0
            while number and not done.wait(1e-4):
                (seen,) = np.unique(abs(readers[number % 3]()))
                assert latest <= seen == round(seen)
                latest = seen
        finally:
            done.set()

    together(work)
    assert_close(net.weight.data(), np.full((4, 4), -1 - steps))
