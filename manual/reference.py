"""The reference, as Markdown. It is read from live objects, because many are made from the operator table."""

import functools
import importlib
import inspect
import pkgutil
import re
from collections import defaultdict
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import gluonjax
from gluonjax import nd
from gluonjax._ops import OPERATORS, Operator
from gluonjax.ndarray._generated import FUNCTIONS

# Those of `sym` mirror those of `nd`, and `F.np` mirrors `mx.np`.
_MIRRORS = re.compile(r"gluonjax\.(symbol\.(?!contrib$)|ndarray\.(numpy|op$))")
_GENERATED = {id(function) for space in FUNCTIONS.values() for function in space.values()}


def labels(op: Operator) -> Iterator[str]:
    """The names by which a user calls an operator."""
    for name in (op.name, *op.aliases):
        if name.startswith(("_contrib_", "_image_", "_linalg_")):
            yield name[1:].replace("_", ".", 1)
        elif name.startswith("_random_") and name.endswith("_like"):
            yield name.replace("_random_", "random.")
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


def _prose(text: str | None) -> str:
    """A docstring as Markdown: examples are fenced, and `<` and `*` outside code stay text."""

    def paragraph(lines: str) -> str:
        if lines.lstrip().startswith(">>>"):
            return f"```pycon\n{lines}\n```"
        if lines.startswith("    "):
            return lines
        return re.sub(r"(`[^`]*`)|[<*\[]", lambda found: found[1] or f"&#{ord(found[0])};", lines)

    return "\n\n".join(map(paragraph, inspect.cleandoc(text or "").split("\n\n")))


def _members(cls: type) -> Iterator[str]:
    """Its own methods and properties, and those of private bases, which have no entry."""
    bases = [each for each in cls.__mro__[1:] if each.__module__.startswith("gluonjax")]
    inherited = {name for base in bases if _is_public(base) for name in dir(base)}
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        member = getattr(member, "__func__", member)
        if name.startswith("_") or not (inspect.isfunction(member) or isinstance(member, property)):
            continue
        if name not in inherited or (name in vars(cls) and member.__doc__):
            yield f"**`{name}{_signature(getattr(cls, name))}`**"
            yield _prose(member.__doc__)


def _is_public(cls: type) -> bool:
    name = cls.__name__
    return name[0] != "_" and any(
        vars(each).get(name) is cls and name in _exported(each) for each in _MODULES
    )


def _entry(name: str, target: Any) -> list[str]:
    lines = [f"## `{name}`", f"```python\n{name}{_signature(target)}\n```"]
    if not inspect.isclass(target):
        return [*lines, _prose(target.__doc__)]
    base = next((each for each in target.__mro__[1:] if _is_public(each)), None)
    lines += [f"A subclass of `{base.__name__}`."] if base else []
    return [*lines, _prose(target.__doc__), *_members(target)]


def _public_modules(package: ModuleType) -> Iterator[ModuleType]:
    """Parents come first, so that a name is listed under its shortest path."""
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        name = f"{package.__name__}.{found.name}"
        if not found.name.startswith("_") and not _MIRRORS.match(name):
            yield from _public_modules(importlib.import_module(name))


_MODULES = list(_public_modules(gluonjax))


def _exported(module: ModuleType) -> list[str]:
    """Without `__all__`, a package offers all that it has, and a module only what it defines."""
    if hasattr(module, "__all__") or hasattr(module, "__path__"):
        return list(getattr(module, "__all__", vars(module)))
    return [name for name, each in vars(module).items() if getattr(each, "__module__", "") == module.__name__]


def api_pages() -> dict[str, str]:
    """A page for each public module that has a function or a class of its own."""
    listed: dict[int, list[str]] = defaultdict(list)
    pages = {}
    for module in _MODULES:
        lines = []
        for name in sorted(_exported(module), key=str.lower):
            target = getattr(module, name)
            ours = callable(target) and (getattr(target, "__module__", None) or "").startswith("gluonjax")
            twin = _twin(module, name) if module.__name__.startswith("gluonjax.symbol") else target
            if not ours or name.startswith("_") or id(twin) in _GENERATED:  # operators have their own pages
                continue
            paths = listed[id(target)]
            if not paths:
                lines += _entry(name, target)
            elif not any(path.endswith(f".{name}") for path in paths):
                lines += [f"## `{name}`", f"The same as `{paths[0]}`."]
            paths.append(f"{module.__name__}.{name}")
        if lines:
            title = module.__name__.removeprefix("gluonjax.")
            pages[title] = "\n\n".join([f"# {module.__name__}", _prose(module.__doc__), *lines])
    return pages


def _twin(module: ModuleType, name: str) -> Any:
    """What `nd` has under this name of `sym` or `sym.contrib`."""
    return getattr(nd.contrib if module.__name__.endswith("contrib") else nd, name, None)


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
