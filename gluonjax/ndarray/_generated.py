"""The `nd` function of every operator in the table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gluonjax._core.context import Context, usable_context
from gluonjax._core.errors import BadArgument, MXNetError, located
from gluonjax._frontend.functions import (
    CTX,
    NAME,
    OUT,
    Function,
    describe,
    generate,
    not_an_array,
    split_arguments,
)
from gluonjax._ops import Operator
from gluonjax._runtime.dispatch import assign, invoke
from gluonjax._runtime.handle import Handle
from gluonjax.ndarray.ndarray import NDArray

_KEYWORDS = {"out": OUT, "name": NAME}


def _context(ctx: Any) -> Context:
    if isinstance(ctx, str) and ctx.endswith(")"):  # as graphs spell it: "gpu(0)"
        kind, _, number = ctx[:-1].partition("(")
        ctx = Context(kind, int(number))
    return usable_context(ctx or None)


def _into(op: Operator, inputs: list[Any], attrs: dict[str, Any], ctx: Any, out: Any) -> Any:
    targets = list(out) if isinstance(out, list | tuple) else [out]
    if not all(isinstance(each, NDArray) for each in targets):
        raise TypeError(located(f"{op.name}: out must be an NDArray, or a list of them."))
    if inputs and out is inputs[0] and op.outputs is None:
        invoke(op, inputs, attrs, NDArray, in_place=True)
        return out
    if not inputs:  # the target says what to make
        ctx = ctx or targets[0].context
        for name in ("shape", "dtype"):
            if name in op.attributes and attrs.get(name) is None:
                attrs[name] = getattr(targets[0], name)
    results = invoke(op, inputs, attrs, NDArray, ctx=ctx)
    if len(results) != len(targets):
        counts = f"{len(results)} output(s), but out has {len(targets)}"
        raise MXNetError(located(f"{op.name} has {counts}."))
    for target, result in zip(targets, results, strict=True):
        try:
            assign(target, result)
        except MXNetError as error:
            raise MXNetError(f"{op.name}, out=: {error}") from None
    return out


def _arrays_among(op: Operator, inputs: Sequence[Any]) -> list[Handle]:
    """None stands for an input that is left out."""
    for position, each in enumerate(inputs):
        if each is not None and not isinstance(each, Handle):
            raise BadArgument(not_an_array(op, position, each, "NDArray"))
    return [each for each in inputs if each is not None]


def _make(op: Operator, label: str) -> Function:
    has_inputs, count = bool(op.inputs or op.variadic), -1 if op.variadic else len(op.inputs)

    def function(*args: Any, out: Any = None, name: str | None = None, **attrs: Any) -> Any:
        inputs = args if len(args) == count else split_arguments(op, args, attrs)
        for each in inputs:
            if not isinstance(each, Handle):
                inputs = _arrays_among(op, inputs)
                break
        ctx = None if has_inputs or (named := attrs.pop("ctx", None)) is None else _context(named)
        if out is not None:
            return _into(op, list(inputs), attrs, ctx, out)
        results = invoke(
            op, inputs, attrs, type(inputs[0]) if inputs and inputs[0]._flavour else NDArray, ctx=ctx
        )
        return results[0] if len(results) == 1 else results

    return describe(function, op, label, _KEYWORDS if has_inputs else {"ctx": CTX} | _KEYWORDS)


FUNCTIONS = generate(_make)
