"""Gradients by autograd and by finite differences, to be compared."""

import numpy as np

from gluonjax import autograd, nd
from gluonjax._tracing.arguments import flatten


def arrays_in(result):
    found = []
    flatten(result, found)
    return found


def _heads(outputs):
    return [np.cos(at + np.arange(each.size)).reshape(each.shape) for at, each in enumerate(outputs)]


def outputs_and_gradients(function, *inputs, params=()):
    """The outputs, then the gradients of a fixed mixture of them for the inputs and the parameters."""
    inputs = [each.copy() for each in inputs]
    for each in inputs:
        each.attach_grad()
    with autograd.record():
        outputs = arrays_in(function(*inputs))
    autograd.backward(
        outputs, [nd.array(h, dtype=o.dtype) for h, o in zip(_heads(outputs), outputs, strict=True)]
    )
    gradients = [*(each.grad for each in inputs), *(param.grad() for param in params)]
    return [each.asnumpy() for each in (*outputs, *gradients)]


def check_gradients(function, *inputs):
    """Along one random direction for each float64 input, autograd agrees with a central difference."""

    def value(at, change):
        moved = [*inputs[:at], inputs[at] + nd.array(change, dtype="float64"), *inputs[at + 1 :]]
        outputs = arrays_in(function(*moved))
        return sum((o.asnumpy() * h).sum() for o, h in zip(outputs, _heads(outputs), strict=True))

    rng = np.random.RandomState(1)
    for at, gradient in enumerate(outputs_and_gradients(function, *inputs)[-len(inputs) :]):
        direction = rng.normal(size=gradient.shape)
        slope = (value(at, 1e-6 * direction) - value(at, -1e-6 * direction)) / 2e-6
        np.testing.assert_allclose((gradient * direction).sum(), slope, rtol=1e-5, atol=1e-8, equal_nan=False)
