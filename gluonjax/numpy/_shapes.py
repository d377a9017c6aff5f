"""Reshaping, reordering, joining and splitting. Every result is a copy, as in MXNet."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._core.errors import BadShape, located
from gluonjax._core.public import with_arguments
from gluonjax._frontend.functions import named
from gluonjax._frontend.indexing import known_shape, open_or_known_shape
from gluonjax._frontend.shared import split_attributes
from gluonjax._ops.facts import axis_of
from gluonjax._runtime.handle import Handle
from gluonjax.numpy._calls import as_array, call, only, rank_of

__all__ = """
    append array_split atleast_1d atleast_2d atleast_3d broadcast_to column_stack concat concatenate diag
    diagflat diagonal dsplit dstack expand_dims flip fliplr flipud hsplit hstack moveaxis ndim permute_dims
    ravel repeat reshape resize roll rollaxis rot90 row_stack shape size split squeeze stack swapaxes tile
    transpose tril triu vsplit vstack
""".split()  # noqa: SIM905


def shape(a: Any) -> tuple[int, ...]:
    """The size of each axis.

    Args:
        a: an array, a nested list or a number.
    """
    return a.shape if isinstance(a, Handle) else np.shape(a)  # type: ignore[attr-defined]


def ndim(a: Any) -> int:
    """The number of axes.

    Args:
        a: an array, a nested list or a number.
    """
    return rank_of(a) if isinstance(a, Handle) else np.ndim(a)


def size(a: Any, axis: int | None = None) -> int:
    """The number of elements, in all or along one axis.

    Args:
        a: an array, a nested list or a number.
        axis: the axis whose size is wanted. By default all elements are counted.
    """
    return math.prod(shape(a)) if axis is None else shape(a)[axis]


def reshape(a: Any, newshape: Any, order: str = "C", out: Any = None) -> Any:
    """The elements in another shape, in which -1 stands for what is left.

    Args:
        a: an array of any shape.
        newshape: the new sizes, as a tuple or one number. At most one is -1.
        order: must be "C": elements are read and written row by row.
        out: an array to write the result into, which is then returned.

    >>> from gluonjax import np
    >>> np.reshape(np.ones((2, 3, 4)), (-1, 4)).shape
    (6, 4)
    """
    only("reshape", order=(order, "C"))
    return call("_np_reshape", a, newshape=newshape, out=out)


def ravel(x: Any, order: str = "C") -> Any:
    """The elements as a vector.

    Args:
        x: an array of any shape.
        order: must be "C": elements are read and written row by row.
    """
    return reshape(x, -1, order)


def resize(a: Any, new_shape: Any) -> Any:
    """The elements, repeated or cut off to fill a new shape.

    Args:
        a: an array of any shape.
        new_shape: the shape of the result. If `a` has no elements, it is filled with zeros.
    """
    flat, count = ravel(a), int(np.prod(new_shape))
    if not flat.size:
        return call("_npi_zeros", shape=new_shape, dtype=flat.dtype, ctx=flat.ctx)
    return reshape(tile(flat, max(-(-count // flat.size), 1))[:count], new_shape)


def squeeze(a: Any, axis: Any = None, out: Any = None) -> Any:
    """Remove axes of size 1.

    Args:
        a: an array of any shape.
        axis: the axis to remove, or a tuple of them. By default all of size 1.
        out: an array to write the result into, which is then returned.
    """
    return call("_np_squeeze", a, axis=axis, out=out)


def expand_dims(a: Any, axis: Any) -> Any:
    """Insert an axis of size 1, or one at each of several positions.

    Args:
        a: an array of any shape.
        axis: the position of the new axis in the result, or a tuple of them.
    """
    if not isinstance(axis, tuple | list):
        return call("expand_dims", a, axis=axis)
    rank = ndim(a) + len(axis)
    places = {axis_of(each, rank) for each in axis}
    if len(places) < len(axis):
        raise BadShape(located(f"expand_dims: axis {axis} names an axis twice."))
    for each in sorted(places):
        a = expand_dims(a, each)
    return a


def transpose(a: Any, axes: Any = None) -> Any:
    """Reorder the axes. By default they are reversed.

    Args:
        a: an array of any shape.
        axes: for each axis of the result, the axis of `a` that it is.
    """
    return call("_np_transpose", a, axes=axes)


def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    """Exchange two axes.

    Args:
        a: an array of any shape.
        axis1, axis2: the two axes. Negative ones count from the last.
    """
    return call("SwapAxis", a, dim1=axis1, dim2=axis2)


def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    """Move axes to new positions, and keep the others in order.

    Args:
        a: an array of any shape.
        source, destination: an axis or a list of them, and the position of each in the result.
    """
    return call("_np_moveaxis", a, source=source, destination=destination)


def rollaxis(a: Any, axis: int, start: int = 0) -> Any:
    """Move an axis to before the one that is at `start`.

    Args:
        a: an array of any shape.
        axis: the axis to move.
        start: the axis before which it lands. `a.ndim` puts it last.
    """
    rank = ndim(a)
    if not -rank <= start <= rank:
        raise BadShape(located(f"rollaxis: start must be from {-rank} to {rank}, not {start}."))
    axis, start = axis_of(axis, rank), start + rank if start < 0 else start
    return moveaxis(a, axis, start - (axis < start))


def broadcast_to(array: Any, shape: Any) -> Any:
    """Stretch axes of size 1, and add leading ones, to reach `shape`.

    Args:
        array: an array each of whose sizes, matched from the last, is 1 or the wanted one.
        shape: the shape of the result.
    """
    return call("_npi_broadcast_to", array, shape=shape)


def tile(A: Any, reps: Any) -> Any:
    """Repeat the whole array along each axis.

    Args:
        A: an array of any shape.
        reps: the number of copies along each axis. If it and the shape differ in length, the shorter gets
            leading ones.
    """
    return call("tile", A, reps=reps)


def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    """Repeat each element along an axis, or in the flattened array: all as often, or each its own count.

    Args:
        a: an array of any shape.
        repeats: one count, or a vector with a count for each position on the axis.
        axis: the axis that grows. With None, the result is a vector.
    """
    if ndim(repeats) == 0:
        return call("repeat", a, repeats=int(repeats), axis=axis)
    source = ravel(a) if axis is None else as_array(a)
    positions = np.repeat(np.arange(source.shape[axis or 0], dtype="int32"), np.asarray(repeats, "int64"))
    return call("take", source, positions, axis=axis or 0)


def flip(m: Any, axis: Any = None, out: Any = None) -> Any:
    """Reverse the order of elements along the given axes, or along all.

    Args:
        m: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        out: an array to write the result into, which is then returned.
    """
    return call("_npi_flip", m, axis=axis, out=out)


def flipud(m: Any) -> Any:
    """Reverse the first axis.

    Args:
        m: an array of at least one axis.
    """
    return flip(m, 0)


def fliplr(m: Any) -> Any:
    """Reverse the second axis.

    Args:
        m: an array of at least two axes.
    """
    return flip(m, 1)


def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    """Shift elements, and bring those that fall off one end in at the other.

    Args:
        a: an array of any shape.
        shift: how many places elements move towards the end, or a tuple with a number for each axis.
        axis: an axis or a tuple of them. With None, the flattened array is shifted, and gets its shape back.
    """
    return call("_np_roll", a, shift=shift, axis=axis)


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    """Turn by `k` quarters, from the first of `axes` towards the second.

    Args:
        m: an array of at least two axes.
        k: the number of quarter turns. A negative one turns the other way.
        axes: the two axes of the plane.
    """
    return call("_npi_rot90", m, k=k, axes=axes)


def diag(array: Any, k: int = 0) -> Any:
    """A diagonal of a matrix, or the matrix that has a vector on that diagonal.

    Args:
        array: a matrix to read from, or a vector to make a matrix of.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """
    return call("_np_diag", array, k=k)


def diagflat(array: Any, k: int = 0) -> Any:
    """The matrix that has the flattened input on a diagonal.

    Args:
        array: the values of the diagonal, in any shape.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """
    return call("_np_diagflat", array, k=k)


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """The diagonals of the matrices that two axes span, as the last axis.

    Args:
        a: an array of at least two axes.
        offset: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
        axis1, axis2: the axes of the rows and of the columns.
    """
    return call("_np_diagonal", a, offset=offset, axis1=axis1, axis2=axis2)


def tril(m: Any, k: int = 0) -> Any:
    """Zeros above the `k`th diagonal.

    Args:
        m: matrices on the last two axes.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """
    return call("_npi_tril", m, k=k)


def triu(m: Any, k: int = 0) -> Any:
    """Zeros below the `k`th diagonal.

    Args:
        m: matrices on the last two axes.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """
    return call("_npi_triu", m, k=k)


def _joined(name: str, arrays: Any, **attrs: Any) -> Any:
    parts = list(arrays)
    if not parts:
        raise BadShape(located(f"{name} needs at least one array."))
    return call(f"_npi_{name}", *parts, **attrs)


def concatenate(seq: Sequence[Any], axis: int | None = 0, out: Any = None) -> Any:
    """Join arrays along an existing axis, or with None their flattened elements.

    Args:
        seq: a list of arrays whose shapes differ only on `axis`.
        axis: the axis along which they are joined.
        out: an array to write the result into, which is then returned.

    >>> from gluonjax import np
    >>> np.concatenate([np.ones((2, 3)), np.ones((4, 3))]).shape
    (6, 3)
    """
    return _joined("concatenate", seq, axis=axis, out=out)


def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    """`concatenate` of two arrays, which by default are flattened.

    Args:
        arr, values: the first part and the second. With an axis, their shapes may differ only there.
        axis: the axis along which they are joined. With None, the result is a vector.
    """
    return concatenate([arr, values], axis)


def stack(arrays: Sequence[Any], axis: int = 0, out: Any = None) -> Any:
    """Join arrays of one shape along a new axis.

    Args:
        arrays: a list of the parts.
        axis: the position of the new axis in the result.
        out: an array to write the result into, which is then returned.
    """
    return _joined("stack", arrays, axis=axis, out=out)


def vstack(arrays: Sequence[Any], out: Any = None) -> Any:
    """Join arrays along the first axis, with vectors as rows.

    Args:
        arrays: a list of arrays whose shapes differ only on that axis.
        out: an array to write the result into, which is then returned.
    """
    return _joined("vstack", arrays, out=out)


def hstack(arrays: Sequence[Any]) -> Any:
    """Join arrays along the second axis, or vectors end to end.

    Args:
        arrays: a list of arrays whose shapes differ only on that axis.
    """
    return _joined("hstack", arrays)


def dstack(arrays: Sequence[Any]) -> Any:
    """Join arrays along the third axis.

    Args:
        arrays: a list of the parts. A matrix counts as (rows, columns, 1), and a vector as (1, length, 1).
    """
    return _joined("dstack", arrays)


def column_stack(tup: Sequence[Any]) -> Any:
    """Join arrays along the second axis, with vectors as columns.

    Args:
        tup: a list of vectors and matrices, all with the same first size.
    """
    return _joined("column_stack", tup)


def _listed(parts: Any) -> list[Any]:
    return parts if isinstance(parts, list) else [parts]


def _cut(name: str, ary: Any, where: Any, axis: int) -> list[Any]:
    array = as_array(ary)
    where = np.asarray(where, "int64").tolist()
    sizes = known_shape(array)
    if sizes is not None:
        if not -len(sizes) <= axis < len(sizes):
            raise BadShape(located(f"An array of shape {sizes} has no axis {axis} to split."))
        if isinstance(where, int) and (where < 1 or sizes[axis] % where):
            raise BadShape(located("array split does not result in an equal division"))
        if isinstance(where, list) and [*sorted(where), sizes[axis]] != sorted([*where, sizes[axis]]):
            return _slices(array, where, axis)
    if isinstance(where, list) and (where != sorted(where) or min(where, default=0) < 0):
        return _slices(array, where, axis)
    return _listed(call(name, array, axis=axis, **split_attributes(where)))


def _slices(array: Any, cuts: list[int], axis: int) -> list[Any]:
    """The parts between positions that are negative, out of order or past the end."""
    before = (slice(None),) * axis_of(axis, rank_of(array))
    bounds = zip([None, *cuts], [*cuts, None], strict=True)
    return [array[(*before, slice(*each))].copy() for each in bounds]


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """Cut an axis into a number of equal parts, or at the given positions.

    Args:
        ary: the array to cut.
        indices_or_sections: a number of equal parts, or a list of the positions at which new parts begin.
        axis: the axis to cut.
    """
    return _cut("_split_v2", ary, indices_or_sections, axis)


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """Like `split`, but if the parts cannot be equal the first ones are one larger.

    Args:
        ary: the array to cut.
        indices_or_sections: a number of parts, or a list of the positions at which new parts begin.
        axis: the axis to cut.
    """
    if ndim(indices_or_sections) or indices_or_sections < 1:
        return split(ary, indices_or_sections, axis)
    return _listed(call("_split_v2", ary, axis=axis, indices=(), sections=int(indices_or_sections)))


def vsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along the first axis.

    Args:
        ary: the array to cut.
        indices_or_sections: a number of equal parts, or a list of the positions at which new parts begin.
    """
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along the second axis, or the only one.

    Args:
        ary: the array to cut.
        indices_or_sections: a number of equal parts, or a list of the positions at which new parts begin.
    """
    is_vector = open_or_known_shape(as_array(ary)) is not None and ndim(ary) == 1
    return _cut("_npi_hsplit", ary, indices_or_sections, 0 if is_vector else 1)


def dsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along the third axis.

    Args:
        ary: the array to cut.
        indices_or_sections: a number of equal parts, or a list of the positions at which new parts begin.
    """
    return _cut("_npi_dsplit", ary, indices_or_sections, 2)


def _at_least(rank: int) -> Any:
    def raised(*arys: Any) -> Any:
        results = [call(f"_np_atleast_{rank}d", each) for each in arys]
        return results[0] if len(results) == 1 else results

    summary = f"Each array, with axes of size 1 added until it has {rank}."
    entry = "*arys: arrays or numbers. One gives an array, and several give a list."
    return named(raised, f"atleast_{rank}d", with_arguments(summary, entry))


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (1, 2, 3))
concat, permute_dims, row_stack = concatenate, transpose, vstack
