"""OpenCV's borders around an image, in NumPy."""

from collections.abc import Sequence

import numpy as np

from gluonjax._core.dtypes import is_float
from gluonjax._ops.image.pixels import saturated

_MODES = ("constant", "edge", "symmetric", "wrap", "reflect")
"""In the order of OpenCV's codes."""
_ISOLATED = 16
"""A flag that matters only for a part of a larger image."""


def bordered(image: np.ndarray, margins: Sequence[int], kind: int, color: Sequence[float]) -> np.ndarray:
    """`margins` are top, bottom, left and right. `color`, one value per channel, fills kind 0."""
    top, bottom, left, right = margins
    if min(margins) < 0 or kind & ~_ISOLATED not in range(len(_MODES)):
        raise ValueError(f"the margins {tuple(margins)} must not be negative, and type={kind} must be 0 to 4")
    if kind & ~_ISOLATED:
        return np.pad(image, [(top, bottom), (left, right), (0, 0)], _MODES[kind & ~_ISOLATED])  # type: ignore[call-overload]
    height, width, channels = image.shape
    fill = np.array([*color, *[0] * channels][:channels], "float64")
    result = np.empty((top + height + bottom, left + width + right, channels), image.dtype)
    result[:] = saturated(fill if is_float(image.dtype) else np.rint(fill), image.dtype)
    result[top : top + height, left : left + width] = image
    return result
