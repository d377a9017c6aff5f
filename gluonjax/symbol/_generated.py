"""The `sym` function of every operator in the table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gluonjax._core.errors import BadArgument, MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._formats.symbol_json import USER_KEYS
from gluonjax._frontend.functions import (
    ATTR,
    CTX,
    Function,
    describe,
    generate,
    not_an_array,
    split_arguments,
)
from gluonjax._graph.ir import Entry, declare_initializers, variable
from gluonjax._graph.naming import scoped_annotations, scoped_name
from gluonjax._ops import Operator
from gluonjax._runtime.dispatch import CallOptions, invoke
from gluonjax._runtime.handle import Handle, numpy_kind
from gluonjax._tracing.trace import assign_entry, entry_of, symbolic
from gluonjax.symbol.symbol import Symbol

_KEYWORDS = {
    "name": "name: the name of the node. An input that is left out becomes a variable, `<name>_<input>`.",
    "attr": ATTR,
}


def _take_annotations(attr: Mapping[str, Any] | None, attrs: dict[str, Any]) -> dict[str, str]:
    """The user's own attributes, from `attr` and from among the keywords."""
    marked = [key for key in attrs if key in USER_KEYS or key.startswith("__")]
    found = {**(attr or {}), **{key: attrs.pop(key) for key in marked}}
    return {f"__{key}__" if key in USER_KEYS else key: str(value) for key, value in found.items()}


def _with_new_variables(
    op: Operator, inputs: list[Any], attrs: dict[str, Any], name: str, annotations: dict[str, str]
) -> list[Handle]:
    """The inputs that the operator takes, with a new variable for each that was not given."""
    if op.name == "UpSampling" and attrs.get("sample_type") == "bilinear" and len(inputs) == 1:
        weight = variable(f"{name}_weight", annotations=scoped_annotations(annotations))
        return [*inputs, symbolic(Entry(weight), Symbol)]
    if op.variadic:
        return inputs
    wanted = op.input_names(op.with_defaults(op.parse(attrs))) if op.optional else op.inputs
    result = []
    for label, given in zip(op.inputs, inputs, strict=True):
        if given is None and label in wanted:
            marks = scoped_annotations(annotations)
            given = symbolic(Entry(variable(f"{name}_{label}", annotations=marks)), Symbol)
        if given is not None:
            result.append(given)
    return result


def symbol_function(op: Operator, label: str) -> Function:
    def function(*args: Any, name: str | None = None, attr: Any = None, out: Any = None, **attrs: Any) -> Any:
        inputs = split_arguments(op, args, attrs)
        if op.variadic:  # as in `sym.concat(*group)`, and MXNet's keywords arg0, arg1, ...
            inputs += [attrs.pop(key) for key in list(attrs) if isinstance(attrs[key], Handle)]
        for position, each in enumerate(inputs):
            if each is not None and not isinstance(each, Handle):
                raise BadArgument(not_an_array(op, position, each, "Symbol"))
        if not op.inputs:
            attrs.pop("ctx", None)  # a graph runs where its inputs are
        annotations = _take_annotations(attr, attrs)
        name = scoped_name(name, label.lower())
        inputs = _with_new_variables(op, inputs, attrs, name, annotations)
        kind = numpy_kind(True) if inputs and inputs[0]._flavour else Symbol
        outputs = invoke(op, inputs, attrs, kind, options=CallOptions(name=name, annotations=annotations))
        declare_initializers(entry_of(outputs[0]).node)
        result = kind._group(outputs)
        if out is None:
            result._is_pieces = op.name in ("SliceChannel", "_split_v2")
            return result
        if modes.trace is None:
            raise MXNetError(located(f"{op.name}: out= works on Symbols only in a traced block."))
        assign_entry(out, result)
        return out

    takes_context = "ctx" in op.attributes and not op.inputs
    return describe(function, op, label, {"ctx": CTX} | _KEYWORDS if takes_context else _KEYWORDS)


FUNCTIONS = generate(symbol_function)
