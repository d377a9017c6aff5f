"""Choosing, sorting, counting, inserting and removing elements."""

from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._ops.facts import axis_of
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, is_symbolic, spec_of, to_numpy
from gluonjax.numpy._calls import as_array, as_arrays, call, only, rank_of
from gluonjax.numpy._shapes import concatenate, ravel, resize, size

__all__ = """
    argsort argwhere bincount compress delete diff ediff1d extract fill_diagonal flatnonzero insert
    may_share_memory nonzero pad shares_memory sort take unique unravel_index where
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


def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    """Overwrite the main diagonal with a number, or with values that repeat as needed."""
    marks = np.zeros(a.shape, bool)
    np.fill_diagonal(marks, True, wrap)
    a[marks] = val if isinstance(val, NUMBER_TYPES) else resize(val, marks.sum())


def take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise", out: Any = None) -> Any:
    """The slices at `indices` along an axis, or the elements of the flattened array.

    An index out of range raises, wraps or is clipped. Compiled code cannot raise, and wraps.
    """
    source, positions = as_arrays(ravel(a) if axis is None else as_array(a), indices, dtype="int32")
    if mode == "raise" and not is_traced(source, positions):
        limit, found = size(source, axis_of(axis or 0, source.ndim)), to_numpy(positions).astype("int64")
        if ((found < -limit) | (found >= limit)).any():
            raise _OutOfBounds(located(f"take: an index is out of bounds for an axis of size {limit}."))
    return call("take", source, positions, axis=axis or 0, mode="wrap" if mode == "raise" else mode, out=out)


class _OutOfBounds(MXNetError, IndexError):
    """MXNet raises the one and NumPy the other."""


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
    for length in reversed(np.atleast_1d(shape).tolist()):
        coordinates.append(rest % length)
        rest = call("_div_scalar", rest - coordinates[-1], scalar=length)
    return tuple(reversed(coordinates))


def _positions(obj: Any) -> dict[str, Any] | None:
    """The attributes for one position or a slice."""
    if isinstance(obj, slice):
        return {"start": obj.start, "stop": obj.stop, "step": 1 if obj.step is None else obj.step}
    return {"int_ind": obj} if isinstance(obj, NUMBER_TYPES) else None


def _checked(obj: Any, array: Any, axis: int | None, past_the_end: int) -> Any:
    """Positions as an array. If they are known, they are checked and counted from the front."""
    if isinstance(obj, Handle) and is_traced(obj):
        return as_array(obj).astype("int64")
    found, limit = np.asarray(obj), size(array, axis)
    found = np.flatnonzero(found) if found.dtype == bool else found.astype("int64")
    if ((found < -limit) | (found >= limit + past_the_end)).any():
        raise _OutOfBounds(located(f"An index is out of bounds for an axis of size {limit}."))
    return np.where(found < 0, found + limit, found)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    """Leave out positions along an axis, or of the flattened array."""
    if (attrs := _positions(obj)) is not None:
        return call("_npi_delete", arr, axis=axis, **attrs)
    found = _checked(obj, as_array(arr), axis, 0)
    return call(
        "_npi_delete", arr, unique(found) if isinstance(found, Handle) else np.unique(found), axis=axis
    )


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """Put values before positions along an axis, or in the flattened array."""
    array, number = (None, values) if isinstance(values, NUMBER_TYPES) else (values, None)
    if (attrs := _positions(obj)) is not None:
        name = "_npi_insert_slice" if isinstance(obj, slice) else "_npi_insert_scalar"
        return call(name, arr, array, val=number, axis=axis, **attrs)
    return call(
        "_npi_insert_tensor", arr, array, _checked(obj, as_array(arr), axis, 1), val=number, axis=axis
    )


def pad(x: Any, pad_width: Any = None, mode: str = "constant", **kwargs: Any) -> Any:
    """Extend each axis. The modes are constant, edge, maximum, minimum, reflect and symmetric."""
    allowed = {"constant": "constant_values", "reflect": "reflect_type", "symmetric": "reflect_type"}
    if unknown := set(kwargs).difference([allowed.get(mode)]):
        raise ValueError(located(f"pad: mode {mode!r} does not support {min(unknown)}."))
    widths = np.asarray(pad_width)
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise TypeError(located("pad: pad_width must hold whole numbers that are not negative."))
    pairs = np.broadcast_to(widths, (len(widths) if widths.ndim == 2 else rank_of(as_array(x)), 2))
    if "constant_values" in kwargs:
        values = np.unique(kwargs.pop("constant_values"))
        if len(values) != 1:
            raise NotImplementedError(located("pad: constant_values must be one number."))
        kwargs["constant_value"] = values[0]
    return call("_npi_pad", x, pad_width=tuple(map(tuple, pairs.tolist())), mode=mode, **kwargs)


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """The differences of neighbours along an axis, `n` times over."""
    if prepend is not None or append is not None:
        array = as_array(a)
        edge = list(array.shape)
        edge[axis] = 1
        parts = as_arrays(*(each for each in (prepend, array, append) if each is not None), dtype=array.dtype)
        a = concatenate([p if p.ndim else call("_npi_broadcast_to", p, shape=edge) for p in parts], axis)
    return call("_npi_diff", a, n=n, axis=axis)


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    """The differences of neighbours in the flattened array, between two optional ends."""
    arrays: list[Any] = []
    attrs: dict[str, Any] = {}
    for name, end in (("to_begin", to_begin), ("to_end", to_end)):
        is_array = end is not None and not isinstance(end, NUMBER_TYPES)
        attrs |= {f"{name}_arr_given": is_array, f"{name}_scalar": None if is_array else end}
        arrays += [end] if is_array else []
    return call("_npi_ediff1d", ary, *arrays, **attrs)


def shares_memory(a: Any, b: Any, max_work: Any = None) -> Any:
    """Whether a write to one array could change the other. The answer is exact, so `max_work` is a hint."""
    a, b = as_arrays(a, b)
    if is_symbolic(a) or is_symbolic(b):
        return call("_npi_share_memory", a, b)
    starts = [0 if each._view is None else each._view.offset for each in (a, b)]
    ends = [start + int(np.prod(spec_of(each).shape)) for start, each in zip(starts, (a, b), strict=True)]
    return a._cell is b._cell and max(starts) < min(ends)


may_share_memory = shares_memory
