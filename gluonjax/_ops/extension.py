"""Operators that MXNet 2 added to `npx`."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._ops.activation import _scores
from gluonjax._ops.elementwise import POINTWISE
from gluonjax._ops.facts import shape_of_first
from gluonjax._ops.table import operator

# `normalize` let MXNet skip the subtraction that keeps exp from overflowing.
_MASKED: Any = {"shape": shape_of_first, "any_dtype": ["mask"], "hints": ["normalize"]}


def _masked_scores(data: Array, mask: Array, axis: int, temperature: float | None) -> Array:
    if np.broadcast_shapes(data.shape, mask.shape) != data.shape:
        raise ValueError("the mask must broadcast to the shape of the data")
    scores = _scores(data, axis, temperature)
    return jnp.where(mask, scores, jnp.finfo(scores.dtype).min)


@operator("masked_softmax", "_npx_masked_softmax", **_MASKED)
def masked_softmax(data: Array, mask: Array, *, axis: int = -1, temperature: float | None = None) -> Array:
    """`softmax` over the places where the mask is true. The others are 0."""
    return jnp.where(mask, jax.nn.softmax(_masked_scores(data, mask, axis, temperature), axis), 0)


@operator("masked_log_softmax", "_npx_masked_log_softmax", **_MASKED)
def masked_log_softmax(
    data: Array, mask: Array, *, axis: int = -1, temperature: float | None = None
) -> Array:
    """The logarithm of `masked_softmax`."""
    return jnp.where(mask, jax.nn.log_softmax(_masked_scores(data, mask, axis, temperature), axis), -jnp.inf)


@operator("digamma", "_npx_digamma", **POINTWISE)
def digamma(data: Array) -> Array:
    """The derivative of the logarithm of the gamma function."""
    return jax.scipy.special.digamma(data)


def _places(a: Array, ind: Array) -> Any:
    rows = jnp.atleast_2d(ind).astype("int32")
    if rows.ndim > 2 or len(rows) > a.ndim:
        raise ValueError("ind must be a matrix with a row for each indexed axis, and a column for each place")
    return a.at[tuple(rows)]


@operator("_npx_index_add", shape=shape_of_first, any_dtype=["ind", "val"])
def index_add(a: Array, ind: Array, val: Array) -> Array:
    """A copy of `a` with `val` added at `a[ind[0], ind[1], ...]`. A repeated place gets every addition."""
    return _places(a, ind).add(val.astype(a.dtype))


@operator("_npx_index_update", shape=shape_of_first, any_dtype=["ind", "val"])
def index_update(a: Array, ind: Array, val: Array) -> Array:
    """A copy of `a` with `val` at `a[ind[0], ind[1], ...]`."""
    return _places(a, ind).set(val.astype(a.dtype))
