"""Datasets: anything with a length whose samples can be had by position."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from gluonjax import recordio
from gluonjax._core.dtypes import CODES
from gluonjax._core.modes import modes
from gluonjax._formats.files import Path, path_of
from gluonjax._runtime.flavours import for_mode
from gluonjax.gluon.data.sampler import FilterSampler
from gluonjax.ndarray._host import is_on_accelerator, is_plain, row_of, rows_of
from gluonjax.ndarray.ndarray import NDArray

__all__ = ["ArrayDataset", "Dataset", "RecordFileDataset", "SimpleDataset"]


def _batch_of(dataset: Any, positions: Sequence[int]) -> Any:
    """What stacking these samples would give, made in one piece, or None if that cannot be done.

    A class offers this by `_makes_batches` and `_batch`, which a subclass's own `__getitem__` overrules.
    """
    owner = next((kind for kind in type(dataset).__mro__ if "__getitem__" in vars(kind)), object)
    return dataset._batch(positions) if vars(owner).get("_makes_batches") else None


def _gathered(fields: Sequence[Any], positions: Sequence[int]) -> Any:
    rows = np.asarray(positions)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or not rows.size:
        return None
    for each in fields:
        usable = is_plain(each) or (is_on_accelerator(each) and not modes.recording)
        usable = usable or (type(each) is np.ndarray and each.dtype in CODES)
        if not usable or (isinstance(each, NDArray) and each.ndim == 1) or np.abs(rows).max() >= len(each):
            return None
    batch = [rows_of(each, rows) for each in fields]
    return batch if len(batch) > 1 else batch[0]


class Dataset:
    """The base class. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__.")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__.")

    def sample(self, sampler: Iterable[int]) -> "Dataset":
        """The samples at the positions that `sampler` gives."""
        return _Selection(self, list(sampler))

    def filter(self, fn: Callable[[Any], bool]) -> "Dataset":
        """The samples for which `fn` is true."""
        return self.sample(FilterSampler(fn, self))

    def take(self, count: int | None) -> "Dataset":
        """The first `count` samples, or all of them."""
        return self.sample(range(len(self))[:count])

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """The part number `index` of `num_shards` consecutive parts, whose sizes differ by at most one."""
        if not 0 <= index < num_shards:
            raise AssertionError(f"There is no shard {index} among {num_shards}.")
        size, extra = divmod(len(self), num_shards)
        start = size * index + min(index, extra)
        return self.sample(range(start, start + size + (index < extra)))

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> "Dataset":
        """Apply `fn` to each sample's fields: when the sample is asked for, or without `lazy` now."""
        transformed = _Transformed(self, fn)
        return transformed if lazy else SimpleDataset([transformed[at] for at in range(len(self))])

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> "Dataset":
        """Like `transform(fn, lazy)`, but `fn` gets only the first field, such as the image."""
        return self.transform(_OnFirst(fn), lazy)


class SimpleDataset(Dataset):
    """A dataset whose samples are the items of `data`: a list, or anything like one."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        return row_of(self._data, idx)


class _Selection(SimpleDataset):
    _makes_batches = True

    def __init__(self, dataset: Dataset, positions: Sequence[int]) -> None:
        super().__init__(positions)
        self._dataset = dataset

    def __getitem__(self, idx: Any) -> Any:
        return self._dataset[self._data[idx]]

    def _batch(self, positions: Sequence[int]) -> Any:
        return _batch_of(self._dataset, [self._data[at] for at in positions])


class _Transformed(SimpleDataset):
    _makes_batches = True

    def __init__(self, dataset: Dataset, fn: Callable[..., Any]) -> None:
        super().__init__(dataset)
        self._fn = fn

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)

    def _batch(self, positions: Sequence[int]) -> Any:
        transform: Any = self._fn._fn if type(self._fn) is _OnFirst else self._fn
        if not hasattr(transform, "_on_batch") or not transform._unobserved_steps():
            return None
        batch = _batch_of(self._data, positions)
        if isinstance(batch, list) and type(self._fn) is _OnFirst and batch[0].ndim == 4:
            return [transform._on_batch(batch[0]), *batch[1:]]
        return transform._on_batch(batch) if isinstance(batch, NDArray) and batch.ndim == 4 else None


class _OnFirst:
    def __init__(self, fn: Callable[[Any], Any]) -> None:
        self._fn = fn

    def __call__(self, first: Any, *rest: Any) -> Any:
        return (self._fn(first), *rest) if rest else self._fn(first)


class ArrayDataset(Dataset):
    """Joins `args`, arrays or lists of one length. Sample i is the tuple of their rows i.

    With only one, a sample is its row.

    >>> ArrayDataset([10, 20, 30], ["a", "b", "c"])[1]
    (20, 'b')
    """

    _makes_batches = True

    def __init__(self, *args: Any) -> None:
        lengths = [len(each) for each in args]
        if len(set(lengths)) != 1:
            raise AssertionError(f"ArrayDataset needs arrays of the same length, not of {lengths}.")
        self._length = lengths[0]
        # A vector's samples are scalars, which an NDArray cannot be.
        self._data = [a.asnumpy() if isinstance(a, NDArray) and a.ndim == 1 else a for a in args]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, idx: Any) -> Any:
        fields = tuple([row_of(each, idx) for each in self._data])
        return fields if len(fields) > 1 else fields[0]

    def _batch(self, positions: Sequence[int]) -> Any:
        return _gathered(self._data, positions)


class RecordFileDataset(Dataset):
    """The records of the `.rec` file `filename`, as bytes. Its `.idx` file must be beside it."""

    def __init__(self, filename: Path) -> None:
        self.filename = path_of(filename)
        self.idx_file = os.path.splitext(self.filename)[0] + ".idx"
        self._record = recordio.MXIndexedRecordIO(self.idx_file, self.filename, "r")

    def __len__(self) -> int:
        return len(self._record.keys)

    def __getitem__(self, idx: Any) -> Any:
        return self._record.read_idx(self._record.keys[idx])


class _DownloadedDataset(Dataset):
    """A subclass's `_get_data` sets `_data` and `_label` from the files under `_root`."""

    _makes_batches = True

    def __init__(self, root: Path, transform: Callable[[Any, Any], Any] | None) -> None:
        self._root, self._transform = os.path.expanduser(path_of(root)), transform
        self._data: Any = None
        self._label: Any = None
        os.makedirs(self._root, exist_ok=True)
        self._get_data()

    def _get_data(self) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _get_data.")

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, idx: Any) -> Any:
        sample = for_mode(row_of(self._data, idx)), self._label[idx]
        return sample if self._transform is None else self._transform(*sample)

    def _batch(self, positions: Sequence[int]) -> Any:
        return _gathered([self._data, self._label], positions) if self._transform is None else None
