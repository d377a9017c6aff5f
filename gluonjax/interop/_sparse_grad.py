"""`jax.value_and_grad` with row-sparse gradients, found by reading the function's jaxpr."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core import jaxprs
from gluonjax._core.sparse import RowSparse


class _Table(NamedTuple):
    """Stands in the interpreter for a parameter that is only looked up in."""

    position: int
    value: Array


def _called(equation: Any) -> Any:
    """The jaxpr of a call whose derivative is that of its body, if the equation is one."""
    if equation.primitive.name == "custom_jvp_call":  # our operators' lookup in a 16-bit table is such a call
        body = equation.params["call_jaxpr"]
        return body if body.jaxpr.debug_info.func_name == "narrow_gather" else None
    return equation.params["jaxpr"] if equation.primitive.name == "jit" else None


def _reads_rows(equation: Any) -> bool:
    if equation.primitive.name != "gather":
        return False
    axes, shape = equation.params["dimension_numbers"], equation.invars[0].aval.shape
    rank = len(equation.outvars[0].aval.shape)
    return (
        axes.start_index_map == axes.collapsed_slice_dims == (0,)
        and not axes.operand_batching_dims
        and axes.offset_dims == tuple(range(rank - len(shape) + 1, rank))
        and tuple(equation.params["slice_sizes"]) == (1, *shape[1:])
    )


def _lookups(jaxpr: Any, table: Any) -> int | None:
    """How many lookups read a variable, or None if anything else does."""
    if any(result is table for result in jaxpr.outvars):
        return None
    count = 0
    for equation in jaxpr.eqns:
        for place in (at for at, operand in enumerate(equation.invars) if operand is table):
            if (inner := _called(equation)) is not None:
                found = _lookups(inner.jaxpr, inner.jaxpr.invars[place])
            else:
                found = 1 if place == 0 and _reads_rows(equation) else None
            if found is None:
                return None
            count += found
    return count


def _interpret(
    closed: Any, arguments: Sequence[Any], look_up: Callable[[_Table, Array, Array, Any], Array]
) -> list[Any]:
    """Evaluate a jaxpr, passing the result of each lookup in a `_Table` through `look_up`."""
    jaxpr = closed.jaxpr
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *arguments], strict=True))

    def read(operand: Any) -> Any:
        return operand.val if isinstance(operand, jaxprs.Literal) else values[operand]

    for equation in jaxpr.eqns:
        operands, primitive = [read(each) for each in equation.invars], equation.primitive
        if not any(isinstance(each, _Table) for each in operands):
            results = primitive.bind(*operands, **primitive.get_bind_params(equation.params))
            results = results if primitive.multiple_results else [results]
        elif (inner := _called(equation)) is not None:
            results = _interpret(inner, operands, look_up)
        else:
            table, ids = operands
            rows = primitive.bind(table.value, ids, **equation.params)
            results = [look_up(table, ids, rows, equation.params["mode"])]
        values.update(zip(equation.outvars, results, strict=True))
    return [read(each) for each in jaxpr.outvars]


def value_and_sparse_grad(fun: Callable[..., Any], has_aux: bool = False) -> Callable[..., Any]:
    """Like `jax.value_and_grad`, for the first argument, but with `RowSparse` gradients for tables.

    A table is an array among the parameters that `fun` reads only by rows, as `table[ids]` and
    `jnp.take(table, ids, axis=0)` do. One that is also used otherwise, or that is passed into a loop
    or a branch, gets a dense gradient.

    Args:
        fun: a function of the parameters, and of any more arguments, that gives a scalar.
        has_aux: whether it gives a pair of that scalar and anything else instead.

    >>> import jax.numpy as jnp
    >>> loss = lambda params, ids: params["table"][ids].sum()
    >>> _, grads = value_and_sparse_grad(loss)({"table": jnp.ones((1000, 2))}, jnp.array([7, 3, 7]))
    >>> grads["table"].indices.tolist(), grads["table"].values.tolist()
    ([3, 7, 1000], [[1.0, 1.0], [2.0, 2.0], [0.0, 0.0]])
    """

    @functools.wraps(fun)
    def value_and_grad(params: Any, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        leaves, tree = jax.tree.flatten(params)
        closed, shapes = jax.make_jaxpr(lambda p: fun(p, *args, **kwargs), return_shape=True)(params)
        is_table = [bool(_lookups(closed.jaxpr, each)) for each in closed.jaxpr.invars]

        def run(others: Sequence[Any], probes: Iterator[Any]) -> tuple[list[Any], list[Any], list[int]]:
            reads, owners = [], []

            def look_up(table: _Table, ids: Array, rows: Array, mode: Any) -> Array:
                clips = mode == lax.GatherScatterMode.CLIP
                reads.append((jnp.clip(ids, 0, len(table.value) - 1) if clips else ids, rows))
                owners.append(table.position)
                return rows + next(probes, 0)

            arguments = [_Table(at, leaves[at]) if is_table[at] else each for at, each in enumerate(others)]
            return _interpret(closed, arguments, look_up), reads, owners

        others = [None if table else leaf for table, leaf in zip(is_table, leaves, strict=True)]
        layout = jax.eval_shape(lambda: run(others, iter(()))[1])
        found: list[int] = []

        # The gradient of a zero that is added to a lookup's result is that of the rows it read.
        def objective(others: Sequence[Any], probes: Sequence[Any]) -> tuple[Any, Any]:
            results, reads, found[:] = run(others, iter(probes))
            value = jax.tree.unflatten(jax.tree.structure(shapes), results)
            return value[0] if has_aux else value, (value, [ids for ids, _ in reads])

        zeros = [jnp.zeros(rows.shape, rows.dtype) for _, rows in layout]
        (grads, rows), (value, ids) = jax.grad(objective, (0, 1), has_aux=True)(others, zeros)
        for at in set(found):
            own = [each for each, owner in enumerate(found) if owner == at]
            height, *row_shape = leaves[at].shape
            all_ids = jnp.concatenate([ids[each].reshape(-1) for each in own])
            all_rows = jnp.concatenate([rows[each].reshape(-1, *row_shape) for each in own])
            grads[at] = RowSparse.from_rows(all_ids, all_rows, height)
        return value, jax.tree.unflatten(tree, grads)

    return value_and_grad
