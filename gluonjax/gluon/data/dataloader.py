"""DataLoader: a dataset as a sequence of batches."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax.gluon.data.sampler import BatchSampler, RandomSampler, SequentialSampler

__all__ = ["DataLoader"]


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stack samples into an array. Tuples give a list with an array for each field."""
    if isinstance(data[0], ndarray.NDArray):
        return ndarray.stack(*data)
    if isinstance(data[0], tuple):
        return [default_batchify_fn(field) for field in zip(*data, strict=True)]
    try:
        stacked = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            "The samples of a batch differ in shape. Pad them, or pass a batchify_fn."
        ) from error
    return ndarray.array(stacked, dtype=stacked.dtype)


class DataLoader:
    """Iterates over batches of a dataset.

    With `num_workers`, that many threads prepare up to `prefetch` batches ahead, and waiting more
    than `timeout` seconds for one is an error. Workers are never processes, since XLA cannot run in
    a fork. `pin_memory`, `pin_device_id`, `thread_pool` and `auto_reload` change nothing.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
    ) -> None:
        if timeout <= 0:
            raise AssertionError(f"timeout must be positive, but is {timeout}.")
        if batch_sampler is None:
            if batch_size is None:
                raise ValueError("DataLoader needs a batch_size or a batch_sampler.")
            if shuffle and sampler is not None:
                raise ValueError("DataLoader takes shuffle or a sampler, not both.")
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        elif shuffle or any(each is not None for each in (batch_size, sampler, last_batch)):
            raise ValueError("A batch_sampler replaces batch_size, shuffle, sampler and last_batch.")
        self._dataset, self._batch_sampler, self._pin_memory = dataset, batch_sampler, pin_memory
        self._batchify_fn = batchify_fn or default_batchify_fn
        self._num_workers, self._timeout = max(num_workers, 0), timeout
        self._prefetch = 2 * self._num_workers if prefetch is None else max(prefetch, 0)

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def _load(self, positions: Sequence[int]) -> Any:
        return self._batchify_fn([self._dataset[at] for at in positions])

    def __iter__(self) -> Iterator[Any]:
        if not self._num_workers:
            yield from map(self._load, self._batch_sampler)
            return
        pool = ThreadPoolExecutor(self._num_workers, thread_name_prefix="DataLoader")
        ahead: deque[Future[Any]] = deque()
        try:
            for positions in self._batch_sampler:
                ahead.append(pool.submit(self._load, positions))
                if len(ahead) > self._prefetch:
                    yield self._await(ahead.popleft())
            while ahead:
                yield self._await(ahead.popleft())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _await(self, batch: Future[Any]) -> Any:
        if not wait([batch], self._timeout).done:
            raise TimeoutError(f"A batch took over {self._timeout} s to load. Raise DataLoader's timeout.")
        return batch.result()
