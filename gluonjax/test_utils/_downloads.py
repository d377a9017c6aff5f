"""Data sets and models for tests. Files that are already there are not fetched again."""

import bz2
import gzip
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from gluonjax import io
from gluonjax._core.errors import MXNetError
from gluonjax._formats import download as _download
from gluonjax._formats.archives import unpack
from gluonjax._formats.files import write_files
from gluonjax._formats.idx_arrays import read_mnist

__all__ = [
    "download",
    "download_model",
    "get_bz2_data",
    "get_cifar10",
    "get_mnist",
    "get_mnist_iterator",
    "get_mnist_pkl",
    "get_mnist_ubyte",
    "get_zip_data",
]
_SITE = "http://data.mxnet.io"
_MNIST = {
    part: (f"{stem}-images-idx3-ubyte", f"{stem}-labels-idx1-ubyte")
    for part, stem in (("train", "train"), ("test", "t10k"))
}
_MODELS = {
    "imagenet1k-inception-bn": ("imagenet/inception-bn/Inception-BN", 126),
    **{
        f"imagenet1k-resnet-{n}": (f"imagenet/resnet/{n}-layers/resnet-{n}", 0)
        for n in (18, 34, 50, 101, 152)
    },
    **{f"imagenet1k-resnext-{n}": (f"imagenet/resnext/{n}-layers/resnext-{n}", 0) for n in (50, 101)},
    "imagenet1k-resnext-101-64x4d": ("imagenet/resnext/101-layers/resnext-101-64x4d", 0),
    "imagenet11k-resnet-152": ("imagenet-11k/resnet-152/resnet-152", 0),
    **{f"imagenet11k-place365ch-resnet-{n}": (f"imagenet-11k-place365-ch/resnet-{n}", 0) for n in (50, 152)},
}


def download(
    url: str, fname: str | None = None, dirname: str | None = None, overwrite: bool = False, retries: int = 5
) -> str:
    """Fetch `url` as `fname`, by default its last part, into `dirname`, and give the path.

    Args:
        overwrite: whether a file that is already there is fetched again.
        retries: how many more times a failed download is tried.
    """
    path = os.path.join(dirname or "", fname or url.rpartition("/")[2])
    _download.download(url, path, overwrite, retries=retries)
    return path


def download_model(model_name: str, dst_dir: str = "./", meta_info: Mapping[str, Any] | None = None) -> Any:
    """Fetch a published checkpoint.

    Args:
        model_name: such as "imagenet1k-resnet-18".
        dst_dir: the folder for its two files.
        meta_info: a dict from names to dicts with the URLs of a "symbol" and its "params", in place of
            MXNet's list.

    Returns:
        The prefix and epoch for `model.load_checkpoint`, or (None, 0) for an unknown name.
    """
    if meta_info is None:
        meta_info = {
            name: {
                "symbol": f"{_SITE}/models/{stem}-symbol.json",
                "params": f"{_SITE}/models/{stem}-{n:04d}.params",
            }
            for name, (stem, n) in _MODELS.items()
        }
    if model_name not in meta_info:
        return None, 0
    prefix, urls = os.path.join(dst_dir, model_name), dict(meta_info[model_name])
    download(urls["symbol"], f"{prefix}-symbol.json")
    download(urls["params"], f"{prefix}-0000.params")
    return prefix, 0


def _mnist_file(name: str, folder: str | None) -> str:
    return download(_download._get_repo_file_url("gluon/dataset/mnist", f"{name}.gz"), dirname=folder)


def _decompress(opener: Callable[..., Any], source: str, target: str) -> None:
    def pieces() -> Iterator[bytes]:
        try:
            with opener(source) as stream:
                yield from iter(lambda: stream.read(1 << 20), b"")
        except (OSError, EOFError, zlib.error) as error:
            raise MXNetError(f"Cannot unpack '{source}': {error}. Delete it, and fetch it again.") from error

    write_files({target: lambda output: output.writelines(pieces())})


def get_mnist(path: str | None = None) -> dict[str, Any]:
    """MNIST as a dict of NumPy arrays: "train_data", "train_label", "test_data" and "test_label".

    Images are (n, 1, 28, 28), in [0, 1]. The files are kept in the folder `path`, by default the current one.
    """
    found = {}
    for part, names in _MNIST.items():
        images, labels = read_mnist(*(_mnist_file(name, path) for name in names))
        found[f"{part}_data"] = images.reshape(len(images), 1, 28, 28).astype("float32") / 255
        found[f"{part}_label"] = labels.astype("int8")
    return found


def get_mnist_ubyte(path: str = "data") -> None:
    """Put MNIST's four files in `path`, as `io.MNISTIter` reads them."""
    for name in (*_MNIST["train"], *_MNIST["test"]):
        if not os.path.exists(target := os.path.join(path, name)):
            _decompress(gzip.open, _mnist_file(name, path), target)


def get_mnist_iterator(
    batch_size: int, input_shape: Sequence[int], num_parts: int = 1, part_index: int = 0, path: str = "data"
) -> tuple[Any, ...]:
    """Iterators over the training and the test set. Images are flat unless `input_shape` has three axes.

    Args:
        batch_size, num_parts, part_index: as for `io.MNISTIter`.
        path: the folder of the files, to which missing ones are fetched.
    """
    get_mnist_ubyte(path)
    options = {
        "batch_size": batch_size,
        "flat": len(input_shape) != 3,
        "num_parts": num_parts,
        "part_index": part_index,
    }
    return tuple(
        io.MNISTIter(image=os.path.join(path, images), label=os.path.join(path, labels), **options)
        for images, labels in _MNIST.values()
    )


def get_mnist_pkl(path: str = "data") -> None:
    """Put `mnist.pkl.gz` in the folder `path`."""
    download("http://deeplearning.net/data/mnist/mnist.pkl.gz", dirname=path)


def get_cifar10(path: str = "data") -> None:
    """Put CIFAR-10's record files in `path`/cifar."""
    names = ("train.rec", "test.rec", "train.lst", "test.lst")
    if not all(os.path.exists(os.path.join(path, "cifar", name)) for name in names):
        unpack(download(f"{_SITE}/mxnet/data/cifar10.zip", dirname=path), path)


def get_zip_data(data_dir: str, url: str, data_origin_name: str) -> None:
    """Fetch the archive at `url` into `data_dir` and unpack it, unless `data_origin_name` is there."""
    if not os.path.exists(os.path.join(data_dir, data_origin_name)):
        unpack(download(url, dirname=data_dir), data_dir)


def get_bz2_data(data_dir: str, data_name: str, url: str, data_origin_name: str) -> None:
    """Fetch the bz2 file at `url` into `data_dir`, and replace it by its contents, `data_name`.

    `data_origin_name` is the name under which it is fetched.
    """
    if not os.path.exists(target := os.path.join(data_dir, data_name)):
        archive = download(url, data_origin_name, data_dir)
        _decompress(bz2.open, archive, target)
        os.remove(archive)
