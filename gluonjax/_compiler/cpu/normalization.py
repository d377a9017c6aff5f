"""BatchNorm in training, over the last axis, with a gradient of two sums and one pass."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.windows import stored

Triple = tuple[Array, Array, Array]


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def batch_norm(x: Array, gamma: Array, beta: Array, eps: float) -> Triple:
    """The output, and the mean and the variance, which take no gradient."""
    return _forward(x, gamma, beta, eps)[0]


def _forward(x: Array, gamma: Array, beta: Array, eps: float) -> tuple[Triple, Any]:
    x = stored(x)
    mean, variance, inverse, scale, shift = _statistics(x, gamma, beta, eps)
    return (x * scale + shift, mean, variance), (x, mean, inverse, scale)


@partial(jax.jit, static_argnums=3)
def _statistics(x: Array, gamma: Array, beta: Array, eps: float) -> Any:
    """`x - mean` has one reader, here and below. With two, XLA would write it to memory."""
    others = tuple(range(x.ndim - 1))
    mean = x.mean(others)
    variance = jnp.square(x - mean).mean(others)
    inverse = lax.rsqrt(variance + eps)
    scale = gamma * inverse
    return mean, variance, inverse, scale, beta - mean * scale


@partial(jax.jit, static_argnums=0)
def _backward(eps: float, saved: Any, gradients: Triple) -> Triple:
    x, mean, inverse, scale = saved
    dy, others, count = stored(gradients[0]), tuple(range(x.ndim - 1)), x.size // x.shape[-1]
    dbeta = dy.sum(others)
    dgamma = (dy * (x - mean)).sum(others) * inverse
    slope = inverse * dgamma / count
    return stored((dy - x * slope + (mean * slope - dbeta / count)) * scale), dgamma, dbeta


batch_norm.defvjp(_forward, _backward)
