"""Steering glibc's allocator, which gives XLA and NumPy their buffers. Other C libraries are left alone."""

import ctypes
import functools
import mmap
import sys

import jax
import numpy as np

_LARGEST_REUSED = 31 << 20
_HUGE_PAGES = 14  # Linux's MADV_HUGEPAGE, which not every build of Python names


@functools.cache
def reuse_freed_blocks() -> None:
    """Keep a step's buffers from going back to the system, so that their pages do not fault in the next.

    glibc keeps up to twice the largest block that has been freed, so freeing one is enough. It is never
    touched, and limits that the user has set stay in force.
    """
    np.empty(_LARGEST_REUSED, "uint8")


def prefer_huge_pages(array: jax.Array) -> None:
    """For a table that XLA has begun to fill. Rows at random places cost a third more in small pages.

    NumPy asks for huge pages by itself. The system is free to refuse.
    """
    if sys.platform == "linux":
        first_page = array.unsafe_buffer_pointer() // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(first_page), ctypes.c_size_t(array.nbytes), _HUGE_PAGES)


def release_free_pages() -> None:
    """Give back what the compiler used: it is in its threads' heaps, where no buffer would reuse it."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    if trim is not None:
        trim(0)
