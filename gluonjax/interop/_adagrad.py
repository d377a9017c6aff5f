"""MXNet's Adagrad as an optax transformation that takes row-sparse gradients."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.errors import MXNetError
from gluonjax._core.sparse import RowSparse, stype_of
from gluonjax._ops.updates.adagrad import SparseUpdate, add_rows, broken_rule, sparse_steps, takes_sparse_path
from gluonjax._ops.updates.common import clipped


class AdagradState(NamedTuple):
    steps: Array
    history: Any


def _is_sparse(node: Any) -> bool:
    return isinstance(node, RowSparse)


def adagrad(
    learning_rate: float | Callable[[Array], Any] = 0.01,
    eps: float = 1e-7,
    wd: float = 0.0,
    clip_gradient: float | None = None,
) -> Any:
    """MXNet's Adagrad as an optax transformation, which also takes `RowSparse` gradients.

        history += g * g
        weight -= learning_rate * (g / sqrt(history + eps) + wd * weight)

    A `RowSparse` gradient gives a `RowSparse` update for `apply_updates`.

    Args:
        learning_rate: a number, or an optax schedule.
        eps: keeps the root away from zero.
        wd: the weight decay, which must be 0 for a `RowSparse` gradient.
        clip_gradient: if it is given, each element of g is kept within plus or minus this.
    """
    import optax  # slow to import

    bound = -1.0 if clip_gradient is None else clip_gradient

    def init(params: Any) -> AdagradState:
        return AdagradState(jnp.zeros((), "int32"), jax.tree.map(jnp.zeros_like, params))

    def update(grads: Any, state: AdagradState, params: Any = None) -> tuple[Any, AdagradState]:
        if wd and params is None:
            raise ValueError("adagrad with weight decay needs the parameters: update(grads, state, params).")
        lr = learning_rate(state.steps) if callable(learning_rate) else learning_rate

        def step(grad: Any, history: Array, weight: Any) -> tuple[Any, Array]:
            if not takes_sparse_path(stype_of(grad)):
                g = clipped(grad, bound).astype(grad.dtype)
                history = history + jnp.square(g)
                return -lr * (g / jnp.sqrt(history + eps) + wd * weight), history
            if problem := broken_rule(SparseUpdate("default", grad.stype, "default", wd)):
                raise MXNetError(f"adagrad_update {problem}.")
            return sparse_steps(history, grad.with_values(clipped(grad.values, bound)), lr, eps)

        leaves, tree = jax.tree.flatten(grads, is_leaf=_is_sparse)
        weights = jax.tree.leaves(params) if wd else [0] * len(leaves)
        results = [step(*each) for each in zip(leaves, jax.tree.leaves(state.history), weights, strict=True)]
        updates, history = (jax.tree.unflatten(tree, [each[part] for each in results]) for part in (0, 1))
        return updates, AdagradState(state.steps + 1, history)

    update.takes_row_sparse = True  # type: ignore[attr-defined]
    return optax.GradientTransformation(init, update)


def apply_updates(params: Any, updates: Any) -> Any:
    """The tree `params` plus the tree `updates`, as in `optax.apply_updates`.

    A `RowSparse` update changes only its rows: in place, if the parameters are donated.
    """

    def apply(param: Array, update: Any) -> Array:
        return add_rows(param, update) if _is_sparse(update) else (param + update).astype(param.dtype)

    return jax.tree.map(apply, params, updates)
