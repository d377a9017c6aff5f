"""Quicker ways to the pixels that `resized` gives, for what image iterators do by default."""

import numpy as np

from gluonjax._ops.image.interpolation import _ONE, _taps


def _fixed_taps(old: int, new: int, method: str, part: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
    positions, weights = _taps(old, new, method)
    return positions[:, part], np.rint(weights[:, part] * _ONE).astype("int32")


def resized_part(image: np.ndarray, height: int, width: int, part: tuple[slice, slice]) -> np.ndarray:
    """`resized(image, height, width, "linear")[part]` for bytes, without working out the rest."""
    rows, down = _fixed_taps(image.shape[0], height, "linear", part[0])
    columns, across = _fixed_taps(image.shape[1], width, "linear", part[1])
    channels, top = image.shape[2], rows.min()
    lines = image[top : rows.max() + 1].reshape(-1, image.shape[1] * channels)
    # Each line gets its channels one after another, as the batch will have them.
    places = (columns[:, None] * channels + np.arange(channels)[:, None]).reshape(2, -1)
    left, right = (lines.take(at, 1, mode="clip").astype("int32") for at in places)
    left *= np.tile(across[0], channels)
    right *= np.tile(across[1], channels)
    left += right
    left >>= 4
    upper, lower = (left.take(at, 0) for at in rows - top)
    for term, weights in zip((upper, lower), down, strict=True):
        term *= weights[:, None]
        term >>= 16
    upper += lower
    upper += 2
    upper >>= 2
    return upper.astype("uint8").reshape(len(upper), channels, -1).swapaxes(1, 2)


def _blended_lines(lines: np.ndarray, count: int) -> np.ndarray:
    """`count` lines along the first axis, in fixed point, by the cubic method."""
    positions, weights = _fixed_taps(len(lines), count, "cubic")
    total = np.zeros((count, *lines.shape[1:]), "int32")
    for at, weight in zip(positions, weights, strict=True):
        term = lines.take(at, 0).astype("int32", copy=False)
        term *= weight[:, None, None]
        total += term
    return total


def resized_cubically(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """`resized(image, height, width, "cubic")` for bytes.

    Nothing is rounded between the two passes, so either may come first, and each can move whole lines.
    """
    total = _blended_lines(np.ascontiguousarray(_blended_lines(image, height).transpose(1, 2, 0)), width)
    total += _ONE**2 // 2
    total >>= 22
    return np.ascontiguousarray(total.clip(0, 255, out=total).astype("uint8").transpose(2, 0, 1))
