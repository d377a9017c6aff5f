"""Datasets whose samples are an image, as bytes of shape (height, width, channels), and its label."""

import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax import image, recordio
from gluonjax._core.errors import MXNetError, user_stacklevel
from gluonjax._formats.archives import unpack
from gluonjax._formats.download import _get_repo_file_url, download
from gluonjax._formats.files import Path, Unreadable, blaming, path_of, reading
from gluonjax._formats.idx_arrays import read_mnist
from gluonjax._formats.text_tables import read_image_list
from gluonjax._runtime.flavours import for_mode
from gluonjax.base import data_dir
from gluonjax.gluon.data.dataset import Dataset, RecordFileDataset, _DownloadedDataset
from gluonjax.image._iterator import listed_images
from gluonjax.ndarray._opencv import decoded
from gluonjax.ndarray.ndarray import _from_numpy

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FashionMNIST",
    "ImageFolderDataset",
    "ImageListDataset",
    "ImageRecordDataset",
]

Transform = Callable[[Any, Any], Any] | None
File = tuple[str, str]
"""A name and a SHA-1 hash."""


class _Published(_DownloadedDataset):
    _namespace: str
    _folder: str

    def __init__(self, root: Path | None = None, train: bool = True, transform: Transform = None) -> None:
        self._train = train
        super().__init__(root or os.path.join(data_dir(), "datasets", self._folder), transform)

    def _fetched(self, file: File) -> str:
        name, sha1 = file
        url = _get_repo_file_url(f"gluon/dataset/{self._namespace}", name)
        return download(url, os.path.join(self._root, name), sha1_hash=sha1)


class MNIST(_Published):
    """Handwritten digits. A sample is a uint8 image of (28, 28, 1), and an int32 label from 0 to 9.

    Args:
        root: the folder of the files, by default `datasets/mnist` in `MXNET_HOME` or `~/.mxnet`. Files that
            it lacks are downloaded.
        train: whether to read the 60,000 training images, or the 10,000 test images.
        transform: a function `(image, label)` whose result replaces each sample. `transform_first` is the
            usual way to change only the image.
    """

    _namespace = _folder = "mnist"
    _train_data = "train-images-idx3-ubyte.gz", "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d"
    _train_label = "train-labels-idx1-ubyte.gz", "2a80914081dc54586dbdf242f9805a6b8d2a15fc"
    _test_data = "t10k-images-idx3-ubyte.gz", "c3a25af1f52dad7f726cce8cacb138654b760d48"
    _test_label = "t10k-labels-idx1-ubyte.gz", "763e7fa3757d93b0cdec073cef058b2004252c17"

    def _path(self, file: File) -> str:
        packed = os.path.join(self._root, file[0])
        return next(filter(os.path.isfile, (packed, packed.removesuffix(".gz"))), None) or self._fetched(file)

    def _get_data(self) -> None:
        files = (self._train_data, self._train_label) if self._train else (self._test_data, self._test_label)
        pixels, labels = read_mnist(*map(self._path, files))
        self._data, self._label = for_mode(_from_numpy(pixels[..., None], None)), labels.astype("int32")


class FashionMNIST(MNIST):
    """Zalando's pictures of clothes, in MNIST's format.

    Args:
        root, train, transform: as for MNIST. The default folder is `datasets/fashion-mnist`.
    """

    _namespace = _folder = "fashion-mnist"
    _train_data = "train-images-idx3-ubyte.gz", "0cf37b0d40ed5169c6b3aba31069a9770ac9043d"
    _train_label = "train-labels-idx1-ubyte.gz", "236021d52f1e40852b06a4c3008d8de8aef1e40b"
    _test_data = "t10k-images-idx3-ubyte.gz", "626ed6a7c06dd17c0eec72fa3be1740f146a2863"
    _test_label = "t10k-labels-idx1-ubyte.gz", "17f9ab60e7257a1620f4ad76bbbaf857c3920701"


class CIFAR10(_Published):
    """Color pictures. A sample is a uint8 image of (32, 32, 3), and an int32 label from 0 to 9.

    Args:
        root: the folder of the `.bin` files, by default `datasets/cifar10` in `MXNET_HOME` or `~/.mxnet`. If
            it lacks them, they are downloaded.
        train: whether to read the 50,000 training images, or the 10,000 test images.
        transform: a function `(image, label)` whose result replaces each sample. `transform_first` is the
            usual way to change only the image.
    """

    _namespace = _folder = "cifar10"
    _archive_file = "cifar-10-binary.tar.gz", "fab780a1e191a7eda0f345501ccd62d20f7ed891"
    _train_files: Sequence[str] = tuple(f"data_batch_{number}.bin" for number in range(1, 6))
    _test_files: Sequence[str] = ("test_batch.bin",)
    _label_bytes, _label_at = 1, 0

    def _read_batch(self, filename: str) -> tuple[np.ndarray, np.ndarray]:
        with reading(filename) as stream:
            data, size = np.frombuffer(stream.read(), "uint8"), self._label_bytes + 3 * 32 * 32
            if not len(data) or len(data) % size:
                raise Unreadable(f"its {len(data)} bytes are no whole images. Delete it, and fetch it again")
        rows = data.reshape(-1, size)
        planes = rows[:, self._label_bytes :].reshape(-1, 3, 32, 32)
        return np.moveaxis(planes, 1, 3), rows[:, self._label_at].astype("int32")

    def _get_data(self) -> None:
        names = self._train_files if self._train else self._test_files
        paths = [os.path.join(self._root, name) for name in names]
        if not all(map(os.path.isfile, paths)):
            archive = self._fetched(self._archive_file)
            unpacked = {os.path.basename(path): path for path in unpack(archive, self._root)}
            paths = [unpacked.get(name, path) for name, path in zip(names, paths, strict=True)]
        pixels, labels = map(np.concatenate, zip(*map(self._read_batch, paths), strict=True))
        self._data, self._label = for_mode(_from_numpy(np.ascontiguousarray(pixels), None)), labels


class CIFAR100(CIFAR10):
    """Like CIFAR10, with more classes.

    Args:
        root, train, transform: as for CIFAR10. The default folder is `datasets/cifar100`.
        fine_label: whether the label is one of 100 classes, or one of their 20 groups.
    """

    _namespace = _folder = "cifar100"
    _archive_file = "cifar-100-binary.tar.gz", "a0bb982c76b83111308126cc779a992fa506b90b"
    _train_files, _test_files = ("train.bin",), ("test.bin",)

    def __init__(
        self,
        root: Path | None = None,
        fine_label: bool = False,
        train: bool = True,
        transform: Transform = None,
    ) -> None:
        self._label_bytes, self._label_at = 2, int(fine_label)
        super().__init__(root, train, transform)


class ImageRecordDataset(RecordFileDataset):
    """The images and labels of a RecordIO file. An image is uint8, of (height, width, channels).

    Args:
        filename: the `.rec` file. Its `.idx` file must lie beside it.
        flag: 1 for three channels in the order red, green, blue, or 0 for one of gray.
        transform: a function `(image, label)` whose result replaces each sample. `transform_first` is the
            usual way to change only the image.
    """

    def __init__(self, filename: Path, flag: int = 1, transform: Transform = None) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform

    def __getitem__(self, idx: Any) -> Any:
        record = super().__getitem__(idx)
        with blaming(f"record {self._record.keys[idx]} of '{self.filename}'"):
            header, data = recordio._unpack(record)
            sample = decoded(data, self._flag), header.label
        return sample if self._transform is None else self._transform(*sample)


class ImageFolderDataset(Dataset):
    """Images in a folder for each class. `synsets` lists the classes, and `items` each path and label.

    A sample is a uint8 image of (height, width, channels), and the position of its folder in sorted order.

    Args:
        root: the folder that holds those of the classes. Files that are not `.jpg`, `.jpeg` or `.png` are
            left out, with a warning.
        flag: 1 for three channels in the order red, green, blue, or 0 for one of gray.
        transform: a function `(image, label)` whose result replaces each sample. `transform_first` is the
            usual way to change only the image.
    """

    def __init__(self, root: Path, flag: int = 1, transform: Transform = None) -> None:
        self._root, self._flag, self._transform = os.path.expanduser(path_of(root)), flag, transform
        self._exts = [".jpg", ".jpeg", ".png"]
        self._list_images(self._root)

    def _list_images(self, root: str) -> None:
        self.synsets: list[str] = []
        self.items: list[tuple[str, int]] = []
        others = []
        for name in sorted(os.listdir(root)):
            folder = os.path.join(root, name)
            if not os.path.isdir(folder):
                others.append(folder)
                continue
            for path in (os.path.join(folder, file) for file in sorted(os.listdir(folder))):
                # A name that starts with "._" holds what macOS knows about another file.
                if path.lower().endswith(tuple(self._exts)) and not os.path.basename(path).startswith("._"):
                    self.items.append((path, len(self.synsets)))
                else:
                    others.append(path)
            self.synsets.append(name)
        if others:
            wanted = f"{', '.join(self._exts)} files in a folder for each class"
            message = f"Ignoring '{others[0]}' and {len(others) - 1} more: the images are {wanted}."
            warnings.warn(message, stacklevel=user_stacklevel())

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, idx: Any) -> Any:
        path, label = self.items[idx]
        sample = image.imread(path, self._flag), label
        return sample if self._transform is None else self._transform(*sample)


class ImageListDataset(Dataset):
    """The images that a list names. A sample is a uint8 image, and a vector of its labels.

    Args:
        root: the folder from which the paths count.
        imglist: the name of a `.lst` file in `root`, or rows of `[label, path]`.
        flag: 1 for three channels in the order red, green, blue, or 0 for one of gray.
    """

    def __init__(self, root: Path = ".", imglist: Any = None, flag: int = 1) -> None:
        self._root, self._flag = os.path.expanduser(path_of(root)), flag
        if imglist is None:
            raise MXNetError("ImageListDataset needs imglist: a .lst file, or a list of [label, path].")
        from_file = isinstance(imglist, str | os.PathLike)
        listed = read_image_list(os.path.join(self._root, imglist)) if from_file else listed_images(imglist)
        self._items = list(listed.values())

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, idx: Any) -> Any:
        label, name = self._items[idx]
        return image.imread(os.path.join(self._root, name), self._flag), for_mode(
            _from_numpy(label.copy(), None)
        )
