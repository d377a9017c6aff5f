"""The iterators over CSV, LibSVM and MNIST files."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.sparse import CSR
from gluonjax._formats.idx_arrays import read_mnist
from gluonjax._formats.text_tables import read_csv, read_libsvm
from gluonjax._ops.attributes import DType, Ints
from gluonjax.io._arrays import take_rows
from gluonjax.io._sources import MXDataIter, Source, file_iterator, part_of
from gluonjax.ndarray import sparse
from gluonjax.ndarray.ndarray import NDArray, _from_numpy


def _check_same_length(data: Any, label: Any, data_path: str, label_path: str) -> None:
    if len(data) != len(label):
        raise MXNetError(f"'{data_path}' has {len(data)} rows, but '{label_path}' has {len(label)}.")


def _files(path: str) -> list[str]:
    """A file, or those in a folder."""
    if not os.path.isdir(path):
        return [path]
    files = sorted(each.path for each in os.scandir(path) if each.is_file() and not each.name.startswith("."))
    if not files:
        raise MXNetError(f"Cannot load '{path}': the folder is empty.")
    return files


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _csv(path: str, shape: Ints, dtype: np.dtype, argument: str) -> np.ndarray:
    tables = [read_csv(each, math.prod(shape), dtype, f"{argument}={shape}") for each in _files(path)]
    return _joined(tables).reshape(-1, *shape)


@file_iterator()
def CSVIter(
    *,
    data_csv: str,
    data_shape: Ints,
    batch_size: int,
    label_csv: str = "NULL",
    label_shape: Ints = (1,),
    round_batch: bool = True,
    dtype: DType | None = None,
) -> MXDataIter:
    """Batches of a CSV file with a sample on each line. The whole file is read into memory.

    The keywords `data_name` and `label_name` name the two arrays, by default "data" and "softmax_label".

    Args:
        data_csv: the file, or a folder of files.
        data_shape: the shape of one sample, whose size is the number of values on a line.
        batch_size: the number of samples in a batch.
        label_csv: a file with a line of labels for each sample. Without it, the labels are 0.
        label_shape: the shape of one sample's labels. With (1,) a batch's labels are a vector.
        round_batch: if true, a short last batch is filled from the start, and the next epoch goes on from
            there. If not, it is filled with rows of the batch before. Its `pad` counts the filling.
        dtype: that of the data and the labels, by default float32.
    """
    dtype = dtype or np.dtype("float32")
    data = _csv(data_csv, data_shape, dtype, "data_shape")
    label = np.zeros(len(data), dtype)
    if label_csv != "NULL":
        label = _csv(label_csv, label_shape, dtype, "label_shape")
        label = label.ravel() if label_shape == (1,) else label
        _check_same_length(data, label, data_csv, label_csv)
    source = Source(_from_numpy(data, None), _from_numpy(label, None))
    return MXDataIter(source, batch_size, "round" if round_batch else "pad")


def _libsvm(path: str, shape: Ints, dtype: Any, argument: str) -> tuple[NDArray, np.ndarray]:
    if len(shape) != 1:
        raise MXNetError(located(f"LibSVMIter: {argument} must have one size, but is {shape}."))
    tables = [read_libsvm(each, shape[0], f"{argument}={shape}") for each in _files(path)]
    labels, values, columns, lengths = map(_joined, zip(*tables, strict=True))
    empty = sparse.zeros("csr", (len(labels), *shape), dtype=dtype)  # this checks the shape
    # The reader has sorted and checked the entries, which is most of what `csr_matrix` would do.
    rows = np.arange(len(labels), dtype="int32").repeat(lengths)
    matrix = CSR(
        rows, columns.astype("int32", copy=False), values.astype(empty.dtype, copy=False), empty.shape
    )
    return _from_numpy(matrix, None), labels


@file_iterator()
def LibSVMIter(
    *,
    data_libsvm: str,
    data_shape: Ints,
    batch_size: int,
    label_libsvm: str = "NULL",
    label_shape: Ints = (1,),
    num_parts: int = 1,
    part_index: int = 0,
    round_batch: bool = True,
    dtype: DType | None = None,
) -> MXDataIter:
    """CSR batches of a LibSVM file, whose lines are `label column:value ...`. Columns count from 0.

    The keywords `data_name` and `label_name` name the two arrays, by default "data" and "softmax_label".

    Args:
        data_libsvm: the file, or a folder of files.
        data_shape: (columns,).
        batch_size: the number of samples in a batch.
        label_libsvm: a second such file, whose rows become CSR labels. Without it, a line's first number is
            its label.
        label_shape: (columns,) of that file.
        num_parts, part_index: the samples are cut into `num_parts` runs, and only this one is read.
        round_batch: if true, a short last batch is filled from the start, and the next epoch goes on from
            there. If not, it is filled with rows of the batch before. Its `pad` counts the filling.
        dtype: that of the data, by default float32.
    """
    data, first_column = _libsvm(data_libsvm, data_shape, dtype, "data_shape")
    label = _from_numpy(first_column, None)
    if label_libsvm != "NULL":
        label, _ = _libsvm(label_libsvm, label_shape, None, "label_shape")
        _check_same_length(data, label, data_libsvm, label_libsvm)
    elif label_shape != (1,):
        raise MXNetError(located(f"LibSVMIter: label_shape={label_shape} needs a label_libsvm file."))
    rows = np.arange(len(data))[part_of(len(data), num_parts, part_index)]
    if num_parts > 1:
        data, label = take_rows(data, rows), take_rows(label, rows)
    return MXDataIter(Source(data, label), batch_size, "round" if round_batch else "pad")


@file_iterator()
def MNISTIter(
    *,
    image: str = "./train-images-idx3-ubyte",
    label: str = "./train-labels-idx1-ubyte",
    batch_size: int = 128,
    shuffle: bool = True,
    flat: bool = False,
    seed: int = 0,
    num_parts: int = 1,
    part_index: int = 0,
    dtype: DType | None = None,
) -> MXDataIter:
    """Batches of MNIST's files, with pixels divided by 256. A short last batch is dropped.

    The keywords `data_name` and `label_name` name the two arrays, by default "data" and "softmax_label".

    Args:
        image, label: the paths of the file of images and of the file of labels.
        batch_size: the number of samples in a batch.
        shuffle: whether the samples are shuffled. That happens once, and not at each epoch.
        flat: whether a sample is (784,), or (1, 28, 28).
        seed: seeds the shuffling.
        num_parts, part_index: the samples are cut into `num_parts` runs, and only this one is read.
        dtype: that of the images, by default float32.
    """
    pixels, classes = read_mnist(image, label)
    rows = np.arange(len(pixels))[part_of(len(pixels), num_parts, part_index)]
    if shuffle:
        np.random.default_rng(seed % 2**32).shuffle(rows)
    shape = (math.prod(pixels.shape[1:]),) if flat else (1, *pixels.shape[1:])
    data = (pixels[rows].reshape(-1, *shape) / np.float32(256)).astype(dtype or "float32", copy=False)
    source = Source(_from_numpy(data, None), _from_numpy(classes[rows].astype("float32"), None))
    return MXDataIter(source, batch_size, "discard")
