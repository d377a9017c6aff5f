"""The reference, as Markdown. It is read from live objects, because many are made from the operator table."""

import functools
import importlib
import inspect
import pkgutil
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

import gluonjax
from gluonjax import nd
from gluonjax._alias.names import recorded
from gluonjax._ops import OPERATORS, Operator
from gluonjax.gluon._training.compiled_step import CompiledStep
from gluonjax.ndarray._generated import FUNCTIONS

# Those of `sym` mirror those of `nd`, and `F.np` mirrors `mx.np`.
_MIRRORS = re.compile(r"gluonjax\.(symbol\.(?!contrib$)|ndarray\.(numpy|op$))")
_GENERATED = {id(function) for space in FUNCTIONS.values() for function in space.values()}
# Users get these from a call, and no public module has their names.
_RETURNED = {"gluonjax.gluon": [CompiledStep]}
_SECTION = re.compile(r"(?:^|\n)(Args|Attributes|Returns|Yields|Raises):\n")
_NAMED_ITEM = re.compile(r"(\*{0,2}\w+(?:, \*{0,2}\w+)*): (.*)")


def labels(op: Operator) -> Iterator[str]:
    """The names by which a user calls an operator."""
    for name in (op.name, *op.aliases):
        if name.startswith(("_contrib_", "_image_", "_linalg_")):
            yield name[1:].replace("_", ".", 1)
        elif name.startswith("_random_") and (name.endswith("_like") or "_pdf_" in name):
            yield name.replace("_random_", "random.")
        elif name.startswith("_sparse_") and name.removeprefix("_sparse_") not in OPERATORS:
            yield name[1:].replace("_", ".", 1)
        elif not name.startswith("_"):
            yield name


def _signature(target: Any) -> str:
    try:
        signature = inspect.signature(target)
    except (TypeError, ValueError):  # a property, or a class that is built on one of Python's own
        return ""
    kept = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    text = str(signature.replace(parameters=kept, return_annotation=signature.empty))
    return re.sub(r"<(?:function |class ')?(?:[\w.]+\.)?(\w+)[^>]*>", r"\1", text)


def _escaped(text: str) -> str:
    """`<`, `*` and `[` outside code stay text."""
    return re.sub(r"(`[^`]*`)|[<*\[]", lambda found: found[1] or f"&#{ord(found[0])};", text)


def _section(title: str, body: str) -> str:
    """`Args:` and its like as a list. An item's later lines are indented further than its first."""
    items = [" ".join(item.split()) for item in re.split(r"\n(?=\S)", textwrap.dedent(body))]
    named = [_NAMED_ITEM.fullmatch(item) for item in items]
    if not named[0]:
        return f"**{title}:** {_escaped(' '.join(items))}"
    lines = [
        "- " + ", ".join(f"`{name}`" for name in found[1].split(", ")) + f": {_escaped(found[2])}"
        if found
        else f"- {_escaped(item)}"
        for item, found in zip(items, named, strict=True)
    ]
    return "\n".join([f"**{title}:**", "", *lines])


def prose(text: str | None) -> str:
    """A docstring as Markdown: sections become lists, and examples are fenced."""

    def paragraph(lines: str) -> str:
        if lines.lstrip().startswith(">>>"):
            return f"```pycon\n{lines}\n```"
        if lines.startswith("    "):
            return lines
        before, *sections = _SECTION.split(lines)
        parts = [_section(title, body) for title, body in zip(sections[::2], sections[1::2], strict=True)]
        return "\n\n".join(filter(None, [_escaped(before), *parts]))

    return "\n\n".join(map(paragraph, inspect.cleandoc(text or "").split("\n\n")))


def _is_ours(target: Any) -> bool:
    is_code = inspect.isclass(target) or inspect.isroutine(inspect.unwrap(target))
    return is_code and (getattr(target, "__module__", None) or "").startswith("gluonjax")


def docstring(cls: type, name: str) -> str | None:
    """A member's own docstring, or else that of the nearest one that it overrides."""
    versions = (getattr(base, name) for base in cls.__mro__ if name in vars(base) and _is_ours(base))
    return next((each.__doc__ for each in versions if each.__doc__), None)


def members(cls: type) -> Iterator[str]:
    """The methods and properties that its entry shows: all but those that a base's entry explains."""
    inherited = {name for base in cls.__mro__[1:] if id(base) in _HOMES for name in dir(base)}
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        member = getattr(member, "__func__", member)
        if not (inspect.isfunction(member) or isinstance(member, property | functools.cached_property)):
            continue
        if name.startswith("_") and not (name == "__call__" and member.__doc__):
            continue
        owner = next(base for base in cls.__mro__ if name in vars(base))
        if not _is_ours(owner):  # such as the methods of a named tuple
            continue
        is_explained = any(id(base) in _HOMES and issubclass(base, owner) for base in cls.__mro__[1:])
        if name not in inherited or (member.__doc__ and not is_explained):
            yield name


def _entry(name: str, target: Any) -> list[str]:
    call = textwrap.fill(name + _signature(target), 72, subsequent_indent="    ", break_long_words=False)
    lines = [f"## `{name}`", f"```python\n{call}\n```"]
    if not inspect.isclass(target):
        return [*lines, prose(target.__doc__)]
    base = next((each for each in target.__mro__[1:] if id(each) in _HOMES), None)
    lines += [f"A subclass of {_link(base)}."] if base else []
    lines += [prose(target.__doc__)]
    for member in members(target):
        lines += [f"**`{member}{_signature(getattr(target, member))}`**", prose(docstring(target, member))]
    return lines


def _public_modules(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        name = f"{package.__name__}.{found.name}"
        if not found.name.startswith("_") and not _MIRRORS.match(name):
            yield from _public_modules(importlib.import_module(name))


def _offered(module: ModuleType) -> dict[str, Any]:
    """What a module lists in `__all__`, and what MXNet's module of the same name defines.

    Without `__all__`, it is what the module defines or, if it only gathers names, all that it has.
    """
    own = [name for name, each in vars(module).items() if getattr(each, "__module__", "") == module.__name__]
    gathers = hasattr(module, "__path__") or not own
    names = set(getattr(module, "__all__", vars(module) if gathers else own))
    for release in (1, 2):
        theirs = recorded(release).get(module.__name__.replace("gluonjax", "mxnet", 1), {})
        names |= {name for name in vars(module) if not isinstance(theirs.get(name, ""), str)}
    names -= {*vars(module).get("_HANDED_ON", ()), "mx"}
    found = {name: getattr(module, name) for name in names if not name.startswith("_")}
    found |= {each.__name__: each for each in _RETURNED.get(module.__name__, ())}
    return {name: found[name] for name in sorted(found, key=lambda name: (name.lower(), name))}


def _is_operator(module: ModuleType, name: str, target: Any) -> bool:
    """Whether it is on the operators' pages."""
    return id(_twin(module, name) if "symbol" in module.__name__.split(".") else target) in _GENERATED


class Entry(NamedTuple):
    """A public function or class, under the path where the reference explains it."""

    module: str
    name: str
    target: Any


def _homes() -> dict[int, Entry]:
    """Each is explained under its shortest path. Of equal ones, `contrib` and other names come last."""
    found = [
        Entry(module.__name__, name, target)
        for module in _MODULES
        for name, target in _offered(module).items()
        if _is_ours(target) and not _is_operator(module, name, target)
    ]
    found.sort(
        key=lambda each: (
            each.module.count("."),
            each.module.startswith("gluonjax.contrib"),
            each.name != each.target.__name__,
        )
    )
    return {id(each.target): each for each in reversed(found)}


def entries() -> list[Entry]:
    """Every public function and class that is not made from the operator table."""
    return sorted(_HOMES.values(), key=lambda each: (each.module, each.name))


def _title(module: str) -> str:
    return module.removeprefix("gluonjax.")


def _link(target: Any) -> str:
    home = _HOMES[id(target)]
    return f"[`{_title(home.module)}.{home.name}`]({_title(home.module)}.md)"


def _page(module: ModuleType) -> list[str]:
    """A name that the package above also has is left to that one's page."""
    above = vars(sys.modules[module.__name__.rpartition(".")[0] or "builtins"])
    lines, elsewhere, constants = [], [], []
    for name, target in _offered(module).items():
        home = _HOMES.get(id(target))
        if home and (home.module, home.name) == (module.__name__, name):
            lines += _entry(name, target)
        elif above.get(name) is target or inspect.ismodule(target):
            continue
        elif home:
            elsewhere += [f"- `{name}` is {_link(target)}."]
        elif not _is_ours(target) and name in getattr(module, "__all__", ()):
            constants += [f"`{name}`"]
    lines += ["## Other names", "\n".join(elsewhere)] if elsewhere else []
    return lines + (["## Constants and types", ", ".join(constants) + "."] if constants else [])


def api_pages() -> dict[str, str]:
    """A page for each public module that has a name of its own."""
    return {
        _title(module.__name__): "\n\n".join([f"# {module.__name__}", prose(module.__doc__), *lines])
        for module in _MODULES
        if (lines := _page(module))
    }


def _twin(module: ModuleType, name: str) -> Any:
    """What `nd` has under this name of `sym` or `sym.contrib`."""
    return getattr(nd.contrib if "contrib" in module.__name__ else nd, name, None)


_MODULES = list(_public_modules(gluonjax))
_HOMES = _homes()


def operator_pages() -> dict[str, str]:
    """A page for each family of the operator table."""
    families = defaultdict(list)
    for op in sorted(set(OPERATORS.values()), key=lambda op: (op.name.lstrip("_").lower(), op.name)):
        if names := list(labels(op)):
            function = functools.reduce(getattr, names[0].split("."), nd)
            lines = families[op.function.__module__.split(".")[2]]
            lines += _entry(names[0], function)
            lines += ["Also " + ", ".join(f"`{name}`" for name in names[1:]) + "."] if names[1:] else []
    intro = "Each is in `nd` and in `sym`, under [the common rules](../../docs/operators.md)."
    return {
        name: "\n\n".join([f"# {name.capitalize()}", intro, *families[name]]) for name in sorted(families)
    }
