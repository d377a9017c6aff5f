"""DataLoader: a dataset as a sequence of batches."""

import contextlib
import pickle
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing import TimeoutError as _PoolTimeout
from multiprocessing.reduction import ForkingPickler
from typing import Any, Self

import jax
import numpy as np

from gluonjax._core.context import Context, usable_context
from gluonjax._core.numpy_mode import set_np
from gluonjax.gluon._training.buckets import Buckets, checked_buckets
from gluonjax.gluon.data.batchify import _stack
from gluonjax.gluon.data.dataset import _batch_of
from gluonjax.gluon.data.sampler import BatchSampler, RandomSampler, SequentialSampler
from gluonjax.ndarray import NDArray

__all__ = ["DataLoader"]


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stack the list of samples `data` into an array. Tuples give a list with one for each field."""
    return _stack(data)


def default_mp_batchify_fn(data: Sequence[Any]) -> Any:
    """`default_batchify_fn(data)`, on the context `cpu_shared`."""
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


def _one_ahead(batches: Generator[Any, None, None], ctx: Context) -> Iterator[Any]:
    """A copy to a device does not wait, so each starts before the batch ahead of it is handed out."""

    def moved(leaf: Any) -> Any:
        return leaf.as_in_context(ctx) if isinstance(leaf, NDArray) else leaf

    ahead: list[Any] = []
    with contextlib.closing(batches):
        try:
            for batch in batches:
                ahead.append(jax.tree.map(moved, batch))
                if len(ahead) > 1:
                    yield ahead.pop(0)
        except Exception:  # the batch before a bad one is not lost
            yield from ahead
            raise
    yield from ahead


class DataLoader:
    """Iterates over batches of a dataset. Each `for` loop over it is one epoch.

    Args:
        dataset: anything with a length whose samples can be had by position.
        batch_size: the number of samples in a batch.
        shuffle: whether each epoch has a new order. `numpy.random.seed` seeds it.
        sampler: gives the positions to read, in place of `shuffle`.
        last_batch: a shorter last batch is given ("keep", the default), dropped ("discard"), or begins the
            next epoch ("rollover").
        batch_sampler: gives a list of positions for each batch, in place of the four arguments above.
        batchify_fn: makes a batch of a list of samples. By default they are stacked, and tuples give a list
            with an array for each field.
        num_workers: how many processes prepare batches. They are forked for each pass, so each has its own
            copy of the dataset. With 0, the caller's thread does the work.
        prefetch: how many batches the workers prepare ahead, by default two for each.
        thread_pool: whether the workers are threads, which share the dataset.
        timeout: waiting more than so many seconds for a worker's batch is an error.
        pin_memory, pin_device_id, auto_reload, try_nopython: are accepted, and change nothing.
        ctx: batches come on this context, and the next one is on its way there while this one is used.
        buckets: a Buckets, which pads each batch to one of a few lengths.

    >>> from gluonjax import gluon, nd
    >>> dataset = gluon.data.ArrayDataset(nd.ones((5, 3)), nd.arange(5))
    >>> [(x.shape, y.shape) for x, y in gluon.data.DataLoader(dataset, batch_size=3)]
    [((3, 3), (3,)), ((2, 3), (2,))]
    """

    _thread_pool = False
    _ctx: Context | None = None
    _buckets: Buckets | None = None
    _numpy_state: Any = None
    """That of `numpy.random` when the loader was made, from which its workers start."""
    _numpy_states: list[Any] | None = None
    """Where each worker had got to in its last batch."""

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
        *,
        ctx: Context | None = None,
        buckets: Buckets | None = None,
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
        self._prefetch = 2 * self._num_workers if prefetch is None else max(int(prefetch), 0)
        self._thread_pool, self._buckets = thread_pool, checked_buckets(buckets)
        self._ctx = None if ctx is None else usable_context(ctx)
        self._numpy_state = np.random.get_state(legacy=False) if self._num_workers else None

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def _load(self, positions: Sequence[int]) -> Any:
        whole = _batch_of(self._dataset, positions) if self._batchify_fn is default_batchify_fn else None
        batch = self._batchify_fn(_samples(self._dataset, positions)) if whole is None else whole
        return batch if self._buckets is None else self._buckets(batch)

    def refresh(self) -> None:
        """Does nothing: no batch is loaded before its epoch starts, so none can be out of date."""

    clean = refresh

    def __iter__(self) -> Iterator[Any]:
        return self._batches() if self._ctx is None else _one_ahead(self._batches(), self._ctx)

    def _batches(self) -> Generator[Any, None, None]:
        if not self._num_workers:
            yield from map(self._load, self._batch_sampler)
            return
        from gluonjax.gluon.data._workers import Processes, Threads, numpy_states

        workers: Processes | Threads
        if self._thread_pool:
            workers = Threads(self._load, self._num_workers, self._timeout)
        else:
            self._numpy_states = self._numpy_states or numpy_states(self._numpy_state, self._num_workers)
            workers = Processes(self._load, self._numpy_states, self._timeout)
        ahead = 0
        try:
            for positions in self._batch_sampler:
                workers.submit(positions)
                if ahead == self._prefetch:
                    yield workers.receive()
                else:
                    ahead += 1
            for _ in range(ahead):
                yield workers.receive()
        finally:
            workers.close()


# What follows is for libraries that run a `multiprocessing.Pool` of their own.

_worker_dataset: Any = None


DataLoaderV1 = DataLoader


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
