"""Layers on data that has its channels first, by `planes.h`. They serve prediction, and have no gradients."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._compiler.cpu.ffi.calls import call
from gluonjax._compiler.cpu.windows import Axes, in_three_dimensions

RESPONSE_POWER = 0.75
"""The one `beta` of `local_response`."""
_FOR_A_TASK, _FOR_A_THREAD = 8 << 10, 32 << 10
"""In elements."""
_LONGEST_LINE = 4096


def _threads(elements: int) -> int:
    return max(elements // _FOR_A_THREAD, 1)


def local_response(x: Array, alpha: float, knorm: float, size: int) -> Array:
    plan = [_threads(x.size), *x.shape[:2], math.prod(x.shape[2:]), size // 2]
    return call("planes_response", [x.shape], [x], plan, (knorm, alpha / size))[0]


def suits_max_pool(axes: Axes) -> bool:
    """Whether a line fits the loop's buffer, with its padding and one more window."""
    return axes[-1].padded.size + axes[-1].stride + axes[-1].kernel <= _LONGEST_LINE


def max_pool(x: Array, axes: Axes) -> Array:
    planes = math.prod(x.shape[:2])
    plan = [_threads(x.size), planes, max(_FOR_A_TASK * planes // x.size, 1)]
    for axis in in_three_dimensions(axes):
        plan += [axis.size, axis.kernel, axis.stride, axis.before, axis.outputs]
    return call("planes_maxima", [(*x.shape[:2], *(axis.outputs for axis in axes))], [x], plan)[0]


def convolve(x: Array, weight: Array, bias: Array | None, axes: Axes, lanes: int) -> Array:
    """Over two axes, in one group, and with a stride of 1 along the lines."""
    down, across = axes
    spare = -across.outputs % (2 * lanes)  # whole vectors are read, and what they find there is dropped
    x = jnp.pad(x, [(0, 0), (0, 0), (down.before, down.after), (across.before, across.after + spare)])
    (images, channels, height, width), filters = x.shape, len(weight)
    channel, row, column = np.indices(weight.shape[1:]).reshape(3, -1)
    offsets = (channel * height + row * down.dilate) * width + column * across.dilate
    shape = (images, filters, down.outputs, across.outputs)
    plan = [_threads(math.prod(shape)), *shape, channels * height * width, down.stride * width, len(offsets)]
    operands = [x, weight, jnp.zeros(filters, x.dtype) if bias is None else bias]
    return call("planes_few_terms", [shape], operands, [*plan, *offsets])[0]
