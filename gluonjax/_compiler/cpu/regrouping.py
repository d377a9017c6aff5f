"""Restating a convolution as one that XLA runs faster, by moving part of the window into the channels."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._compiler.cpu.windows import Axes, Axis, pad_edges, shifts
from gluonjax._ops.storing import stored

_FEW_CHANNELS = 32


def frames(x: Array, axis: Axis) -> Array:
    """Clips as images, with the window's first axis moved into the channels. XLA is slow in 3-D."""
    wide = stored(pad_edges(x, [(axis.before, axis.after), (0, 0), (0, 0)]))
    joined = stored(jnp.concatenate(shifts(wide, 1, axis), -1))
    return joined.reshape(-1, *joined.shape[2:])


def cell_axes(axes: Axes) -> Axes:
    """How the window moves over cells of one stride."""
    kernels = [axis.kernel // axis.stride for axis in axes]
    return tuple(Axis(a.outputs + k - 1, k, 1, 1, 0, 0) for a, k in zip(axes, kernels, strict=True))


def suits_cells(axes: Axes, channels: int) -> bool:
    """XLA is slow on few channels, and a strided convolution's gradient multiplies mostly zeros.

    The window must be whole cells. Lengthened by zero weights, it would take in its neighbours' NaN.
    """
    fits = all(axis.dilate == 1 and axis.kernel % axis.stride == 0 for axis in axes)
    return fits and channels <= _FEW_CHANNELS and any(axis.stride > 1 for axis in axes)


def _split(sizes: Any, strides: Any) -> list[int]:
    return [each for size, stride in zip(sizes, strides, strict=True) for each in (size // stride, stride)]


def cells(x: Array, axes: Axes) -> Array:
    """The padded image, with the places of each cell of one stride moved into the channels."""
    counts = [axis.size for axis in cell_axes(axes)]
    pairs = zip(axes, counts, strict=True)
    wide = stored(pad_edges(x, [(a.before, count * a.stride - a.size - a.before) for a, count in pairs]))
    leading = _split(wide.shape[1:-2], [axis.stride for axis in axes[:-1]])
    parts = [wide.reshape(x.shape[0], *leading, counts[-1], -1)]
    for position in range(2, len(axes) + 1):  # XLA would make a transpose into three slow copies
        parts = [phase for part in parts for phase in jnp.unstack(part, axis=position)]
    return stored(jnp.concatenate(parts, -1))


def cell_filter(weight: Any, axes: Axes) -> Any:
    """The filter for `cells`, in NumPy or JAX."""
    rank = len(axes)
    split = weight.reshape(*weight.shape[:2], *_split(weight.shape[2:], [axis.stride for axis in axes]))
    ordered = split.transpose(0, *range(3, 2 * rank + 2, 2), 1, *range(2, 2 * rank + 1, 2))
    return ordered.reshape(weight.shape[0], -1, *ordered.shape[-rank:])
