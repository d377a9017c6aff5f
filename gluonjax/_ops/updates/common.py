"""What update operators share: clipping, sparse inputs, and their mixed-precision twins."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.platforms import for_accelerator
from gluonjax._core.public import like
from gluonjax._core.sparse import RowSparse, converted, dense, stype_of
from gluonjax._ops.attributes import Opaque, Real
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_dtypes
from gluonjax._ops.table import OPERATORS, Function, Laziness, operator


def clipped(grad: Array, bound: Real) -> Array:
    """`grad` limited to [-bound, bound]. A negative bound means none."""
    limit = jnp.where(bound >= 0, bound, jnp.inf)
    return jnp.where(grad > limit, limit, jnp.where(grad < -limit, -limit, grad))  # `clip` would need fences


def if_asked(attrs: Attrs, weight: Any) -> bool:
    return bool(attrs["lazy_update"])


def stored_like(old: Any, new: Array) -> Any:
    """An updated weight or state keeps its storage type. A row-sparse one then stores every row."""
    new = new.astype(old.dtype)
    return RowSparse.whole(new) if isinstance(old, RowSparse) else converted(new, stype_of(old))


def _on_rows(rule: Callable[..., Any], tables: Sequence[Array], grad: RowSparse) -> list[Array]:
    """Apply a rule to the rows that the gradient has. The others keep their bits."""
    rows = [table.at[grad.ids].get(mode="clip") for table in tables]

    # All reads must end before any write: XLA would copy a table to read it beside one. A branch on
    # the data is something that it cannot fuse across.
    def updated() -> list[Array]:
        return [new.astype(old.dtype) for new, old in zip(rule(*rows), rows, strict=True)]

    if for_accelerator():  # there the host would wait for the branch
        results = lax.optimization_barrier(updated())
    else:
        results = lax.cond(grad.ids[0] < grad.shape[0], updated, lambda: rows)
    return [table.at[grad.ids].set(new, mode="drop") for table, new in zip(tables, results, strict=True)]


def with_sparse_inputs(function: Callable[..., Any], lazy: Laziness | None) -> Callable[..., Any]:
    def update(weight: Any, grad: Any, *states: Any, **attrs: Any) -> list[Any]:
        def rule(gradient: Array, *arrays: Array) -> Sequence[Array]:
            result = function(arrays[0], gradient, *arrays[1:], **attrs)
            return result if isinstance(result, list) else [result]

        tables = [dense(each) for each in (weight, *states)]
        if isinstance(grad, RowSparse) and lazy is not None and lazy(attrs, weight):
            results = _on_rows(lambda *rows: rule(grad.values, *rows), tables, grad)
        else:
            results = list(rule(dense(grad), *tables))
        return [stored_like(*pair) for pair in zip((weight, *states), results, strict=True)]

    return update


def update_rule(
    name: str, *, state: Sequence[str] = (), lazy: Laziness | None = None, twin: str = "", **traits: Any
) -> Callable[[Function], Function]:
    """Declare `rule(weight, grad, *state)`, and under the name `twin` its mixed-precision form."""

    def declare(function: Function) -> Function:
        traits["flattens"] = traits.setdefault("shape", same_shape) is same_shape
        operator(name, state=state, lazy=lazy, sparse=with_sparse_inputs(function, lazy), **traits)(function)
        if twin:
            _declare_mixed(twin, name, function, state, lazy)
        return function

    return declare


def _rule_is_lazy(attrs: Attrs, weight: Any) -> bool:
    lazy = OPERATORS[attrs["rule"]].lazy
    return lazy is not None and lazy(dict(attrs["settings"]), weight)


@operator(
    "_from_master",
    shape=same_shape,
    any_dtype=["master", "grad"],
    sparse=True,
    lazy=_rule_is_lazy,
    in_mxnet=False,
)
def from_master(weight: Any, master: Any, grad: Any, *, rule: str, settings: Opaque) -> Any:
    """A 16-bit weight after `rule` has updated its float32 copy: only those rows, if it was lazy."""
    if not (isinstance(grad, RowSparse) and _rule_is_lazy({"rule": rule, "settings": settings}, weight)):
        return stored_like(weight, dense(master))
    rows = dense(master).at[grad.ids].get(mode="clip").astype(weight.dtype)
    return stored_like(weight, dense(weight).at[grad.ids].set(rows, mode="drop"))


def mixed_dtypes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes([*inputs[:2], outputs[0]])
    for state in inputs[2:]:
        state.has_dtype(FLOAT32)


def _declare_mixed(
    name: str, plain: str, function: Callable[..., Any], state: Sequence[str], lazy: Laziness | None
) -> None:
    def mixed(weight: Array, grad: Array, *states: Array, **attrs: Any) -> list[Array]:
        result = function(states[-1], grad.astype(FLOAT32), *states[:-1], **attrs)
        master, *rest = result if isinstance(result, list) else [result]
        return [master, *rest, master]

    parameters = list(inspect.signature(function).parameters.values())
    parameters.insert(2 + len(state), parameters[0].replace(name="weight32"))
    mixed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    mixed.__doc__ = like(
        function,
        f"`{plain}` on `weight32`, a float32 copy of a 16-bit weight. The states are float32 too.",
        "weight32: the copy, which is updated in place. The result is its new value in the weight's dtype.",
    )
    sparse = with_sparse_inputs(mixed, lazy)
    operator(name, state=(*state, "weight32"), shape=same_shape, dtype=mixed_dtypes, sparse=sparse)(mixed)
