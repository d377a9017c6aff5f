"""Matrix products."""

import math
from typing import Literal

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.sparse import converted
from gluonjax._ops.facts import Attrs, Facts, product
from gluonjax._ops.table import operator

Stype = Literal["csr", "default", "row_sparse"]


def _contract(lhs: Array, rhs: Array, left: int, right: int, batch: range = range(0)) -> Array:
    if lhs.shape[left] != rhs.shape[right]:
        sizes = f"{lhs.shape[left]} and {rhs.shape[right]}"
        raise ValueError(f"the axes to multiply over have different sizes, {sizes}")
    return lax.dot_general(lhs, rhs, (((left,), (right,)), (tuple(batch), tuple(batch))))


@operator("dot")
def dot(
    lhs: Array,
    rhs: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    forward_stype: Stype | None = None,
) -> Array:
    """Sum over the last axis of `lhs` and the first of `rhs`; transposing takes the other end."""
    left, right = 0 if transpose_a else lhs.ndim - 1, rhs.ndim - 1 if transpose_b else 0
    return converted(jnp.atleast_1d(_contract(lhs, rhs, left, right)), forward_stype or "default")


@operator("batch_dot")
def batch_dot(
    lhs: Array,
    rhs: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    forward_stype: Stype | None = None,
) -> Array:
    """Matrix products over the last two axes, for each position on the leading ones."""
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


@operator("FullyConnected", optional={"bias": lambda a: not a["no_bias"]}, shape=_fully_connected_shape)
def fully_connected(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    num_hidden: int,
    no_bias: bool = False,
    flatten: bool = True,
) -> Array:
    """`data @ weight.T + bias`, over all axes but the first or, without `flatten`, the last."""
    rows = feature_rows(data, flatten)
    output = _contract(rows, weight, rows.ndim - 1, 1)
    return output if bias is None else output + bias
