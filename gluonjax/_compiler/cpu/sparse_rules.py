"""Which work on sparse arrays takes a loop in C. `has_rows` builds those loops, and so is asked last."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax import Array

from gluonjax._compiler.cpu.ffi import sparse_sums
from gluonjax._compiler.cpu.ffi.calls import with_gradient_of
from gluonjax._compiler.cpu.ffi.lazy_updates import update_in_c
from gluonjax._compiler.cpu.ffi.rows import MANY_IDS
from gluonjax._compiler.cpu.ordering import distinct_ids
from gluonjax._compiler.cpu.updates import apply_in_runs, is_whole, rows_to_update
from gluonjax._core.sparse import CSR, RowSparse, dense
from gluonjax._ops import Operator
from gluonjax._ops.facts import Attrs

Plain = Callable[[list[Any], Attrs], list[Any]]
"""Applies the operator to sparse inputs, with these attributes."""


def _suit_c(count: Any, arrays: Sequence[Any]) -> bool:
    """For arrays of which `count` rows are read."""
    is_many = isinstance(count, int) and count >= MANY_IDS
    return is_many and all(each.dtype == np.float32 and 0 not in each.shape for each in arrays)


def _is_product(op: Operator, inputs: Sequence[Any], attrs: Attrs) -> bool:
    """Whether it is a CSR matrix times a table that has all its rows, and gives a dense array."""
    if op.name not in ("dot", "_matmul", "_dot_square_sum") or any(attrs.values()):
        return False
    matrix, table = inputs
    return (
        isinstance(matrix, CSR) and is_whole(table) and table.ndim <= 2 and matrix.shape[1] == table.shape[0]
    )


def apply_to_sparse(
    op: Operator, inputs: list[Any], attrs: Attrs, plain: Plain, has_rows: Callable[[], bool]
) -> list[Any]:
    if op.lazy and op.lazy(attrs, inputs[0]):
        return _update_lazily(op, inputs, attrs, plain, has_rows)
    if not (_is_product(op, inputs, attrs) and _suit_c(inputs[0].capacity, inputs) and has_rows()):
        return plain(inputs, attrs)

    def in_c(matrix: CSR, table: Any) -> list[Array]:
        sums = sparse_sums.product(matrix, dense(table), squares := op.name == "_dot_square_sum")
        return [sums.sum(1, keepdims=True) if squares else sums]

    return with_gradient_of(lambda *given: plain(list(given), attrs), in_c)(*inputs)


def _update_lazily(
    op: Operator, inputs: list[Any], attrs: Attrs, plain: Plain, has_rows: Callable[[], bool]
) -> list[Any]:
    def in_runs(arrays: list[Any], numbers: Attrs) -> list[Any]:
        return apply_in_runs(lambda run: plain(run, {**attrs, **numbers}), arrays)

    def in_c(arrays: list[Any], numbers: Attrs) -> list[Any]:
        return update_in_c(lambda elements: op.apply(elements, {**attrs, **numbers}), arrays)

    suits_c = op.flattens and _suit_c(rows_to_update(inputs), inputs) and has_rows()
    update = with_gradient_of(in_runs, in_c) if suits_c else in_runs
    return update(inputs, {name: attrs[name] for name in op.runtime})


def merged_rows(ids: Array, rows: Array, height: int, has_rows: Callable[[], bool]) -> RowSparse:
    """What `RowSparse.from_rows` gives, for int32 ids."""

    def plain(ids: Array, rows: Array) -> RowSparse:
        return RowSparse.from_rows(ids, rows, height, distinct=distinct_ids)

    if _suit_c(ids.size, [rows]) and 0 < height <= sparse_sums.MOST_ROWS_FOR_AN_ID * ids.size and has_rows():
        return with_gradient_of(plain, lambda ids, rows: sparse_sums.merged(ids, rows, height))(ids, rows)
    return plain(ids, rows)
