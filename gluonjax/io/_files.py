"""The iterators that MXNet writes in C++: their common part, and those for CSV, LibSVM and MNIST."""

import functools
import inspect
import math
import os
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._formats.idx_arrays import read_mnist
from gluonjax._formats.text_tables import read_csv, read_libsvm
from gluonjax._ops.attributes import REQUIRED, DType, Ints, declare
from gluonjax.io._arrays import take_rows
from gluonjax.io._base import BatchHolder, DataBatch, DataDesc
from gluonjax.ndarray import sparse
from gluonjax.ndarray.ndarray import NDArray, _from_numpy

Leftover = Literal["round", "pad", "discard"]
_HINTS = (
    "ctx",
    "device_id",
    "prefetch_buffer",
    "shuffle_chunk_size",
    "shuffle_chunk_seed",
    "silent",
    "verbose",
)


class Source:
    """Samples by position."""

    def __init__(self, data: NDArray, label: NDArray) -> None:
        self._arrays = data, label

    def __len__(self) -> int:
        return len(self._arrays[0])

    def rewind(self) -> None:
        """Called before each pass over the samples."""

    def load(self, positions: np.ndarray) -> tuple[NDArray, NDArray, np.ndarray]:
        """The data, the labels and the ids."""
        data, label = (take_rows(each, positions) for each in self._arrays)
        return data, label, positions.astype("uint64")


class MXDataIter(BatchHolder):
    """What `CSVIter`, `LibSVMIter`, `MNISTIter` and `ImageRecordIter` return.

    With their `round_batch`, the last batch is filled from the start, and the next epoch goes on from there.
    """

    def __init__(self, source: Source, batch_size: int, leftover: Leftover) -> None:
        if not 0 < batch_size <= (len(source) if leftover == "discard" else math.inf) or not len(source):
            raise MXNetError(located(f"{len(source)} samples make no batch of batch_size={batch_size}."))
        super().__init__(batch_size)
        self._source, self._leftover = source, leftover
        self._cursor, self._wrapped, self._frozen = 0, False, False
        source.rewind()
        self.first_batch: Any = self._read()

    def _named(self, data_name: str, label_name: str) -> "MXDataIter":
        first = self.first_batch
        self.provide_data = [DataDesc(data_name, first.data[0].shape, first.data[0].dtype)]
        self.provide_label = [DataDesc(label_name, first.label[0].shape, first.label[0].dtype)]
        return self

    def _read(self) -> DataBatch | None:
        count, start = len(self._source), self._cursor
        pad = max(start + self.batch_size - count, 0)
        if self._wrapped or start >= count or (pad and self._leftover == "discard"):
            return None
        self._cursor += self.batch_size
        positions = np.arange(start, self._cursor)
        if pad and self._leftover == "round":
            self._cursor, self._wrapped = pad % count, True
        elif pad:  # as in MXNet, the rows of the batch before stay in place
            positions[-pad:] -= self.batch_size
        data, label, ids = self._source.load(positions % count)
        return DataBatch([data], [label], pad, ids)

    def debug_skip_load(self) -> None:
        """From now on give one batch for ever, to time training without loading."""
        self._frozen = True

    def reset(self) -> None:
        if self.first_batch is None:
            self._cursor, self._wrapped = self._cursor if self._wrapped else 0, False
            self._source.rewind()

    def iter_next(self) -> bool:
        if not (self._frozen and self.current_batch):
            first, self.first_batch = self.first_batch, None
            self.current_batch = first or self._read()
        return self.current_batch is not None

    def getdata(self) -> Any:
        return (self.current_batch or self.first_batch).data[0]

    def getlabel(self) -> Any:
        return (self.current_batch or self.first_batch).label[0]


def parse_options(name: str, declared: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Take from `given` the keywords of the callable `declared`, parsed as an operator's attributes are."""
    options = {}
    for key, parameter in inspect.signature(declared).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            continue
        if (value := given.pop(key, None)) is None:
            if parameter.default is parameter.empty:
                raise MXNetError(located(f"{name} needs a value for {key}."))
            continue
        try:
            value = os.fspath(value) if isinstance(value, os.PathLike) else value
            options[key] = declare(parameter.annotation, REQUIRED).parse(value)
        except (TypeError, ValueError) as error:
            raise MXNetError(located(f"{name}: {key}={value!r} is invalid: {error}.")) from None
    return options


def file_iterator(*groups: type) -> Callable[[Callable[..., MXDataIter]], Callable[..., MXDataIter]]:
    """Parse an iterator's keywords. Each dataclass in `groups` takes its own, and is passed first."""

    def decorate(make: Callable[..., MXDataIter]) -> Callable[..., MXDataIter]:
        name = make.__name__

        @functools.wraps(make)
        def iterator(*, data_name: str = "data", label_name: str = "softmax_label", **given: Any) -> Any:
            grouped = [group(**parse_options(name, group, given)) for group in groups]
            options = parse_options(name, make, given)
            if unknown := [key for key in given if key not in _HINTS]:
                message = f"{name} has no argument {', '.join(unknown)}. As in MXNet, it has no effect."
                warnings.warn(message, stacklevel=user_stacklevel())
            return make(*grouped, **options)._named(data_name, label_name)

        return iterator

    return decorate


def part_of(count: int, num_parts: int, part_index: int) -> slice:
    """One of `num_parts` consecutive parts of `count` samples."""
    if not 0 <= part_index < num_parts:
        raise MXNetError(located(f"There is no part_index={part_index} among num_parts={num_parts}."))
    return slice(count * part_index // num_parts, count * (part_index + 1) // num_parts)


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
