"""Convolutions with the channels last, each by the method that suits its shapes."""

import enum
import math
from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._compiler.cpu import depthwise, native, tap_products, winograd
from gluonjax._compiler.cpu.products import times, times_transposed
from gluonjax._compiler.cpu.windows import MOST_TAPS, Axes, Axis, padded, shifts, tap_count, taps, total
from gluonjax._ops.storing import stored

_WIDE_GROUP = 32
"""From this many channels on, a group is worth a convolution of its own."""


class Method(enum.Enum):
    NATIVE = "XLA's own convolution"
    ROWS = "XLA's own, with the window's last axis moved into the channels"
    PATCHES = "the whole window moved into the channels, and one matrix product"
    CHANNEL_PATCHES = "the same, ordered so that MXNet's filter needs only a reshape"
    PRODUCT_FIRST = "one matrix product for all taps, and a sum of its shifted parts"
    CROPPED = "a matrix product for each tap, which leaves out the padding"
    DEPTHWISE = "a sum of shifted products"
    GROUPS = "an ordinary convolution for each group, or one batched product of their patches"
    WINOGRAD = "products of transformed tiles"


def _suits_winograd(axes: Axes, pixels: int, channels: int, filters: int, filter_is_cached: bool) -> bool:
    """For prediction. With a gradient, or on narrow layers, the transforms cost more than they save."""
    plain = len(axes) == 2 and all(axis[1:4] == (3, 1, 1) and axis.outputs >= 8 for axis in axes)
    if not plain:
        return False
    if min(channels, filters) >= 64:
        return pixels >= (512 if filter_is_cached else 8 * filters)
    return pixels >= 2048 and channels >= 128 and filters >= 32


def _suits_cropping(axes: Axes, channels: int, for_gradient: bool) -> bool:
    """A dilated window may meet mostly padding, and XLA is slow to take its filter's gradient."""
    if tap_count(axes) > 9 or all(axis.dilate == 1 for axis in axes):
        return False
    return 0 < tap_products.useful_share(axes) <= (1 if for_gradient and channels >= 128 else 0.6)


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
        narrow = channels // groups <= 4 and window <= 9 and filters >= 32
        return Method.DEPTHWISE if groups == channels or narrow else Method.GROUPS
    # On a map not much larger than its filter, XLA's convolution is up to 100 times slower.
    small_map = min(axis.outputs - axis.kernel for axis in axes) <= 1
    if window == 1 or small_map or window * channels <= 32:
        reshaping_is_cheaper = window == 1 or (filters >= pixels and window <= MOST_TAPS)
        return Method.CHANNEL_PATCHES if reshaping_is_cheaper and not filter_is_cached else Method.PATCHES
    if all(axis.stride == 1 for axis in axes):
        if _suits_cropping(axes, channels, for_gradient):
            return Method.CROPPED
        if filters < min(32, channels / 4) and window * filters <= 4 * channels:
            return Method.PRODUCT_FIRST
    if not (exact or for_gradient) and _suits_winograd(axes, pixels, channels, filters, filter_is_cached):
        return Method.WINOGRAD
    if filters >= (pixels if for_gradient else 4 * pixels):  # the patches are no larger than the filter
        return Method.PATCHES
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
        return native.convolve(x, w, axes)
    if method is Method.DEPTHWISE:
        return _by_channel(x, w, axes, groups)
    if method is Method.PRODUCT_FIRST:
        return tap_products.convolve_at_once(x, w, axes)
    if method is Method.CROPPED:
        return tap_products.convolve_cropped(x, w, axes)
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
        rest = [axis.padded for axis in axes[:-1]]
        last = Axis(axes[-1].outputs, 1, 1, 1, 0, 0)
        rows = jnp.concatenate(shifts(x, x.ndim - 2, axes[-1]), -1)
        return native.convolve(rows, w.reshape(*w.shape[:-3], 1, -1, w.shape[-1]), (*rest, last))
    return times(_patches(x, axes), w.reshape(-1, w.shape[-1]))


def _patches(x: Array, axes: Axes) -> Array:
    """Padded `x`, with the whole window moved into the channels."""
    for position in reversed(range(len(axes))):
        x = _unfolded(x, position + 1, axes[position])
    return x


def _unfolded(x: Array, position: int, axis: Axis) -> Array:
    """Padded `x`, with the window along one axis moved into the channels."""
    if axis.kernel == x.shape[position] and math.prod(x.shape[position + 1 : -1]) == 1:
        return x.reshape(*x.shape[:position], *[1] * (x.ndim - 1 - position), -1)
    joined = jnp.concatenate(shifts(x, position, axis), -1)
    return joined if axis.kernel == 1 else stored(joined)


def _by_channel(x: Array, w: Array, axes: Axes, groups: int) -> Array:
    """A depthwise convolution for each input of a group."""
    inputs, filters = w.shape[-2:]
    if filters == x.shape[-1] == groups:
        return depthwise.convolve(x, w.reshape(-1, filters), axes)
    wide = stored(padded(x, axes))
    axes = tuple(axis.padded for axis in axes)
    split, terms = stored(wide.reshape(-1, groups, inputs)), []
    for at, own in enumerate(jnp.unstack(w.reshape(-1, inputs, filters), axis=1)):
        spread = stored(jnp.broadcast_to(split[..., at : at + 1], (len(split), groups, filters // groups)))
        terms.append(depthwise.convolve(spread.reshape(*wide.shape[:-1], filters), own, axes))
    return total(terms)


def _grouped(x: Array, w: Array, axes: Axes, groups: int) -> Array:
    inputs, outputs = w.shape[-2], w.shape[-1] // groups
    filters = stored(jnp.moveaxis(w.reshape(*w.shape[:-1], groups, outputs), -2, 0))
    if inputs >= _WIDE_GROUP:
        method = choose_method(x.shape[0], axes, inputs, outputs, 1, filter_is_cached=True, exact=True)
        # Unrolled: inside a loop, the gradient of XLA's convolution is 30 times slower.
        pairs = zip(jnp.split(stored(x), groups, -1), jnp.unstack(filters), strict=True)
        return stored(
            jnp.concatenate([convolve(stored(part), own, axes, 1, method) for part, own in pairs], -1)
        )
    images = stored(jnp.moveaxis(stored(x).reshape(*x.shape[:-1], groups, inputs), -2, 0))
    patches = _patches(stored(padded(images.reshape(-1, *images.shape[2:]), axes)), axes)
    products = patches.reshape(groups, -1, patches.shape[-1]) @ filters.reshape(groups, -1, outputs)
    return stored(stored(products).swapaxes(0, 1)).reshape(len(x), *patches.shape[1:-1], -1)
