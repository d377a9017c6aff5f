"""Augmenters that move an image's boxes with it.

A label has a row for each object: class, left, top, right, bottom (from 0 to 1), and anything more.
"""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax.image._augmenters import Augmenter, Described, ForceResizeAug, ResizeAug, color_augmenters
from gluonjax.image._geometry import fixed_crop
from gluonjax.ndarray._host import beside, peek
from gluonjax.ndarray._opencv import _cvcopyMakeBorder

Labeled = tuple[Any, np.ndarray]


class DetAugmenter(Described):
    """The base class. A subclass defines `__call__(src, label)`, which returns both.

    A label has a row for each object: class, left, top, right, bottom (from 0 to 1), and anything more.

    Args:
        **kwargs: the subclass's settings, which `dumps` writes.
    """

    def __call__(self, src: Any, label: np.ndarray) -> Labeled:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


class DetBorrowAug(DetAugmenter):
    """Applies `augmenter`, an Augmenter that moves nothing within the image, and keeps the label."""

    def __init__(self, augmenter: Augmenter) -> None:
        if not isinstance(augmenter, Augmenter):
            raise TypeError(f"DetBorrowAug takes an Augmenter, not a {type(augmenter).__name__}.")
        super().__init__()
        self.augmenter = augmenter

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), self.augmenter.dumps()]

    def __call__(self, src: Any, label: np.ndarray) -> Labeled:
        return self.augmenter(src), label


class DetRandomSelectAug(DetAugmenter):
    """Applies a random one of the DetAugmenters `aug_list` or, with probability `skip_prob`, none."""

    def __init__(self, aug_list: Any, skip_prob: float = 0) -> None:
        super().__init__(skip_prob=skip_prob)
        self.aug_list = list(aug_list) if isinstance(aug_list, list | tuple) else [aug_list]
        if not all(isinstance(each, DetAugmenter) for each in self.aug_list):
            raise ValueError("aug_list takes DetAugmenters only. Wrap an Augmenter in DetBorrowAug.")
        self.skip_prob = skip_prob if self.aug_list else 1

    def dumps(self) -> Any:
        return self._dump_parts(self.aug_list)

    def __call__(self, src: Any, label: np.ndarray) -> Labeled:
        if random.random() < self.skip_prob:
            return src, label
        random.shuffle(self.aug_list)
        return self.aug_list[0](src, label)


class DetHorizontalFlipAug(DetAugmenter):
    """With probability `p`, mirrors the image and its boxes."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: Any, label: np.ndarray) -> Labeled:
        if random.random() >= self.p:
            return src, label
        mirrored = label.copy()
        mirrored[:, [1, 3]] = 1 - label[:, [3, 1]]
        return beside(peek(src)[:, ::-1], src), mirrored


def _range(value: Any, name: str) -> tuple[float, float]:
    low, high = value if isinstance(value, list | tuple) else (value, value)
    if not (0 <= low <= high and high > 0):
        raise ValueError(f"{name} must be a positive number or a range (low, high), not {value}.")
    return low, high


def _areas(label: np.ndarray) -> np.ndarray:
    return np.maximum(label[:, 3:5] - label[:, 1:3], 0).prod(1)


def _seen_through(label: np.ndarray, window: Sequence[int], width: int, height: int) -> np.ndarray:
    """The boxes relative to a window (x, y, width, height) on the image, which may reach beyond it."""
    moved = label.copy()
    moved[:, 1:5] = (label[:, 1:5] * np.tile([width, height], 2) - np.tile(window[:2], 2)) / np.tile(
        window[2:], 2
    )
    return moved


class DetRandomCropAug(DetAugmenter):
    """Cuts out a random part, and moves the boxes with it.

    Args:
        min_object_covered: the part must show more than this share of every object that it touches.
        aspect_ratio_range: the range of the part's width over its height.
        area_range: the range of its share of the image's area.
        min_eject_coverage: an object of which no more than this share is left is dropped.
        max_attempts: how many parts are drawn. If none suits, nothing changes.
    """

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        self.min_object_covered = min_object_covered
        self.aspect_ratio_range = _range(aspect_ratio_range, "aspect_ratio_range")
        self.area_range = _range(area_range, "area_range")
        self.min_eject_coverage, self.max_attempts = min_eject_coverage, max_attempts
        super().__init__(**vars(self))

    def _window(self, width: int, height: int) -> tuple[int, int, int, int] | None:
        ratio = random.uniform(*self.aspect_ratio_range)
        least, most = (share * width * height for share in self.area_range)
        shortest, tallest = round(math.sqrt(least / ratio)), round(math.sqrt(most / ratio))
        tallest = min(tallest, int((width + 0.4999999) / ratio), height)
        rows = random.randint(shortest, tallest) if shortest < tallest else tallest
        rows += rows * round(rows * ratio) < least  # rounding can leave the range by one
        rows -= rows * round(rows * ratio) > most
        columns = round(rows * ratio)
        if not (least <= rows * columns <= most and columns <= width and rows <= height):
            return None
        y, x = random.randint(0, height - rows), random.randint(0, width - columns)
        return (x, y, columns, rows) if rows * columns >= 2 else None

    def __call__(self, src: Any, label: np.ndarray) -> Labeled:
        height, width, _ = src.shape
        pixels = _areas(label) * width * height
        for _ in range(self.max_attempts):
            if (window := self._window(width, height)) is None:
                continue
            moved = _seen_through(label, window, width, height)
            moved[:, 1:5] = moved[:, 1:5].clip(0, 1)
            shown = _areas(moved) * window[2] * window[3] / np.maximum(pixels, 1e-12)
            touched, kept = shown[(pixels > 2) & (shown > 0)], shown > max(self.min_eject_coverage, 0)
            if touched.size and touched.min() > self.min_object_covered and kept.any():
                return fixed_crop(src, *window), moved[kept]
        return src, label


class DetRandomPadAug(DetAugmenter):
    """Puts the image somewhere on a larger canvas, and moves the boxes with it.

    Args:
        aspect_ratio_range: the range of the canvas's width over its height.
        area_range: the range of its area, as a multiple of the image's.
        max_attempts: how many canvases are drawn. If none is large enough, nothing changes.
        pad_val: its color: one number, or one for each channel.
    """

    def __init__(
        self,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: Any = (128, 128, 128),
    ) -> None:
        self.aspect_ratio_range = _range(aspect_ratio_range, "aspect_ratio_range")
        self.area_range, self.max_attempts = _range(area_range, "area_range"), max_attempts
        self.pad_val = pad_val if isinstance(pad_val, list | tuple) else (pad_val,) * 3
        super().__init__(**vars(self))

    def __call__(self, src: Any, label: np.ndarray) -> Labeled:
        height, width, _ = src.shape
        for _ in range(self.max_attempts if self.area_range[1] > 1 else 0):
            ratio = random.uniform(*self.aspect_ratio_range)
            shortest, tallest = (
                round(math.sqrt(share * width * height / ratio)) for share in self.area_range
            )
            if round(shortest * ratio) < width:
                shortest = int((width + 0.499999) / ratio)
            shortest = max(shortest, height)
            rows = random.randint(shortest, tallest) if shortest < tallest else tallest
            columns = round(rows * ratio)
            if min(rows - height, columns - width) >= 2:
                top, left = random.randint(0, rows - height), random.randint(0, columns - width)
                margins = top, rows - height - top, left, columns - width - left
                moved = _seen_through(label, (-left, -top, columns, rows), width, height)
                return _cvcopyMakeBorder(src, *margins, values=self.pad_val), moved
        return src, label


def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> DetRandomSelectAug:
    """An augmenter that chooses among several DetRandomCropAugs.

    Args:
        min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts: as for
            DetRandomCropAug. One that is a list has a value for each crop.
        skip_prob: the probability that an image is not cropped.
    """
    settings = [min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts]
    lists = [each if isinstance(each, list) else [each] for each in settings]
    count = max(map(len, lists))
    if any(len(each) not in (1, count) for each in lists):
        raise AssertionError(f"The lists must have one length, not {[len(each) for each in lists]}.")
    crops = [DetRandomCropAug(*(each[at % len(each)] for each in lists)) for at in range(count)]
    return DetRandomSelectAug(crops, skip_prob)


def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: Any = (127, 127, 127),
) -> list[DetAugmenter]:
    """The usual list of augmenters for detection: crop, mirror, pad, resize and change colors.

    Args:
        data_shape: (channels, height, width), to which each image is stretched.
        resize, rand_gray, rand_mirror, mean, std, inter_method: as for CreateAugmenter.
        brightness, contrast, saturation, pca_noise, hue: as for CreateAugmenter.
        rand_crop, rand_pad: the probabilities of a random crop, and of a larger canvas.
        min_object_covered, min_eject_coverage: as for CreateMultiRandCropAugmenter.
        aspect_ratio_range, area_range, max_attempts: for both the crop and the canvas, whose area goes from 1
            to the end of `area_range`.
        pad_val: the color of the canvas.
    """
    steps: list[DetAugmenter] = [DetBorrowAug(ResizeAug(resize, inter_method))] if resize > 0 else []
    if rand_crop > 0:
        limits = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
        steps.append(CreateMultiRandCropAugmenter(*limits, skip_prob=1 - rand_crop))
    if rand_mirror:
        steps.append(DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        pad = DetRandomPadAug(aspect_ratio_range, (1.0, max(area_range[1], 1)), max_attempts, pad_val)
        steps.append(DetRandomSelectAug([pad], 1 - rand_pad))
    colors = color_augmenters((brightness, contrast, saturation), hue, pca_noise, rand_gray, mean, std)
    resizing = ForceResizeAug((data_shape[2], data_shape[1]), inter_method)
    return [*steps, *map(DetBorrowAug, [resizing, *colors])]
