"""Matrix products."""

import math
from typing import Any, Literal

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.sparse import CSR, RowSparse, converted, dense, summed_by_segment
from gluonjax._ops.facts import Attrs, Facts, product
from gluonjax._ops.gathering import rows_of
from gluonjax._ops.table import Precision, operator

Stype = Literal["csr", "default", "row_sparse"]


def _contract(lhs: Array, rhs: Array, left: int, right: int, batch: range = range(0)) -> Array:
    if lhs.shape[left] != rhs.shape[right]:
        sizes = f"{lhs.shape[left]} and {rhs.shape[right]}"
        raise ValueError(f"the axes to multiply over have different sizes, {sizes}")
    return lax.dot_general(lhs, rhs, (((left,), (right,)), (tuple(batch), tuple(batch))))


def weighted_rows(matrix: CSR, table: Any, ids: Array) -> Array:
    """For each entry, its value times the row of `table` with its id."""
    return scaled_by_entries(matrix, rows_of(table, ids))


def scaled_by_entries(matrix: CSR, rows: Array) -> Array:
    """Each of `rows` times the value of its entry. Those of the padding are zero."""
    stored = jnp.expand_dims(matrix.rows < matrix.shape[0], range(1, rows.ndim))
    return jnp.where(stored, jnp.expand_dims(matrix.values, range(1, rows.ndim)) * rows, 0)


def _sparse_product(lhs: Any, rhs: Any, transpose_a: bool, transpose_b: bool) -> Any:
    if isinstance(lhs, CSR) and not transpose_b and not isinstance(rhs, CSR):
        if lhs.shape[not transpose_a] != rhs.shape[0]:
            raise ValueError("the axes to multiply over have different sizes")
        if transpose_a:
            return RowSparse.from_rows(lhs.columns, weighted_rows(lhs, rhs, lhs.rows), lhs.shape[1])
        return summed_by_segment(weighted_rows(lhs, rhs, lhs.columns), lhs.rows, lhs.shape[0])
    if isinstance(rhs, CSR) and isinstance(lhs, Array) and lhs.ndim == 2 and not transpose_a:
        product = dense(_sparse_product(rhs, lhs.T, not transpose_b, False)).T
        reached = (
            jnp.zeros(product.shape[1], bool)
            .at[rhs.rows if transpose_b else rhs.columns]
            .set(True, mode="drop")
        )
        return CSR.from_dense(product, jnp.broadcast_to(reached, product.shape))
    return NotImplemented


def _sparse_dot(lhs: Any, rhs: Any, *, transpose_a: bool, transpose_b: bool, forward_stype: Any) -> Any:
    product = _sparse_product(lhs, rhs, transpose_a, transpose_b)
    return (
        product if product is NotImplemented or forward_stype is None else converted(product, forward_stype)
    )


def _dot_reads_rows(attrs: Attrs, lhs_is_csr: bool) -> bool:
    return lhs_is_csr and not (attrs["transpose_a"] or attrs["transpose_b"])


@operator("dot", sparse=_sparse_dot, reads_rows=_dot_reads_rows, precision=Precision.HALF)
def dot(
    lhs: Array,
    rhs: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    forward_stype: Stype | None = None,
) -> Array:
    """Sum over the last axis of `lhs` and the first of `rhs`; transposing takes the other end.

    For matrices this is their product, and for vectors their inner product, of shape (1,). A csr matrix times
    a dense one is dense, and with `transpose_a` row-sparse. A dense matrix times a csr one is csr.

    Args:
        lhs: (..., k).
        rhs: (k, ...). The result has the other axes of `lhs`, and then those of `rhs`.
        transpose_a: whether to sum over the first axis of `lhs` instead.
        transpose_b: whether to sum over the last axis of `rhs` instead.
        forward_stype: the storage type of the result: "default", "csr" or "row_sparse". By default it follows
            from the inputs.

    >>> from gluonjax import nd
    >>> nd.dot(nd.array([[1, 2]]), nd.array([[3], [4]])).asnumpy().tolist()
    [[11.0]]
    """
    left, right = 0 if transpose_a else lhs.ndim - 1, rhs.ndim - 1 if transpose_b else 0
    return converted(jnp.atleast_1d(_contract(lhs, rhs, left, right)), forward_stype or "default")


def _sparse_matmul(lhs: Any, rhs: Any) -> Any:
    return _sparse_product(lhs, rhs, False, False) if rhs.ndim < 3 else NotImplemented


@operator(
    "_matmul",
    sparse=_sparse_matmul,
    reads_rows=lambda attrs, lhs_is_csr: lhs_is_csr,
    precision=Precision.HALF,
    in_mxnet=False,
)
def matmul(lhs: Array, rhs: Array) -> Array:
    """`lhs @ rhs`, by NumPy's rules."""
    return jnp.atleast_1d(jnp.matmul(lhs, rhs))


@operator("batch_dot", precision=Precision.HALF)
def batch_dot(
    lhs: Array,
    rhs: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    forward_stype: Stype | None = None,
) -> Array:
    """Matrix products over the last two axes, for each position on the leading ones.

    Args:
        lhs, rhs: (batch, ..., m, k) and (batch, ..., k, n) after any transposing, with the same leading
            sizes.
        transpose_a, transpose_b: whether the last two axes of `lhs`, or of `rhs`, are exchanged first.
        forward_stype: the storage type of the result: "default", "csr" or "row_sparse". By default it follows
            from the inputs.

    >>> from gluonjax import nd
    >>> nd.batch_dot(nd.ones((5, 2, 3)), nd.ones((5, 3, 4))).shape
    (5, 2, 4)
    """
    if lhs.ndim < 3 or lhs.shape[:-2] != rhs.shape[:-2]:
        raise ValueError("both inputs need at least three axes, and the same leading sizes")
    rank = lhs.ndim
    products = _contract(lhs, rhs, rank - 1 - transpose_a, rank - 2 + transpose_b, range(rank - 2))
    return converted(products, forward_stype or "default")


def _fully_connected_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, weight, output, units = inputs[0], inputs[1], outputs[0], attrs["num_hidden"]
    weight.has_shape((units, None))
    for bias in inputs[2:]:
        bias.has_shape((units,))
    if data.shape is None:
        return
    leading = 1 if attrs["flatten"] else len(data.shape) - 1
    features, taken = product(data.shape[leading:]), (weight.shape or ())[1]
    if features is not None and taken is not None and features != taken:
        raise ValueError(
            f"the weight takes {taken} features, but the input has {features}. "
            "Use a separate layer for inputs of another width"
        )
    weight.has_shape((units, features))
    output.has_shape((*data.shape[:leading], units))
    data.has_shape((*(output.shape or ())[:leading], *data.shape[leading:]))


def feature_rows(data: Array, flatten: bool) -> Array:
    """The input of FullyConnected, with the features on its last axis."""
    return data.reshape(data.shape[0], math.prod(data.shape[1:])) if flatten else data


@operator(
    "FullyConnected",
    optional={"bias": lambda a: not a["no_bias"]},
    shape=_fully_connected_shape,
    precision=Precision.HALF,
    keeps_samples_apart=True,
)
def fully_connected(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    num_hidden: int,
    no_bias: bool = False,
    flatten: bool = True,
) -> Array:
    """`data @ weight.T + bias`, over all axes but the first or, without `flatten`, the last.

    Args:
        data: (batch, ...), or without `flatten` (..., features).
        weight: (num_hidden, features).
        bias: (num_hidden,).
        num_hidden: the number of outputs for each sample.
        no_bias: if true, no `bias` is given or added.
        flatten: if true, all axes but the first are the features, and the result is (batch, num_hidden). If
            not, only the last is, and the result is (..., num_hidden).

    >>> from gluonjax import nd
    >>> nd.FullyConnected(nd.ones((2, 3, 4)), nd.ones((5, 12)), nd.zeros(5), num_hidden=5).shape
    (2, 5)
    """
    rows = feature_rows(data, flatten)
    output = _contract(rows, weight, rows.ndim - 1, 1)
    return output if bias is None else output + bias
