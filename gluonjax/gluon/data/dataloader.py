"""DataLoader: a dataset as a sequence of batches."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from multiprocessing import TimeoutError as _PoolTimeout
from multiprocessing.reduction import ForkingPickler
from typing import Any, Self

from gluonjax._core.context import Context
from gluonjax._core.numpy_mode import is_np_array, set_np, use_np
from gluonjax.gluon.data.batchify import _stack
from gluonjax.gluon.data.dataset import _batch_of
from gluonjax.gluon.data.sampler import BatchSampler, RandomSampler, SequentialSampler
from gluonjax.ndarray import NDArray

__all__ = ["DataLoader"]


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stack samples into an array. Tuples give a list with an array for each field."""
    return _stack(data)


def default_mp_batchify_fn(data: Sequence[Any]) -> Any:
    """`default_batchify_fn`, on the context `cpu_shared`."""
    return _stack(data, Context("cpu_shared"))


def _samples(dataset: Any, positions: Sequence[int]) -> list[Any]:
    samples: list[Any] = []
    for at in positions:
        try:
            samples.append(dataset[at])
        except Exception as error:
            error.add_note(f"It happened while loading sample {at} of the dataset.")
            raise
    return samples


class DataLoader:
    """Iterates over batches of a dataset.

    With `num_workers`, that many threads prepare up to `prefetch` batches ahead, and waiting more
    than `timeout` seconds for one is an error. Workers are never processes, since XLA cannot run in
    a fork. `pin_memory`, `pin_device_id`, `thread_pool`, `auto_reload` and `try_nopython` change nothing.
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
        try_nopython: bool | None = None,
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
        whole = _batch_of(self._dataset, positions) if self._batchify_fn is default_batchify_fn else None
        return self._batchify_fn(_samples(self._dataset, positions)) if whole is None else whole

    def refresh(self) -> None:
        """Does nothing: no batch is loaded before its epoch starts, so none can be out of date."""

    clean = refresh

    def __iter__(self) -> Iterator[Any]:
        if not self._num_workers:
            yield from map(self._load, self._batch_sampler)
            return
        pool = ThreadPoolExecutor(self._num_workers, thread_name_prefix="DataLoader")
        load = use_np(self._load) if is_np_array() else self._load  # a scope holds on one thread only
        ahead: deque[Future[Any]] = deque()
        try:
            for positions in self._batch_sampler:
                ahead.append(pool.submit(load, positions))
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


# What follows is for libraries that run a `multiprocessing.Pool` of their own.

_worker_dataset: Any = None


def _as_in_context(data: Any, ctx: Context) -> Any:
    """A batch with each of its arrays on `ctx`."""
    if isinstance(data, list | tuple):
        return [_as_in_context(each, ctx) for each in data]
    return data.as_in_context(ctx) if isinstance(data, NDArray) else data


def _worker_initializer(dataset: Any, active_shape: bool = False, active_array: bool = False) -> None:
    global _worker_dataset
    _worker_dataset = dataset
    if active_shape:
        set_np(active_shape, active_array)


def _thread_worker_fn(samples: Sequence[int], batchify_fn: Callable[..., Any], dataset: Any) -> Any:
    return batchify_fn(_samples(dataset, samples))


def _worker_fn(samples: Sequence[int], batchify_fn: Callable[..., Any], dataset: Any = None) -> bytes:
    return bytes(ForkingPickler.dumps(_thread_worker_fn(samples, batchify_fn, _worker_dataset)))


class _MultiWorkerIter:
    """Batches that `worker_fn` makes in a pool, in order. They come pickled, unless `dataset` is given."""

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: Callable[..., Any],
        batch_sampler: Any,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        worker_fn: Callable[..., Any] = _worker_fn,
        prefetch: int = 0,
        dataset: Any = None,
        data_loader: Any = None,
        timeout: float = 120,
    ) -> None:
        self._worker_pool, self._worker_fn, self._batchify_fn = worker_pool, worker_fn, batchify_fn
        self._batch_sampler, self._iter, self._dataset = batch_sampler, iter(batch_sampler), dataset
        self._pin_memory, self._pin_device_id, self._timeout = pin_memory, pin_device_id, timeout
        self._data_loader = data_loader  # keeps the pool's owner alive
        self._data_buffer: dict[int, Any] = {}
        self._sent_idx = self._rcvd_idx = 0
        for _ in range(prefetch):
            self._push_next()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Self:
        return self

    def _push_next(self) -> None:
        if (positions := next(self._iter, None)) is not None:
            task = positions, self._batchify_fn, self._dataset
            self._data_buffer[self._sent_idx] = self._worker_pool.apply_async(self._worker_fn, task)
            self._sent_idx += 1

    def __next__(self) -> Any:
        self._push_next()
        if self._rcvd_idx == self._sent_idx:
            raise StopIteration
        pending = self._data_buffer.pop(self._rcvd_idx)
        self._rcvd_idx += 1
        pending.wait(self._timeout)
        if not pending.ready():
            raise _PoolTimeout(
                f"A batch took over {self._timeout} s. A worker died, the loader that owns the pool was "
                "not kept in a variable, or the timeout is too short."
            )
        # The bytes come from this program's own workers.
        return pickle.loads(pending.get()) if self._dataset is None else pending.get()

    def next(self) -> Any:
        return self.__next__()
