"""MXNet's hint to run several operators at once. It has no effect: `hybridize()` does that job."""

from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["bulk", "set_bulk_size"]

_size = 0


def set_bulk_size(size: int) -> int:
    """Remember `size`, and return the one before."""
    global _size
    previous, _size = _size, int(size)
    return previous


@contextmanager
def bulk(size: int) -> Iterator[None]:
    """`set_bulk_size(size)` for a `with` block. It has no effect on how operators run."""
    previous = set_bulk_size(size)
    try:
        yield
    finally:
        set_bulk_size(previous)
