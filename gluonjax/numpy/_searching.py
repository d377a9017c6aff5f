"""Choosing, sorting and counting elements."""

from typing import Any

import numpy as np

from gluonjax._core.errors import BadShape, located
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._ops.facts import axis_of
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, is_symbolic, spec_of, to_numpy
from gluonjax.numpy._calls import OutOfBounds, as_array, as_arrays, call, only, rank_of
from gluonjax.numpy._shapes import ravel, size

__all__ = """
    argsort argwhere bincount compress extract flatnonzero may_share_memory nonzero shares_memory sort take
    unique unravel_index where
""".split()  # noqa: SIM905

_SORTS = (None, "quicksort", "mergesort", "heapsort", "stable")


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """`x` where the condition holds, else `y`. With neither, the condition's `nonzero`."""
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError(located("where takes both x and y, or neither."))
    if isinstance(condition, NUMBER_TYPES):
        return x if condition else y
    if isinstance(x, NUMBER_TYPES) and isinstance(y, NUMBER_TYPES):
        return call("_npi_where_scalar2", condition, x=x, y=y)
    if isinstance(x, NUMBER_TYPES):
        return call("_npi_where_lscalar", condition, y, scalar=x)
    if isinstance(y, NUMBER_TYPES):
        return call("_npi_where_rscalar", condition, x, scalar=y)
    return call("_npi_where", condition, x, y)


def argwhere(a: Any) -> Any:
    """A row of positions for each element that is not 0."""
    return call("_npx_nonzero", a)


def nonzero(a: Any) -> tuple[Any, ...]:
    """For each axis, the positions of the elements that are not 0."""
    rows = argwhere(a)
    return tuple(rows[:, axis] for axis in range(max(rank_of(as_array(a)), 1)))


def flatnonzero(a: Any) -> Any:
    """The positions in the flattened array of the elements that are not 0."""
    return ravel(argwhere(ravel(a)))


def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    """The slices along an axis, or the elements of the flattened array, at which a vector is not 0."""
    chosen = flatnonzero(condition) if isinstance(condition, Handle) else np.flatnonzero(condition)
    return take(a, chosen, axis, out=out)


def extract(condition: Any, arr: Any) -> Any:
    """The elements at which an array of the same size is not 0."""
    return compress(condition, arr)


def take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise", out: Any = None) -> Any:
    """The slices at `indices` along an axis, or the elements of the flattened array.

    An index out of range raises, wraps or is clipped. Compiled code cannot raise, and wraps.
    """
    source, positions = as_arrays(ravel(a) if axis is None else as_array(a), indices, dtype="int32")
    if mode == "raise" and not is_traced(source, positions):
        limit, found = size(source, axis_of(axis or 0, source.ndim)), to_numpy(positions).astype("int64")
        if ((found < -limit) | (found >= limit)).any():
            raise OutOfBounds(located(f"take: an index is out of bounds for an axis of size {limit}."))
    return call("take", source, positions, axis=axis or 0, mode="wrap" if mode == "raise" else mode, out=out)


def sort(a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, descending: bool = False) -> Any:
    """The values in order along an axis. The sort is stable, whatever `kind` is."""
    only("sort", kind=(kind, *_SORTS), order=(order, None))
    return call("sort", a, axis=axis, is_ascend=not descending)


def argsort(
    a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, descending: bool = False
) -> Any:
    """The int64 positions that put the values in order along an axis."""
    only("argsort", kind=(kind, *_SORTS), order=(order, None))
    return call("argsort", a, axis=axis, is_ascend=not descending, dtype="int64")


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """The distinct elements in order and, if asked, where they first are, the inverse and their counts."""
    wanted = {"return_index": return_index, "return_inverse": return_inverse, "return_counts": return_counts}
    results = call("_npi_unique", ar, axis=axis, **wanted)
    return tuple(results) if isinstance(results, list) else results


def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    """How often each whole number occurs, or the sum of its weights."""
    (numbers,) = as_arrays(x, dtype="int64")
    return call("_npi_bincount", numbers, weights, minlength=minlength, has_weights=weights is not None)


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Any, ...]:
    """For each axis of `shape`, the coordinate of each flat position."""
    only("unravel_index", order=(order, "C"))
    if not isinstance(indices, Handle):
        return np.unravel_index(indices, shape)
    rest, coordinates = as_array(indices), []
    if not is_traced(rest) and not (((found := to_numpy(rest)) >= 0) & (found < np.prod(shape))).all():
        raise BadShape(located(f"unravel_index: an index is out of bounds for the shape {shape}."))
    for length in reversed(np.atleast_1d(shape).tolist()):
        coordinates.append(rest % length)
        rest = call("_div_scalar", rest - coordinates[-1], scalar=length)
    return tuple(reversed(coordinates))


def shares_memory(a: Any, b: Any, max_work: Any = None) -> Any:
    """Whether a write to one array could change the other. The answer is exact, so `max_work` is a hint."""
    a, b = as_arrays(a, b)
    if is_symbolic(a) or is_symbolic(b):
        return call("_npi_share_memory", a, b)
    starts = [0 if each._view is None else each._view.offset for each in (a, b)]
    ends = [start + int(np.prod(spec_of(each).shape)) for start, each in zip(starts, (a, b), strict=True)]
    return a._cell is b._cell and max(starts) < min(ends)


may_share_memory = shares_memory
