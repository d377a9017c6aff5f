"""Operators that change an array's shape and keep its elements in order."""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import INT64
from gluonjax._ops.attributes import DType, Ints
from gluonjax._ops.facts import Attrs, Fact, Facts, PartialShape, axis_of, product
from gluonjax._ops.table import Precision, operator

REARRANGES: dict[str, Any] = {"host": True, "precision": Precision.OF_INPUTS}
"""An operator that only moves elements runs on NumPy arrays too, and in its inputs' precision."""

_KEEP, _INFER, _KEEP_REST, _MERGE, _SPLIT = 0, -1, -2, -3, -4


def _split_size(size: Any, first: int, second: int) -> list[Any]:
    if first == second == _INFER:
        raise ValueError("only one of the two sizes after -4 can be -1")
    if size is None:
        return [None if part == _INFER else part for part in (first, second)]
    parts = [size // second if first == _INFER else first]
    parts.append(size // first if second == _INFER else second)
    if parts[0] * parts[1] != size:
        raise ValueError(f"an axis of size {size} cannot be split into {first} and {second}")
    return parts


def resolve_reshape(shape: Sequence[Any], codes: Ints, reverse: bool = False) -> tuple[Any, ...]:
    """The shape that MXNet's reshape codes give. Sizes may be unknown (None) or symbolic.

    0 keeps a size, -1 infers one, -2 keeps the rest, -3 merges two and -4 splits one into the
    next two. With `reverse`, both shapes are read from the right.
    """
    step = -1 if reverse else 1
    source, pending = list(shape)[::step], list(codes)[::step]
    result: list[Any] = []
    inferred, position = None, 0
    try:
        while pending:
            code = pending.pop(0)
            if code == _KEEP_REST:
                result += source[position:]
                position = len(source)
            elif code == _MERGE:
                result.append(product([source[position], source[position + 1]]))
                position += 1
            elif code == _SPLIT:
                result += _split_size(source[position], pending.pop(0), pending.pop(0))
            elif code == _INFER and inferred is None:
                inferred = len(result)
                result.append(1)
            elif code < 0:
                raise ValueError(f"shape {codes} may hold one -1 and no code below -4")
            else:
                result.append(source[position] if code == _KEEP else code)
            position += 1
    except IndexError:
        raise ValueError(f"shape {codes} refers to more axes than there are") from None
    total, placed = product(source), product(result)
    if inferred is not None:
        if total is None and sum(s is None for s in source) == sum(s is None for s in result):
            # The unknown sizes were all kept, so they cancel.
            kept = [math.prod(s for s in sizes if s is not None) for sizes in (source, result)]
            result[inferred] = kept[0] // kept[1] if _MERGE not in codes else None
        else:
            result[inferred] = total // placed if total is not None and placed else None
            result[inferred] = 0 if total == 0 and placed == 0 else result[inferred]
    if total is not None and product(result) not in (None, total):
        raise ValueError(f"an array of shape {tuple(shape)} cannot be reshaped to {codes}")
    return tuple(result[::step])


def solve_one_size(fact: Fact, other: Fact) -> None:
    """Both values have as many elements, which settles a single unknown size."""
    if fact.shape is None or other.shape is None or fact.shape.count(None) != 1:
        return
    total, known = product(other.shape), math.prod(s for s in fact.shape if s is not None)
    if total is not None and known:
        if total % known:
            raise ValueError(f"{total} elements do not fit the input's shape")
        fact.has_shape([total // known if size is None else size for size in fact.shape])


def _reshape_codes(attrs: Attrs, shape: PartialShape) -> Ints:
    if attrs["shape"]:
        return tuple(attrs["shape"])
    if not attrs["target_shape"]:
        raise ValueError("a shape is needed")
    # The oldest graphs write 0 for the size to infer.
    codes = [size or _INFER for size in attrs["target_shape"]]
    return (_KEEP, *codes[1:]) if attrs["keep_highest"] else tuple(codes)


def _reshape_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, output = inputs[0], outputs[0]
    if data.shape is not None:
        solve_one_size(data, output)
        codes = _reshape_codes(attrs, data.shape)
        output.has_shape(resolve_reshape(data.shape, codes, attrs["reverse"]))
    elif attrs["shape"] and all(code >= _INFER for code in attrs["shape"]):
        output.has_shape([code if code > 0 else None for code in attrs["shape"]])


@operator(
    "Reshape",
    "reshape",
    shape=_reshape_shape,
    keeps_samples_apart=lambda attrs, shapes: attrs["shape"][:1] in ((0,), (-1,)) and not attrs["reverse"],
    **REARRANGES,
)
def reshape(
    data: Array,
    *,
    shape: Ints = (),
    reverse: bool = False,
    target_shape: Ints = (),
    keep_highest: bool = False,
) -> Array:
    """The same elements in a new shape, in which 0 and negative sizes are codes.

    Args:
        data: an array of any shape.
        shape: the new sizes, matched with the old ones from the left. 0 keeps a size. -1, at most once,
            stands for what is left over. -2 keeps all remaining sizes. -3 merges two sizes into one. -4
            splits one size into the two numbers that follow it, one of which may be -1.
        reverse: whether the sizes are matched from the right instead.
        target_shape: an older form of `shape`, used if that is empty. In it, 0 stands for what is left over.
        keep_highest: with `target_shape`, whether the first size is kept whatever is given for it.

    >>> from gluonjax import nd
    >>> x = nd.ones((2, 3, 4))
    >>> nd.reshape(x, (0, -1)).shape, nd.reshape(x, (-3, -2)).shape, nd.reshape(x, (0, 0, -4, 2, -1)).shape
    ((2, 12), (6, 4), (2, 3, 2, 2))
    """
    attrs = {"shape": shape, "target_shape": target_shape, "keep_highest": keep_highest}
    return data.reshape(resolve_reshape(data.shape, _reshape_codes(attrs, data.shape), reverse))


@operator("reshape_like", any_dtype=["rhs"], host=True)
def reshape_like(
    lhs: Array,
    rhs: Array,
    *,
    lhs_begin: int | None = None,
    lhs_end: int | None = None,
    rhs_begin: int | None = None,
    rhs_end: int | None = None,
) -> Array:
    """Give `lhs`, or a range of its axes, the shape of `rhs` or of a range of its axes.

    Args:
        lhs: the array to reshape.
        rhs: the array whose shape is used. Its values are not read.
        lhs_begin, lhs_end: the slice of the shape of `lhs` that is replaced. By default all of it.
        rhs_begin, rhs_end: the slice of the shape of `rhs` that replaces it. By default all of it.
    """
    begin, end, _ = slice(lhs_begin, lhs_end).indices(lhs.ndim)
    taken = rhs.shape[rhs_begin:rhs_end]
    if math.prod(taken) != math.prod(lhs.shape[begin:end]):
        raise ValueError(f"sizes {lhs.shape[begin:end]} cannot be reshaped to {taken}")
    return lhs.reshape((*lhs.shape[:begin], *taken, *lhs.shape[end:]))


def _flatten_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is not None:
        outputs[0].has_shape((shape[0], product(shape[1:])))


@operator("Flatten", "flatten", shape=_flatten_shape, keeps_samples_apart=True, **REARRANGES)
def flatten(data: Array) -> Array:
    """Merge all axes but the first.

    Args:
        data: (batch, ...). The result is (batch, the product of the other sizes).

    >>> from gluonjax import nd
    >>> nd.flatten(nd.ones((2, 3, 4))).shape
    (2, 12)
    """
    return data.reshape((data.shape[0], math.prod(data.shape[1:])))


def with_new_axis(shape: Sequence[Any], axis: int, size: Any = 1) -> tuple[Any, ...]:
    at = axis_of(axis, len(shape) + 1)
    return (*shape[:at], size, *shape[at:])


def without_axis(shape: Sequence[Any], axis: int) -> tuple[Any, ...]:
    at = axis_of(axis, len(shape))
    return (*shape[:at], *shape[at + 1 :])


def _expand_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if inputs[0].shape is not None:
        outputs[0].has_shape(with_new_axis(inputs[0].shape, attrs["axis"]))
    if outputs[0].shape is not None:
        inputs[0].has_shape(without_axis(outputs[0].shape, attrs["axis"]))


@operator("expand_dims", shape=_expand_shape, **REARRANGES)
def expand_dims(data: Array, *, axis: int) -> Array:
    """Insert an axis of size 1.

    Args:
        data: an array of any shape.
        axis: the position of the new axis in the result. -1 puts it last.

    >>> from gluonjax import nd
    >>> nd.expand_dims(nd.ones((2, 3)), axis=1).shape
    (2, 1, 3)
    """
    return data.reshape(with_new_axis(data.shape, axis))


def squeezed(shape: Sequence[int], axis: Ints | None) -> Ints:
    """`shape` without the given axes of size 1, or without all of them."""
    if axis is None:
        # A symbol that may stand for 1 still differs from it, but `<` does not guess.
        return tuple(size for size in shape if size is None or not 0 < size < 2) or (1,)
    dropped = {axis_of(each, len(shape)) for each in axis}
    if any(shape[each] != 1 for each in dropped):
        raise ValueError(f"cannot squeeze axis {axis}, whose size is not 1")
    return tuple(size for each, size in enumerate(shape) if each not in dropped) or (1,)


@operator("squeeze", **REARRANGES)
def squeeze(data: Array, *, axis: Ints | None = None) -> Array:
    """Remove axes of size 1.

    Args:
        data: an array of any shape.
        axis: the axis to remove, or a tuple of them. By default all of size 1. If none is left, the shape is
            (1,).

    >>> from gluonjax import nd
    >>> nd.squeeze(nd.ones((1, 3, 1)), axis=0).shape
    (3, 1)
    """
    return data.reshape(squeezed(data.shape, axis))


@operator("shape_array", differentiable=False)
def shape_array(data: Array, *, dtype: DType = INT64) -> Array:
    """The input's shape, as an array.

    Args:
        data: an array of any shape. Its values are not read.
        dtype: the dtype of the result, which is a vector.
    """
    return jnp.array(data.shape)


@operator("size_array", differentiable=False)
def size_array(data: Array, *, dtype: DType = INT64) -> Array:
    """The number of the input's elements, as an array.

    Args:
        data: an array of any shape. Its values are not read.
        dtype: the dtype of the result, which is a vector.
    """
    return jnp.array([data.size])
