"""Operators that exist for sparse arrays. The sparse forms of the others stand beside those."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import INT64
from gluonjax._core.sparse import CSR, RowSparse, Sparse, converted, dense, summed_by_segment, unique_ids
from gluonjax._ops.attributes import DType, Index, Ints
from gluonjax._ops.facts import same_shape, shape_of_first
from gluonjax._ops.gathering import check_countable, rows_of
from gluonjax._ops.linear import Stype, dot, scaled_by_entries
from gluonjax._ops.reduction import reduced_axes, sparse_total
from gluonjax._ops.table import operator


@operator("cast_storage", shape=same_shape, sparse=True, grows=True)
def cast_storage(data: Any, *, stype: Stype) -> Any:
    """Convert to another storage type. Rows or entries that are zero are left out.

    Args:
        data: a dense or sparse array. Only a matrix can become csr.
        stype: "default" for a dense array, "row_sparse" or "csr".
    """
    return converted(data, stype)


@operator("_conform", shape=same_shape, sparse=True, in_mxnet=False)
def conform(data: Any, *, stype: Stype) -> Any:
    """`cast_storage` to a capacity that depends on the shape alone, so that nothing compiles again."""
    return converted(data, stype)


@operator("_merge_rows", shape=same_shape, sparse=True, in_mxnet=False)
def merge_rows(*terms: Any, capacity: int) -> Any:
    """The sum of row-sparse arrays that have at most `capacity` rows between them."""
    return RowSparse.total(terms, capacity)


@operator("_sparse_retain", sparse=True, shape=shape_of_first, any_dtype=["indices"])
def retain(data: Any, indices: Array) -> Any:
    """Only the listed rows of a row-sparse array. Ids out of range are ignored.

    Args:
        data: a row-sparse array. The result has its shape, with zeros in the other rows.
        indices: the ids of the rows to keep.
    """
    if isinstance(data, CSR):
        raise ValueError("data must be row_sparse: convert it with tostype('row_sparse')")
    if not isinstance(data, RowSparse):  # an input that is being differentiated arrives dense
        data = RowSparse.whole(data)
    count, ids = data.shape[0], dense(indices).reshape(-1)
    check_countable(ids.dtype, count)
    ids = jnp.append(jnp.where((ids < 0) | (ids > count), count, ids), count).astype("int32")
    kept = unique_ids(ids, count, jax.core.min_dim(ids.size, count))
    return RowSparse(kept, data.rows_at(kept), data.shape)


@operator("_csr_rows", sparse=True, grows=True, in_mxnet=False)
def csr_rows(data: Any, *, start: Index, count: int) -> Any:
    """`data[start : start + count]`."""
    if not isinstance(data, CSR):
        return jax.lax.dynamic_slice_in_dim(data, start, count)
    return CSR.from_entries(data.rows - start, data.columns, data.values, (count, data.shape[1]))


@operator("_contrib_getnnz", sparse=True, differentiable=False)
def getnnz(data: Any, *, axis: int | None = None, dtype: DType = INT64) -> Array:
    """How many entries a csr matrix stores: in all, in each column (axis 0) or in each row (1).

    Args:
        data: a csr matrix.
        axis: the axis to count along, or None for one total of shape (1,).
        dtype: the dtype of the counts.
    """
    matrix = converted(data, "csr")
    stored = (matrix.rows < matrix.shape[0]).astype("int32")
    if axis is None:
        return stored.sum().reshape(1)
    (axis,) = reduced_axes((axis,), 2, False)
    return jax.ops.segment_sum(stored, (matrix.columns, matrix.rows)[axis], matrix.shape[1 - axis])


@operator("_square_sum", sparse=True)
def square_sum(data: Any, *, axis: Ints | None = None, keepdims: bool = False, exclude: bool = False) -> Any:
    """The sum of squares over `axis`. That of each row of a row-sparse array, with `keepdims`, is sparse."""
    axes = reduced_axes(axis, data.ndim, exclude)
    if not isinstance(data, Sparse):
        return jnp.atleast_1d(jnp.square(data).sum(axes, keepdims=keepdims))
    if isinstance(data, RowSparse) and keepdims and 0 not in axes:
        return data.masked(jnp.square(data.values).sum(axes, keepdims=True))
    return sparse_total(data.with_values(jnp.square(data.values)), axis, keepdims, exclude)


@operator("_dot_square_sum", sparse=True, reads_rows=lambda attrs, lhs_is_csr: lhs_is_csr, in_mxnet=False)
def dot_square_sum(lhs: Any, rhs: Any) -> Array:
    """`dot(lhs, _square_sum(rhs, axis=1, keepdims=True))`. With a csr `lhs`, it reads only some rows."""
    if not isinstance(lhs, CSR):
        return dot(dense(lhs), dense(square_sum(rhs, axis=(1,), keepdims=True)))
    if lhs.shape[1] != rhs.shape[0]:
        raise ValueError("the axes to multiply over have different sizes")
    sums = square_sum(rows_of(rhs, lhs.columns), axis=(1,), keepdims=True)
    return summed_by_segment(scaled_by_entries(lhs, sums), lhs.rows, lhs.shape[0])
