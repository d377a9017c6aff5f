"""Rewriting a jaxpr together with those that it calls. What has not changed stays the same object."""

from collections.abc import Callable, Sequence
from typing import Any

CALLS = frozenset(
    {"jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "scan", "while", "cond"}
)


def opened(jaxpr: Any) -> Any:
    """The jaxpr without its constants' values, if it has any."""
    return getattr(jaxpr, "jaxpr", jaxpr)


def with_equations(jaxpr: Any, equations: Sequence[Any]) -> Any:
    inner = opened(jaxpr)
    if all(new is old for new, old in zip(equations, inner.eqns, strict=True)):
        return jaxpr
    new = inner.replace(eqns=equations)
    return new if inner is jaxpr else jaxpr.replace(jaxpr=new)


def with_inner_jaxprs(eqn: Any, rewritten: Callable[[Any], Any]) -> Any:
    """One of the `CALLS`, with each of its jaxprs rewritten."""
    params = dict(eqn.params)
    for name in params.keys() & {"jaxpr", "call_jaxpr", "cond_jaxpr", "body_jaxpr"}:
        params[name] = rewritten(params[name])
    if "branches" in params:
        params["branches"] = tuple(map(rewritten, params["branches"]))
    return eqn if params == eqn.params else eqn.replace(params=params)
