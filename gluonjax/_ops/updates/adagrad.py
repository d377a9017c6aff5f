"""Adagrad: its dense and sparse rules, and the one table that says which may run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from gluonjax._core.sparse import RowSparse, dense, stype_of
from gluonjax._ops.attributes import Real
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_shapes
from gluonjax._ops.table import operator
from gluonjax._ops.updates.common import LAZY, clipped, stored_like, update_rule


class Call(NamedTuple):
    """The storage types of an update's arrays, and its weight decay."""

    weight: str
    grad: str
    state: str
    wd: float


SPARSE_RULES: dict[str, Callable[[Call], bool]] = {
    "the gradient must be row_sparse": lambda call: call.grad == "row_sparse",
    "the weight must be dense or row_sparse": lambda call: call.weight in ("default", "row_sparse"),
    "the state must have the weight's storage type": lambda call: call.state == call.weight,
    "wd must be 0": lambda call: call.wd == 0,
}
"""What the sparse update needs. The first rule alone decides whether the optimizer chooses it."""


def takes_sparse_path(grad_stype: str) -> bool:
    return next(iter(SPARSE_RULES.values()))(Call("default", grad_stype, "default", 0))


def broken_rule(call: Call) -> str | None:
    """What is wrong with a sparse update, if anything."""
    broken = [rule for rule, holds in SPARSE_RULES.items() if not holds(call)]
    if not broken:
        return None
    found = f"weight={call.weight}, grad={call.grad}, state={call.state} and wd={call.wd:g}"
    return f"cannot run with {found}: {', and '.join(broken)}"


def sparse_steps(history: Array, grad: RowSparse, lr: Real, epsilon: Real) -> tuple[RowSparse, Array]:
    """What to add to the weight, and the new history."""
    history = history.at[grad.ids].add(jnp.square(grad.values).astype(history.dtype), mode="drop")
    # The new history is read: a read of the old one, unordered with the write, would copy all of it.
    seen = history.at[grad.ids].get(mode="clip")
    return grad.masked(-lr * grad.values / jnp.sqrt(seen + epsilon)), history


def add_rows(table: Array, rows: RowSparse) -> Array:
    return table.at[rows.ids].add(rows.values.astype(table.dtype), mode="drop")


@operator("_sparse_adagrad_update", state=("history",), shape=same_shape, sparse=True)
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
    """Adagrad on the rows of a row_sparse gradient. The other rows keep their bits."""
    if problem := broken_rule(Call(stype_of(weight), stype_of(grad), stype_of(history), wd)):
        raise ValueError(problem)
    g = grad.masked(clipped(rescale_grad * grad.values, clip_gradient))
    steps, new_history = sparse_steps(dense(history), g, lr, epsilon)
    return [stored_like(weight, add_rows(dense(weight), steps)), stored_like(history, new_history)]


LAZY["_sparse_adagrad_update"] = lambda *_: True


@update_rule("_dense_adagrad_update", state=("history",))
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
    """Adagrad with one history for each row of a matrix: that of the row's mean square."""
    g = clipped(rescale_grad * grad, clip_gradient)
    history = history + jnp.square(g).mean(1, keepdims=True)
    return [weight - lr * g / jnp.sqrt(history + epsilon), history]
