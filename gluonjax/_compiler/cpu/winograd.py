"""Winograd's F(2x2, 3x3): a 3x3 convolution of stride 1 in 4/9 of the multiplications.

The image is cut into overlapping 4x4 tiles. Tiles and filters are evaluated as polynomials at 0, 1, -1 and
infinity, multiplied there, and interpolated back. Each output is made from its own window alone. With larger
tiles it would not be: other inputs would enter it and cancel, which NaN and huge values do not.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._compiler.cpu.windows import Axes, Axis, pad_edges, shifts, total
from gluonjax._ops.storing import stored

_IMAGE = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, -1, 0, 1]])
_OUTPUT = np.array([[1, 1, 1, 0], [0, 1, -1, 1]])
_TAPS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], "float32")
_FILTER = np.kron(_TAPS, _TAPS)


def transform_filter(weight: Any) -> Any:
    """A filter of shape (outputs, inputs, 3, 3), in NumPy or JAX, as (16, inputs, outputs)."""
    filters, channels = weight.shape[:2]
    taps = weight.transpose(2, 3, 1, 0).reshape(9, -1)
    return (_FILTER @ (taps if isinstance(taps, np.ndarray) else stored(taps))).reshape(16, channels, filters)


def _mixed(matrix: np.ndarray, parts: list[Array], position: int) -> Array:
    """`matrix @ parts`, with the new axis at `position`. As one loop, it needs no copy of the parts.

    The matrix holds 1, -1 and 0. A part is left out for a 0, because 0 times NaN is NaN.
    """
    shape = [len(matrix) if at == position else 1 for at in range(parts[0].ndim + 1)]

    def term(column: np.ndarray, part: Array) -> Array:
        signs, part = column.reshape(shape), jnp.expand_dims(part, position)
        return jnp.where(signs == 0, 0, signs.astype(part.dtype) * part if signs.min() < 0 else part)

    return stored(total(map(term, matrix.T, parts)))


def _tiles(x: Array, matrix: np.ndarray) -> Array:
    """Windows as wide as the matrix, two apart, transformed into (16, windows, channels)."""
    width = matrix.shape[1]
    down, across = (Axis(size, width, 2, 1, 0, 0) for size in x.shape[1:3])
    rows = _mixed(matrix, shifts(x, 1, down), 0)
    return _mixed(matrix, shifts(rows, 3, across), 1).reshape(16, -1, x.shape[3])


def _whole_tiles(x: Array, axes: Axes) -> Array:
    return pad_edges(x, [(axis.before, axis.after + axis.outputs % 2) for axis in axes])


def _image(products: Array, batch: int, axes: Axes) -> Array:
    height, width = (axis.outputs for axis in axes)
    cells = stored(products).reshape(4, 4, batch, -(-height // 2), -(-width // 2), -1)
    columns = _mixed(_OUTPUT, [cells[:, at] for at in range(4)], 4)
    image = _mixed(_OUTPUT, list(columns), 2)
    return image.reshape(batch, 2 * cells.shape[3], 2 * cells.shape[4], -1)[:, :height, :width]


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
    dproducts = _tiles(pad_edges(stored(dy), [(0, axis.outputs % 2) for axis in axes]), _OUTPUT.T)
    dtiles = stored(lax.dot_general(dproducts, w, (((2,), (2,)), ((0,), (0,)))))
    down, across = (-(-axis.outputs // 2) for axis in axes)
    cells = dtiles.reshape(4, 4, dy.shape[0], down, across, -1)
    columns = _overlapped([cells[:, at] for at in range(4)], 3)
    wide = _overlapped(list(columns), 1)
    dx = wide[(slice(None), *(slice(axis.before, axis.before + axis.size) for axis in axes))]
    return dx, lax.dot_general(tiles, dproducts, (((1,), (1,)), ((0,), (0,))))


def _overlapped(parts: list[Array], position: int) -> Array:
    """Undo one axis of the image's transform. A tile's last two places are the next one's first two."""

    def moved(part: Array, by: int) -> Array:
        return jnp.pad(part, [(by, 1 - by) if at == position else (0, 0) for at in range(part.ndim)])

    matrix = np.hstack(np.split(_IMAGE.T, 2))
    terms = [moved(part, by) for by in (0, 1) for part in parts]
    used = np.flatnonzero(matrix.any(0))
    cells = _mixed(matrix[:, used], [terms[at] for at in used], position + 1)
    return cells.reshape(*cells.shape[:position], -1, *cells.shape[position + 2 :])


convolve.defvjp(_forward, _backward)
