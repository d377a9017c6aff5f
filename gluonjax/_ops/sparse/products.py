"""Lookups and matrix products with sparse operands, and the rows of their tables' gradients."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import INT32
from gluonjax._core.sparse import CSR, RowSparse, converted, dense
from gluonjax._ops.facts import Attrs, same_shape
from gluonjax._ops.gathering import positions
from gluonjax._ops.sparse.storage import sparse_form
from gluonjax._ops.table import OPERATORS, Operator, operator

EMBEDDING, DOT = OPERATORS["Embedding"], OPERATORS["dot"]
SPARSE_EMBEDDING = OPERATORS["_contrib_SparseEmbedding"] = Operator(
    "_contrib_SparseEmbedding", EMBEDDING.function, shape=EMBEDDING.shape, dtype=EMBEDDING.dtype
)


def _rows(table: Any, ids: Array) -> Array:
    return table.rows_at(ids) if isinstance(table, RowSparse) else dense(table).at[ids].get(mode="clip")


@sparse_form("Embedding", "_contrib_SparseEmbedding")
def _embedding(data: Any, weight: Any, **attrs: Any) -> Array:
    return _rows(weight, positions(dense(data), weight.shape[0]))


def _weighted_rows(matrix: CSR, table: Any, ids: Array) -> Array:
    """For each entry, its value times the row of `table` with its id."""
    rows = _rows(table, ids)
    stored = jnp.expand_dims(matrix.rows < matrix.shape[0], range(1, rows.ndim))
    return jnp.where(stored, jnp.expand_dims(matrix.values, range(1, rows.ndim)) * rows, 0)


def sparse_dot(lhs: Any, rhs: Any, transpose_a: bool, transpose_b: bool) -> Any:
    if isinstance(lhs, CSR) and not transpose_b and not isinstance(rhs, CSR):
        if lhs.shape[not transpose_a] != rhs.shape[0]:
            raise ValueError("the axes to multiply over have different sizes")
        if transpose_a:
            return RowSparse.from_rows(lhs.columns, _weighted_rows(lhs, rhs, lhs.rows), lhs.shape[1])
        return jax.ops.segment_sum(_weighted_rows(lhs, rhs, lhs.columns), lhs.rows, lhs.shape[0])
    if isinstance(rhs, CSR) and isinstance(lhs, jax.Array) and lhs.ndim == 2 and not transpose_a:
        product = dense(sparse_dot(rhs, lhs.T, not transpose_b, False)).T
        reached = (
            jnp.zeros(product.shape[1], bool)
            .at[rhs.rows if transpose_b else rhs.columns]
            .set(True, mode="drop")
        )
        return CSR.from_dense(product, jnp.broadcast_to(reached, product.shape))
    return NotImplemented


@sparse_form("dot")
def _dot(lhs: Any, rhs: Any, *, transpose_a: bool, transpose_b: bool, forward_stype: Any) -> Any:
    product = sparse_dot(lhs, rhs, transpose_a, transpose_b)
    return (
        product if product is NotImplemented or forward_stype is None else converted(product, forward_stype)
    )


def reads_rows(op: Operator | None, attrs: Attrs, first_is_csr: bool) -> bool:
    """Whether a node only reads rows of its second input, which then gets a row-sparse gradient."""
    if op is DOT:
        return first_is_csr and not (attrs["transpose_a"] or attrs["transpose_b"])
    return op is SPARSE_EMBEDDING or (op is EMBEDDING and attrs["sparse_grad"])


@operator(
    "_lookup_ids",
    differentiable=False,
    shape=same_shape,
    dtype=lambda attrs, inputs, outputs: outputs[0].has_dtype(INT32),
)
def lookup_ids(data: Array, *, rows: int) -> Array:
    """The rows that a lookup reads, counted from 1, so that the zeros of a skipped one mean none."""
    return positions(data, rows) + 1


def gradient_rows(key: Any, output_gradient: Array, table_shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The ids that a lookup read, given its key, and what each adds to the table's gradient."""
    if isinstance(key, CSR):
        return key.columns, _weighted_rows(key, output_gradient, key.rows)
    return key.reshape(-1) - 1, output_gradient.reshape(-1, *table_shape[1:])
