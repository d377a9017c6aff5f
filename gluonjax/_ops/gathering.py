"""Operators that read or write at positions given by another array. Indices may be floats."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import FLOAT32, INT32, INT32_MAX, INT64, is_float
from gluonjax._core.errors import BadIndex
from gluonjax._core.platforms import for_accelerator
from gluonjax._core.sparse import (
    CSR,
    RowSparse,
    dense,
    unique_ids,
)
from gluonjax._ops.attributes import DType, Ints
from gluonjax._ops.facts import Attrs, Facts, axis_of, replaced, tie_dtypes
from gluonjax._ops.requirements import Requirement, require, tracing
from gluonjax._ops.reshaping import without_axis
from gluonjax._ops.table import operator


def position_dtype(size: Any) -> np.dtype:
    """The integers that count an axis of `size`."""
    if not isinstance(size, int) or size <= INT32_MAX:
        return INT32
    if not jax.config.jax_enable_x64:  # type: ignore[attr-defined, unused-ignore]
        raise ValueError(
            f"{size} positions need 64 bits, which a graph has only if one of its inputs is that large. "
            "Make this array outside the graph"
        )
    return INT64


def check_countable(dtype: np.dtype, size: Any) -> None:
    """Refuse float indices that have been rounded to other positions, or may have been."""
    if tracing.only_shapes or not is_float(dtype) or not isinstance(size, int):
        return
    if size - 1 > (limit := 2 ** (jnp.finfo(dtype).nmant + 1)):
        integers = INT32 if size <= INT32_MAX else INT64
        raise ValueError(
            f"{dtype} indices are exact only up to {limit}, but the axis has {size} positions. "
            f"Make them as integers, as with nd.array(ids, dtype='{integers}')"
        )


def whole(indices: Array, size: Any) -> Array:
    """`indices` as integers for an axis of `size`. One that is far out of range does not wrap into it."""
    check_countable(indices.dtype, size)
    if indices.dtype == INT64:
        indices = jnp.clip(indices, -size - 1, size)
    return indices.astype(position_dtype(size))


def positions(indices: Array, size: int, mode: str = "clip") -> Array:
    """`indices` as integers, clipped or wrapped into an axis of `size`."""
    if mode == "wrap":
        return ((indices if indices.dtype == INT64 else whole(indices, size)) % size).astype(
            position_dtype(size)
        )
    return jnp.clip(whole(indices, size), 0, size - 1)


def in_range(indices: Array, size: Any, axis: int, from_end: bool = True) -> Array:
    """`whole` indices, which are required to lie on the axis. `from_end` allows negative ones."""
    found = whole(indices, size)
    found = jnp.where(jnp.isnan(indices), size, found) if is_float(indices.dtype) else found
    problem = f"index {{}} is out of bounds for axis {axis} with size {size}."
    require(Requirement(problem, BadIndex), (found < -size * from_end) | (found >= size), indices)
    return found


def gathered(read: Callable[..., Array], data: Array, *indices: Any) -> Array:
    """`read(data, *indices)`. Its gradient is summed in float32, because float16 stops counting at 2,048."""
    if not is_float(data.dtype) or data.dtype.itemsize > 2:
        return read(data, *indices)

    @jax.custom_jvp
    def narrow_gather(data: Array, *indices: Any) -> Array:
        return read(data, *indices)

    @narrow_gather.defjvp
    def derivative(primals: Any, tangents: Any) -> tuple[Array, Array]:
        wide = [each[0].astype(FLOAT32) for each in (primals, tangents)]
        _, tangent = jax.jvp(lambda values: read(values, *primals[1:]), wide[:1], wide[1:])
        return narrow_gather(*primals), tangent.astype(data.dtype)

    return narrow_gather(data, *indices)


def _take_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is not None and inputs[1].shape is not None:
        along = axis_of(attrs["axis"], len(shape))
        outputs[0].has_shape((*shape[:along], *inputs[1].shape, *shape[along + 1 :]))


def _sparse_take(a: Any, indices: Any, *, axis: int, mode: str) -> Any:
    if isinstance(a, RowSparse) and axis == 0:
        ids = in_range(dense(indices), a.shape[0], 0, from_end=False) if mode == "raise" else dense(indices)
        return a.rows_at(positions(ids, a.shape[0], mode))
    if not isinstance(a, CSR) or axis != 0 or indices.ndim != 1:
        return NotImplemented
    if mode == "raise":
        in_range(dense(indices), a.shape[0], 0, from_end=False)
    # Each wanted row is filled in once, densely, and then copied to wherever it is asked for.
    ids = positions(dense(indices), a.shape[0], mode)
    wanted = unique_ids(ids, a.shape[0], ids.size)
    place = jnp.minimum(jnp.searchsorted(wanted, a.rows), ids.size - 1)
    place = jnp.where(wanted[place] == a.rows, place, ids.size)
    rows = CSR(place, a.columns, a.values, (ids.size, a.shape[1])).todense()
    return CSR.from_dense(rows[jnp.searchsorted(wanted, ids)])


@operator(
    "take",
    any_dtype=["indices"],
    shape=_take_shape,
    checks=lambda attrs: attrs["mode"] == "raise",
    sparse=_sparse_take,
    row_mode=lambda attrs, shape: attrs["mode"] if attrs["axis"] in (0, -len(shape)) else None,
    grows=True,
)
def take(
    a: Array, indices: Array, *, axis: int = 0, mode: Literal["clip", "raise", "wrap"] = "clip"
) -> Array:
    """The slices of `a` at `indices` along an axis.

    Args:
        a: the array to read from.
        indices: positions on the axis, in an array of any shape and dtype.
        axis: the axis that is indexed.
        mode: what an index outside [0, size) does. "clip" takes the nearest end, "wrap" takes it modulo the
            size, and "raise" is an error.

    Returns:
        An array of the shape of `a`, with the shape of `indices` in place of `axis`.

    >>> from gluonjax import nd
    >>> nd.take(nd.array([[1, 2], [3, 4], [5, 6]]), nd.array([2, 0])).asnumpy().tolist()
    [[5.0, 6.0], [1.0, 2.0]]
    """
    along = axis_of(axis, a.ndim)
    if mode == "raise":
        at = in_range(indices, a.shape[along], along, from_end=False)
        return gathered(partial(jnp.take, axis=along, mode="fill"), a, jnp.where(at < 0, a.shape[along], at))
    return gathered(partial(jnp.take, axis=along, mode="clip"), a, positions(indices, a.shape[along], mode))


def index_fits(index: Ints, data: Ints, axis: int) -> bool:
    """Whether an index of this shape has one position for each row of the data along `axis`."""
    return [size for size in index if size != 1] == [size for size in replaced(data, axis, 1) if size != 1]


def _pick_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is not None:
        dropped = without_axis(shape, attrs["axis"]) or (1,)
        outputs[0].has_shape(replaced(shape, attrs["axis"], 1) if attrs["keepdims"] else dropped)


def _assume_index_per_row(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """Only a guess, because the index may also keep the axis, with size 1."""
    data, index = inputs
    if data.shape is not None and index.shape is None:
        index.has_shape(without_axis(data.shape, attrs["axis"]) or (1,))


@operator(
    "pick", "choose_element_0index", any_dtype=["index"], shape=_pick_shape, guess=_assume_index_per_row
)
def pick(
    data: Array,
    index: Array,
    *,
    axis: int = -1,
    keepdims: bool = False,
    mode: Literal["clip", "wrap"] = "clip",
) -> Array:
    """One element along `axis` for each position on the other axes.

    Args:
        data: the array to read from.
        index: the positions on `axis`. It has the shape of `data` without that axis, or with size 1 there.
        axis: the axis that is indexed.
        keepdims: whether that axis stays in the result, with size 1.
        mode: for an index outside [0, size), "clip" takes the nearest end and "wrap" takes it modulo the
            size.

    >>> from gluonjax import nd
    >>> nd.pick(nd.array([[1, 2], [3, 4]]), nd.array([1, 0])).asnumpy().tolist()
    [2.0, 3.0]
    """
    kept = replaced(data.shape, axis, 1)
    dropped = without_axis(data.shape, axis) or (1,)
    if not index_fits(index.shape, data.shape, axis):
        raise ValueError(f"index must have shape {dropped}, one position for each row of data")
    at = positions(index.reshape(kept), data.shape[axis], mode)
    take = _picked if for_accelerator() else partial(jnp.take_along_axis, mode="clip")
    return take(data, at, axis).reshape(kept if keepdims else dropped)


@partial(jax.custom_jvp, nondiff_argnums=(2,))
def _picked(data: Array, at: Array, axis: int) -> Array:
    """Its gradient is a choice, which fuses with the next one, where a scatter would take three kernels."""
    return jnp.take_along_axis(data, at, axis, mode="clip")


@_picked.defjvp
def _picked_slope(axis: int, primals: Any, tangents: Any) -> tuple[Array, Array]:
    data, at = primals
    is_picked = at == jax.lax.broadcasted_iota(at.dtype, data.shape, axis % data.ndim)
    return _picked(data, at, axis), jnp.where(is_picked, tangents[0], 0).sum(axis, keepdims=True)


@operator("batch_take", any_dtype=["indices"])
def batch_take(a: Array, indices: Array) -> Array:
    """`a[i, indices[i]]` for each row of a matrix.

    Args:
        a: (rows, columns).
        indices: (rows,), a column for each row. Those out of range are clipped.
    """
    return pick(a, indices, axis=1)


@operator("one_hot", sizes=["depth"], differentiable=False)
def one_hot(
    indices: Array, *, depth: int, on_value: float = 1.0, off_value: float = 0.0, dtype: DType = FLOAT32
) -> Array:
    """A new last axis with `on_value` at each index. An index out of range gives only `off_value`.

    Args:
        indices: class numbers, in an array of any shape.
        depth: the number of classes, which is the size of the new axis.
        on_value, off_value: the value at each index, and the value everywhere else.
        dtype: the dtype of the result.

    >>> from gluonjax import nd
    >>> nd.one_hot(nd.array([2, 0]), 3).asnumpy().tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    if depth < 0:
        raise ValueError(f"depth cannot be negative, but is {depth}")
    chosen = whole(indices, depth)[..., None] == jnp.arange(depth, dtype="int32")
    return jnp.where(chosen, on_value, off_value)


def _coordinates(indices: Array, shape: Ints) -> list[tuple[Array, int]]:
    if not 0 < indices.shape[0] <= len(shape):
        raise ValueError(f"indices must have from 1 to {len(shape)} rows: one for each indexed axis")
    return list(zip(indices, shape, strict=False))


@operator("gather_nd", any_dtype=["indices"], checks=True)
def gather_nd(data: Array, indices: Array) -> Array:
    """`data[indices[0], indices[1], ...]`. An index out of range is an error.

    Args:
        data: the array to read from.
        indices: (m, *places), where row i holds the positions on axis i. Negative ones count from the end.

    Returns:
        An array of shape `(*places, *data.shape[m:])`.

    >>> from gluonjax import nd
    >>> nd.gather_nd(nd.array([[1, 2], [3, 4]]), nd.array([[0, 1], [1, 0]])).asnumpy().tolist()
    [2.0, 3.0]
    """
    at = [in_range(row, size, axis) for axis, (row, size) in enumerate(_coordinates(indices, data.shape))]
    return jnp.atleast_1d(gathered(lambda array, *key: array.at[key].get(mode="fill"), data, *at))


@operator("scatter_nd", sizes=["shape"], any_dtype=["indices"])
def scatter_nd(data: Array, indices: Array, *, shape: Ints) -> Array:
    """Zeros of `shape`, with `data` at `[indices[0], indices[1], ...]`.

    Args:
        data: the values to write, of shape `(*places, *shape[m:])`.
        indices: (m, *places), where row i holds the positions on axis i. A place that is named twice gets one
            of its values, and a place past the end is left out.
        shape: the shape of the result.
    """
    needed = (*indices.shape[1:], *shape[indices.shape[0] :]) or (1,)
    if data.shape != needed:
        raise ValueError(f"data must have shape {needed}, to fill these positions of {shape}")
    at = tuple(whole(row, size) for row, size in _coordinates(indices, shape))
    return jnp.zeros(shape, data.dtype).at[at].set(data, mode="drop")


def _embedding_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    inputs[1].has_shape((attrs["input_dim"], attrs["output_dim"]))
    if inputs[0].shape is not None:
        outputs[0].has_shape((*inputs[0].shape, attrs["output_dim"]))


def _embedding_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes([inputs[1], outputs[0]])
    if inputs[1].dtype is None:  # a table that was cast overrides the attribute
        inputs[1].dtype = outputs[0].dtype = attrs["dtype"]


def rows_of(table: Any, ids: Array) -> Array:
    return table.rows_at(ids) if isinstance(table, RowSparse) else dense(table).at[ids].get(mode="clip")


def _sparse_embedding(data: Any, weight: Any, **attrs: Any) -> Array:
    if isinstance(weight, RowSparse):
        in_range(dense(data), weight.shape[0], 0, from_end=False)
    return rows_of(weight, positions(dense(data), weight.shape[0]))


_EMBEDS: dict[str, Any] = {"shape": _embedding_shape, "dtype": _embedding_dtype, "sparse": _sparse_embedding}


@operator("_contrib_SparseEmbedding", checks=True, reads_rows=lambda *_: True, **_EMBEDS)
@operator(
    "Embedding",
    checks=lambda attrs: attrs["sparse_grad"],
    reads_rows=lambda attrs, _: attrs["sparse_grad"],
    **_EMBEDS,
)
def embedding(
    data: Array,
    weight: Array,
    *,
    input_dim: int,
    output_dim: int,
    dtype: DType = FLOAT32,
    sparse_grad: bool = False,
) -> Array:
    """The rows of `weight` at the ids in `data`, which are clipped into range.

    An id out of range is an error for a row-sparse table, and in the backward pass of `sparse_grad`.

    Args:
        data: ids, in an array of any shape and dtype.
        weight: the table, (input_dim, output_dim).
        input_dim: the number of rows in the table, such as the size of a vocabulary.
        output_dim: the length of each row.
        dtype: the dtype that is inferred for the table in a graph, if it declares none.
        sparse_grad: whether the table's gradient is row-sparse, with only the rows that were read.

    Returns:
        An array of shape `(*data.shape, output_dim)`.

    >>> from gluonjax import nd
    >>> nd.Embedding(nd.array([1]), nd.array([[1, 2], [3, 4]]), input_dim=2, output_dim=2).asnumpy().tolist()
    [[3.0, 4.0]]
    """
    return take(weight, data)
