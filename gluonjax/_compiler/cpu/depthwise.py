"""Depthwise convolution as a sum of shifted products."""

import itertools
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler.cpu.windows import (
    MOST_TAPS,
    Axes,
    gather_gradient,
    padded,
    stored,
    tap_count,
    taps,
    total,
)

_MOST_FOLDS = 8


def convolve(x: Array, w: Array, axes: Axes) -> Array:
    """`w` has a row for each tap. A large window goes through a loop, a band of its first axis at a time."""
    if tap_count(axes) <= MOST_TAPS:
        return _unrolled(x, w, axes)
    first, across = axes[0], tap_count(axes[1:])
    rows = max(MOST_TAPS // 2 // across, 1)
    spare = -first.kernel % rows
    bands = jnp.pad(w, [(0, spare * across), (0, 0)]).reshape(-1, rows * across, w.shape[1])
    wide = stored(padded(x, (first._replace(after=first.after + spare * first.dilate), *axes[1:])))
    length = (first.outputs - 1) * first.stride + (rows - 1) * first.dilate + 1
    inner = [first._replace(size=length, kernel=rows)]
    inner += [axis._replace(size=size) for axis, size in zip(axes[1:], wide.shape[2:-1], strict=True)]
    bare = tuple(axis._replace(before=0, after=0) for axis in inner)

    def add_band(sums: Array, band: Any) -> tuple[Array, None]:
        return sums + _unrolled(lax.dynamic_slice_in_dim(wide, band[0], length, 1), band[1], bare), None

    zeros = jnp.zeros((x.shape[0], *(axis.outputs for axis in axes), w.shape[1]), x.dtype)
    return lax.scan(add_band, zeros, (np.arange(len(bands), dtype="int32") * rows * first.dilate, bands))[0]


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
    dx = gather_gradient([dy], axes, lambda table, grad: grad * _rows_at(w, table))
    return dx, _filter_gradient(wide, dy, axes)


def _rows_at(w: Array, table: np.ndarray) -> Array:
    """The rows that a table of `gather_gradient` names."""
    if table.size == 1:
        return lax.index_in_dim(w, table.item(), keepdims=False)
    return stored(jnp.take(w, table, 0, mode="fill", fill_value=0))


_unrolled.defvjp(_forward, _backward)
