"""XLA's own convolution, with a gradient for the filter that is also fast on small batches."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.windows import Axes, Axis, padded, shifts
from gluonjax._ops.storing import stored

_VECTOR = 16


def convolve(x: Array, w: Array, axes: Axes) -> Array:
    """`w` has the shape (*window, inputs, outputs)."""
    if len(axes) <= 2 and len(x) < min(_VECTOR, axes[-1].outputs):
        return _on_few_images(x, w, axes)
    if any(axis.outputs > axis.size for axis in axes):  # the filter's gradient would be 50 times slower
        x, axes = stored(padded(x, axes)), tuple(axis.padded for axis in axes)
    return _plain(x, w, axes)


def _plain(x: Array, w: Array, axes: Sequence[Axis]) -> Array:
    spatial = "DHW"[-len(axes) :]
    return lax.conv_general_dilated(
        x,
        w,
        [axis.stride for axis in axes],
        [(axis.before, axis.after) for axis in axes],
        rhs_dilation=[axis.dilate for axis in axes],
        dimension_numbers=(f"N{spatial}C", f"{spatial}IO", f"N{spatial}C"),
    )


_on_few_images = jax.custom_vjp(_plain, nondiff_argnums=(2,))


def _filter_gradient(x: Array, dy: Array, axes: Axes) -> Array:
    """XLA's is a convolution whose vectors run along the batch. Those of this one run along a row."""
    channels, filters = x.shape[-1], dy.shape[-1]
    seen = [(axis.outputs - 1) * axis.stride + axis.span for axis in axes]
    edges = [(a.before, size - a.before - a.size, 0) for a, size in zip(axes, seen, strict=True)]
    planes = jnp.moveaxis(stored(x), -1, 0)
    wide = stored(lax.pad(planes, jnp.zeros((), x.dtype), [(0, 0, 0), (0, 0, 0), *edges]))
    rows = stored(jnp.concatenate(shifts(wide, wide.ndim - 1, axes[-1])))
    if len(axes) == 1:
        sums = rows.reshape(len(rows), -1) @ stored(dy).reshape(-1, filters)
        return sums.reshape(-1, channels, filters)
    down = axes[0]
    # The gradient is the filter here, so the stride and the dilation change places.
    sliding = Axis(len(x), len(x), 1, 1, 0, 0), Axis(seen[0], down.outputs, down.dilate, down.stride, 0, 0)
    sums = _plain(rows, dy, sliding)
    return sums.reshape(-1, channels, down.kernel, filters).transpose(2, 0, 1, 3)


def _backward(axes: Axes, saved: Any, dy: Array) -> tuple[Array, Array]:
    x, w = saved
    (dx,) = jax.linear_transpose(partial(_plain, w=w, axes=axes), x)(dy)
    return dx, _filter_gradient(x, dy, axes)


_on_few_images.defvjp(lambda x, w, axes: (_plain(x, w, axes), (x, w)), _backward)
