"""Gluon 2's view of a model, in which a parameter is known by the attributes that lead to it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from gluonjax.gluon._parameters.parameter import Parameter
from gluonjax.gluon._parameters.parameter_dict import ParameterDict


class Holder(Protocol):
    """What is asked here of a block: its own parameters, and its children."""

    _reg_params: dict[str, Parameter]
    _params: ParameterDict
    _is_see_through: bool

    @property
    def _children(self) -> Mapping[str, Any]: ...

    @property
    def prefix(self) -> str: ...

    def _collect_params_with_prefix(self) -> dict[str, Parameter]: ...


def holders(block: Holder, above: str = "") -> Iterator[tuple[str, Holder, str]]:
    """Each parameter's attribute path, with the block that holds it and the attribute."""
    for attribute in block._reg_params:
        yield above + attribute, block, attribute
    for name, child in block._children.items():
        yield from holders(child, above if block._is_see_through else f"{above}{name}.")


def attribute_paths(block: Holder) -> dict[str, Parameter]:
    """The parameters by attribute path, and by their keys in files where those differ."""
    found = {path: holder._reg_params[attribute] for path, holder, attribute in holders(block)}
    return found | block._collect_params_with_prefix()


def assign(block: Holder, attribute: str, param: Parameter) -> None:
    """Make `param` an attribute. The block collects it if it is new, or takes another's place."""
    old, own = block._reg_params.get(attribute), block._params._params
    block._reg_params[attribute] = param
    replaces = old is not None and old is not param
    if replaces and old not in block._reg_params.values():
        for name in [name for name, each in own.items() if each is old]:
            del own[name]
    if not param._in_a_dict and param._given_name is None:
        param._given_name, param.name = param.name, block.prefix + attribute
    if (replaces or not param._in_a_dict) and param not in own.values():
        block._params._add({param.name: param})


def _alternatives(pattern: str) -> Iterator[re.Pattern[str]]:
    """The parts of `a|b|c`. A bar within brackets, or an escaped one, leaves a part unfinished."""
    pending = ""
    for piece in pattern.split("|"):
        try:
            yield re.compile(pending + piece)
            pending = ""
        except re.error:
            pending += piece + "|"


def selected(block: Holder, params: Mapping[str, Parameter], pattern: str | re.Pattern[str]) -> list[str]:
    """The names that `pattern` matches. An alternative that matches none is tried on attribute paths."""
    whole = re.compile(pattern)
    unused = [part for part in _alternatives(whole.pattern) if not any(map(part.match, params))]
    paths = attribute_paths(block) if unused else {}
    by_path = {param for path, param in paths.items() if any(part.match(path) for part in unused)}
    return [name for name, param in params.items() if whole.match(name) or param in by_path]
