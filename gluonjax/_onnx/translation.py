"""Reading a jaxpr into a builder, with its calls, loops and branches."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from gluonjax._compiler.nesting import opened
from gluonjax._core.sizes import is_open
from gluonjax._onnx.builder import Builder, Inexpressible, Value
from gluonjax._onnx.decompositions import DECOMPOSITIONS
from gluonjax._onnx.primitives import RULES, reversed_along

_CALLS = {"jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint"}
_PASSES_ON = {
    "copy",
    "device_put",
    "name",
    "optimization_barrier",
    "sharding_constraint",
    "stage",
    "stop_gradient",
}
_BOOL, _INT64 = np.dtype(bool), np.dtype("int64")


class Lacking(NamedTuple):
    """Stands for a value that ONNX cannot compute. That is an error only if an output needs it."""

    reason: str


def lowest_jaxpr(function: Callable[..., Any], *shapes: Any) -> Any:
    """The function's jaxpr, without the primitives that JAX defines by others."""
    return jax.jit(function).trace(*shapes).lojax.jaxpr


def available(values: Sequence[Any]) -> list[Value]:
    for value in values:
        if isinstance(value, Lacking):
            raise Inexpressible(value.reason)
    return list(values)


class Translator:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._operator = builder, ""

    def _constant(self, value: Any, aval: Any) -> Any:
        if not isinstance(aval.dtype, np.dtype) or aval.dtype.kind == "c":
            return Lacking(f"values of {aval.dtype}")
        return Value(self._builder.constant(value, aval.dtype), aval.shape, aval.dtype)

    def call(self, closed: Any, arguments: Sequence[Any]) -> list[Any]:
        """The jaxpr's results, each a `Value` or `Lacking`."""
        jaxpr = opened(closed)
        known = dict(zip(jaxpr.invars, arguments, strict=True))
        for var, value in zip(jaxpr.constvars, getattr(closed, "consts", ()), strict=True):
            known[var] = self._constant(value, var.aval)

        def read(atom: Any) -> Any:
            return self._constant(atom.val, atom.aval) if hasattr(atom, "val") else known[atom]

        for eqn in jaxpr.eqns:
            if scopes := re.findall(r"([^/()]*)\[([^\]]*)\]", str(eqn.source_info.name_stack)):
                self._builder.label, self._operator = scopes[-1]
            known.update(zip(eqn.outvars, self._results(eqn, list(map(read, eqn.invars))), strict=True))
        return list(map(read, jaxpr.outvars))

    def _results(self, eqn: Any, inputs: list[Any]) -> Sequence[Any]:
        name, params = eqn.primitive.name, eqn.params
        if name in _CALLS:
            return self.call(params.get("jaxpr") or params["call_jaxpr"], inputs)
        if name in _PASSES_ON:
            return inputs
        if name == "cond" and (platforms := params.get("branches_platforms")):
            chosen = next(at for at, each in enumerate(platforms) if each is None or "cpu" in each)
            return self.call(params["branches"][chosen], inputs[1:])
        control = {"cond": self._branches, "scan": self._scan, "while": self._while}.get(name)
        lacking = next((each for each in inputs if isinstance(each, Lacking)), None)
        if control is not None or lacking is None:
            try:
                return self._values(eqn, (control or self._primitive)(eqn, inputs))
            except Inexpressible as error:
                where = f"the operator {self._operator} in {self._builder.label!r}, which needs "
                lacking = Lacking(str(error) if str(error).startswith("the operator") else f"{where}{error}")
        return [lacking] * len(eqn.outvars)

    def _values(self, eqn: Any, results: Sequence[Any]) -> list[Any]:
        pairs = zip(results, eqn.outvars, strict=True)
        return [
            Value(each, var.aval.shape, var.aval.dtype) if isinstance(each, str) else each
            for each, var in pairs
        ]

    def _primitive(self, eqn: Any, inputs: list[Value]) -> Sequence[Any]:
        name, avals = eqn.primitive.name, [var.aval for var in eqn.outvars]
        if any(not isinstance(each.dtype, np.dtype) or each.dtype.kind == "c" for each in avals):
            raise Inexpressible(f"values of {avals[0].dtype}")
        if avals and all(0 in each.shape and not is_open(each.shape) for each in avals):
            return [self._constant(np.zeros(each.shape), each) for each in avals]
        if name in DECOMPOSITIONS:

            def decomposed(*operands: Any) -> Any:
                results = DECOMPOSITIONS[name](*operands, **eqn.params)
                return [] if results is NotImplemented else results

            closed = lowest_jaxpr(decomposed, *(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in inputs))
            if closed.jaxpr.outvars:
                return self.call(closed, inputs)
        if name not in RULES or not avals:
            raise Inexpressible(f"JAX's primitive {name}")
        names = RULES[name](self._builder, Value("", avals[0].shape, avals[0].dtype), *inputs, **eqn.params)
        return [names] if isinstance(names, str) else names

    def _loop(self, limit: str, holds: str, carried: Sequence[Value], step: Any, count: int) -> list[str]:
        """`step` takes the body's inputs, and gives the condition and the results."""
        b = self._builder
        number, condition = Value(b.name("iteration"), (), _INT64), Value(b.name("condition"), (), _BOOL)
        inner = [each._replace(name=b.name("carried")) for each in carried]
        body = b.subgraph([number, condition, *inner], lambda: available(step(number, condition, inner)))
        return b.several("Loop", count, limit, holds, *(each.name for each in carried), body=body)

    def _scan(self, eqn: Any, inputs: list[Any]) -> list[str]:
        b, body, length = self._builder, eqn.params["jaxpr"], eqn.params["length"]
        jaxpr, reverse = opened(body), eqn.params["reverse"]

        def unstacked(outer: Sequence[Any], inner: Sequence[Any]) -> int:
            return sum(a.aval.ndim == c.aval.ndim for a, c in zip(outer, inner, strict=True))

        # The ranks tell the operands apart, whatever a release of JAX calls their counts.
        count, end = unstacked(eqn.outvars, jaxpr.outvars), unstacked(eqn.invars, jaxpr.invars)
        stacks = available(inputs[end:])

        def step(number: Value, condition: Value, carried: list[Value]) -> list[Any]:
            at = b("Sub", b.size(length - 1), number.name) if reverse else number.name
            rows = [Value(b("Gather", each.name, at), each.shape[1:], each.dtype) for each in stacks]
            return [condition, *self.call(body, [*inputs[: end - count], *carried, *rows])]

        names = self._loop(
            b.size(length), b.constant(True), available(inputs[end - count : end]), step, len(eqn.outvars)
        )
        return [*names[:count], *(reversed_along(b, name, [0] * reverse) for name in names[count:])]

    def _while(self, eqn: Any, inputs: list[Any]) -> list[str]:
        first = eqn.params["cond_nconsts"]
        second = first + eqn.params["body_nconsts"]

        def holds(carried: Sequence[Any]) -> Value:
            (result,) = available(self.call(eqn.params["cond_jaxpr"], [*inputs[:first], *carried]))
            if result.shape:
                raise Inexpressible("a loop that ends at another time for each element")
            return result

        def step(number: Value, condition: Value, carried: list[Value]) -> list[Any]:
            results = self.call(eqn.params["body_jaxpr"], [*inputs[first:second], *carried])
            return [holds(results), *results]

        return self._loop("", holds(inputs[second:]).name, available(inputs[second:]), step, len(eqn.outvars))

    def _branches(self, eqn: Any, inputs: list[Any], start: int = 0) -> list[Any]:
        b, branches, (index,) = self._builder, eqn.params["branches"], available(inputs[:1])
        taken = partial(self.call, branches[start], inputs[1:])
        if start == len(branches) - 1:
            return available(taken())
        own = b.subgraph([], lambda: available(taken()))
        rest = b.subgraph([], lambda: self._values(eqn, self._branches(eqn, inputs, start + 1)))
        is_taken = b("LessOrEqual", index.name, b.constant(start, index.dtype))
        return b.several("If", len(eqn.outvars), is_taken, then_branch=own, else_branch=rest)
