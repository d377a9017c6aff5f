"""What tests share."""

from pathlib import Path

import jax
import numpy as np

from gluonjax import autograd, gluon, nd

ROOT = Path(__file__).resolve().parent.parent


class Compilations:
    """Counts XLA's compilations, as JAX itself reports them. `take()` gives the count and resets it."""

    def __init__(self):
        self._count = 0

    def _listen(self, event, duration, **details):
        self._count += event.endswith("/backend_compile_duration")

    def __enter__(self):
        jax.monitoring.register_event_duration_secs_listener(self._listen)
        return self

    def __exit__(self, *exception):
        jax.monitoring.unregister_event_duration_listener(self._listen)

    def take(self):
        count, self._count = self._count, 0
        return count


def rand(rng, *shape, dtype="float32"):
    """An NDArray of values in [-1, 1)."""
    return nd.array(rng.uniform(-1, 1, shape), dtype=dtype)


def assert_close(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=False):
    """Arrays, or lists of them, have the same shapes and nearly the same values.

    NaN on both sides fails unless `equal_nan` is set, since one fault may have spoilt both.
    """
    if isinstance(actual, list | tuple):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, rtol=rtol, atol=atol, equal_nan=equal_nan)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan)


def assert_differs(first, second):
    """Two arrays differ in a number. NaN, which differs even from itself, does not count."""
    first, second = np.asarray(first), np.asarray(second)
    assert ((first < second) | (first > second)).any()


def stack(*layers):
    net = gluon.nn.HybridSequential()
    net.add(*layers)
    return net


def weights(net):
    return [param.data().asnumpy() for param in net.collect_params().values()]


def train_step(trainer, loss_of, *batch):
    """One step of the plain loop."""
    with autograd.record():
        loss = loss_of(*batch)
    loss.backward()
    trainer.step(len(batch[0]))
    return loss
