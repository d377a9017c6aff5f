"""The iterators over CSV, LibSVM and MNIST files."""

import math
import os
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, located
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


def _csv(path: str, shape: Ints, dtype: np.dtype, argument: str) -> np.ndarray:
    tables = [read_csv(each, math.prod(shape), dtype, f"{argument}={shape}") for each in _files(path)]
    return np.concatenate(tables).reshape(-1, *shape)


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
    """Batches of a CSV file, or a folder of them, with a sample on each line. Labels default to 0."""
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
    labels, values, columns, lengths = map(np.concatenate, zip(*tables, strict=True))
    parts = values, columns, np.concatenate([[0], lengths.cumsum()])
    return sparse.csr_matrix(parts, (len(labels), *shape), dtype=dtype), labels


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
    """CSR batches of a LibSVM file, whose columns count from 0. `label_libsvm` gives CSR labels."""
    data, first_column = _libsvm(data_libsvm, data_shape, dtype, "data_shape")
    label = _from_numpy(first_column, None)
    if label_libsvm != "NULL":
        label, _ = _libsvm(label_libsvm, label_shape, None, "label_shape")
        _check_same_length(data, label, data_libsvm, label_libsvm)
    elif label_shape != (1,):
        raise MXNetError(located(f"LibSVMIter: label_shape={label_shape} needs a label_libsvm file."))
    rows = np.arange(len(data))[part_of(len(data), num_parts, part_index)]
    source = Source(take_rows(data, rows), take_rows(label, rows))
    return MXDataIter(source, batch_size, "round" if round_batch else "pad")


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
    """Batches of MNIST's files, with pixels divided by 256. It shuffles once, and drops a short batch."""
    pixels, classes = read_mnist(image, label)
    rows = np.arange(len(pixels))[part_of(len(pixels), num_parts, part_index)]
    if shuffle:
        np.random.default_rng(seed % 2**32).shuffle(rows)
    shape = (math.prod(pixels.shape[1:]),) if flat else (1, *pixels.shape[1:])
    data = (pixels[rows].reshape(-1, *shape) / np.float32(256)).astype(dtype or "float32", copy=False)
    source = Source(_from_numpy(data, None), _from_numpy(classes[rows].astype("float32"), None))
    return MXDataIter(source, batch_size, "discard")
