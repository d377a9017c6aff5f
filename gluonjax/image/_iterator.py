"""ImageIter: batches of augmented images, from a RecordIO file or a list of image files."""

import os
import random
import warnings
from typing import Any

import numpy as np

from gluonjax import recordio
from gluonjax._core import heap
from gluonjax._core.errors import MXNetError, user_stacklevel
from gluonjax._formats.files import Path, blaming, reading
from gluonjax._formats.text_tables import read_image_list
from gluonjax.image._augmenters import CreateAugmenter
from gluonjax.io._base import DataBatch, DataIter, check_batching
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._host import beside, peek
from gluonjax.ndarray._opencv import decoded

Sample = tuple[np.ndarray, np.ndarray]


def listed_images(rows: Any, dtype: Any = "float32") -> dict[int, tuple[np.ndarray, str]]:
    """What `read_image_list` gives, from rows of `[label, path]` or `[label, label, ..., path]`."""
    return {key: (np.ravel(np.array(row[:-1], dtype)), row[-1]) for key, row in enumerate(rows, 1)}


def chosen_augmenters(aug_list: Any, create: Any, data_shape: Any, options: dict[str, Any]) -> Any:
    if aug_list is None:
        return create(data_shape, **options)
    if options:
        message = f"Beside aug_list, {', '.join(options)} has no effect. Put an augmenter in the list."
        warnings.warn(message, stacklevel=user_stacklevel())
    return aug_list


class ImageIter(DataIter):
    """Float32 batches of shape (batch_size, *data_shape), of images that Python code augments.

    Give the images as `path_imgrec`, `path_imglist` or `imglist`.

    Args:
        batch_size: the number of samples in a batch.
        data_shape: (3, height, width) of an image after augmentation.
        label_width: the number of labels of an image. With 1, a batch's labels are a vector.
        path_imgrec, path_imgidx: a `.rec` file of images and, if there is one, its `.idx` file.
        path_imglist: a `.lst` file, with an id, the labels and a path on each line. Beside `path_imgrec`, its
            labels replace those of the records.
        path_root: the folder from which listed paths count.
        shuffle: whether each epoch has a new order. `random.seed` seeds it.
        part_index, num_parts: the images are cut into `num_parts` equal runs, and only this one is read.
        aug_list: the augmenters, by default `CreateAugmenter(data_shape, **kwargs)`.
        imglist: rows of `[label, path]`, in place of a `.lst` file.
        data_name, label_name: the names of the variables that the batches feed.
        dtype: that in which listed labels are read.
        last_batch_handle: a short last batch is filled from the start ("pad"), dropped ("discard"), or begins
            the next epoch ("roll_over").
        **kwargs: the arguments of CreateAugmenter, which have no effect beside `aug_list`.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Any,
        label_width: int = 1,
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
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        check_batching(batch_size, last_batch_handle)
        super().__init__(batch_size)
        if not (path_imgrec or path_imglist or isinstance(imglist, list)):
            raise AssertionError("Give the images as path_imgrec, path_imglist or a list imglist.")
        if not 0 <= part_index < num_parts:
            raise AssertionError(f"There is no part_index={part_index} among num_parts={num_parts}.")
        self.check_data_shape(data_shape)
        self.data_shape, self.label_width, self.path_root = tuple(data_shape), label_width, path_root
        self.shuffle, self.last_batch_handle = shuffle, last_batch_handle
        self.provide_data = [(data_name, (batch_size, *data_shape))]
        label_shape = (batch_size, label_width) if label_width > 1 else (batch_size,)
        self.provide_label: list[Any] = [(label_name, label_shape)]
        self.auglist = chosen_augmenters(aug_list, CreateAugmenter, data_shape, kwargs)

        self.imglist: Any = None
        if path_imglist:
            self.imglist = read_image_list(path_imglist, dtype)
        elif imglist is not None:
            self.imglist = listed_images(imglist, dtype)
        self.imgrec: Any = None
        if path_imgrec and path_imgidx:
            self.imgrec = recordio.MXIndexedRecordIO(path_imgidx, path_imgrec, "r")
            self._offsets = self.imgrec.idx
        elif path_imgrec:
            self.imgrec = recordio.MXRecordIO(path_imgrec, "r")
            self._offsets = dict(enumerate(self.imgrec._offsets()))
        self.imgidx = self.imgrec.keys if path_imgrec and path_imgidx else None
        keys = list(self.imgidx or (self._offsets if path_imgrec else self.imglist))
        share = len(keys) // num_parts
        self.seq = keys[part_index * share : (part_index + 1) * share]
        self.num_image = len(self.seq)
        self._place = "the image"
        """What errors call the sample that was read last."""
        self._carried: list[Sample] = []
        self.reset()

    def reset(self) -> None:
        if self.shuffle:
            random.shuffle(self.seq)
        self.cur, self._padded = 0, False

    def hard_reset(self) -> None:
        """Start another epoch, and forget the samples that were rolled over."""
        self._carried = []
        self.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label, and the bytes of its image."""
        if self._padded or self.cur >= self.num_image:
            raise StopIteration
        key = self.seq[self.cur]
        self.cur += 1
        if self.imgrec is None:
            label, name = self.imglist[key]
            self._place = f"'{os.path.join(self.path_root or '', name)}'"
            return label, self.read_image(name)
        self._place = f"record {key} of '{self.imgrec.uri}'"
        if key not in self._offsets:  # a program may set `seq` itself
            raise MXNetError(f"There is no {self._place}.")
        with blaming(self._place):
            header, data = recordio._unpack(self.imgrec._read_at(self._offsets[key]))
        if self.imglist is None:
            return header.label, data
        listed = key if self.imgidx else header.id
        if listed not in self.imglist:
            raise MXNetError(f"The list has no line for {self._place}, whose id is {listed}.")
        return self.imglist[listed][0], data

    def _sample(self) -> Sample:
        label, data = self.next_sample()
        image = self.imdecode(data)
        self.check_valid_image(image)
        label = np.ravel(peek(label))
        if label.size not in (1, self.label_width):
            raise MXNetError(f"{self._place} has {label.size} labels, but label_width is {self.label_width}.")
        planes = self._planes(self.augmentation_transform(image))
        return planes, np.resize(label, self.provide_label[0][1][1:])

    def _planes(self, image: Any) -> np.ndarray:
        planes = peek(self.postprocess_data(image))
        if planes.shape != self.data_shape:
            shapes = f"{planes.shape} after augmentation, but data_shape is {self.data_shape}"
            raise MXNetError(f"{self._place} has shape {shapes}. Add an augmenter that crops or resizes.")
        return planes.astype("float32")

    def _fill(self, samples: list[Sample]) -> None:
        try:
            while len(samples) < self.batch_size:
                samples.append(self._sample())
        except StopIteration:
            return

    def next(self) -> DataBatch:
        heap.reuse_freed_blocks()  # or each image would fault its pages in anew
        samples, self._carried = self._carried, []
        pad = self.batch_size - len(samples) if samples else 0
        self._fill(samples)
        if len(samples) < self.batch_size:
            if self.last_batch_handle == "roll_over":
                self._carried = samples
            if not samples or self.last_batch_handle != "pad":
                raise StopIteration
            pad = self.batch_size - len(samples)
            self.cur = 0
            self._fill(samples)
            samples, self._padded = (samples * self.batch_size)[: self.batch_size], True
        data, label = (beside(np.array(each, "float32"), None) for each in zip(*samples, strict=True))
        return DataBatch([data], [label], pad)

    def check_data_shape(self, data_shape: Any) -> None:
        """Raise a ValueError unless `data_shape` is (3, height, width)."""
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ValueError(f"data_shape must be (3, height, width), not {data_shape}.")

    def check_valid_image(self, data: Any) -> None:
        """Raise a RuntimeError if the image `data` has no pixels."""
        if not all(np.shape(data[0]) if isinstance(data, list) else data.shape):
            raise RuntimeError(f"{self._place} is empty.")

    def imdecode(self, s: bytes) -> NDArray:
        """The RGB image in `s`, the bytes of a file."""
        with blaming(self._place):
            return decoded(s, 1)

    def read_image(self, fname: Path) -> bytes:
        """The bytes of the file `fname` under `path_root`."""
        with reading(os.path.join(self.path_root or "", fname)) as stream:
            return stream.read()

    def augmentation_transform(self, data: Any) -> Any:
        """The image `data` after each augmenter."""
        for augmenter in self.auglist:
            data = augmenter(data)
        return data

    def postprocess_data(self, datum: Any) -> NDArray:
        """The image `datum`, of (height, width, channels), with its channels first."""
        return beside(np.moveaxis(peek(datum), 2, 0), datum)
