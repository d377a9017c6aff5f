"""ImageRecordIter: decoded, augmented and normalized batches of a RecordIO file of images."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gluonjax import ndarray, recordio
from gluonjax._core.context import Context
from gluonjax._core.errors import MXNetError, located
from gluonjax._formats.files import Unreadable, blaming
from gluonjax._formats.images import COLOR, GRAY, UNCHANGED, decode_image
from gluonjax._formats.text_tables import read_image_list, read_record_index
from gluonjax._ops.attributes import DType, Ints
from gluonjax._runtime import rng
from gluonjax.io._augmentation import Colors, Geometry, Random
from gluonjax.io._record_files import RecordFiles
from gluonjax.io._sources import MXDataIter, Source, file_iterator, part_of
from gluonjax.ndarray.ndarray import NDArray, _from_numpy

_FLAGS = {1: GRAY, 3: COLOR, 4: UNCHANGED}


@dataclass(kw_only=True)
class Reading:
    path_imgrec: str
    data_shape: Ints
    path_imgidx: str = ""
    path_imglist: str = ""
    label_width: int = 1
    aug_seq: Literal["aug_default"] = "aug_default"
    shuffle: bool = False
    seed: int = 0
    seed_aug: int | None = None
    num_parts: int = 1
    part_index: int = 0
    preprocess_threads: int = 4
    dtype: DType | None = None


@dataclass(kw_only=True)
class Normalization:
    """`((pixel - mean) * contrast + illumination) * scale / std`. Bytes are only mirrored."""

    mirror: bool = False
    rand_mirror: bool = False
    mean_img: str = ""
    mean_r: float = 0
    mean_g: float = 0
    mean_b: float = 0
    mean_a: float = 0
    std_r: float = 1
    std_g: float = 1
    std_b: float = 1
    std_a: float = 1
    scale: float = 1
    max_random_contrast: float = 0
    max_random_illumination: float = 0

    def __post_init__(self) -> None:
        self.mean = np.array([self.mean_r, self.mean_g, self.mean_b, self.mean_a], "float32")[:, None, None]
        self._std = np.array([self.std_r, self.std_g, self.std_b, self.std_a], "float32")[:, None, None]

    def __call__(self, planes: np.ndarray, dtype: np.dtype, random: Random) -> np.ndarray:
        mean, factor = self.mean[: len(planes)], self.scale / self._std[: len(planes)]
        flip, contrast, illumination = random.uniform(-1, 1, 3).tolist()
        planes = np.ascontiguousarray(planes)  # with the channels last in memory, NumPy's loops are short
        if dtype == np.int8:
            planes = (planes - np.rint(mean)).clip(-128, 127)
        elif dtype != np.uint8:
            planes = planes - mean
            planes *= factor * (1 + contrast * self.max_random_contrast)
            if self.max_random_illumination:
                planes += factor * (illumination * self.max_random_illumination)
        return planes[..., ::-1] if self.mirror or (self.rand_mirror and flip < 0) else planes


class Images(Source):
    """Threads decode a batch, and then start on the positions that follow it.

    Each image has a generator of its own, so the results do not depend on the threads' timing.
    """

    def __init__(self, reading: Reading, scaling: Normalization) -> None:
        self._options, self._scaling = reading, scaling
        if len(reading.data_shape) != 3 or reading.data_shape[0] not in _FLAGS:
            wanted = "(channels, height, width), with 1, 3 or 4 channels"
            raise MXNetError(located(f"data_shape must be {wanted}, not {reading.data_shape}."))
        self._dtype = reading.dtype or np.dtype("float32")
        self._files = RecordFiles(reading.path_imgrec)
        index = reading.path_imgidx
        offsets = sorted(at for _, at in read_record_index(index, str)) if index else self._files.offsets()
        self._all_offsets = offsets
        self._offsets = np.array(offsets[part_of(len(offsets), reading.num_parts, reading.part_index)])
        self._labels = read_image_list(reading.path_imglist) if reading.path_imglist else None
        self._order = np.random.default_rng(reading.seed % 2**32)
        drawn = rng.next_seed(Context("cpu")).tolist() if reading.seed_aug is None else [reading.seed_aug]
        self._seed, self._epoch = [each % 2**32 for each in drawn], 0
        self._ahead: dict[int, Future[Any]] = {}
        self._pid, self._pool = 0, ThreadPoolExecutor(1)
        if scaling.mean_img:
            scaling.mean = self._mean_image(scaling.mean_img)

    def __len__(self) -> int:
        return len(self._offsets)

    def _mean_image(self, path: str) -> np.ndarray:
        """The image in the file. As in MXNet, a file that is missing is computed and written."""
        shape = self._options.data_shape
        if not os.path.exists(path):
            total = np.zeros(shape)
            for offset in self._offsets.tolist():
                total += self._augmented(offset, np.random.default_rng(offset))[0]
            ndarray.save(path, {"mean_img": ndarray.array(total / max(len(self), 1))})
        saved = ndarray.load(path)
        arrays = list(saved.values() if isinstance(saved, dict) else saved)
        if [each.shape for each in arrays] != [shape]:
            raise MXNetError(f"'{path}' must hold one array of shape {shape}. Delete it to have it computed.")
        return arrays[0].asnumpy()

    def _label(self, header: recordio.IRHeader) -> np.ndarray:
        options = self._options
        if self._labels is not None and header.id not in self._labels:
            raise Unreadable(f"its id, {header.id}, is not in '{options.path_imglist}'")
        label = np.ravel(header.label if self._labels is None else self._labels[header.id][0])
        if options.label_width not in (label.size, -1):
            raise Unreadable(f"it has {label.size} label(s), but label_width is {options.label_width}")
        return label

    def _augmented(self, offset: int, random: Random) -> tuple[np.ndarray, np.ndarray, int]:
        channels = self._options.data_shape[0]
        record, place = self._files.read(offset)
        with blaming(place):
            header, data = recordio._unpack(record)
            label, image = self._label(header), decode_image(data, _FLAGS[channels])
            if image.shape[2] != channels:
                raise Unreadable(f"it has {image.shape[2]} channel(s), but data_shape asks for {channels}")
            image, label = self._changed(image, label, random)
        return np.moveaxis(image, 2, 0), label, header.id

    def _changed(self, image: np.ndarray, label: np.ndarray, random: Random) -> tuple[np.ndarray, np.ndarray]:
        """The augmented image, of the batch's height and width, and its label."""
        raise NotImplementedError

    def _batch_of(self, labels: Any) -> np.ndarray:
        batch = np.array(labels, "float32")
        return batch.ravel() if self._options.label_width == 1 else batch

    def _sample(self, offset: int, epoch: int) -> tuple[np.ndarray, np.ndarray, int]:
        random = np.random.default_rng([*self._seed, epoch, offset])
        planes, label, key = self._augmented(offset, random)
        return self._scaling(planes, self._dtype, random), label, key

    def rewind(self) -> None:
        for pending in self._ahead.values():
            pending.cancel()
        self._ahead, self._epoch = {}, self._epoch + 1
        if self._options.shuffle:
            self._order.shuffle(self._offsets)

    def _start(self, position: int) -> Future[Any]:
        started = self._ahead.pop(position, None)
        return started or self._pool.submit(self._sample, int(self._offsets[position]), self._epoch)

    def load(self, positions: np.ndarray) -> tuple[NDArray, NDArray, np.ndarray]:
        if self._pid != os.getpid():  # a fork leaves the threads behind
            self._pool = ThreadPoolExecutor(max(self._options.preprocess_threads, 1), "ImageRecordIter")
            self._pid, self._ahead = os.getpid(), {}
        now = [self._start(at) for at in positions.tolist()]
        following = range(positions.max() + 1, len(self))[: len(positions)]
        self._ahead = {at: self._start(at) for at in following}
        images, labels, ids = zip(*(each.result() for each in now), strict=True)
        return (
            _from_numpy(np.array(images, self._dtype), None),
            _from_numpy(self._batch_of(labels), None),
            np.array(ids, "uint64"),
        )


class _ImagesWithClasses(Images):
    def __init__(self, reading: Reading, geometry: Geometry, colors: Colors, scaling: Normalization) -> None:
        self._geometry, self._colors = geometry, colors
        super().__init__(reading, scaling)

    def _changed(self, image: np.ndarray, label: np.ndarray, random: Random) -> tuple[np.ndarray, np.ndarray]:
        _, height, width = self._options.data_shape
        return self._colors(self._geometry(image, height, width, random), random), label


@file_iterator(Reading, Geometry, Colors, Normalization)
def ImageRecordIter(*options: Any, batch_size: int, round_batch: bool = True) -> MXDataIter:
    """Batches of shape (batch_size, *data_shape), in RGB, from a RecordIO file of images.

    All arguments are keywords, and `options` stands for those after the first two below. Each image is
    resized, warped, padded and cropped, its colors are changed, and it becomes
    `((pixel - mean) * contrast + illumination) * scale / std`. By default only its middle is cut out.

    Args:
        batch_size: the number of samples in a batch.
        round_batch: as for CSVIter.
        path_imgrec: the `.rec` file, a folder of them, or several paths with semicolons between them.
        data_shape: (channels, height, width) of a sample, with 1, 3 or 4 channels.
        path_imgidx: the `.idx` file. Without it, the records are found by a pass over the file.
        path_imglist: a `.lst` file whose labels replace those of the records.
        label_width: the number of labels of an image, by default 1.
        data_name, label_name: the names of the two arrays, by default "data" and "softmax_label".
        shuffle, seed: whether each epoch has a new order, and the seed of that order.
        seed_aug: seeds the augmentation. By default `mx.random.seed` does.
        num_parts, part_index: the samples are cut into `num_parts` runs, and only this one is read.
        preprocess_threads: how many threads decode images, by default 4.
        dtype: that of the images, by default float32. Those of uint8 are not normalized, and those of int8
            only lose the mean.
        aug_seq: it can only be "aug_default".
        resize: if it is positive, the shorter side is first brought to this length.
        inter_method: 0 for nearest, 1 for linear (the default), 2 for cubic, 3 for area, 4 for Lanczos, 9 to
            choose by the sizes, or 10 to choose at random.
        max_rotate_angle, rotate, rotate_list: a turn by up to so many degrees either way, by exactly so many,
            or by one of a list.
        max_shear_ratio: the largest random shear.
        min_random_scale, max_random_scale: the range of a random zoom.
        min_aspect_ratio, max_aspect_ratio: the range of a random stretch. Without the first, it is 1 plus or
            minus the second.
        min_img_size, max_img_size: bounds for each side after the zoom.
        pad, fill_value: the width of a border, and the value of it and of empty corners, by default 255.
        rand_crop: whether the part is cut from anywhere, and not from the middle.
        min_crop_size, max_crop_size: the range of the side of a square that is cut out and resized.
        random_resized_crop, min_random_area, max_random_area: whether to cut out and resize a part of a
            random aspect ratio, and the range of its share of the area.
        brightness, contrast, saturation: each is scaled by a factor that is at most this far from 1.
        random_h, random_s, random_l: the largest shifts of hue (of 180), saturation and lightness (of 255).
        pca_noise: the deviation of a color that is added along ImageNet's principal components.
        mirror, rand_mirror: whether to mirror every image, or each with a chance of one half.
        mean_r, mean_g, mean_b, mean_a, std_r, std_g, std_b, std_a: each channel's mean and std above.
        mean_img: a file with a mean for every pixel. If it is missing, it is computed and written.
        scale: the factor above, by default 1.
        max_random_contrast, max_random_illumination: how far the contrast above may be from 1, and the
            illumination from 0.
    """
    return MXDataIter(_ImagesWithClasses(*options), batch_size, "round" if round_batch else "pad")


def ImageRecordUInt8Iter(**options: Any) -> MXDataIter:
    """`ImageRecordIter(**options)` with `dtype="uint8"`. The pixels are not normalized."""
    return ImageRecordIter(**{**options, "dtype": "uint8"})


def ImageRecordInt8Iter(**options: Any) -> MXDataIter:
    """`ImageRecordIter(**options)` with `dtype="int8"`. The pixels only lose their mean."""
    return ImageRecordIter(**{**options, "dtype": "int8"})
