"""ImageDetIter: batches of images with their boxes."""

import logging
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import Path
from gluonjax._formats.images import pillow
from gluonjax.image._augmenters import mean_and_std
from gluonjax.image._detection_augmenters import CreateDetAugmenter
from gluonjax.image._iterator import ImageIter, Sample, chosen_augmenters
from gluonjax.ndarray._host import peek


class ImageDetIter(ImageIter):
    """An `ImageIter` whose labels have shape (batch_size, objects, width), with -1 in unused rows.

    A stored label is the header's length, an object's length, the rest of the header, and then the
    objects: class, left, top, right, bottom (from 0 to 1), and anything more. Boxes with no area are
    dropped, and each image needs one that is not. `aug_list` defaults to
    `CreateDetAugmenter(data_shape, **kwargs)`.

    Args:
        batch_size, data_shape, path_imgrec, path_imglist, path_root, path_imgidx, shuffle: as for ImageIter.
        part_index, num_parts, imglist, data_name, label_name, last_batch_handle: as for ImageIter.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Any,
        path_imgrec: Path | None = None,
        path_imglist: Path | None = None,
        path_root: Path | None = None,
        path_imgidx: Path | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Any = None,
        imglist: Any = None,
        data_name: str = "data",
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        augmenters = chosen_augmenters(aug_list, CreateDetAugmenter, data_shape, kwargs)
        sources = path_imgrec, path_imglist, path_root, path_imgidx
        super().__init__(
            batch_size,
            data_shape,
            1,
            *sources,
            shuffle,
            part_index,
            num_parts,
            augmenters,
            imglist,
            data_name,
            label_name,
            last_batch_handle=last_batch_handle,
        )
        self.label_shape = self._estimate_label_shape()
        self.provide_label = [(label_name, (batch_size, *self.label_shape))]

    def _estimate_label_shape(self) -> tuple[int, int]:
        self.reset()
        most, width = 0, 0
        for label, _ in iter(self.next_sample, None):
            count, own_width = self._parse_label(label).shape
            if width not in (0, own_width):
                raise MXNetError(
                    f"{self._place} has {own_width} values for an object, but others have {width}."
                )
            most, width = max(most, count), own_width
        self.reset()
        return most, width

    def _parse_label(self, label: Any) -> np.ndarray:
        raw = np.ravel(peek(label))
        header, width = (int(raw[0]), int(raw[1])) if raw.size >= 2 and np.isfinite(raw[:2]).all() else (0, 0)
        if not 2 <= header <= raw.size or width < 5 or (raw.size - header) % width:
            raise MXNetError(
                f"The label of {self._place} has {raw.size} values and starts with {raw[:2].tolist()}. "
                "It must hold the header's length (2 or more), an object's (5 or more), the rest of the "
                "header, and whole objects."
            )
        objects = raw[header:].reshape(-1, width)
        objects = objects[(objects[:, 3:5] > objects[:, 1:3]).all(1)]
        if not len(objects):
            raise MXNetError(
                f"The label of {self._place} has no box with an area. A box is a class, left, top, right "
                "and bottom. Correct the label, or leave the image out."
            )
        return objects

    def _labeled_image(self) -> tuple[Any, np.ndarray]:
        """The next image and its objects, both augmented."""
        label, data = self.next_sample()
        image, objects = self.imdecode(data), self._parse_label(label)
        self.check_valid_image(image)
        return self.augmentation_transform(image, objects)

    def _sample(self) -> Sample:
        image, objects = self._labeled_image()
        label = np.full(self.label_shape, -1, "float32")
        label[: len(objects)] = objects
        return self._planes(image), label

    def augmentation_transform(self, data: Any, label: Any) -> Any:  # type: ignore[override]
        """The image `data` and its boxes, `label`, after each augmenter."""
        for augmenter in self.auglist:
            data, label = augmenter(data, label)
        return data, label

    def check_label_shape(self, label_shape: Any) -> None:
        """Raise a ValueError unless `label_shape`, (objects, width), can hold every image's label."""
        count, width = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < count or label_shape[1] != width:
            raise ValueError(f"label_shape must be ({count} or more, {width}), not {label_shape}.")

    def reshape(self, data_shape: Any = None, label_shape: Any = None) -> None:
        """Change the shapes of a sample. One that is None stays as it is.

        Args:
            data_shape: (3, height, width). The augmenters must give images of this size.
            label_shape: (objects, width), with at least as many rows as before.
        """
        if data_shape is not None:
            self.check_data_shape(data_shape)
            self.data_shape = tuple(data_shape)
            self.provide_data = [(self.provide_data[0][0], (self.batch_size, *data_shape))]
        if label_shape is not None:
            self.check_label_shape(label_shape)
            self.label_shape = tuple(label_shape)
            self.provide_label = [(self.provide_label[0][0], (self.batch_size, *label_shape))]

    def sync_label_shape(self, it: "ImageDetIter", verbose: bool = False) -> "ImageDetIter":
        """Give this iterator and `it` room for the same number of objects, and return `it`.

        With `verbose`, the new shape is logged.
        """
        if not isinstance(it, ImageDetIter) or it.label_shape[1] != self.label_shape[1]:
            raise AssertionError("sync_label_shape needs an ImageDetIter whose objects have the same width.")
        shape = max(self.label_shape, it.label_shape)
        self.reshape(label_shape=shape)
        it.reshape(label_shape=shape)
        if verbose:
            logging.info("Both iterators now have labels of shape %s.", shape)
        return it

    def draw_next(
        self,
        color: Any = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: Any = None,
    ) -> Iterator[np.ndarray]:
        """The remaining images with their boxes drawn, as bytes in OpenCV's order: blue, green, red.

        Args:
            color: three values for the boxes, in that order. By default each box has a random color.
            thickness: the width of a line, in pixels.
            mean, std: those of the normalization to undo, or True for ImageNet's.
            clip: whether pixels are first clipped to the range from 0 to 255.
            waitKey, window_name: MXNet shows a window with these. Here a `waitKey` raises an error.
            id2labels: a dict from classes to captions.
        """
        if waitKey is not None:
            raise NotImplementedError(f"waitKey is not supported: show the images of {window_name} yourself.")
        module = pillow()
        from PIL import ImageDraw

        mean, std = mean_and_std(mean, std)
        for image, objects in iter(self._labeled_image, None):
            pixels = peek(image) * peek(1 if std is None else std) + peek(0 if mean is None else mean)
            canvas = module.fromarray(
                (pixels.clip(0, 255) if clip else pixels).astype("uint8")[..., ::-1].copy()
            )
            pen = ImageDraw.Draw(canvas)
            for row in objects:
                box = (row[1:5] * np.tile(canvas.size, 2)).astype(int).tolist()
                ink = tuple(random.choices(range(256), k=3) if color is None else map(int, color))
                pen.rectangle(box, outline=ink, width=thickness)
                if int(row[0]) in (id2labels or {}):
                    pen.text((box[0] + thickness, box[1] + thickness), str(id2labels[int(row[0])]), ink)
            yield np.array(canvas)
