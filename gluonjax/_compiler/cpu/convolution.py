"""Convolutions with the channels last, each by the method that suits its shapes."""

import enum
import math
import os
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler.cpu import depthwise, winograd
from gluonjax._compiler.cpu.products import times, times_transposed
from gluonjax._compiler.cpu.windows import MOST_TAPS, Axes, Axis, padded, shifts, stored, tap_count, taps

_BUNDLE = 32
"""Groups with fewer channels than this are convolved together, by a filter that is zero between them."""


class Method(enum.Enum):
    NATIVE = "XLA's own convolution"
    ROWS = "XLA's own, with the window's last axis moved into the channels"
    PATCHES = "the whole window moved into the channels, and one matrix product"
    CHANNEL_PATCHES = "the same, ordered so that MXNet's filter needs only a reshape"
    DEPTHWISE = "a sum of shifted products"
    GROUPS = "an ordinary convolution for each bundle of groups"
    WINOGRAD = "products of transformed tiles"


def _suits_winograd(
    axes: Axes, pixels: int, channels: int, filters: int, filter_is_cached: bool, for_gradient: bool
) -> bool:
    plain = len(axes) == 2 and all(axis[1:4] == (3, 1, 1) and axis.outputs >= 8 for axis in axes)
    if not plain or os.environ.get("GLUONJAX_WINOGRAD") == "0":
        return False
    if min(channels, filters) >= 64:
        return pixels >= (512 if filter_is_cached else 8 * filters)
    # On narrow layers the transforms cost what the products save, but XLA's filter gradient is slow.
    if for_gradient:
        return pixels >= 2048 and channels >= 16 and 16 <= filters <= 2 * channels
    return pixels >= 2048 and channels >= 128 and filters >= 32


def choose_method(
    batch: int,
    axes: Axes,
    channels: int,
    filters: int,
    groups: int,
    filter_is_cached: bool,
    exact: bool,
    for_gradient: bool = False,
) -> Method:
    """`filter_is_cached` says that rearranging the filter is not paid for on every call.

    With `exact`, as for float64, no method is chosen that rounds worse than a plain sum.
    """
    window, pixels = tap_count(axes), batch * math.prod(axis.outputs for axis in axes)
    if groups > 1:
        return Method.DEPTHWISE if groups == channels else Method.GROUPS
    # On a map not much larger than its filter, XLA's convolution is up to 100 times slower.
    small_map = min(axis.outputs - axis.kernel for axis in axes) <= 1
    if window == 1 or small_map or window * channels <= 32:
        reshaping_is_cheaper = window == 1 or (filters >= pixels and window <= MOST_TAPS)
        return Method.CHANNEL_PATCHES if reshaping_is_cheaper and not filter_is_cached else Method.PATCHES
    if not exact and _suits_winograd(axes, pixels, channels, filters, filter_is_cached, for_gradient):
        return Method.WINOGRAD
    if len(axes) > 1 and channels > 16 and channels % 16:
        return Method.ROWS
    return Method.NATIVE


def arrange_filter(weight: Any, method: Method) -> Any:
    """A filter of shape (outputs, inputs, *window), in NumPy or JAX, as the method takes it."""
    if method is Method.WINOGRAD:
        return winograd.transform_filter(weight)
    if method is Method.CHANNEL_PATCHES:
        return weight.reshape(weight.shape[0], -1)
    return weight.transpose(*range(2, weight.ndim), 1, 0)


def convolve(x: Array, w: Array, axes: Axes, groups: int, method: Method) -> Array:
    """`w` comes from `arrange_filter`."""
    if method is Method.NATIVE:
        return _native(x, w, axes)
    if method is Method.DEPTHWISE:
        x = x if w.shape[-1] == groups else jnp.repeat(x, w.shape[-1] // groups, -1)
        return depthwise.convolve(x, w.reshape(-1, w.shape[-1]), axes)
    if method is Method.WINOGRAD:
        return winograd.convolve(x, w, axes)
    if method is Method.GROUPS:
        return _grouped(x, w, axes, groups)
    x = padded(x, axes)
    if tap_count(axes) > 1:
        x = stored(x)
    if method is Method.CHANNEL_PATCHES:
        first, *others = taps(x, axes)
        patches = jnp.stack([first, *others], -1).reshape(*first.shape[:-1], -1) if others else first
        return times_transposed(patches, w)
    if method is Method.ROWS:
        rest = [axis._replace(before=0, after=0) for axis in axes[:-1]]
        last = axes[-1]._replace(kernel=1, stride=1, dilate=1, before=0, after=0)
        rows = jnp.concatenate(shifts(x, x.ndim - 2, axes[-1]), -1)
        return _native(rows, w.reshape(*w.shape[:-3], 1, -1, w.shape[-1]), (*rest, last))
    for position in reversed(range(len(axes))):
        x = _unfolded(x, position + 1, axes[position])
    return times(x, w.reshape(-1, w.shape[-1]))


def _unfolded(x: Array, position: int, axis: Axis) -> Array:
    """Padded `x`, with the window along one axis moved into the channels."""
    if axis.kernel == x.shape[position] and math.prod(x.shape[position + 1 : -1]) == 1:
        return x.reshape(*x.shape[:position], *[1] * (x.ndim - 1 - position), -1)
    joined = jnp.concatenate(shifts(x, position, axis), -1)
    return joined if axis.kernel == 1 else stored(joined)


def suits_channels_first(axes: Axes, channels: int, filters: int) -> bool:
    """For a 1-D layer on its own: whether patches cost less than moving the channels last, and back."""
    return len(axes) == 1 and axes[0].stride == 1 and axes[0].kernel * channels <= 2 * (channels + filters)


def convolve_channels_first(x: Array, weight: Array, axis: Axis) -> Array:
    """Patches and one product, with the data and the filter as MXNet has them."""
    wide = stored(jnp.pad(x, [(0, 0), (0, 0), (axis.before, axis.after)]).swapaxes(0, 1))
    rows = weight.reshape(weight.shape[0], -1)
    product = times(rows, stored(jnp.stack(shifts(wide, 2, axis), 1)).reshape(rows.shape[1], -1))
    return stored(product).reshape(-1, x.shape[0], axis.outputs).swapaxes(0, 1)


def _native(x: Array, w: Array, axes: Axes) -> Array:
    if any(axis.outputs > axis.size for axis in axes):  # the filter's gradient would be 50 times slower
        x, axes = stored(padded(x, axes)), tuple(axis._replace(before=0, after=0) for axis in axes)
    spatial = "DHW"[-len(axes) :]
    return lax.conv_general_dilated(
        x,
        w,
        [axis.stride for axis in axes],
        [(axis.before, axis.after) for axis in axes],
        rhs_dilation=[axis.dilate for axis in axes],
        dimension_numbers=(f"N{spatial}C", f"{spatial}IO", f"N{spatial}C"),
    )


def _grouped(x: Array, w: Array, axes: Axes, groups: int) -> Array:
    *window, inputs, filters = w.shape
    together = max(n for n in range(1, max(_BUNDLE // inputs, 1) + 1) if groups % n == 0)
    bundles = groups // together
    own = jnp.moveaxis(w.reshape(-1, 1, inputs, bundles, together, filters // groups), 3, 0)
    blocks = jnp.where(np.eye(together, dtype=bool)[:, None, :, None], stored(own), 0)
    blocks = blocks.reshape(bundles, *window, together * inputs, -1)
    channels, outputs = blocks.shape[-2:]
    method = choose_method(x.shape[0], axes, channels, outputs, 1, filter_is_cached=True, exact=True)
    # Unrolled: inside a loop, the gradient of XLA's convolution is 30 times slower.
    pairs = zip(jnp.split(stored(x), bundles, -1), jnp.unstack(stored(blocks)), strict=True)
    return stored(jnp.concatenate([convolve(stored(part), own, axes, 1, method) for part, own in pairs], -1))
