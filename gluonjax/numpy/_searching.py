"""Choosing, sorting and counting elements."""

from typing import Any

import numpy as np

from gluonjax._core.errors import BadShape, located
from gluonjax._core.modes import modes
from gluonjax._core.sizes import for_the_user
from gluonjax._frontend.indexing import open_or_known_shape
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._ops.facts import axis_of
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, is_symbolic, offset_of, overlap, spec_of, storage_of, to_numpy
from gluonjax.numpy._calls import OutOfBounds, as_array, as_arrays, call, dtype_of, only, rank_of
from gluonjax.numpy._shapes import ravel, size

__all__ = """
    argsort argwhere bincount compress extract flatnonzero may_share_memory nonzero shares_memory sort take
    unique unravel_index where
""".split()  # noqa: SIM905

_SORTS = (None, "quicksort", "mergesort", "heapsort", "stable")


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """`x` where the condition holds, else `y`. With neither, the condition's `nonzero`.

    Args:
        condition: an array that holds where it is not 0.
        x, y: arrays or numbers. All three broadcast together.

    >>> from gluonjax import np
    >>> np.where(np.array([1, 5]) > 2, np.array([10, 20]), 0)
    array([ 0., 20.])
    """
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
    """A row of positions for each element that is not 0.

    Args:
        a: an array of any shape. The result is (the number of such elements, a.ndim).
    """
    return call("_npx_nonzero", a)


def nonzero(a: Any) -> tuple[Any, ...]:
    """For each axis, the positions of the elements that are not 0.

    Args:
        a: an array of any shape.
    """
    rows = argwhere(a)
    return tuple(rows[:, axis] for axis in range(max(rank_of(as_array(a)), 1)))


def flatnonzero(a: Any) -> Any:
    """The positions in the flattened array of the elements that are not 0.

    Args:
        a: an array of any shape.
    """
    return ravel(argwhere(ravel(a)))


def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    """The slices along an axis, or the elements of the flattened array, at which a vector is not 0.

    Args:
        condition: a vector with an element for each position on the axis. If it is shorter, the rest are left
            out.
        a: an array of any shape.
        axis: the axis to choose along. With None, the result is a vector.
        out: an array to write the result into, which is then returned.
    """
    chosen = flatnonzero(condition) if isinstance(condition, Handle) else np.flatnonzero(condition)
    return take(a, chosen, axis, out=out)


def extract(condition: Any, arr: Any) -> Any:
    """The elements at which an array of the same size is not 0.

    Args:
        condition: an array that holds where it is not 0.
        arr: the array to choose from. Both are flattened.
    """
    return compress(condition, arr)


def take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise", out: Any = None) -> Any:
    """The slices at `indices` along an axis, or the elements of the flattened array.

    An index out of range raises, wraps or is clipped.

    Args:
        a: an array of any shape.
        indices: positions, in a list or an array of any shape, which takes the place of `axis` in the result.
        axis: the axis that is indexed. With None, the array is flattened first.
        mode: "raise" lets negative positions count from the end, and makes one outside the axis an error.
            "wrap" takes positions modulo the size, and "clip" limits them to [0, size - 1].
        out: an array to write the result into, which is then returned.
    """
    source, positions = as_arrays(ravel(a) if axis is None else as_array(a), indices, dtype="int32")
    if mode == "raise" and not is_traced(source, positions):
        limit, found = size(source, axis_of(axis or 0, source.ndim)), to_numpy(positions).astype("int64")
        if ((found < -limit) | (found >= limit)).any():
            raise OutOfBounds(located(f"take: an index is out of bounds for an axis of size {limit}."))
        mode = "wrap"
    elif (
        mode == "raise" and (shape := open_or_known_shape(source)) is not None
    ):  # the operator refuses negative ones
        given, limit = positions.as_np_ndarray(), for_the_user(shape[axis_of(axis or 0, len(shape))])
        whole = given.astype("int64") if dtype_of(given) in ("int8", "uint8") else given
        positions = where(whole < 0, whole + limit, whole)
    return call("take", source, positions, axis=axis or 0, mode=mode, out=out)


def sort(a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, descending: bool = False) -> Any:
    """The values in order along an axis. The sort is stable, whatever `kind` is.

    Args:
        a: an array of any shape.
        axis: the axis to order along. With None, the array is flattened first.
        kind: the name of one of NumPy's algorithms. It has no effect: equal values always keep their order.
        order: must be None.
        descending: whether the largest value comes first.
    """
    only("sort", kind=(kind, *_SORTS), order=(order, None))
    return call("sort", a, axis=axis, is_ascend=not descending)


def argsort(
    a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, descending: bool = False
) -> Any:
    """The int64 positions that put the values in order along an axis.

    Args:
        a: an array of any shape.
        axis: the axis to order along. With None, the array is flattened first.
        kind: the name of one of NumPy's algorithms. It has no effect: equal values always keep their order.
        order: must be None.
        descending: whether the largest value comes first.
    """
    only("argsort", kind=(kind, *_SORTS), order=(order, None))
    return call("argsort", a, axis=axis, is_ascend=not descending, dtype="int64")


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """The distinct elements in order and, if asked, where they first are, the inverse and their counts.

    Args:
        ar: an array of any shape.
        return_index: whether to add the position at which each distinct element first occurs.
        return_inverse: whether to add the positions in the result that rebuild `ar`.
        return_counts: whether to add how often each occurs.
        axis: if given, whole slices along this axis are compared. By default the array is flattened.
    """
    wanted = {"return_index": return_index, "return_inverse": return_inverse, "return_counts": return_counts}
    results = call("_npi_unique", ar, axis=axis, **wanted)
    return tuple(results) if isinstance(results, list) else results


def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    """How often each whole number occurs, or the sum of its weights.

    Args:
        x: a vector of whole numbers that are not negative.
        weights: a vector of the same length. By default each occurrence counts as 1.
        minlength: the least length of the result, which otherwise has `max(x) + 1` elements.
    """
    (numbers,) = as_arrays(x, dtype="int64")
    return call("_npi_bincount", numbers, weights, minlength=minlength, has_weights=weights is not None)


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Any, ...]:
    """For each axis of `shape`, the coordinate of each flat position.

    Args:
        indices: positions in the flattened array, as a number or an array.
        shape: the shape of the array that is indexed.
        order: must be "C": elements are read and written row by row.
    """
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
    """Whether a write to one array could change the other. The answer is exact, so `max_work` is a hint.

    Args:
        a, b: the two arrays.
        max_work: accepted as in NumPy, and without effect.
    """
    a, b = as_arrays(a, b)
    if is_symbolic(a) or is_symbolic(b):
        if modes.trace is None:
            return call("_npi_share_memory", a, b)
        # A graph has values and no memory, so only the trace knows a view from a copy.
        true = call("_npi_share_memory", a, a)
        return true if overlap(a, b) else call("_npi_logical_not", true)
    starts = [offset_of(each) or 0 for each in (a, b)]
    ends = [start + int(np.prod(spec_of(each).shape)) for start, each in zip(starts, (a, b), strict=True)]
    return storage_of(a) is storage_of(b) and max(starts) < min(ends)


may_share_memory = shares_memory
