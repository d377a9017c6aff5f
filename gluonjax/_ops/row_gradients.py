"""The ids that a lookup read, and the rows that they add to its table's gradient."""

from typing import Any, Literal

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import INT32, INT32_MAX, INT64
from gluonjax._core.errors import BadIndex
from gluonjax._core.sparse import CSR, dense
from gluonjax._ops.facts import Attrs, Facts, same_shape
from gluonjax._ops.gathering import check_countable, in_range, positions, rows_of
from gluonjax._ops.linear import weighted_rows
from gluonjax._ops.requirements import Requirement, require
from gluonjax._ops.table import operator


@operator(
    "_lookup_ids",
    differentiable=False,
    shape=same_shape,
    dtype=lambda attrs, inputs, outputs: outputs[0].has_dtype(INT32),
    in_mxnet=False,
)
def lookup_ids(data: Array, *, rows: int) -> Array:
    """A lookup's ids, counted from 1, so that the zeros of a skipped one mean none. Negative ones stay."""
    check_countable(data.dtype, rows)
    ids = (jnp.clip(data, -INT32_MAX, INT32_MAX) if data.dtype == INT64 else data).astype(INT32)
    return jnp.where(ids < 0, ids, jnp.minimum(ids, INT32_MAX - 1) + 1)


@operator(
    "_row_ids",
    differentiable=False,
    shape=same_shape,
    dtype=lambda attrs, inputs, outputs: outputs[0].has_dtype(INT32),
    checks=lambda attrs: attrs["mode"] in ("raise", "index"),
    in_mxnet=False,
)
def row_ids(data: Array, *, rows: int, mode: Literal["clip", "index", "raise", "wrap"]) -> Array:
    """The rows that `take` reads in one of its modes. With `index`, negative ids count from the end."""
    if mode in ("raise", "index"):
        data = in_range(data, rows, 0, from_end=mode == "index")
    return positions(data, rows, "clip" if mode == "clip" else "wrap")


def _rows_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if inputs[0].shape is not None and inputs[1].shape is not None:
        outputs[0].has_shape((*inputs[0].shape, *inputs[1].shape[1:]))


@operator(
    "_rows", shape=_rows_shape, any_dtype=["ids"], sparse=True, reads_rows=lambda *_: True, in_mxnet=False
)
def rows_at(ids: Any, table: Any) -> Array:
    """The rows of a table of any rank, whose gradient is row-sparse."""
    return rows_of(table, dense(ids))


def require_ids(key: Array, rows: int) -> None:
    """`key` comes from `lookup_ids`."""
    problem = f"id {{}} is out of bounds for a table of {rows} rows, whose gradient is row-sparse."
    require(Requirement(problem, BadIndex), (key < 0) | (key > rows), jnp.where(key < 0, key, key - 1))


def gradient_rows(key: Any, output_gradient: Array, table_shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The ids that a lookup read, given its key, and what each adds to the table's gradient."""
    if isinstance(key, CSR):
        return key.columns, weighted_rows(key, output_gradient, key.rows)
    return key.reshape(-1) - 1, output_gradient.reshape(-1, *table_shape[1:])
