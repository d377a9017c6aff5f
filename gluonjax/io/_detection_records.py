"""ImageDetRecordIter: batches of images with their boxes, which follow each image's augmentation."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gluonjax import recordio
from gluonjax._core.errors import MXNetError, located
from gluonjax._formats.files import Unreadable, blaming
from gluonjax._ops.attributes import Floats, Ints
from gluonjax._ops.image.borders import bordered
from gluonjax.io._augmentation import Geometry, Random, shifted_in_hls
from gluonjax.io._image_records import Images, Normalization, Reading
from gluonjax.io._sources import MXDataIter, file_iterator

_CORNERS = slice(1, 5)
"""Where an object has its left, top, right and bottom, as fractions of the image."""
_LEAST_PAD_SCALE = 1.05
_PER_SAMPLER = ("scales", "aspect_ratios", "overlaps", "sample_coverages", "object_coverages")


@dataclass(kw_only=True)
class BoxReading(Reading):
    label_width: int = -1
    aug_seq: Literal["det_aug_default"] = "det_aug_default"  # type: ignore[assignment]
    label_pad_width: int = 0
    label_pad_value: float = -1


@dataclass(kw_only=True)
class Scaling:
    """`(pixel - mean) * scale / std`, where a deviation of 0 stands for none."""

    mean_img: str = ""
    mean_r: float = 0
    mean_g: float = 0
    mean_b: float = 0
    mean_a: float = 0
    std_r: float = 0
    std_g: float = 0
    std_b: float = 0
    std_a: float = 0
    scale: float = 1

    def normalization(self) -> Normalization:
        return Normalization(**{k: v for k, v in vars(self).items() if v or not k.startswith("std_")})


@dataclass(kw_only=True)
class Jitter:
    """Shifts of hue, saturation and lightness, and then a factor for all values, each by its own chance."""

    max_random_hue: int = 0
    random_hue_prob: float = 0
    max_random_saturation: int = 0
    random_saturation_prob: float = 0
    max_random_illumination: int = 0
    random_illumination_prob: float = 0
    max_random_contrast: float = 0
    random_contrast_prob: float = 0

    def __call__(self, image: np.ndarray, random: Random) -> np.ndarray:
        hue, lightness, saturation, contrast = (
            random.uniform(-1, 1) * getattr(self, f"max_random_{name}")
            if random.random() < getattr(self, f"random_{name}_prob")
            else 0
            for name in ("hue", "illumination", "saturation", "contrast")
        )
        if image.shape[2] == 1:
            image = (image + float(int(lightness))).clip(0, 255).astype("uint8")
        elif any(shifts := (int(hue), int(lightness), int(saturation))):
            image = np.dstack([shifted_in_hls(image[..., :3], *shifts), image[..., 3:]])
        return np.rint(image * (1 + contrast)).clip(0, 255).astype("uint8") if contrast else image


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(-1)


def _seen_through(objects: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The objects, with their corners as fractions of a window."""
    moved = objects.copy()
    origin, size = np.tile(window[:2], 2), np.tile(window[2:] - window[:2], 2)
    moved[:, _CORNERS] = ((objects[:, _CORNERS] - origin) / size).clip(0, 1)
    return moved


@dataclass(kw_only=True)
class Cropping:
    """Each sampler has a range for the crop's size and shape, and for how it meets at least one object."""

    rand_crop_prob: float = 0
    num_crop_sampler: int = 1
    min_crop_scales: Floats = (0,)
    max_crop_scales: Floats = (1,)
    min_crop_aspect_ratios: Floats = (1,)
    max_crop_aspect_ratios: Floats = (1,)
    min_crop_overlaps: Floats = (0,)
    max_crop_overlaps: Floats = (1,)
    min_crop_sample_coverages: Floats = (0,)
    max_crop_sample_coverages: Floats = (1,)
    min_crop_object_coverages: Floats = (0,)
    max_crop_object_coverages: Floats = (1,)
    max_crop_trials: Ints = (25,)
    crop_emit_mode: Literal["center", "overlap"] = "center"
    emit_overlap_thresh: float = 0.3

    def __post_init__(self) -> None:
        ranges = [[self._each(f"{end}_crop_{name}") for end in ("min", "max")] for name in _PER_SAMPLER]
        self._ranges, self._trials = np.transpose(ranges, (2, 0, 1)), self._each("max_crop_trials")

    def _each(self, name: str) -> np.ndarray:
        if len(values := getattr(self, name)) not in (1, self.num_crop_sampler):
            wanted = f"one value, or num_crop_sampler={self.num_crop_sampler}"
            raise MXNetError(
                located(f"ImageDetRecordIter: {name} has {len(values)} values, and needs {wanted}.")
            )
        return np.broadcast_to(values, self.num_crop_sampler)

    def _window(self, sampler: int, image_ratio: float, random: Random) -> np.ndarray:
        def between(low: float, high: float) -> float:
            return low + random.random() * (high - low)

        scale = between(*self._ranges[sampler, 0]) + 1e-12
        lowest, highest = self._ranges[sampler, 1] / image_ratio
        stretch = math.sqrt(between(max(lowest, scale**2), min(highest, scale**-2)))
        size = np.minimum([scale * stretch, scale / stretch], 1)
        corner = random.random(2) * (1 - size)
        return np.concatenate([corner, corner + size])

    def _kept(self, sampler: int, boxes: np.ndarray, window: np.ndarray) -> np.ndarray:
        """Which boxes stay in the crop. None do, unless one meets the sampler's conditions."""
        shared = _areas(
            np.hstack([np.maximum(boxes[:, :2], window[:2]), np.minimum(boxes[:, 2:], window[2:])])
        )
        own, whole = _areas(boxes), _areas(window)
        measures = shared / np.maximum([own + whole - shared, np.full_like(own, whole), own], 1e-12)
        lows, highs = self._ranges[sampler, 2:].T[..., None]
        suits = ((lows <= measures) & (measures <= highs)).all(0).any()
        if self.crop_emit_mode == "overlap":
            return suits & (measures[2] > self.emit_overlap_thresh)
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        return suits & ((window[:2] <= centres) & (centres < window[2:])).all(1)

    def __call__(
        self, image: np.ndarray, objects: np.ndarray, random: Random
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = image.shape[:2]
        for sampler in (
            random.permutation(self.num_crop_sampler) if random.random() < self.rand_crop_prob else ()
        ):
            for _ in range(self._trials[sampler]):
                window = self._window(sampler, columns / rows, random)
                left, top, right, bottom = (window * [columns, rows, columns, rows]).astype(int)
                kept = self._kept(sampler, objects[:, _CORNERS], window)
                if right > left and bottom > top and (kept.any() or not len(objects)):
                    return image[top:bottom, left:right], _seen_through(objects[kept], window)
        return image, objects


@dataclass(kw_only=True)
class Framing:
    """A first resize, mirroring, padding, and the last resize."""

    resize: int = -1
    rand_mirror_prob: float = 0
    rand_pad_prob: float = 0
    max_pad_scale: float = 1
    fill_value: int = 127
    inter_method: int = 1
    resize_mode: Literal["force", "shrink", "fit"] = "force"

    def __post_init__(self) -> None:
        self.geometry = Geometry(resize=self.resize, inter_method=self.inter_method)

    def mirrored_and_padded(
        self, image: np.ndarray, objects: np.ndarray, random: Random
    ) -> tuple[np.ndarray, np.ndarray]:
        if random.random() < self.rand_mirror_prob:
            image, objects = image[:, ::-1], objects.copy()
            objects[:, [1, 3]] = 1 - objects[:, [3, 1]]
        scale = 1 + random.random() * (self.max_pad_scale - 1)
        if random.random() < self.rand_pad_prob and scale >= _LEAST_PAD_SCALE:
            size, share = np.array(image.shape[1::-1]), random.random(2)
            (left, top), (right, bottom) = (
                (each * (scale - 1) * size).astype(int) for each in (share, 1 - share)
            )
            image = bordered(image, [top, bottom, left, right], 0, [self.fill_value] * 4)
            objects = _seen_through(
                objects, np.array([-left, -top, size[0] + right, size[1] + bottom]) / np.tile(size, 2)
            )
        return image, objects

    def fitted(self, image: np.ndarray, height: int, width: int, random: Random) -> np.ndarray:
        if self.resize_mode != "force":
            rows, columns = np.float32(image.shape[0]), np.float32(image.shape[1])
            if (factor := min(height / rows, width / columns)) >= 1 and self.resize_mode == "shrink":
                return image
            height, width = max(int(rows * factor), 1), max(int(columns * factor), 1)
        return self.geometry.resized(image, height, width, random)


def _split(label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A label's header, which starts with its own width and an object's, and a row for each object."""
    head, width = label[:2].astype(int) if label.size > 1 else (0, 0)
    if not 2 <= head <= label.size or width < 5 or (label.size - head) % width:
        wanted = "the widths of a header and of an object, and then whole objects of at least 5 numbers"
        raise Unreadable(f"its label must be {wanted}, but is {label[:12].tolist()}")
    return label[:head], label[head:].reshape(-1, width)


class _ImagesWithBoxes(Images):
    _options: BoxReading

    def __init__(
        self, reading: BoxReading, framing: Framing, jitter: Jitter, cropping: Cropping, scaling: Scaling
    ) -> None:
        self._framing, self._jitter, self._cropping = framing, jitter, cropping
        super().__init__(reading, scaling.normalization())
        longest = max(map(self._label_size, self._all_offsets), default=0)
        if 0 < reading.label_pad_width < longest:
            problem = (
                f"label_pad_width is {reading.label_pad_width}, but the longest label has {longest} numbers"
            )
            raise MXNetError(located(f"ImageDetRecordIter: {problem}."))
        self._width = max(longest, reading.label_pad_width)

    def _label_size(self, offset: int) -> int:
        record, place = self._files.read(offset)
        with blaming(place):
            return self._label(recordio._unpack(record)[0]).size

    def _changed(self, image: np.ndarray, label: np.ndarray, random: Random) -> tuple[np.ndarray, np.ndarray]:
        header, objects = _split(label)
        image = self._jitter(self._framing.geometry.with_shorter_side(image, random), random)
        image, objects = self._cropping(*self._framing.mirrored_and_padded(image, objects, random), random)
        _, height, width = self._options.data_shape
        image = self._framing.fitted(image, height, width, random)
        rows, columns, channels = image.shape
        size = len(header) + objects.size
        return (
            np.pad(image, [(0, height - rows), (0, width - columns), (0, 0)]),
            np.concatenate([[channels, rows, columns, size], header, objects.ravel()]),
        )

    def _batch_of(self, labels: Any) -> np.ndarray:
        batch = np.full((len(labels), 4 + self._width), self._options.label_pad_value, "float32")
        for row, label in zip(batch, labels, strict=True):
            row[: len(label)] = label
        return batch


@file_iterator(BoxReading, Framing, Jitter, Cropping, Scaling)
def ImageDetRecordIter(*options: Any, batch_size: int, round_batch: bool = True) -> MXDataIter:
    """Like `ImageRecordIter`, for images whose labels hold boxes, which follow the augmentation.

    A stored label is a header, which starts with its own width and an object's, and then for each object its
    class, its corners as fractions, and any more numbers. In a batch, the image's channels, height and width
    and the label's length come first.

    All arguments are keywords, and `options` stands for those after the first two below.

    Args:
        batch_size, round_batch: as for ImageRecordIter.
        path_imgrec, data_shape, path_imgidx, path_imglist, data_name, label_name: as for ImageRecordIter.
        shuffle, seed, seed_aug, num_parts, part_index, preprocess_threads, dtype: as for ImageRecordIter.
        resize, inter_method, mean_img, scale: as for ImageRecordIter.
        mean_r, mean_g, mean_b, mean_a, std_r, std_g, std_b, std_a: as there, but a std of 0 stands for none.
        label_width: the length that every stored label must have, or -1 for any.
        label_pad_width, label_pad_value: the length to which labels are filled up, by default that of the
            longest, and the filling, by default -1.
        aug_seq: it can only be "det_aug_default".
        max_random_hue, max_random_saturation, max_random_illumination, max_random_contrast: the largest
            change of each.
        random_hue_prob, random_saturation_prob, random_illumination_prob, random_contrast_prob: the chance of
            each change.
        rand_mirror_prob: the chance that an image is mirrored.
        rand_pad_prob, max_pad_scale, fill_value: the chance that an image is put on a larger canvas, how many
            times as wide that may be, and its value, by default 127.
        rand_crop_prob: the chance that a crop is tried.
        num_crop_sampler: how many rules for a crop there are. They are tried in a random order, and each of
            the next six settings has one value, or one for each rule.
        min_crop_scales, max_crop_scales: the range of the crop's side, as a share of the image's.
        min_crop_aspect_ratios, max_crop_aspect_ratios: the range of its width over its height.
        min_crop_overlaps, max_crop_overlaps: the range of its intersection over union with some object.
        min_crop_sample_coverages, max_crop_sample_coverages: the range of the share of the crop that this
            object covers.
        min_crop_object_coverages, max_crop_object_coverages: the range of the share of the object that is in
            the crop.
        max_crop_trials: how many crops a rule may draw.
        crop_emit_mode, emit_overlap_thresh: an object stays if its centre is in the crop ("center"), or if
            more than this share of it is ("overlap").
        resize_mode: at the end the image is stretched to `data_shape` ("force"), or keeps its proportions and
            is made to fit ("fit"), or is made to fit only if it is too large ("shrink").
    """
    return MXDataIter(_ImagesWithBoxes(*options), batch_size, "round" if round_batch else "pad")
