"""Steering glibc's allocator, which gives XLA and NumPy their buffers. Other C libraries are left alone."""

import ctypes
import functools
import sys

import numpy as np

_LARGEST_REUSED = 31 << 20


@functools.cache
def reuse_freed_blocks() -> None:
    """Keep a step's buffers from going back to the system, so that their pages do not fault in the next.

    glibc keeps up to twice the largest block that has been freed, so freeing one is enough. It is never
    touched, and limits that the user has set stay in force.
    """
    np.empty(_LARGEST_REUSED, "uint8")


def release_free_pages() -> None:
    """Give back what the compiler used: it is in its threads' heaps, where no buffer would reuse it."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    if trim is not None:
        trim(0)
