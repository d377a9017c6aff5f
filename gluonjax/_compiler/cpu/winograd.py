"""Winograd's F(2x2, 3x3): a 3x3 convolution of stride 1 in 4/9 of the multiplications.

The image is cut into overlapping 4x4 tiles. Tiles and filters are evaluated as polynomials at 0, 1, -1 and
infinity, multiplied there, and interpolated back. Each output is made from its own window alone. With larger
tiles it would not be: other inputs would enter it and cancel, which NaN and huge values do not.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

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


def _tiles(x: Array) -> Array:
    """Windows of 4x4, two apart, transformed into (16, windows, channels)."""
    down, across = (Axis(size, 4, 2, 1, 0, 0) for size in x.shape[1:3])
    rows = _mixed(_IMAGE, shifts(x, 1, down), 0)
    return _mixed(_IMAGE, shifts(rows, 3, across), 1).reshape(16, -1, x.shape[3])


def _whole_tiles(x: Array, axes: Axes) -> Array:
    return pad_edges(x, [(axis.before, axis.after + axis.outputs % 2) for axis in axes])


def _image(products: Array, batch: int, axes: Axes) -> Array:
    height, width = (axis.outputs for axis in axes)
    cells = stored(products).reshape(4, 4, batch, -(-height // 2), -(-width // 2), -1)
    columns = _mixed(_OUTPUT, [cells[:, at] for at in range(4)], 4)
    image = _mixed(_OUTPUT, list(columns), 2)
    return image.reshape(batch, 2 * cells.shape[3], 2 * cells.shape[4], -1)[:, :height, :width]


def convolve(x: Array, w: Array, axes: Axes) -> Array:
    """`w` comes from `transform_filter`."""
    return _image(_tiles(stored(_whole_tiles(x, axes))) @ w, x.shape[0], axes)
