"""Datasets: anything with a length whose samples can be had by position."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gluonjax.gluon.data.sampler import FilterSampler
from gluonjax.ndarray import NDArray

__all__ = ["ArrayDataset", "Dataset", "SimpleDataset"]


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
        """One of `num_shards` consecutive parts, whose sizes differ by at most one."""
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
        """Like `transform`, for the first field only."""
        return self.transform(_OnFirst(fn), lazy)


class SimpleDataset(Dataset):
    """A list, or anything like one."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]


class _Selection(SimpleDataset):
    def __init__(self, dataset: Dataset, positions: Sequence[int]) -> None:
        super().__init__(positions)
        self._dataset = dataset

    def __getitem__(self, idx: Any) -> Any:
        return self._dataset[self._data[idx]]


class _Transformed(SimpleDataset):
    def __init__(self, dataset: Dataset, fn: Callable[..., Any]) -> None:
        super().__init__(dataset)
        self._fn = fn

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)


class _OnFirst:
    def __init__(self, fn: Callable[[Any], Any]) -> None:
        self._fn = fn

    def __call__(self, first: Any, *rest: Any) -> Any:
        return (self._fn(first), *rest) if rest else self._fn(first)


class ArrayDataset(Dataset):
    """Arrays or lists of one length. Sample i is the tuple of their rows i."""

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
        fields = tuple(each[idx] for each in self._data)
        return fields if len(fields) > 1 else fields[0]
