"""Operators that convert, select from and join sparse arrays."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import INT64
from gluonjax._core.sparse import CSR, FORMATS, RowSparse, Sparse, converted, dense, unique_ids
from gluonjax._ops.attributes import DType, Index
from gluonjax._ops.facts import same_shape, shape_of_first
from gluonjax._ops.gathering import positions
from gluonjax._ops.linear import Stype
from gluonjax._ops.reduction import reduced_axes
from gluonjax._ops.table import OPERATORS, Function, operator


def sparse_form(*names: str, grows: bool = False) -> Callable[[Function], Function]:
    """Use the decorated function for these operators when an input is sparse."""

    def attach(function: Function) -> Function:
        for name in names:
            OPERATORS[name].sparse, OPERATORS[name].grows = function, grows
        return function

    return attach


@operator("cast_storage", shape=same_shape, sparse=True, grows=True)
def cast_storage(data: Any, *, stype: Stype) -> Any:
    """Convert to another storage type. Rows or entries that are zero are left out."""
    return converted(data, stype)


@operator("_conform", shape=same_shape, sparse=True)
def conform(data: Any, *, stype: Stype) -> Any:
    """`cast_storage` to a capacity that depends on the shape alone, so that nothing compiles again."""
    return converted(data, stype)


@operator("_merge_rows", shape=same_shape, sparse=True)
def merge_rows(*terms: Any, capacity: int) -> Any:
    """The sum of row-sparse arrays that have at most `capacity` rows between them."""
    return RowSparse.total(terms, capacity)


@operator("_sparse_retain", sparse=True, shape=shape_of_first, any_dtype=["indices"])
def retain(data: Any, indices: Array) -> Any:
    """Only the listed rows of a row-sparse array. Ids out of range are ignored."""
    if isinstance(data, CSR):
        raise ValueError("data must be row_sparse: convert it with tostype('row_sparse')")
    if not isinstance(data, RowSparse):  # an input that is being differentiated arrives dense
        data = RowSparse.whole(data)
    count, ids = data.shape[0], dense(indices).reshape(-1)
    ids = jnp.append(jnp.where((ids < 0) | (ids > count), count, ids), count).astype("int32")
    kept = unique_ids(ids, count, min(ids.size, count))
    return RowSparse(kept, data.rows_at(kept), data.shape)


@sparse_form("_copy", "BlockGrad")
def _same(data: Sparse) -> Sparse:
    return data


@sparse_form("zeros_like")
def _zeros_like(data: Sparse) -> Sparse:
    return jax.tree.map(jnp.asarray, FORMATS[data.stype].empty(data.shape, data.dtype))


@operator("_csr_rows", sparse=True, grows=True)
def csr_rows(data: Any, *, start: Index, count: int) -> Any:
    """`data[start : start + count]`."""
    if not isinstance(data, CSR):
        return jax.lax.dynamic_slice_in_dim(data, start, count)
    return CSR.from_entries(data.rows - start, data.columns, data.values, (count, data.shape[1]))


@sparse_form("slice", grows=True)
def _slice(data: Sparse, *, begin: Any, end: Any, step: Any) -> Any:
    if not isinstance(data, CSR) or any(each not in (None, 1) for each in step):
        return NotImplemented
    bounds = [*map(slice, begin, end), slice(None), slice(None)]
    rows, columns = (range(size)[cut] for size, cut in zip(data.shape, bounds, strict=False))
    moved = data.rows - rows.start, data.columns - columns.start
    return CSR.from_entries(*moved, data.values, (len(rows), len(columns)))


@sparse_form("Concat", grows=True)
def _concat(*data: Any, dim: int) -> Any:
    if dim not in (0, -2) or not all(isinstance(each, CSR) for each in data):
        return NotImplemented
    *starts, height = accumulate((each.shape[0] for each in data), initial=0)
    return CSR.from_entries(
        jnp.concatenate([each.rows + start for each, start in zip(data, starts, strict=True)]),
        jnp.concatenate([each.columns for each in data]),
        jnp.concatenate([each.values for each in data]),
        (height, data[0].shape[1]),
    )


@sparse_form("take", grows=True)
def _take(a: Any, indices: Any, *, axis: int, mode: str) -> Any:
    if not isinstance(a, CSR) or axis != 0 or indices.ndim != 1:
        return NotImplemented
    # Each wanted row is filled in once, densely, and then copied to wherever it is asked for.
    ids = positions(dense(indices), a.shape[0], mode)
    wanted = unique_ids(ids, a.shape[0], ids.size)
    place = jnp.minimum(jnp.searchsorted(wanted, a.rows), ids.size - 1)
    place = jnp.where(wanted[place] == a.rows, place, ids.size)
    rows = CSR(place, a.columns, a.values, (ids.size, a.shape[1])).todense()
    return CSR.from_dense(rows[jnp.searchsorted(wanted, ids)])


@operator("_contrib_getnnz", sparse=True, differentiable=False)
def getnnz(data: Any, *, axis: int | None = None, dtype: DType = INT64) -> Array:
    """How many entries a csr matrix stores: in all, in each column (axis 0) or in each row (1)."""
    matrix = converted(data, "csr")
    stored = (matrix.rows < matrix.shape[0]).astype("int32")
    if axis is None:
        return stored.sum().reshape(1)
    (axis,) = reduced_axes((axis,), 2, False)
    return jax.ops.segment_sum(stored, (matrix.columns, matrix.rows)[axis], matrix.shape[1 - axis])
