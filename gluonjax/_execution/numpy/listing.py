"""A jaxpr as a flat list of primitives: calls are inlined, and what only passes a value on is left out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.ad_checkpoint import checkpoint_name

from gluonjax._compiler.nesting import opened
from gluonjax._execution.numpy.primitives import Form

_CALLS = frozenset({"jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint"})
_PASSES_ON = frozenset({"stop_gradient", "copy", "optimization_barrier", "device_put", "name"})
_UNLESS_IT_CHANGES = frozenset({"convert_element_type", "reshape", "broadcast_in_dim"})
_HOLE = "gluonjax hole "


class Unsupported(Exception):
    """NumPy cannot run this program, so XLA must."""


class Var:
    """One value of a listing. Its sizes may be symbols."""

    __slots__ = ("constant", "form")

    def __init__(self, form: Form, constant: Any = None) -> None:
        self.form, self.constant = form, constant


class Line(NamedTuple):
    primitive: str
    params: Mapping[str, Any]
    inputs: Sequence[Var]
    outputs: Sequence[Var]
    gives_list: bool


class Listing(NamedTuple):
    inputs: Sequence[Var]
    lines: Sequence[Line]
    outputs: Sequence[Var]


def hole(number: int, like: Any) -> jax.Array:
    """In a trace, one more input, whose shape was not known when the trace began."""
    return checkpoint_name(jax.lax.full(like.shape, 0, like.dtype), f"{_HOLE}{number}")


def _form(aval: Any) -> Form:
    if jax.dtypes.issubdtype(aval.dtype, jax.dtypes.prng_key):
        if str(aval.dtype) != "key<fry>":
            raise Unsupported(str(aval.dtype))
        return Form(aval.shape, np.dtype("uint64"))
    return Form(aval.shape, np.dtype(bool) if aval.dtype == jax.dtypes.float0 else aval.dtype)


def _constant(value: Any, aval: Any) -> Var:
    if isinstance(value, jax.core.Tracer) or not isinstance(aval.dtype, np.dtype):
        raise Unsupported("a constant that is no array")
    form = _form(aval)
    array = np.zeros(form.shape, bool) if aval.dtype == jax.dtypes.float0 else np.array(value, form.dtype)
    array.flags.writeable = False
    return Var(form, array[()])


class _Reader:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.holes: dict[int, Var] = {}

    def call(self, closed: Any, arguments: Sequence[Var]) -> list[Var]:
        jaxpr = opened(closed)
        known = dict(zip(jaxpr.invars, arguments, strict=True))
        for var, value in zip(jaxpr.constvars, getattr(closed, "consts", ()), strict=True):
            known[var] = _constant(value, var.aval)

        def read(atom: Any) -> Var:
            return _constant(atom.val, atom.aval) if hasattr(atom, "val") else known[atom]

        for eqn in jaxpr.eqns:
            known.update(zip(eqn.outvars, self._equation(eqn, list(map(read, eqn.invars))), strict=True))
        return list(map(read, jaxpr.outvars))

    def _equation(self, eqn: Any, inputs: list[Var]) -> Sequence[Var]:
        name, params = eqn.primitive.name, eqn.params
        if name in _CALLS:
            return self.call(params.get("jaxpr") or params["call_jaxpr"], inputs)
        if name == "custom_linear_solve":
            matvec, vecmat, solve, transposed = params["const_lengths"]
            rest = inputs[matvec + vecmat :]
            return self.call(params["jaxprs"].solve, rest[:solve] + rest[solve + transposed :])
        if name == "platform_index":
            chosen = next(at for at, each in enumerate(params["platforms"]) if each is None or "cpu" in each)
            return [_constant(chosen, eqn.outvars[0].aval)]
        if name == "cond" and inputs[0].constant is not None:
            return self.call(params["branches"][inputs[0].constant], inputs[1:])
        if name == "name" and params["name"].startswith(_HOLE):
            return [self.holes.setdefault(int(params["name"].removeprefix(_HOLE)), Var(inputs[0].form))]
        if name in _PASSES_ON:
            return inputs
        outputs = [Var(_form(var.aval)) for var in eqn.outvars]
        if name in _UNLESS_IT_CHANGES and outputs[0].form == inputs[0].form and not params.get("dimensions"):
            return inputs
        self.lines.append(Line(name, params, inputs, outputs, eqn.primitive.multiple_results))
        return outputs


def read(closed: Any) -> tuple[Listing, dict[int, Var]]:
    """The listing of a jaxpr, and the variables of its holes."""
    if closed.effects:
        raise Unsupported("a side effect, such as a print")
    reader = _Reader()
    inputs = [Var(_form(var.aval)) for var in opened(closed).invars]
    outputs = reader.call(closed, inputs)
    return Listing(inputs, needed(reader.lines, outputs), outputs), reader.holes


def needed(lines: Sequence[Line], outputs: Iterable[Var]) -> list[Line]:
    wanted, kept = set(outputs), []
    for line in reversed(lines):
        if not wanted.isdisjoint(line.outputs):
            wanted.update(line.inputs)
            kept.append(line)
    return kept[::-1]


def zeros_in(lines: Sequence[Line]) -> Callable[[Var], bool]:
    """Tells whether a variable is a constant zero, or a broadcast one."""
    sources = {line.outputs[0]: line.inputs[0] for line in lines if line.primitive == "broadcast_in_dim"}
    return lambda var: (constant := sources.get(var, var).constant) is not None and not constant.any()
