"""Normalization: BatchNorm in training, with a gradient of two sums and one pass, and LRN."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._ops.normalization import inverse_power
from gluonjax._ops.storing import stored

Triple = tuple[Array, Array, Array]


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def batch_norm(x: Array, gamma: Array, beta: Array, eps: float) -> Triple:
    """Over the last axis: the output, and the mean and the variance, which take no gradient."""
    return _forward(x, gamma, beta, eps)[0]


def _forward(x: Array, gamma: Array, beta: Array, eps: float) -> tuple[Triple, Any]:
    x = stored(x)
    mean, variance, inverse, scale = _statistics(x, gamma, eps)
    return ((-mean + x) * scale + beta, mean, variance), (x, mean, inverse, scale)


@partial(jax.jit, static_argnums=2)
def _statistics(x: Array, gamma: Array, eps: float) -> Any:
    """A pass spells `x - mean` differently each time. With two readers, XLA would write it to memory."""
    others = tuple(range(x.ndim - 1))
    mean = x.mean(others)
    variance = jnp.square(x - mean).mean(others)
    inverse = lax.rsqrt(variance + eps)
    return mean, variance, inverse, gamma * inverse


@partial(jax.jit, static_argnums=0)
def _backward(eps: float, saved: Any, gradients: Triple) -> Triple:
    x, mean, inverse, scale = saved
    dy, others, count = stored(gradients[0]), tuple(range(x.ndim - 1)), x.size // x.shape[-1]
    dbeta = dy.sum(others)
    dgamma = (dy * (x - mean)).sum(others) * inverse
    slope = inverse * dgamma / count
    return stored((dy + (mean - x) * slope - dbeta / count) * scale), dgamma, dbeta


batch_norm.defvjp(_forward, _backward)


def local_response(x: Array, alpha: float, beta: float, knorm: float, size: int) -> Array:
    """With all positions on one axis, the loops are long enough to be vectorized."""
    rows = x.reshape(*x.shape[:2], -1)
    wide = stored(jnp.pad(rows, [(0, 0), (size // 2, size // 2), (0, 0)]))
    total = sum(jnp.square(wide[:, start : start + x.shape[1]]) for start in range(size))
    return stored(rows * inverse_power(knorm + alpha / size * total, beta)).reshape(x.shape)
