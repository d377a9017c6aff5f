"""The operators of a Transformer that MXNet lacks. Arrays are (batch, length, heads, size)."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import FLOAT64, accumulator
from gluonjax._core.errors import BadIndex
from gluonjax._core.sizes import is_open
from gluonjax._ops.facts import Attrs, Facts, shape_of_first
from gluonjax._ops.requirements import Requirement, is_checked, require
from gluonjax._ops.table import Precision, operator

_BINARY_MASK = Requirement("a mask holds 1 where a query may look and 0 elsewhere, but this one holds {}.")


def _check_shapes(query: Array, keys: tuple[Any, ...], values: tuple[Any, ...]) -> None:
    if query.ndim != 4 or len(keys) != 4 or keys != values:
        raise ValueError("it takes arrays of (batch, length, heads, size), with key and value of one shape")
    if (query.shape[0], query.shape[3]) != (keys[0], keys[3]) or query.shape[2] % keys[2]:
        raise ValueError("query needs the batch and the size of key, and as many heads or a multiple")


def _allowed(mask: Array | None, ends: Array | None, shape: tuple[Any, ...]) -> Array | None:
    """Where each query may look: where the mask says, and before its own end. It has four axes."""
    allowed = None
    if mask is not None:
        sizes = zip(mask.shape[::-1], shape[::-1], strict=False)
        if mask.ndim > 4 or any(size not in (1, wanted) for size, wanted in sizes):
            raise ValueError(f"the mask must broadcast to (batch, heads, length, source length), {shape}")
        require(_BINARY_MASK, (mask != 0) & (mask != 1), mask)
        allowed = mask != 0
    if ends is not None:
        before = jnp.arange(shape[3], dtype="int32") < ends[:, None]
        allowed = before if allowed is None else allowed & before
    return None if allowed is None else allowed[(None,) * (4 - allowed.ndim)]


def _blind_to_zero(output: Array, allowed: Array | None) -> Array:
    """A query that may look nowhere gives zeros."""
    return output if allowed is None else jnp.where(allowed.any(3).swapaxes(1, 2)[..., None], output, 0)


def _by_heads(query: Array, keys: Array, values: Array, allowed: Array | None, scale: float | None) -> Array:
    """Attention to keys and values of (batch, heads, slots, size), which are read where they lie."""
    (batch, length, heads, size), (_, groups, slots, _) = query.shape, keys.shape
    rows, wide = heads // groups * length, accumulator(query.dtype)
    queries = query.swapaxes(1, 2).reshape(batch, groups, rows, size)
    scores = jnp.einsum("bgqd,bgsd->bgqs", queries, keys, preferred_element_type=wide)
    scores = scores.reshape(batch, heads, length, slots) * (1 / math.sqrt(size) if scale is None else scale)
    if allowed is not None:
        scores = jnp.where(allowed, scores, jnp.finfo(wide).min)
    weights = jax.nn.softmax(scores).astype(query.dtype).reshape(batch, groups, rows, slots)
    return jnp.einsum("bgqs,bgsd->bgqd", weights, values).reshape(batch, heads, length, size).swapaxes(1, 2)


_ATTENDS: dict[str, Any] = {
    "optional": {"mask": lambda attrs: attrs["use_mask"]},
    "checks": lambda attrs: attrs["use_mask"],
    "precision": Precision.HALF,
    "in_mxnet": False,
}


@operator("_attention", any_dtype=["mask"], **_ATTENDS)
def attention(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    *,
    use_mask: bool = False,
    causal: bool = False,
    scale: float | None = None,
) -> Array:
    """The operator behind `contrib.attention`."""
    _check_shapes(query, key.shape, value.shape)
    batch, length, heads, _ = query.shape
    ends = jnp.arange(length, dtype="int32") + 1 if causal else None
    allowed = _allowed(mask, ends, (batch, heads, length, key.shape[1]))
    if query.dtype == FLOAT64:  # JAX would take the softmax in float32
        output = _by_heads(query, key.swapaxes(1, 2), value.swapaxes(1, 2), allowed, scale)
    else:
        own = None if mask is None else allowed
        output = jax.nn.dot_product_attention(query, key, value, mask=own, scale=scale, is_causal=causal)
    return _blind_to_zero(output, None if mask is None else allowed)


@operator("_cached_attention", any_dtype=["mask", "filled"], **_ATTENDS)
def cached_attention(
    query: Array,
    keys: Array,
    values: Array,
    filled: Array,
    mask: Array | None = None,
    *,
    use_mask: bool = False,
    causal: bool = False,
) -> Array:
    """Attention to a cache of (batch, heads, slots, size). The queries' own keys follow `filled` others."""
    _check_shapes(query, keys.swapaxes(1, 2).shape, values.swapaxes(1, 2).shape)
    batch, length, heads, _ = query.shape
    own = jnp.arange(length, dtype="int32") + 1 if causal else jnp.full(1, length, "int32")
    allowed = _allowed(mask, filled[0].astype("int32") + own, (batch, heads, length, keys.shape[2]))
    return _blind_to_zero(_by_heads(query, keys, values, allowed, None), None if mask is None else allowed)


@operator(
    "_fill_slots",
    shape=shape_of_first,
    any_dtype=["new", "filled"],
    checks=True,
    writes_part=True,
    in_mxnet=False,
)
def fill_slots(cache: Array, new: Array, filled: Array) -> Array:
    """A cache of (batch, heads, slots, size), with `new` in the slots after the first `filled`.

    If there is no room, it is left as it is.
    """
    batch, heads, slots, size = cache.shape
    if new.ndim != 4 or (new.shape[0], *new.shape[2:]) != (batch, heads, size):
        raise ValueError(f"the cache is for a batch of {batch}, with {heads} heads of size {size}")
    problem = f"the cache has {slots} slots, and {{}} are needed. Begin it with a larger max_length."
    if is_checked(new.shape[1]) and is_checked(slots) and new.shape[1] > slots:
        raise ValueError(problem.format(new.shape[1]))
    start = filled[:1].astype("int32")
    is_bad = (start < 0) | (start + new.shape[1] > slots)
    require(Requirement(problem, BadIndex), is_bad, start + new.shape[1])
    if is_open((slots, new.shape[1])):  # JAX could not tell that one window fits
        places = jnp.where(is_bad, slots, start + jnp.arange(new.shape[1], dtype="int32"))
        return cache.at[:, :, places].set(new.swapaxes(1, 2).astype(cache.dtype), mode="drop")
    axes = lax.ScatterDimensionNumbers((0, 1, 2, 3), (), (2,))
    return lax.scatter(
        cache, start, new.swapaxes(1, 2).astype(cache.dtype), axes, unique_indices=True, mode="drop"
    )


@operator(
    "_count_slots", shape=shape_of_first, any_dtype=["cache", "new"], differentiable=False, in_mxnet=False
)
def count_slots(filled: Array, cache: Array, new: Array) -> Array:
    """How many slots are filled after `_fill_slots`."""
    return jnp.where(filled + new.shape[1] > cache.shape[2], filled, filled + new.shape[1])


def _one_for_each_feature(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    shape_of_first(attrs, inputs, outputs)
    if inputs[0].shape:
        inputs[1].has_shape(inputs[0].shape[-1:])


@operator("_rms_norm", shape=_one_for_each_feature, keeps_samples_apart=True, in_mxnet=False)
def rms_norm(data: Array, gamma: Array, *, eps: float) -> Array:
    """`data / sqrt(mean(data ** 2) + eps) * gamma`, along the last axis."""
    wide = data.astype(accumulator(data.dtype))
    return (wide * lax.rsqrt(jnp.square(wide).mean(-1, keepdims=True) + eps)).astype(data.dtype) * gamma
