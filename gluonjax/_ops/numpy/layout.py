"""Operators that reshape, reorder, join or split arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._ops.attributes import Ints
from gluonjax._ops.facts import Attrs, Facts, axis_of, dtypes_in_pairs, product
from gluonjax._ops.layout import concat_shape, namespace, split_v2
from gluonjax._ops.numpy.rules import BOOL, PROMOTED, always, promoted
from gluonjax._ops.reshaping import REARRANGES, solve_one_size, squeezed
from gluonjax._ops.table import OPERATORS, operator

_INFER, _KEEP, _SKIP, _KEEP_REST, _MERGE, _SPLIT = -1, -2, -3, -4, -5, -6


def _with_inferred(shape: Sequence[Any], sizes: Sequence[Any]) -> tuple[Any, ...]:
    """`sizes`, with what is left of `shape` in place of -1. Sizes may be unknown (None) or symbolic."""
    open_at = [at for at, size in enumerate(sizes) if type(size) is int and size < 0]
    if len(open_at) > 1 or any(sizes[at] != _INFER for at in open_at):
        raise ValueError(f"shape {tuple(sizes)} may hold one -1, and no other negative size")
    total, placed = product(shape), product(size for at, size in enumerate(sizes) if at not in open_at)
    if total is None or placed is None:
        return tuple(None if at in open_at else size for at, size in enumerate(sizes))
    if (placed == 0 or total % placed != 0) if open_at else placed != total:
        raise ValueError(f"an array of shape {tuple(shape)} cannot be reshaped to {tuple(sizes)}")
    return tuple(total // placed if at in open_at else size for at, size in enumerate(sizes))


def _reshape_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    solve_one_size(inputs[0], outputs[0])
    known = inputs[0].shape
    outputs[0].has_shape(_with_inferred((None,) if known is None else known, attrs["newshape"]))


@operator("_np_reshape", shape=_reshape_shape, **REARRANGES)
def reshape(a: Array, *, newshape: Ints, order: Literal["C"] = "C") -> Array:
    """A new shape, in which -1 stands for what is left."""
    return a.reshape(_with_inferred(a.shape, newshape))


def _decoded(shape: Sequence[Any], codes: Ints, reverse: bool) -> tuple[Any, ...]:
    step = -1 if reverse else 1
    source, pending = list(shape)[::step], list(codes)[::step]
    sizes: list[Any] = []
    try:
        while pending:
            code = pending.pop(0)
            if code == _KEEP_REST:
                sizes, source = sizes + source, []
            elif code == _MERGE:
                sizes.append(product([source.pop(0), source.pop(0)]))
            elif code == _SPLIT:
                sizes += _with_inferred([source.pop(0)], [pending.pop(0), pending.pop(0)])
            elif code == _KEEP:
                sizes.append(source.pop(0))
            elif code != _SKIP:
                sizes, source = [*sizes, code], source[1:]
            elif source.pop(0) not in (1, None):
                raise ValueError(f"-3 in {codes} can only drop an axis of size 1")
    except IndexError:
        raise ValueError(f"shape {codes} refers to more axes than there are") from None
    return _with_inferred(shape, sizes)[::step]


def _decoded_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if inputs[0].shape is not None:
        outputs[0].has_shape(_decoded(inputs[0].shape, attrs["newshape"], attrs["reverse"]))


@operator("_npx_reshape", "_npi_reshape", shape=_decoded_shape, **REARRANGES)
def reshape_by_codes(a: Array, *, newshape: Ints, reverse: bool = False, order: Literal["C"] = "C") -> Array:
    """-1 infers a size, -2 keeps one, -3 drops a 1, -4 keeps the rest, -5 merges two and -6 splits."""
    return a.reshape(_decoded(a.shape, newshape, reverse))


@operator("_np_squeeze", "_npi_squeeze", **REARRANGES)
def squeeze(a: Array, *, axis: Ints | None = None) -> Array:
    """Remove axes of size 1."""
    if axis is None:
        squeezed(a.shape, axis)  # which refuses open sizes
    return a.squeeze(axis)


@operator("_np_transpose", "_npi_transpose", shape=OPERATORS["transpose"].shape, **REARRANGES)
def transpose(a: Array, *, axes: Ints = ()) -> Array:
    """Reorder the axes. By default they are reversed."""
    return OPERATORS["transpose"].function(a, axes=axes)


@operator("_np_moveaxis", "_npi_moveaxis", host=True)
def moveaxis(a: Array, *, source: Ints, destination: Ints) -> Array:
    """Move axes to new positions, and keep the others in order."""
    return namespace(a).moveaxis(a, source, destination)


@operator("_npi_rollaxis", host=True)
def rollaxis(data: Array, *, axis: int, start: int = 0) -> Array:
    """Move an axis to before the one that is at `start`."""
    return namespace(data).rollaxis(data, axis, start)


@operator("_npi_repeats", sizes=["repeats"])
def repeat(data: Array, *, repeats: Ints, axis: int | None = None) -> Array:
    """Repeat each element along an axis, or in the flattened array: all as often, or each its own count."""
    return jnp.repeat(data, repeats[0] if len(repeats) == 1 else np.array(repeats), axis)


@operator("_npi_broadcast_to", sizes=["shape"])
def broadcast_to(array: Array, *, shape: Ints = ()) -> Array:
    """Stretch to `shape`, in which -2 keeps a size."""
    own = (None,) * (len(shape) - array.ndim) + array.shape
    if len(own) != len(shape):
        raise ValueError(f"cannot broadcast to {shape}, which has fewer axes")
    return jnp.broadcast_to(
        array, [old if new == _KEEP else new for new, old in zip(shape, own, strict=True)]
    )


def _concatenate_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if attrs["axis"] is not None:
        concat_shape({"dim": attrs["axis"]}, inputs, outputs)
    elif all(fact.complete for fact in inputs):
        outputs[0].has_shape([sum(product(fact.shape or ()) or 0 for fact in inputs)])


@operator("_npi_concatenate", shape=_concatenate_shape, dtype=PROMOTED, **REARRANGES)
def concatenate(*data: Array, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis, or with None their flattened elements."""
    return namespace(data[0]).concatenate(promoted(*data), axis)


@operator("_npi_stack", shape=OPERATORS["stack"].shape, dtype=PROMOTED, **REARRANGES)
def stack(*data: Array, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    return namespace(data[0]).stack(promoted(*data), axis)


def _declare_stacking(name: str) -> None:
    def stacked(*data: Array) -> Array:
        return getattr(namespace(data[0]), name)(promoted(*data))

    operator(f"_npi_{name}", dtype=PROMOTED, host=True, hints=["dim"])(stacked)


def _declare_padding_of_rank(name: str) -> None:
    def raised(*arys: Array, num_args: int = 1) -> list[Array]:
        return [getattr(namespace(each), name)(each) for each in arys]

    outputs: Callable[[Attrs], int] = lambda attrs: attrs["num_args"]  # noqa: E731
    operator(f"_np_{name}", f"_npi_{name}", outputs=outputs, dtype=dtypes_in_pairs, host=True)(raised)


def _declare_split(name: str, along: Callable[[int], int]) -> None:
    def parts(
        data: Array, *, indices: Ints, axis: int = 1, squeeze_axis: bool = False, sections: int = 0
    ) -> list[Array]:
        return split_v2(
            data, indices=indices, axis=along(data.ndim), squeeze_axis=squeeze_axis, sections=sections
        )

    operator(name, outputs=OPERATORS["_split_v2"].outputs, host=True)(parts)


for _name in ("column_stack", "dstack", "hstack", "vstack"):
    _declare_stacking(_name)
for _name in ("atleast_1d", "atleast_2d", "atleast_3d"):
    _declare_padding_of_rank(_name)
_declare_split("_npi_hsplit", lambda rank: min(rank - 1, 1))
_declare_split("_npi_dsplit", lambda rank: 2)


@operator("_npi_flip", host=True)
def flip(data: Array, *, axis: Ints | None) -> Array:
    """Reverse the order of elements along the given axes, or along all."""
    return namespace(data).flip(data, axis and tuple(axis_of(each, data.ndim) for each in axis))


@operator("_np_roll", "_npi_roll", sizes=["shift"])
def roll(data: Array, *, shift: Ints, axis: Ints | None = None) -> Array:
    """Shift elements, and bring those that fall off one end in at the other."""
    return jnp.roll(data, sum(shift) if axis is None else shift, axis)


@operator("_npi_rot90")
def rot90(data: Array, *, k: int = 1, axes: Ints | None = None) -> Array:
    """Turn by `k` quarters, from the first axis towards the second."""
    first, second = axes or (0, 1)
    return jnp.rot90(data, k, (first, second))


@operator("_np_diag", "_npi_diag")
def diag(data: Array, *, k: int = 0) -> Array:
    """A diagonal of a matrix, or the matrix that has a vector on that diagonal."""
    return jnp.diag(data, k)


@operator("_np_diagflat", "_npi_diagflat")
def diagflat(data: Array, *, k: int = 0) -> Array:
    """The matrix that has the flattened input on a diagonal."""
    return jnp.diag(data.reshape(math.prod(data.shape)), k)


@operator("_np_diagonal", "_npi_diagonal")
def diagonal(data: Array, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The diagonals of the matrices that two axes span, as the last axis."""
    return jnp.diagonal(data, offset, axis1, axis2)


def _as_matrices(data: Array) -> Array:
    return jnp.broadcast_to(data, data.shape * 2) if data.ndim == 1 else data


@operator("_npi_tril")
def tril(data: Array, *, k: int = 0) -> Array:
    """Zeros above a diagonal."""
    return jnp.tril(_as_matrices(data), k)


@operator("_npi_triu")
def triu(data: Array, *, k: int = 0) -> Array:
    """Zeros below a diagonal."""
    return jnp.triu(_as_matrices(data), k)


@operator(
    "_npi_share_memory",
    host=True,
    differentiable=False,
    dtype=always(BOOL),
    shape=lambda attrs, inputs, outputs: outputs[0].has_shape(()),
)
def share_memory(a: Array, b: Array) -> Array:
    """Whether the inputs are one value. In a graph nothing else shares memory."""
    return namespace(a).asarray(a is b)
