"""Softmax, and the cross-entropy of a label, with gradients that pass over the scores once."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.windows import extreme_number
from gluonjax._ops.storing import stored


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def picked_log_softmax(scores: Array, labels: Array, axis: int) -> Array:
    """`labels` are positions in range, and have the scores' shape but for one element along `axis`."""
    return _picked_forward(scores, labels, axis)[0]


def _picked_forward(scores: Array, labels: Array, axis: int) -> tuple[Array, Any]:
    scores = stored(scores)
    top = extreme_number(scores, axis)
    log_total = jnp.log(jnp.exp(scores - top).sum(axis, keepdims=True))
    picked = jnp.take_along_axis(scores, labels, axis, mode="clip")
    return picked - top - log_total, (scores, top, log_total, labels)


def _picked_backward(axis: int, saved: Any, dy: Array) -> tuple[Array, None]:
    scores, top, log_total, labels = saved
    is_label = labels == lax.broadcasted_iota("int32", scores.shape, axis)
    # With `top` behind a barrier, XLA does not share `scores - top` with the forward pass, and store it.
    return stored((is_label.astype(dy.dtype) - jnp.exp(scores - stored(top) - log_total)) * dy), None


picked_log_softmax.defvjp(_picked_forward, _picked_backward)


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def softmax(scores: Array, axis: int) -> Array:
    """Its gradient needs only the result, which the next layer keeps anyway."""
    return _softmax_forward(scores, axis)[0]


def _softmax_forward(scores: Array, axis: int) -> tuple[Array, Array]:
    powers = jnp.exp(scores - extreme_number(scores, axis))
    shares = stored(powers * (1 / powers.sum(axis, keepdims=True)))
    return shares, shares


def _softmax_backward(axis: int, shares: Array, dy: Array) -> tuple[Array]:
    return (shares * (dy - (shares * dy).sum(axis, keepdims=True)),)


softmax.defvjp(_softmax_forward, _softmax_backward)
