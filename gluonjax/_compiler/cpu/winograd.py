"""Winograd's F(4x4, 3x3): a 3x3 convolution of stride 1 in a quarter of the multiplications.

The image is cut into overlapping 6x6 tiles. Tiles and filters are evaluated as polynomials at 0, 1, -1,
2, -2 and infinity, multiplied there, and interpolated back. Rounding errors are about 1e-5 of the result.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler.cpu.windows import Axes, Axis, pad_edges, shifts, stored, total

_POWERS = np.vander([0, 1, -1, 2, -2], 6, increasing=True)
_EVALUATE = {size: np.vstack([_POWERS[:, :size], np.eye(size)[-1]]) for size in (3, 4, 6)}
_IMAGE = np.linalg.inv(_EVALUATE[6]).T
_FILTER = np.kron(_EVALUATE[3], _EVALUATE[3]).astype("float32")


def transform_filter(weight: Any) -> Any:
    """A filter of shape (outputs, inputs, 3, 3), in NumPy or JAX, as (36, inputs, outputs)."""
    filters, channels = weight.shape[:2]
    taps = weight.transpose(2, 3, 1, 0).reshape(9, -1)
    return (_FILTER @ (taps if isinstance(taps, np.ndarray) else stored(taps))).reshape(36, channels, filters)


def _mixed(matrix: np.ndarray, parts: list[Array], position: int) -> Array:
    """`matrix @ parts`, with the new axis at `position`. As one loop, it needs no copy of the parts."""
    shape = [len(matrix) if at == position else 1 for at in range(parts[0].ndim + 1)]
    columns = (column.reshape(shape).astype(parts[0].dtype) for column in matrix.T)
    return stored(total(c * jnp.expand_dims(part, position) for c, part in zip(columns, parts, strict=True)))


def _tiles(x: Array, matrix: np.ndarray) -> Array:
    """Windows as wide as the matrix, four apart, transformed into (36, windows, channels)."""
    width = matrix.shape[1]
    down, across = (Axis(size, width, 4, 1, 0, 0) for size in x.shape[1:3])
    rows = _mixed(matrix, shifts(x, 1, down), 0)
    return _mixed(matrix, shifts(rows, 3, across), 1).reshape(36, -1, x.shape[3])


def _whole_tiles(x: Array, axes: Axes) -> Array:
    return pad_edges(x, [(axis.before, axis.after + -axis.outputs % 4) for axis in axes])


def _image(products: Array, batch: int, axes: Axes) -> Array:
    height, width = (axis.outputs for axis in axes)
    cells = stored(products).reshape(6, 6, batch, -(-height // 4), -(-width // 4), -1)
    columns = _mixed(_EVALUATE[4].T, [cells[:, at] for at in range(6)], 4)
    image = _mixed(_EVALUATE[4].T, list(columns), 2)
    return image.reshape(batch, 4 * cells.shape[3], 4 * cells.shape[4], -1)[:, :height, :width]


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolve(x: Array, w: Array, axes: Axes) -> Array:
    """`w` comes from `transform_filter`."""
    return _forward(x, w, axes)[0]


def _forward(x: Array, w: Array, axes: Axes) -> tuple[Array, Any]:
    tiles = _tiles(stored(_whole_tiles(x, axes)), _IMAGE)
    return _image(tiles @ w, x.shape[0], axes), (tiles, w)


def _backward(axes: Axes, saved: Any, dy: Array) -> tuple[Array, Array]:
    """Each stage is linear, and is transposed. Where tiles overlap, their gradients add up."""
    tiles, w = saved
    dproducts = _tiles(pad_edges(stored(dy), [(0, -axis.outputs % 4) for axis in axes]), _EVALUATE[4])
    dtiles = stored(lax.dot_general(dproducts, w, (((2,), (2,)), ((0,), (0,)))))
    down, across = (-(-axis.outputs // 4) for axis in axes)
    cells = dtiles.reshape(6, 6, dy.shape[0], down, across, -1)
    columns = _overlapped([cells[:, at] for at in range(6)], 3)
    wide = _overlapped(list(columns), 1)
    dx = wide[(slice(None), *(slice(axis.before, axis.before + axis.size) for axis in axes))]
    return dx, lax.dot_general(tiles, dproducts, (((1,), (1,)), ((0,), (0,))))


def _overlapped(parts: list[Array], position: int) -> Array:
    """Undo one axis of the image's transform. A tile's last two places are the next one's first two."""

    def moved(part: Array, by: int) -> Array:
        return jnp.pad(part, [(by, 1 - by) if at == position else (0, 0) for at in range(part.ndim)])

    matrix = np.hstack(np.split(np.pad(_IMAGE.T, [(0, 2), (0, 0)]), 2))
    cells = _mixed(matrix, [moved(part, by) for by in (0, 1) for part in parts], position + 1)
    return cells.reshape(*cells.shape[:position], -1, *cells.shape[position + 2 :])


convolve.defvjp(_forward, _backward)
