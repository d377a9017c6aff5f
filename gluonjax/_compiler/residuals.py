"""Choosing what a forward pass saves for its backward pass, and what that works out again.

Whatever is saved must be written to memory, and a saved view of a weight is a copy of it. So a value
that a few elementwise operations give from others that are at hand anyway is not saved.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.tree_util import Partial

from gluonjax._core import jaxprs

_VIEWS = frozenset({"reshape", "squeeze", "broadcast_in_dim", "transpose", "slice", "convert_element_type"})
# `eq` is left out: a value that is computed again may differ in its last bit.
_CHEAP = _VIEWS | {
    *("add", "sub", "mul", "neg", "max", "min", "abs", "sign", "square", "select_n", "stop_gradient"),
    *("gt", "ge", "lt", "le", "and", "or", "not", "iota"),
}
_BARRIER = "optimization_barrier"
_WORKS_IN_MEMORY = frozenset({"dot_general", "conv_general_dilated", _BARRIER, "scan", "while"})
_MOST_STEPS = 24
_SMALLER = 8
"""A value this many times smaller than another is worth saving in its place."""


def _called(eqn: Any) -> Any:
    """The jaxpr of an equation that is only a call."""
    return eqn.params.get("jaxpr" if eqn.primitive.name == "jit" else "call_jaxpr")


def _steps(eqn: Any) -> float:
    if (inner := _called(eqn)) is not None:
        return sum(map(_steps, inner.eqns))
    is_alias = eqn.primitive.name == _BARRIER and len(eqn.invars) == 1
    return 1 if is_alias or eqn.primitive.name in _CHEAP else math.inf


def _variables(atoms: Sequence[Any]) -> list[Any]:
    return [atom for atom in atoms if not isinstance(atom, jaxprs.Literal)]


def _size(variable: Any) -> int:
    return math.prod(variable.aval.shape)


def _to_repeat(jaxpr: Any, results: Sequence[Any], residuals: Sequence[Any]) -> dict[Any, Any]:
    """The variables that the backward pass can work out again, each with its equation."""
    maker = {variable: eqn for eqn in jaxpr.eqns for variable in eqn.outvars}
    heavy = [eqn for eqn in jaxpr.eqns if eqn.primitive.name in _WORKS_IN_MEMORY]
    read = {variable for eqn in heavy for variable in _variables(eqn.invars)}
    written = {variable for eqn in heavy for variable in eqn.outvars}
    given, wanted = {*jaxpr.constvars, *_variables(results)}, set(_variables(residuals))
    for variable in list(wanted):  # all shapes of one buffer are saved once
        while variable in maker and maker[variable].primitive.name == "reshape":
            variable = maker[variable].invars[0]
        if not isinstance(variable, jaxprs.Literal) and variable in written:
            wanted.add(variable)
    # What a barrier takes is in memory, and is the same buffer as what it gives. A ReLU's result gives both
    # its slope and its mask.
    sources = [eqn for eqn in jaxpr.eqns if eqn.primitive.name in (_BARRIER, "sign") and _steps(eqn) == 1]
    wanted.update(variable for eqn in sources for variable in _variables(eqn.invars))

    steps, views = dict.fromkeys(given, 0), set(given)
    repeated: dict[Any, Any] = {}
    for eqn in jaxpr.eqns:
        inputs, name = _variables(eqn.invars), eqn.primitive.name
        for variable in eqn.outvars:
            cost = math.inf if variable in given else _steps(eqn)
            if cost <= _MOST_STEPS:
                small = _size(variable) // _SMALLER
                cost += sum(steps.get(each, 0 if _size(each) <= small else math.inf) for each in inputs)
                if name in _VIEWS and views.issuperset(inputs):
                    views.add(variable)
                elif name == _BARRIER:
                    cost = math.inf if repeated.keys() & inputs else 0
                elif variable in read and not (name == "reshape" and cost == 1):
                    cost = math.inf  # it is in memory already, and will have to be again
            if cost <= _MOST_STEPS:
                steps[variable], repeated[variable] = int(cost), eqn
            elif variable in wanted:
                steps[variable] = 0
    return repeated


def _apply(eqn: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    if (inner := _called(eqn)) is not None:
        return jaxprs.jaxpr_as_fun(inner)(*inputs)
    results = eqn.primitive.bind(*inputs, **eqn.params)
    return results if eqn.primitive.multiple_results else [results]


def saving_little(function: Callable[[], tuple[Any, Any]]) -> tuple[Any, Any]:
    """Call a function that gives results and a pullback, and give a pullback that holds fewer arrays."""
    trees: list[Any] = []

    def flat() -> list[Any]:
        """JAX caches the structure of a traced function's result, and a pullback's holds its whole jaxpr."""
        pair = function()
        trees.extend(map(jax.tree.structure, pair))
        return jax.tree.leaves(pair)

    closed = jax.make_jaxpr(flat)()
    result_tree, pullback_tree = trees
    jaxpr, count = closed.jaxpr, result_tree.num_leaves
    results, residuals = jaxpr.outvars[:count], jaxpr.outvars[count:]
    repeated = _to_repeat(jaxpr, results, residuals)

    needed, equations = dict.fromkeys(_variables(residuals)), []
    for eqn in reversed(jaxpr.eqns):
        if any(variable in needed and variable in repeated for variable in eqn.outvars):
            equations.append(eqn)
            needed.update(dict.fromkeys(_variables(eqn.invars)))
    saved = [variable for variable in needed if variable not in repeated]
    values = jax.core.eval_jaxpr(jaxpr.replace(outvars=[*results, *saved]), closed.consts)

    def pullback(kept: Sequence[Any], *heads: Any) -> Any:
        known = dict(zip(saved, kept, strict=True))

        def look_up(atoms: Sequence[Any]) -> list[Any]:
            return [atom.val if isinstance(atom, jaxprs.Literal) else known[atom] for atom in atoms]

        for eqn in reversed(equations):
            for variable, value in zip(eqn.outvars, _apply(eqn, look_up(eqn.invars)), strict=True):
                known.setdefault(variable, value)
        return jax.tree.unflatten(pullback_tree, look_up(residuals))(*heads)

    return jax.tree.unflatten(result_tree, values[:count]), Partial(pullback, values[count:])
