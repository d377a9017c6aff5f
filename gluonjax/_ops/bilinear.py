"""Reading an image between its pixels. The image is a table with a row for each pixel."""

import jax.numpy as jnp
from jax import Array

from gluonjax._ops.casting import widened

Taps = list[tuple[Array, Array]]
"""Rows of a table, and the weights with which to add them up."""


def _neighbours(position: Array, size: int) -> Taps:
    below = jnp.floor(position)
    pairs = [(below, 1 - (position - below)), (below + 1, position - below)]
    return [
        (at.astype("int32").clip(0, size - 1), jnp.where((at < 0) | (at >= size), 0, weight))
        for at, weight in pairs
    ]


def bilinear_taps(y: Array, x: Array, height: int, width: int) -> Taps:
    """The four pixels around each point. What lies outside the image counts as 0."""
    return [
        (row * width + column, down * across)
        for row, down in _neighbours(y, height)
        for column, across in _neighbours(x, width)
    ]


def onto_edge(position: Array, size: int) -> Array:
    """The nearest position between the first pixel and the last. At the first it still has a gradient."""
    return jnp.where(position < 0, 0, jnp.where(position >= size - 1, size - 1, position))


def weighted(rows: Array, weights: Array) -> Array:
    """Each row times its weight. A weight of 0 gives 0, even for a row that is not finite."""
    weights = weights[..., None]
    return jnp.where((weights == 0) & ~jnp.isfinite(rows), 0, rows) * weights


def blend(table: Array, taps: Taps, first_row: Array | int = 0) -> Array:
    """The weighted sum of the rows, which adds the table's last axis to the taps' shape."""
    terms = [weighted(table.at[first_row + at].get(mode="clip"), weight) for at, weight in taps]
    return sum(terms[1:], terms[0])


def pixel_table(data: Array, groups: int = 1) -> Array:
    """Images (batch, channels, height, width), with a row for each image, group of channels and pixel.

    It has at least 32 bits, since the gradient of a row adds up all its readings.
    """
    batch, channels, height, width = data.shape
    grouped = widened(data).reshape(batch * groups, channels // groups, height * width)
    return grouped.swapaxes(1, 2).reshape(-1, channels // groups)
