"""BatchNorm in training, with the activation after it, by `norms.h`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from gluonjax._compiler.cpu import normalization
from gluonjax._compiler.cpu.ffi.calls import Limits, call, with_gradient_of
from gluonjax._ops.elementwise import clip, relu

_PART, _FEWEST_ROWS = 16 << 10, 32
"""A task has about this many elements, but no fewer rows."""


def _call(target: str, eps: float, limits: Limits, x: Array, *rest: Array) -> Sequence[Array]:
    channels = x.shape[-1]
    part = max(_PART // channels, _FEWEST_ROWS)
    plan = [max(x.size // _PART, 1), x.size // channels, channels, part, limits.is_relu]
    return call(target, [x.shape, [channels], [channels]], [x, *rest], plan, (eps, limits.low, limits.high))


@partial(jax.custom_vjp, nondiff_argnums=(3, 4))
def batch_norm(x: Array, gamma: Array, beta: Array, eps: float, limits: Limits) -> Sequence[Array]:
    """Over the last axis: the output within `limits`, then the mean and the variance, without gradients."""
    return _call("norm", eps, limits, x, gamma, beta)


def _forward(x: Array, gamma: Array, beta: Array, eps: float, limits: Limits) -> Any:
    results = batch_norm(x, gamma, beta, eps, limits)
    return results, (x, gamma, beta, *results[1:])


def _backward(eps: float, limits: Limits, saved: Any, heads: Sequence[Array]) -> tuple[Array, ...]:
    def activated(*given: Array) -> Array:
        y = normalization.batch_norm(*given, eps)[0]
        return (
            relu(y)
            if limits.is_relu
            else clip(y, a_min=np.float32(limits.low), a_max=np.float32(limits.high))
        )

    def plain(*given: Array) -> list[Array]:
        return list(jax.vjp(activated, *given[:3])[1](given[-1]))

    def in_c(*given: Array) -> list[Array]:
        return list(_call("norm_gradient", eps, limits, *given))

    return tuple(with_gradient_of(plain, in_c)(*saved, heads[0]))


batch_norm.defvjp(_forward, _backward)
