"""Operators that stand for a part of a graph, which a backend lowers or the backward pass repeats."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero

from gluonjax._core.sparse import dense
from gluonjax._ops.attributes import Ints, Opaque
from gluonjax._ops.differentiation import Subgraph
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.requirements import threaded, tracing, tracing_with
from gluonjax._ops.table import operator


def _as_its_subgraph(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    attrs["subgraphs"][0](inputs, outputs)


@operator(
    "_partition",
    runs_users_code=True,
    outputs=lambda attrs: attrs["count"],
    shape=_as_its_subgraph,
    dtype=_as_its_subgraph,
    in_mxnet=False,
)
def partition(*inputs: Array, count: int, lower: Opaque, subgraphs: Sequence[Subgraph]) -> list[Any]:
    """What `lower` makes of the inputs, given the subgraph's own lowering."""
    if tracing.flag is not None:  # only for its checks, which could not leave a `jit` or a loop in `lower`
        subgraphs[0](inputs)
    with tracing_with(flag=None):
        return list(lower(subgraphs[0], [dense(each) for each in inputs]))


@operator(
    "_recompute",
    outputs=lambda attrs: attrs["count"],
    shape=_as_its_subgraph,
    dtype=_as_its_subgraph,
    guess=_as_its_subgraph,
    in_mxnet=False,
)
def recompute(*inputs: Array, count: int, data: Ints, subgraphs: Sequence[Subgraph]) -> list[Any]:
    """The subgraph's outputs. Its backward pass keeps only the inputs, and computes the rest again.

    On a CPU, XLA undoes `jax.checkpoint`: it drops the barriers, and merges or hoists what is repeated. So
    here the inputs at the positions `data` seem to depend on the gradient that arrives.
    """
    closed, shapes = jax.make_jaxpr(threaded(subgraphs[0]), return_shape=True)(tracing.flag, list(inputs))
    leaves, tree = jax.tree.flatten([closed.consts, tracing.flag, list(inputs)])

    def run(*values: Any) -> list[Any]:
        consts, *arguments = jax.tree.unflatten(tree, values)
        return jax.core.eval_jaxpr(closed.jaxpr, consts, *jax.tree.leaves(arguments))

    def forward(*values: Any) -> tuple[list[Any], Any]:
        plain = [each.value for each in values]
        return run(*plain), (plain, {at: () for at, each in enumerate(values) if each.perturbed})

    def backward(saved: Any, heads: Sequence[Any]) -> tuple[Any, ...]:
        (consts, flag, own), varying = jax.tree.unflatten(tree, saved[0]), list(saved[1])
        given = {at: head for at, head in enumerate(heads) if not isinstance(head, SymbolicZero)}
        never = sum((head.reshape(-1)[:1] > jnp.inf).sum() for head in given.values()) > 0
        for at in data:
            own[at] = jax.tree.map(lambda array: jnp.where(never, jnp.zeros_like(array), array), own[at])
        values = jax.tree.leaves([consts, flag, own])

        def of_varying(*chosen: Any) -> dict[int, Any]:
            results = run(*(dict(enumerate(values)) | dict(zip(varying, chosen, strict=True))).values())
            return {at: results[at] for at in given}

        found = dict(
            zip(varying, jax.vjp(of_varying, *(values[at] for at in varying))[1](given), strict=True)
        )
        return tuple(map(found.get, range(len(values))))

    function = jax.custom_vjp(run)
    function.defvjp(forward, backward, symbolic_zeros=True)
    flag, results = jax.tree.unflatten(jax.tree.structure(shapes), function(*leaves))
    tracing.flag = jax.lax.stop_gradient(flag)
    return results
