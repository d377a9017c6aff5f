"""Depthwise convolution as a sum of shifted products."""

import itertools
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler.cpu.windows import MOST_TAPS, Axes, gather_gradient, padded, tap_count, taps, total
from gluonjax._ops.storing import stored

_MOST_FOLDS = 8


def convolve(x: Array, w: Array, axes: Axes) -> Array:
    """`w` has a row for each tap. A large window goes through a loop, a band of its first axis at a time."""
    if tap_count(axes) <= MOST_TAPS:
        return _unrolled(x, w, axes)
    first, across = axes[0], tap_count(axes[1:])
    rows = max(MOST_TAPS // 2 // across, 1)
    count, left = divmod(first.kernel, rows)
    wide = stored(padded(x, axes))

    def band(row: Any, weights: Array) -> Array:
        kernel = len(weights) // across
        length = (first.outputs - 1) * first.stride + (kernel - 1) * first.dilate + 1
        seen = lax.dynamic_slice_in_dim(wide, row * first.dilate, length, 1)
        pairs = zip((first._replace(kernel=kernel), *axes[1:]), seen.shape[1:-1], strict=True)
        return _unrolled(seen, weights, tuple(a._replace(size=size, before=0, after=0) for a, size in pairs))

    bands, rest = jnp.split(w, [count * rows * across])
    shape = (x.shape[0], *(axis.outputs for axis in axes), w.shape[1])
    start = band(count * rows, rest) if left else jnp.zeros(shape, x.dtype)
    steps = (np.arange(count, dtype="int32") * rows, bands.reshape(count, -1, w.shape[1]))
    return lax.scan(lambda sums, step: (sums + band(*step), None), start, steps)[0]


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _unrolled(x: Array, w: Array, axes: Axes) -> Array:
    return _forward(x, w, axes)[0]


def _forward(x: Array, w: Array, axes: Axes) -> tuple[Array, Any]:
    wide, w = stored(padded(x, axes)), stored(w)
    return _weighted_sum(wide, w, axes), (wide, w)


@partial(jax.jit, static_argnums=2)
def _weighted_sum(wide: Array, w: Array, axes: Axes) -> Array:
    return total(tap * lax.index_in_dim(w, at, keepdims=False) for at, tap in enumerate(taps(wide, axes)))


def _filter_gradient(wide: Array, dy: Array, axes: Axes) -> Array:
    """A loop over the taps. Each first adds up a few slabs of its products, so that less is written."""
    folds, position = max(
        (count, -at)
        for at, size in enumerate(dy.shape[:-1])
        for count in range(1, _MOST_FOLDS + 1)
        if size % count == 0
    )
    position = -position
    strides = [1, *(axis.stride for axis in axes), 1]
    slabs = jnp.split(dy, folds, position)
    box = [(size - 1) * stride + 1 for size, stride in zip(slabs[0].shape, strides, strict=True)]

    def for_tap(corner: Array) -> Array:
        def product(number: int, slab: Array) -> Array:
            starts = list(corner)
            starts[position] += number * slab.shape[position] * strides[position]
            seen = lax.dynamic_slice(wide, starts, box, allow_negative_indices=False)
            return lax.slice(seen, [0] * dy.ndim, box, strides) * slab

        return stored(total(itertools.starmap(product, enumerate(slabs)))).reshape(-1, dy.shape[-1]).sum(0)

    corners = itertools.product([0], *(range(0, axis.span, axis.dilate) for axis in axes), [0])
    return lax.map(for_tap, np.array(list(corners), "int32"))


@partial(jax.jit, static_argnums=0)
def _backward(axes: Axes, saved: Any, dy: Array) -> tuple[Array, Array]:
    wide, w = saved
    dy = stored(dy)
    return gather_gradient([dy], axes, partial(_share, w)), _filter_gradient(wide, dy, axes)


def _share(w: Array, table: np.ndarray, grad: Array) -> Array:
    """The gradient times the rows that a table of `gather_gradient` names."""
    if table.size == 1:
        return grad * lax.index_in_dim(w, table.item(), keepdims=False)
    products = grad * stored(jnp.take(w, table, 0, mode="clip"))
    return products if table.max() < len(w) else jnp.where(table[..., None] < len(w), products, 0)


_unrolled.defvjp(_forward, _backward)
