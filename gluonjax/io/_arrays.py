"""NDArrayIter: batches of arrays that are in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.sparse import CSR
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import sparse_value
from gluonjax.io._base import DataDesc, DataIter, check_batching
from gluonjax.ndarray._host import peek, rows_of
from gluonjax.ndarray.ndarray import NDArray, _from_numpy

Named = list[tuple[str, Any]]


def _init_data(data: Any, allow_empty: bool, default_name: str) -> Named:
    """An array, a list or a dict of them, as NDArrays in the order of their names."""
    if data is None or hasattr(data, "shape"):
        data = [] if data is None else [data]
    if isinstance(data, list):
        names = [default_name] if len(data) == 1 else [f"_{at}_{default_name}" for at in range(len(data))]
        data = dict(zip(names, data, strict=True))
    if not isinstance(data, Mapping):
        raise TypeError(f"{default_name} must be an array, a list or a dict, not a {type(data).__name__}.")
    if not data and not allow_empty:
        raise AssertionError(f"{default_name} needs at least one array.")
    return [(k, data[k] if isinstance(data[k], NDArray) else ndarray.array(data[k])) for k in sorted(data)]


def take_rows(array: NDArray, rows: np.ndarray, axis: int = 0) -> NDArray:
    """These positions along an axis."""
    if array.stype != "csr" or axis:
        return rows_of(array, rows, axis)
    whole = sparse_value(array)
    rows = rows.astype(whole.rows.dtype)  # or the search would convert the whole matrix's
    if len(rows) and (np.diff(rows) == 1).all():
        places: Any = slice(*np.searchsorted(whole.rows, np.array([rows[0], rows[-1] + 1], rows.dtype)))
        numbers = whole.rows[places] - rows[0]
    else:
        starts = np.searchsorted(whole.rows, rows)
        counts = np.searchsorted(whole.rows, rows + 1) - starts
        places = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        numbers = np.repeat(np.arange(len(rows)), counts)
    parts = numbers, whole.columns[places], whole.values[places]
    return _from_numpy(CSR.from_numpy(*parts, (len(rows), array.shape[1])), array.context)


class NDArrayIter(DataIter):
    """Batches of arrays that are in memory, as DataBatches.

    Args:
        data: an array, or a list or a dict by name of them, each with a row for every sample.
        label: the same for the labels, or None.
        batch_size: the number of samples in a batch.
        shuffle: whether each epoch has a new order. `numpy.random.seed` seeds it.
        last_batch_handle: a short last batch is filled from the start ("pad"), dropped ("discard"), or begins
            the next epoch ("roll_over").
        data_name, label_name: the names of arrays that are not in a dict. Several in a list become `_0_data`,
            `_1_data` and so on.
        layout: a letter for each axis, of which `N` marks that of the samples.

    >>> from gluonjax import io, nd
    >>> batches = io.NDArrayIter(nd.ones((5, 3)), nd.arange(5), batch_size=2)
    >>> [(batch.label[0].asnumpy().tolist(), batch.pad) for batch in batches]
    [([0.0, 1.0], 0), ([2.0, 3.0], 0), ([4.0, 0.0], 1)]
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        check_batching(batch_size, last_batch_handle)
        super().__init__(batch_size)
        if "N" not in layout:
            raise ValueError(f"layout must mark the batch axis with an N, but is {layout!r}.")
        self.data, self.label = _init_data(data, False, data_name), _init_data(label, True, label_name)
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        lengths = {name: array.shape[self._axis(array)] for name, array in self.data + self.label}
        self.num_data = lengths[self.data[0][0]]
        if min(lengths.values()) < self.num_data:
            raise ValueError(f"Every array needs a row for each sample, but their lengths are {lengths}.")
        self.idx = np.arange(self.num_data)
        self.num_source = len(self.data) + len(self.label)
        self._carried: list[NDArray] = []
        """For each array, the rows that the last epoch left over."""
        self.hard_reset()

    @property
    def data_list(self) -> list[NDArray]:
        """The whole data arrays, and then the whole label arrays."""
        return [array for _, array in self.data + self.label]

    def _axis(self, array: NDArray) -> int:
        axis = self.layout.find("N")
        return axis if axis < array.ndim else 0

    def _describe(self, arrays: Named) -> list[DataDesc]:
        descriptions = []
        for name, array in arrays:
            shape = list(array.shape)
            shape[self._axis(array)] = self.batch_size
            descriptions.append(DataDesc(name, tuple(shape), array.dtype, self.layout))
        return descriptions

    @property
    def provide_data(self) -> list[DataDesc]:
        """The name, shape and dtype of each data array of a batch."""
        return self._describe(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        """The same for the labels."""
        return self._describe(self.label)

    def hard_reset(self) -> None:
        """Start another epoch, and forget the samples that were rolled over."""
        self._carried = []
        self._rewind(0)

    def reset(self) -> None:
        left = self.num_data - self.cursor
        if self.last_batch_handle == "roll_over" and 0 < left < self.batch_size:
            self._carried = [self._rows(at, self.num_data) for at in range(self.num_source)]
            self._rewind(left)
        else:
            self.hard_reset()

    def _rewind(self, carried: int) -> None:
        """The cursor is the start of the present batch. Carried rows have negative positions."""
        self.cursor = -self.batch_size - carried
        if self.shuffle:
            np.random.shuffle(self.idx)
            self.data = [(name, take_rows(a, self.idx, self._axis(a))) for name, a in self.data]
            self.label = [(name, take_rows(a, self.idx, self._axis(a))) for name, a in self.label]

    def iter_next(self) -> bool:
        needed = 1 if self.last_batch_handle == "pad" else self.batch_size
        if self.cursor + needed <= self.num_data or self.cursor <= -self.batch_size:
            self.cursor += self.batch_size
        return self.cursor + needed <= self.num_data

    def _rows(self, source: int, stop: int) -> NDArray:
        array = self.data_list[source]
        axis = self._axis(array)
        rows = take_rows(array, np.arange(max(self.cursor, 0), stop) % self.num_data, axis)
        if self.cursor >= 0:
            return rows
        joined = np.concatenate([peek(self._carried[source]), peek(rows)], axis)
        joined_array = _from_numpy(joined, array.context)
        return joined_array.tostype("csr") if array.stype == "csr" else for_mode(joined_array, array)

    def _batch(self, sources: range) -> list[NDArray]:
        if not -self.batch_size < self.cursor < self.num_data:
            raise AssertionError("NDArrayIter is not at a batch. Call iter_next(), or reset() at the end.")
        return [self._rows(at, self.cursor + self.batch_size) for at in sources]

    def getdata(self) -> list[NDArray]:
        return self._batch(range(len(self.data)))

    def getlabel(self) -> list[NDArray]:
        return self._batch(range(len(self.data), self.num_source))

    def getpad(self) -> int:
        return -self.cursor if self.cursor < 0 else max(self.cursor + self.batch_size - self.num_data, 0)
