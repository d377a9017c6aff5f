"""Using several cores, on threads that sleep when they are idle.

The threads of BLAS spin between products, which takes a core from XLA. Each product also waits for all of
them, so with one other busy process a program of small products was 15 times slower. So BLAS has one
thread while a kernel runs, and large work is cut into parts here.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

Part = TypeVar("Part")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADED_FLOPS = 1 << 14
"""BLAS keeps less work than this on one thread anyway."""
_FLOPS_OF_A_PART = 12e6
"""Waking a thread takes about as long as this."""
_FLOPS_OF_A_READ, _CACHED_ELEMENTS = 32, 1 << 19
"""The time in which an element comes from memory, if its array is larger than this."""
_NARROWEST_PART = 32


@functools.lru_cache(maxsize=1)
def _libraries(with_scipys: bool) -> list[Any]:
    """SciPy loads a BLAS of its own, so they are looked for again then."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _OneBlasThread:
    """Within `with`, BLAS starts no threads. The user's own products have them again afterwards."""

    def __init__(self) -> None:
        self._lock, self._users, self._before = threading.Lock(), set[int](), dict[str, tuple[Any, int]]()

    def __enter__(self) -> None:
        with self._lock:
            self._users.add(threading.get_ident())  # unlike a count, it is right again after a Ctrl-C
            for each in _libraries("scipy.linalg" in sys.modules):
                self._before.setdefault(each.filepath, (each, each.get_num_threads()))
                each.set_num_threads(1)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            if self._users == {threading.get_ident()}:
                for each, count in self._before.values():
                    each.set_num_threads(count)
                self._before.clear()
            self._users.discard(threading.get_ident())


one_blas_thread = _OneBlasThread()


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES - 1, "gluonjax")


def _forget_threads() -> None:
    _pool.cache_clear()
    one_blas_thread._lock = threading.Lock()
    one_blas_thread._users.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


@np.errstate(all="ignore")
def _work_through(function: Callable[[Part], object], parts: Iterator[Part]) -> None:
    for part in parts:
        function(part)


def for_each(function: Callable[[Part], object], parts: Sequence[Part]) -> None:
    """Call the function on each part, on whichever thread is free. No part may depend on another."""
    remaining, helpers = iter(parts), []
    try:
        for _ in range(min(CORES, len(parts)) - 1):
            helpers.append(_pool().submit(_work_through, function, remaining))
    except RuntimeError:  # Python is shutting down, and starts no thread
        pass
    _work_through(function, remaining)
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def slices(size: int, count: float) -> list[slice]:
    """Up to `count` even parts of an axis, and no more than there are cores."""
    count = max(min(int(count), CORES, size), 1)
    return [slice(size * at // count, size * (at + 1) // count) for at in range(count)]


def product_flops(flops: float, largest: int) -> float:
    """What a product costs. One of a vector and a large matrix only waits for the matrix to be read."""
    return max(flops, _FLOPS_OF_A_READ * largest) if largest > _CACHED_ELEMENTS else flops


def matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`numpy.matmul`. A large product is cut along its batch, or else along the result's longer side."""
    if left.size * right.size < _FLOPS_OF_A_PART:
        return np.matmul(left, right, out=out)
    flops = 2 * max(left.size * right.shape[-1], right.size * left.shape[-2])
    parts = product_flops(flops, max(left.size, right.size)) / _FLOPS_OF_A_PART
    if parts < 2 or CORES == 1:
        return np.matmul(left, right, out=out)
    rows, columns = left.shape[-2], right.shape[-1]
    batch = () if left.ndim == right.ndim == 2 else np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    result = np.empty((*batch, rows, columns), np.result_type(left, right)) if out is None else out
    if batch and batch[0] > 1:
        a, b = (np.broadcast_to(each, (*batch, *each.shape[-2:])) for each in (left, right))
        for_each(lambda part: np.matmul(a[part], b[part], out=result[part]), slices(batch[0], parts))
    elif rows == 1 and not batch and out is None and right.flags.f_contiguous:
        # For a result of few elements, `matmul` would keep Python's lock.
        for_each(lambda part: np.dot(left, right[:, part], result[:, part]), slices(columns, parts))
    elif rows >= columns:
        cuts = slices(rows, min(parts, rows / _NARROWEST_PART))
        for_each(lambda part: np.matmul(left[..., part, :], right, out=result[..., part, :]), cuts)
    else:
        cuts = slices(columns, min(parts, columns / _NARROWEST_PART))
        for_each(lambda part: np.matmul(left, right[..., part], out=result[..., part]), cuts)
    return result
