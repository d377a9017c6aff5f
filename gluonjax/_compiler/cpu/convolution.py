"""Convolutions with the channels last, each by the method that suits its shapes."""

import enum
import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.products import times, times_transposed
from gluonjax._compiler.cpu.windows import Axes, gather_gradient, padded, shifts, tap_count, taps, total

_MOST_TAPS = 64
"""A method with an operation for each tap takes too long to compile beyond this many."""


class Method(enum.Enum):
    NATIVE = "XLA's own convolution"
    ROWS = "XLA's own, with the window's last axis moved into the channels"
    PATCHES = "the whole window moved into the channels, and one matrix product"
    CHANNEL_PATCHES = "the same, ordered so that MXNet's filter needs only a reshape"
    DEPTHWISE = "a sum of shifted products"
    GROUPS = "patches, and a batch of matrix products"


def choose_method(
    batch: int, axes: Axes, channels: int, filters: int, groups: int, filter_is_cached: bool
) -> Method:
    """`filter_is_cached` says that rearranging the filter is not paid for on every call."""
    window = tap_count(axes)
    if groups > 1:
        if window > _MOST_TAPS:
            return Method.NATIVE
        return Method.DEPTHWISE if groups == channels else Method.GROUPS
    # On a map not much larger than its filter, XLA's convolution is up to 100 times slower.
    small_map = min(axis.outputs - axis.kernel for axis in axes) <= 1
    if window == 1 or small_map or window * channels <= 32:
        pixels = batch * math.prod(axis.outputs for axis in axes)
        reshaping_is_cheaper = window == 1 or (filters > pixels and window <= _MOST_TAPS)
        return Method.CHANNEL_PATCHES if reshaping_is_cheaper and not filter_is_cached else Method.PATCHES
    if len(axes) > 1 and channels > 16 and channels % 16:
        return Method.ROWS
    return Method.NATIVE


def arrange_filter(weight: Array, method: Method) -> Array:
    """A filter of shape (outputs, inputs, *window), as the method takes it."""
    if method is Method.CHANNEL_PATCHES:
        return weight.reshape(weight.shape[0], -1)
    return weight.transpose(*range(2, weight.ndim), 1, 0)


def convolve(x: Array, w: Array, axes: Axes, groups: int, method: Method) -> Array:
    """`w` comes from `arrange_filter`."""
    if method is Method.NATIVE:
        return _native(x, w, axes, groups)
    if method is Method.DEPTHWISE:
        return _depthwise(jnp.repeat(x, w.shape[-1] // groups, -1), w.reshape(-1, w.shape[-1]), axes)
    x = padded(x, axes)
    if method is Method.CHANNEL_PATCHES:
        patches = jnp.stack(taps(x, axes), -1)
        return times_transposed(patches.reshape(*patches.shape[:-2], -1), w)
    if method is Method.GROUPS:
        return _grouped(x, w, axes, groups)
    if method is Method.ROWS:
        rest = [axis._replace(before=0, after=0) for axis in axes[:-1]]
        last = axes[-1]._replace(kernel=1, stride=1, dilate=1, before=0, after=0)
        rows = jnp.concatenate(shifts(x, x.ndim - 2, axes[-1]), -1)
        return _native(rows, w.reshape(*w.shape[:-3], 1, -1, w.shape[-1]), (*rest, last), 1)
    for position in reversed(range(len(axes))):
        x = jnp.concatenate(shifts(x, position + 1, axes[position]), -1)
    return times(x, w.reshape(-1, w.shape[-1]))


def _native(x: Array, w: Array, axes: Axes, groups: int) -> Array:
    spatial = "DHW"[-len(axes) :]
    return lax.conv_general_dilated(
        x,
        w,
        [axis.stride for axis in axes],
        [(axis.before, axis.after) for axis in axes],
        rhs_dilation=[axis.dilate for axis in axes],
        dimension_numbers=(f"N{spatial}C", f"{spatial}IO", f"N{spatial}C"),
        feature_group_count=groups,
    )


def _grouped(x: Array, w: Array, axes: Axes, groups: int) -> Array:
    by_group = jnp.moveaxis(x.reshape(*x.shape[:-1], groups, -1), -2, 0)
    for position in reversed(range(len(axes))):
        by_group = jnp.concatenate(shifts(by_group, position + 2, axes[position]), -1)
    filters = w.reshape(by_group.shape[-1], groups, -1).swapaxes(0, 1)
    products = by_group.reshape(groups, -1, by_group.shape[-1]) @ filters
    return products.swapaxes(0, 1).reshape(*by_group.shape[1:-1], w.shape[-1])


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _depthwise(x: Array, w: Array, axes: Axes) -> Array:
    """`w` has a row for each tap."""
    return _depthwise_forward(x, w, axes)[0]


def _depthwise_forward(x: Array, w: Array, axes: Axes) -> tuple[Array, Any]:
    wide = padded(x, axes)
    return total(map(jnp.multiply, taps(wide, axes), w)), (wide, w)


def _depthwise_backward(axes: Axes, saved: Any, dy: Array) -> tuple[Array, Array]:
    wide, w = saved
    rows = jnp.pad(w, [(0, 1), (0, 0)])
    dx = gather_gradient([dy], axes, lambda table, grad: grad * rows[table])

    # A loop over the batch: one reduction for each tap would first copy out its shifted input.
    def accumulate(sums: list[Array], sample: Any) -> tuple[list[Array], None]:
        image, grad = sample
        return [each + tap * grad for each, tap in zip(sums, taps(image, axes), strict=True)], None

    sums, _ = lax.scan(accumulate, [jnp.zeros(dy.shape[1:], dy.dtype)] * w.shape[0], (wide, dy))
    return dx, jnp.stack([each.reshape(-1, w.shape[1]).sum(0) for each in sums])


_depthwise.defvjp(_depthwise_forward, _depthwise_backward)
