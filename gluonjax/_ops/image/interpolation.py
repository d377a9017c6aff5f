"""Resizing with the results of OpenCV, which MXNet calls. Only the area method averages as it shrinks."""

from functools import lru_cache
from typing import Any

import numpy as np

from gluonjax._core.dtypes import accumulator, is_float
from gluonjax._ops.image.pixels import saturated
from gluonjax._ops.layout import namespace

METHODS = ("nearest", "linear", "cubic", "area", "lanczos")
"""In the order of OpenCV's codes."""
_RADIUS = {"linear": 1, "cubic": 2, "lanczos": 4}
_ONE = 2048
"""Bytes are resized in fixed point, where this stands for a weight of 1."""


def _kernel(method: str, distance: np.ndarray) -> np.ndarray:
    if method == "linear":
        return 1 - distance
    if method == "cubic":
        near = (1.25 * distance - 2.25) * distance**2 + 1
        return np.where(distance <= 1, near, -0.75 * (distance - 1) * (distance - 2) ** 2)
    weights = np.sinc(distance) * np.sinc(distance / 4)
    return weights / weights.sum(0)


@lru_cache(maxsize=512)
def _taps(old: int, new: int, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The positions that each new pixel of one axis reads, and their weights. Both are (taps, new)."""
    scale, at = 1 / (new / old), np.arange(new)
    if method == "nearest":
        positions, weights = np.floor(at * scale)[None], np.ones((1, new))
    elif method == "area":
        positions = np.floor(at * scale) + np.arange(np.ceil(scale) + 1)[:, None]
        weights = (np.minimum(positions + 1, (at + 1) * scale) - np.maximum(positions, at * scale)).clip(0)
        weights /= weights.sum(0)
    elif method == "growing area":
        positions = np.floor(at * scale) + np.arange(2)[:, None]
        second = (at + 1 - positions[1] * (new / old)).astype("float32").clip(0) % 1
        weights = np.stack([1 - second, second])
    else:
        centers, radius = ((at + 0.5) * scale - 0.5).astype("float32"), _RADIUS[method]
        positions = np.floor(centers) + np.arange(1 - radius, radius + 1)[:, None]
        weights = _kernel(method, np.abs(positions - centers))
    return positions.clip(0, old - 1).astype("int32"), weights


def _weighted(pixels: Any, weights: np.ndarray) -> Any:
    """A pixel of weight 0 is not part of the result, even if it is NaN."""
    if is_float(pixels.dtype) and not weights.all():
        pixels = namespace(pixels).where(weights == 0, 0, pixels)
    return pixels * weights


def _blend_columns(image: Any, positions: np.ndarray, weights: np.ndarray) -> Any:
    # With the channels inside the rows, NumPy's inner loops are long.
    channels = image.shape[-1]
    rows = image.reshape(*image.shape[:-2], -1)
    spread = (positions[..., None] * channels + np.arange(channels, dtype="int32")).reshape(
        len(positions), -1
    )
    pairs = zip(spread, weights.repeat(channels, 1), strict=True)
    return sum(_weighted(rows.take(at, -1, mode="clip"), weight) for at, weight in pairs)


def resized(image: Any, height: int, width: int, method: str) -> Any:
    """`image`, whose last axes are height, width and channels, at another size."""
    old_height, old_width, channels = image.shape[-3:]
    if (old_height, old_width) == (height, width):
        return image
    if method == "area" and (height > old_height or width > old_width):
        method = "growing area"
    if method == "area" and (old_height, old_width) == (2 * height, 2 * width):
        method = "linear"  # the same weights, but OpenCV rounds halves up here
    (rows, down), (columns, across) = _taps(old_height, height, method), _taps(old_width, width, method)
    if method == "nearest":
        return image.take(rows[0], -3, mode="clip").take(columns[0], -2, mode="clip")
    fixed = image.dtype == np.uint8 and method != "area"
    working = np.dtype("int32") if fixed else accumulator(image.dtype)
    down, across = ((np.rint(each * _ONE) if fixed else each).astype(working) for each in (down, across))
    blended = _blend_columns(image, columns, across)
    two_taps = fixed and len(rows) == 2
    blended = blended >> 4 if two_taps else blended
    terms = (
        _weighted(blended.take(at, -2, mode="clip"), w[:, None]) for at, w in zip(rows, down, strict=True)
    )
    result: Any
    if two_taps:  # OpenCV drops bits at these points, to stay within 16
        result = sum(term >> 16 for term in terms) + 2 >> 2
    elif fixed:
        result = sum(terms) + _ONE**2 // 2 >> 22
    else:
        result = sum(terms) if is_float(image.dtype) else namespace(image).rint(sum(terms))
    return saturated(result, image.dtype).reshape(*image.shape[:-3], height, width, channels)
