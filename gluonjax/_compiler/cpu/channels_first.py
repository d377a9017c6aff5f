"""A convolution on its own, with the data and the filter as MXNet has them.

These methods cost less than moving the channels last, and back.
"""

import jax.numpy as jnp
from jax import Array

from gluonjax._compiler.cpu.products import times
from gluonjax._compiler.cpu.windows import Axes, Axis, shifts, tap_count, taps, total
from gluonjax._ops.storing import stored

_MOST_TERMS = 36


def suits_patches(axes: Axes, channels: int, filters: int) -> bool:
    return len(axes) == 1 and axes[0].stride == 1 and axes[0].kernel * channels <= 2 * (channels + filters)


def by_patches(x: Array, weight: Array, axis: Axis) -> Array:
    """Patches along one axis, and one product."""
    wide = stored(jnp.pad(x, [(0, 0), (0, 0), (axis.before, axis.after)]).swapaxes(0, 1))
    rows = weight.reshape(weight.shape[0], -1)
    product = times(rows, stored(jnp.stack(shifts(wide, 2, axis), 1)).reshape(rows.shape[1], -1))
    return stored(product).reshape(-1, x.shape[0], axis.outputs).swapaxes(0, 1)


def suits_terms(axes: Axes, inputs: int) -> bool:
    """`inputs` counts the channels of one group."""
    long_rows = axes[-1].stride == 1 and axes[-1].outputs >= 12
    return long_rows and tap_count(axes) > 1 and tap_count(axes) * inputs <= _MOST_TERMS


def by_terms(x: Array, weight: Array, bias: Array | None, axes: Axes) -> Array:
    """One loop, with a term for each weight of a filter. Its gradient is slow."""
    (filters, inputs), ones = weight.shape[:2], [1] * len(axes)
    wide = stored(jnp.pad(x, [(0, 0), (0, 0), *((axis.before, axis.after) for axis in axes)]))
    groups = x.shape[1] // inputs
    split = stored(wide.reshape(len(x), groups, 1, inputs, *wide.shape[2:]))
    seen = [tap for plane in jnp.unstack(split, axis=3) for tap in taps(plane, axes, first=3)]
    factors = jnp.unstack(stored(weight.reshape(groups, filters // groups, -1, *ones)), axis=2)
    sums = total(tap * factor for tap, factor in zip(seen, factors, strict=True))
    sums = sums if bias is None else sums + bias.reshape(groups, -1, *ones)
    return stored(sums).reshape(len(x), filters, *sums.shape[3:])
