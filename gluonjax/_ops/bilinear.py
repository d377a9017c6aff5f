"""Reading an image between its pixels. The image is a table with a row for each pixel."""

import jax.numpy as jnp
from jax import Array

Taps = list[tuple[Array, Array]]
"""Rows of a table, and the weights with which to add them up."""


def _neighbours(position: Array, size: int) -> Taps:
    below = jnp.floor(position)
    pairs = [(below, 1 - (position - below)), (below + 1, position - below)]
    return [
        (at.astype("int32").clip(0, size - 1), jnp.where((at >= 0) & (at < size), weight, 0))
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


def blend(table: Array, taps: Taps, first_row: Array | int = 0) -> Array:
    """The weighted sum of the rows, which adds the table's last axis to the taps' shape."""
    terms = [table.at[first_row + at].get(mode="clip") * weight[..., None] for at, weight in taps]
    return sum(terms[1:], terms[0])


def pixel_table(data: Array, groups: int = 1) -> Array:
    """Images (batch, channels, height, width), with a row for each image, group of channels and pixel."""
    batch, channels, height, width = data.shape
    grouped = data.reshape(batch * groups, channels // groups, height * width)
    return grouped.swapaxes(1, 2).reshape(-1, channels // groups)
