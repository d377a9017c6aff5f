"""What users see of classes and functions: their public paths, and the docstrings of generated ones."""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

_HEADING = "\n\nArgs:\n"


def publish(*namespaces: dict[str, Any]) -> None:
    """Make each module, given by its `vars`, the `__module__` of what it exports from private modules.

    A pickle then names no private module.
    """
    for namespace in namespaces:
        for name in namespace.get("__all__") or [each for each in namespace if not each.startswith("_")]:
            value = namespace.get(name)
            if isinstance(value, type | FunctionType) and value.__qualname__ == name:
                home = value.__module__ or ""
                if home.startswith("gluonjax.") and "._" in home:
                    value.__module__ = namespace["__name__"]


def with_arguments(doc: str | None, *entries: str) -> str:
    """A docstring without indentation, with more `name: description` entries at the end of its `Args:`."""
    doc = doc or ""  # `python -OO` drops docstrings
    if not entries:
        return doc
    added = "\n".join("    " + each.replace("\n", "\n        ") for each in entries)
    prose, heading, rest = doc.partition(_HEADING)
    if not heading:
        return f"{doc}{_HEADING}{added}"
    listed, gap, after = rest.partition("\n\n")
    return f"{prose}{heading}{listed}\n{added}{gap}{after}"


def _without_example(function: Callable[..., Any]) -> str:
    """The docstring of a function, up to its example."""
    return (inspect.getdoc(function) or "").partition("\n\n>>> ")[0]


def like(function: Callable[..., Any], summary: str, *entries: str) -> str:
    """A docstring with a summary of its own, the arguments of `function`, and further entries."""
    _, heading, rest = _without_example(function).partition(_HEADING)
    return with_arguments(summary + heading + rest.partition("\n\n")[0], *entries)


def with_example(doc: str, module: str, example: str | None) -> str:
    """A docstring that ends in an example, if there is one. `module` is what the example uses."""
    return doc if example is None else f"{doc}\n\n>>> from gluonjax import {module}\n>>> {example}"
