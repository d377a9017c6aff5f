"""Adagrad: its dense and sparse rules, and the one table that says which may run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from gluonjax._core.sparse import RowSparse, dense, stype_of
from gluonjax._ops.attributes import Real
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_shapes
from gluonjax._ops.table import operator
from gluonjax._ops.updates.common import clipped, stored_like, update_rule


class SparseUpdate(NamedTuple):
    """The storage types of an update's arrays, and its weight decay."""

    weight: str
    grad: str
    state: str
    wd: float


def takes_sparse_path(grad_stype: str) -> bool:
    return grad_stype == "row_sparse"


SPARSE_RULES: dict[str, Callable[[SparseUpdate], bool]] = {
    "the gradient must be row_sparse": lambda update: takes_sparse_path(update.grad),
    "the weight must be dense or row_sparse": lambda update: update.weight in ("default", "row_sparse"),
    "the state must have the weight's storage type": lambda update: update.state == update.weight,
    "wd must be 0": lambda update: update.wd == 0,
}
"""What the sparse update needs. The first rule alone decides whether the optimizer chooses it."""


def broken_rule(update: SparseUpdate) -> str | None:
    """What is wrong with a sparse update, if anything."""
    broken = [rule for rule, holds in SPARSE_RULES.items() if not holds(update)]
    if not broken:
        return None
    found = f"weight={update.weight}, grad={update.grad}, state={update.state} and wd={update.wd:g}"
    return f"cannot run with {found}: {', and '.join(broken)}"


def sparse_steps(history: Array, grad: RowSparse, lr: Real, epsilon: Real) -> tuple[RowSparse, Array]:
    """What to add to the weight, and the new history."""
    history = history.at[grad.ids].add(jnp.square(grad.values).astype(history.dtype), mode="drop")
    # The new history is read: a read of the old one, unordered with the write, would copy all of it.
    seen = history.at[grad.ids].get(mode="clip")
    return grad.masked(-lr * grad.values / jnp.sqrt(seen + epsilon)), history


def add_rows(table: Array, rows: RowSparse) -> Array:
    return table.at[rows.ids].add(rows.values.astype(table.dtype), mode="drop")


@operator("_sparse_adagrad_update", state=("history",), shape=same_shape, sparse=True, lazy=lambda *_: True)
def sparse_adagrad_update(
    weight: Any,
    grad: Any,
    history: Any,
    *,
    lr: Real,
    epsilon: Real = 1e-7,
    wd: float = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Any]:
    """Adagrad on the rows of a row_sparse gradient. The other rows keep their bits.

        g = clip(rescale_grad * grad)
        history += g**2
        weight -= lr * g / sqrt(history + epsilon)

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, which must be row-sparse.
        history: the sum of squared gradients, with the weight's shape and storage type. It is updated in
            place.
        lr: the learning rate.
        epsilon: a small number that keeps the divisor from being 0.
        wd: must be 0.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
    """
    if problem := broken_rule(SparseUpdate(stype_of(weight), stype_of(grad), stype_of(history), wd)):
        raise ValueError(problem)
    g = grad.masked(clipped(rescale_grad * grad.values, clip_gradient))
    steps, new_history = sparse_steps(dense(history), g, lr, epsilon)
    return [stored_like(weight, add_rows(dense(weight), steps)), stored_like(history, new_history)]


@update_rule("_dense_adagrad_update", state=("history",), in_mxnet=False)
def dense_adagrad_update(
    weight: Array,
    grad: Array,
    history: Array,
    *,
    lr: Real,
    epsilon: Real = 1e-7,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """history += g * g; weight -= lr * (g / sqrt(history + epsilon) + wd * weight)."""
    g = clipped(rescale_grad * grad, clip_gradient)
    history = history + jnp.square(g)
    return [weight - lr * (g / jnp.sqrt(history + epsilon) + wd * weight), history]


def _one_history_per_row(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([*inputs[:2], outputs[0]])
    inputs[0].has_shape((None, None))
    inputs[2].has_shape(((inputs[0].shape or ())[0], 1))


@update_rule(
    "_contrib_group_adagrad_update", state=("history",), lazy=lambda *_: True, shape=_one_history_per_row
)
def group_adagrad_update(
    weight: Array,
    grad: Array,
    history: Array,
    *,
    lr: Real,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    epsilon: Real = 1e-5,
) -> list[Array]:
    """Adagrad with one history for each row of a matrix: that of the row's mean square.

        g = clip(rescale_grad * grad)
        history += mean(g**2, axis=1, keepdims=True)
        weight -= lr * g / sqrt(history + epsilon)

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        history: (rows, 1). It is updated in place.
        lr: the learning rate.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
        epsilon: a small number that keeps the divisor from being 0.
    """
    g = clipped(rescale_grad * grad, clip_gradient)
    history = history + jnp.square(g).mean(1, keepdims=True)
    return [weight - lr * g / jnp.sqrt(history + epsilon), history]
