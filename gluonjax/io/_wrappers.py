"""Iterators over other iterators."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from gluonjax._core.errors import MXNetError
from gluonjax._core.modes import stay_in_numpy
from gluonjax.io._base import BatchHolder, DataBatch, DataDesc


class ResizeIter(BatchHolder):
    """Gives another iterator's batches in epochs of a chosen length.

    Args:
        data_iter: the iterator, which starts again whenever it ends.
        size: the number of batches in an epoch.
        reset_internal: whether `reset` also starts `data_iter` again.
    """

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal, self.cur = data_iter, size, reset_internal, 0
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        if self.cur >= self.size:
            return False
        self.current_batch = _next_or_none(self.data_iter)
        if self.current_batch is None:
            self.data_iter.reset()
            self.current_batch = self.data_iter.next()
        self.cur += 1
        return True


def _next_or_none(iterator: Any) -> Any:
    try:
        return iterator.next()
    except StopIteration:
        return None


class PrefetchingIter(BatchHolder):
    """Reads one batch ahead from each of `iters`, on threads, and joins their arrays in one batch.

    `rename_data` and `rename_label` hold, for each iterator, a dict from its names to new ones.
    """

    def __init__(self, iters: Any, rename_data: Any = None, rename_label: Any = None) -> None:
        self.iters = iters if isinstance(iters, list) else [iters]
        if not self.iters:
            raise AssertionError("PrefetchingIter needs at least one iterator.")
        self.n_iter, self.rename_data, self.rename_label = len(self.iters), rename_data, rename_label
        super().__init__(self.provide_data[0][1][0])
        self._pool = ThreadPoolExecutor(self.n_iter, "PrefetchingIter", stay_in_numpy)
        self._pid = os.getpid()
        self._read_ahead()

    def _read_ahead(self) -> None:
        self._ahead = [self._pool.submit(_next_or_none, each) for each in self.iters]

    def _finished(self) -> list[Future[Any]]:
        if self._pid != os.getpid():
            raise MXNetError(
                "A PrefetchingIter's threads do not survive a fork. Make a new one in the child."
            )
        wait(self._ahead)
        return self._ahead

    def _describe(self, attribute: str, renames: Sequence[Mapping[str, str]] | None) -> list[Any]:
        if renames is None:
            return [old for each in self.iters for old in getattr(each, attribute)]
        return [
            DataDesc(names[old[0]], old[1], **getattr(old, "__dict__", {}))
            for each, names in zip(self.iters, renames, strict=True)
            for old in getattr(each, attribute)
        ]

    @property
    def provide_data(self) -> list[Any]:
        """The descriptions of all iterators' data, under their new names."""
        return self._describe("provide_data", self.rename_data)

    @property
    def provide_label(self) -> list[Any]:
        """The descriptions of all iterators' labels, under their new names."""
        return self._describe("provide_label", self.rename_label)

    def reset(self) -> None:
        self._finished()
        for each in self.iters:
            each.reset()
        self._read_ahead()

    def iter_next(self) -> bool:
        batches = [each.result() for each in self._finished()]
        if all(batch is None for batch in batches):
            return False
        if any(batch is None or batch.pad != batches[0].pad for batch in batches):
            raise AssertionError("The iterators of a PrefetchingIter must give the same number of samples.")
        self.current_batch = DataBatch(
            [array for batch in batches for array in batch.data],
            [array for batch in batches for array in batch.label or ()],
            batches[0].pad,
            batches[0].index,
            provide_data=self.provide_data,
            provide_label=self.provide_label,
        )
        self._read_ahead()
        return True
