"""Steering glibc's allocator, which gives XLA and NumPy their buffers. Other C libraries are left alone.

Left to itself, it gives a step's buffers back to the system, and every page of them faults in the next step.
That can take as long as the step's own work.
"""

import ctypes
import functools
import mmap
import os
import sys
from typing import Any

import jax
import numpy as np

from gluonjax._core.spares import Shelf, Spares

ALIGNMENT = 64
"""On a CPU, XLA uses an array that starts at a multiple of this without copying it."""
LARGEST_REUSED = 31 << 20
_THREAD_HEAP = 64 << 20
"""Each of XLA's threads allocates from heaps of this size. A larger block is always mapped afresh."""
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # mallopt's parameters
_LIMITS = ("MALLOC_TRIM_THRESHOLD_", "MALLOC_TOP_PAD_", "MALLOC_MMAP_THRESHOLD_", "MALLOC_MMAP_MAX_")
_HUGE_PAGES = 14  # Linux's MADV_HUGEPAGE, which not every build of Python names


@functools.cache
def _glibc() -> Any:
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    return library if hasattr(library, "gnu_get_libc_version") else None


@functools.cache
def reuse_freed_blocks() -> None:
    """glibc keeps up to twice the largest block that has been freed, so freeing one is enough.

    It is never touched, and limits that the user has set stay in force.
    """
    np.empty(LARGEST_REUSED, "uint8")


@functools.cache
def reuse_whole_heaps() -> None:
    """For programs that need more than `LARGEST_REUSED`, unless the user has tuned the allocator."""
    is_tuned = "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "") or any(map(os.getenv, _LIMITS))
    if (glibc := _glibc()) and not is_tuned:
        glibc.mallopt(_MMAP_THRESHOLD, _THREAD_HEAP)  # before glibc 2.35 it refuses, and keeps its own
        glibc.mallopt(_TRIM_THRESHOLD, 2 * _THREAD_HEAP)
        glibc.mallopt(_TOP_PAD, _THREAD_HEAP)  # or a heap would be dropped whenever it is empty


def aligned_bytes(count: int) -> np.ndarray:
    """Memory that is yet to be written, and that XLA can read where it lies."""
    spare = np.empty(count + ALIGNMENT, "uint8")
    start = -spare.ctypes.data % ALIGNMENT
    return spare[start : start + count]


def prefer_huge_pages(array: jax.Array) -> None:
    """For a table that is about to be filled. Rows at random places cost a third more in small pages.

    NumPy asks for huge pages by itself. The system is free to refuse.
    """
    if sys.platform == "linux":
        first_page = array.unsafe_buffer_pointer() // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(first_page), ctypes.c_size_t(array.nbytes), _HUGE_PAGES)


def release_free_pages() -> None:
    """Give the system the memory that has been kept for reuse."""
    Spares.drop_all_idle()
    Shelf.empty_all()
    if glibc := _glibc():
        glibc.malloc_trim(0)
