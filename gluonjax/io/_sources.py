"""What the iterators that MXNet writes in C++ share: batches of a source, and parsed keywords."""

import functools
import inspect
import math
import os
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from gluonjax._core import heap
from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._ops.attributes import REQUIRED, declare
from gluonjax.io._arrays import take_rows
from gluonjax.io._base import BatchHolder, DataBatch, DataDesc
from gluonjax.ndarray.ndarray import NDArray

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

    Those functions make it, so a program has no need to.

    Args:
        source: gives the samples by position.
        batch_size: the number of samples in a batch.
        leftover: a short last batch is filled from the start ("round"), filled with rows of the batch before
            ("pad"), or dropped ("discard").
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
            heap.reuse_freed_blocks()  # or each image and block of text would fault its pages in anew
            return make(*grouped, **options)._named(data_name, label_name)

        return iterator

    return decorate


def part_of(count: int, num_parts: int, part_index: int) -> slice:
    """One of `num_parts` consecutive parts of `count` samples."""
    if not 0 <= part_index < num_parts:
        raise MXNetError(located(f"There is no part_index={part_index} among num_parts={num_parts}."))
    return slice(count * part_index // num_parts, count * (part_index + 1) // num_parts)
