"""Inserting, removing, padding, differencing and overwriting elements."""

from typing import Any

import numpy as np

from gluonjax._core.errors import located
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle
from gluonjax.numpy._calls import OutOfBounds, as_array, as_arrays, call, rank_of
from gluonjax.numpy._searching import unique
from gluonjax.numpy._shapes import concatenate, resize, size

__all__ = """
    delete diff ediff1d fill_diagonal insert pad
""".split()  # noqa: SIM905


def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    """Overwrite the main diagonal with a number, or with values that repeat as needed.

    Args:
        a: a matrix, or an array whose axes all have one size. It is changed in place.
        val: a number, or an array of values.
        wrap: whether the diagonal of a tall matrix starts again after the last column, leaving one row out.
    """
    marks = np.zeros(a.shape, bool)
    np.fill_diagonal(marks, True, wrap)
    a[marks] = val if isinstance(val, NUMBER_TYPES) else resize(val, marks.sum())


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
        raise OutOfBounds(located(f"An index is out of bounds for an axis of size {limit}."))
    return np.where(found < 0, found + limit, found)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    """Leave out positions along an axis, or of the flattened array.

    Args:
        arr: the array, which is copied.
        obj: a position, a slice, a list or an array of positions, or a mask of bools.
        axis: the axis that shrinks. With None, the result is a vector.
    """
    if (attrs := _positions(obj)) is not None:
        return call("_npi_delete", arr, axis=axis, **attrs)
    found = _checked(obj, as_array(arr), axis, 0)
    return call(
        "_npi_delete", arr, unique(found) if isinstance(found, Handle) else np.unique(found), axis=axis
    )


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """Put values before positions along an axis, or in the flattened array.

    Args:
        arr: the array, which is copied.
        obj: a position, a slice, or a list or an array of positions, all counted in `arr`.
        values: a number, or an array that broadcasts to the slices that are inserted.
        axis: the axis that grows. With None, the result is a vector.
    """
    array, number = (None, values) if isinstance(values, NUMBER_TYPES) else (values, None)
    if (attrs := _positions(obj)) is not None:
        name = "_npi_insert_slice" if isinstance(obj, slice) else "_npi_insert_scalar"
        return call(name, arr, array, val=number, axis=axis, **attrs)
    return call(
        "_npi_insert_tensor", arr, array, _checked(obj, as_array(arr), axis, 1), val=number, axis=axis
    )


def pad(x: Any, pad_width: Any = None, mode: str = "constant", **kwargs: Any) -> Any:
    """Extend each axis. The modes are constant, edge, maximum, minimum, reflect and symmetric.

    Args:
        x: an array of any shape.
        pad_width: how much to add: `((before, after), ...)` with a pair for each axis, one pair for all, or
            one number.
        mode: "constant" adds a number, "edge" repeats the outermost element, and "maximum" and "minimum" the
            extreme along the axis. "reflect" mirrors the array without its outermost element, and "symmetric"
            with it.
        **kwargs: for "constant", `constant_values`: one number, by default 0. For the two mirrors,
            `reflect_type`: "even", or "odd" to mirror the values around the edge's value too.
    """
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
    """The differences of neighbours along an axis, `n` times over.

    Args:
        a: an array of any shape.
        n: how often `a[i + 1] - a[i]` is taken. Each time, the axis shrinks by 1.
        axis: the axis along which neighbours lie.
        prepend, append: a number or an array that is joined to the start, or the end, of the axis first.
    """
    if prepend is not None or append is not None:
        array = as_array(a)
        edge = list(array.shape)
        edge[axis] = 1
        parts = as_arrays(*(each for each in (prepend, array, append) if each is not None), dtype=array.dtype)
        a = concatenate([p if p.ndim else call("_npi_broadcast_to", p, shape=edge) for p in parts], axis)
    return call("_npi_diff", a, n=n, axis=axis)


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    """The differences of neighbours in the flattened array, between two optional ends.

    Args:
        ary: an array of any shape.
        to_end, to_begin: a number or an array that is put after, or before, the differences.
    """
    arrays: list[Any] = []
    attrs: dict[str, Any] = {}
    for name, end in (("to_begin", to_begin), ("to_end", to_end)):
        is_array = end is not None and not isinstance(end, NUMBER_TYPES)
        attrs |= {f"{name}_arr_given": is_array, f"{name}_scalar": None if is_array else end}
        arrays += [end] if is_array else []
    return call("_npi_ediff1d", ary, *arrays, **attrs)
