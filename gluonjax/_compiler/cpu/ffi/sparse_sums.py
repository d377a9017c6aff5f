"""A CSR matrix times a table, and the sums of rows that have equal ids, by `sparse_sums.h`."""

import math

import jax
import numpy as np
from jax import Array

from gluonjax._compiler.cpu.ffi.calls import call
from gluonjax._compiler.cpu.ffi.rows import threads_for
from gluonjax._core.sparse import CSR, RowSparse

_IDS_IN_SET, _FLOATS_IN_SET = 64, 4
MOST_ROWS_FOR_AN_ID = 256
"""Merging has a bit for each of the table's rows, so on a larger table it would cost more than the ids do."""


def product(matrix: CSR, table: Array, squares: bool) -> Array:
    """`matrix @ table`, or with the squares of the table's elements. It has no gradient."""
    samples, width = matrix.shape[0], math.prod(table.shape[1:])
    plan = [threads_for(matrix.capacity, width), matrix.capacity, samples, len(table), width, squares]
    operands = [table, matrix.rows, matrix.columns, matrix.values]
    return call("sparse_product", [(samples, *table.shape[1:])], operands, plan, ids_at=(1, 2))[0]


def merged(ids: Array, rows: Array, height: int) -> RowSparse:
    """`RowSparse.from_rows`, without a gradient."""
    capacity, row = min(ids.size, height), rows.shape[1:]
    sets = (math.ceil(height / _IDS_IN_SET), _FLOATS_IN_SET)
    results = jax.ShapeDtypeStruct((capacity,), np.int32), (capacity, *row), sets
    plan = [ids.size, height, math.prod(row), capacity]
    distinct, sums, _ = call("rows_merge", results, [ids, rows], plan, ids_at=(0,))
    return RowSparse(distinct, sums, (height, *row))
