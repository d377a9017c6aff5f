"""What every iterator shares: descriptions of inputs, batches, and the protocol."""

from collections import namedtuple
from collections.abc import Sequence
from typing import Any, Self

import numpy as np


class DataDesc(namedtuple("DataDesc", ["name", "shape"])):
    """A pair of an input's name and shape, which also carries its `dtype` and `layout`.

    Args:
        name: that of the variable which the input feeds.
        shape: that of a whole batch.
        dtype: that of its elements.
        layout: a letter for each axis, of which `N` marks the batch.
    """

    dtype: Any
    layout: str | None

    def __new__(cls, name: str, shape: Any, dtype: Any = np.float32, layout: str | None = "NCHW") -> Self:
        description = super().__new__(cls, name, shape)
        description.dtype, description.layout = dtype, layout
        return description

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """Where "N" is in `layout`: 0 with no layout, and -1 if it has no batch axis."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Sequence[Any], types: Sequence[Any] | None) -> list["DataDesc"]:
        """Descriptions from `shapes`, pairs of name and shape, and `types`, pairs of name and dtype.

        If `types` is None, all are float32.
        """
        if types is None:
            return [DataDesc(name, shape) for name, shape in shapes]
        dtypes = dict(types)
        return [DataDesc(name, shape, dtypes[name]) for name, shape in shapes]


class DataBatch:
    """One batch, as an iterator gives it and a Module takes it.

    Args:
        data, label: lists with an array for each input, and for each label.
        pad: how many rows at the end only fill the batch up.
        index: the ids of the samples, if they have any.
        bucket_key: which graph of a BucketingModule the batch is for.
        provide_data, provide_label: the DataDescs of this batch, where shapes vary from batch to batch.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Any = None,
        provide_label: Any = None,
    ) -> None:
        for name, arrays in (("data", data), ("label", label)):
            if not isinstance(arrays, list | tuple | None):
                found = type(arrays).__name__
                raise AssertionError(f"DataBatch takes a list of arrays as {name}, not a {found}.")
        self.data, self.label, self.pad, self.index = data, label, pad, index
        self.bucket_key, self.provide_data, self.provide_label = bucket_key, provide_data, provide_label

    def __str__(self) -> str:
        data = [each.shape for each in self.data]
        label = [each.shape for each in self.label] if self.label else None
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label}"


class DataIter:
    """The base class. A subclass defines `next`, or else `iter_next` and the `get...` methods.

    It also sets `provide_data` and `provide_label`, lists with a DataDesc for each array of a batch. Call
    `reset` before each epoch after the first.

    Args:
        batch_size: the number of samples in a batch.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self.next()

    def next(self) -> Any:
        """The next batch, or StopIteration at the end of the epoch."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Start another epoch."""

    def iter_next(self) -> Any:
        """Move to the next batch, and say whether there is one."""

    def getdata(self) -> Any:
        """The data of the present batch."""

    def getlabel(self) -> Any:
        """The labels of the present batch."""

    def getindex(self) -> Any:
        """The ids of the present batch's samples, if they have any."""

    def getpad(self) -> Any:
        """How many rows of the present batch are padding."""


class BatchHolder(DataIter):
    """An iterator whose `iter_next` leaves the batch in `current_batch`."""

    current_batch: Any = None

    def next(self) -> Any:
        if not self.iter_next():
            raise StopIteration
        return self.current_batch

    def getdata(self) -> Any:
        return self.current_batch.data

    def getlabel(self) -> Any:
        return self.current_batch.label

    def getindex(self) -> Any:
        return self.current_batch.index

    def getpad(self) -> Any:
        return self.current_batch.pad


def check_batching(batch_size: int, last_batch_handle: str = "pad") -> None:
    if batch_size < 1:
        raise ValueError(f"batch_size must be positive, but is {batch_size}.")
    if last_batch_handle not in ("pad", "discard", "roll_over"):
        choices = "'pad', 'discard' or 'roll_over'"
        raise ValueError(f"last_batch_handle must be {choices}, not {last_batch_handle!r}.")
