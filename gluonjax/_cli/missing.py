"""Which of the names and methods in some code work on MXNet, but not here."""

import ast
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gluonjax._alias.unsupported import FAILS_IN_MXNET, reason_for
from gluonjax._cli.releases import classes_by_member, is_in_release, sign_of_release_2
from gluonjax._cli.uses import Dotted, find_uses
from gluonjax._frontend.functions import _refuse

_REFUSING_METHODS = {"set_gradient_compression"}
_REFUSED_KEYWORDS = {"compression_params", "group2ctx", "group2ctxs", "shared_buffer", "stype_dict"}


class Missing(NamedTuple):
    node: Any
    name: str
    guarded: bool = False


def _module(path: Dotted) -> Any:
    try:
        return importlib.import_module(".".join(path))
    except ImportError:
        return None


@functools.lru_cache(4096)
def _missing_part(path: Dotted, imported: int) -> Dotted:
    """The shortest beginning of a name that we lack, if any. Only modules and classes are looked into."""
    found = _module(path[:1])
    for end in range(2, len(path) + 1):
        if not (inspect.ismodule(found) or inspect.isclass(found)):
            break
        if end > imported and hasattr(found, path[end - 1]):
            found = getattr(found, path[end - 1])
        elif (found := _module(path[:end])) is None:
            return path[:end]
        if isinstance(found, functools.partial) and found.func is _refuse:  # it exists only to say why not
            return path[:end]
    return ()


@functools.lru_cache(4096)
def _is_missing_method(name: str, release: int) -> bool:
    """Whether some class that we have has it in MXNet, and none of those classes has it here."""
    owners = classes_by_member(release).get(name, ())
    here = [each for each in owners if not _missing_part(tuple(each.replace(":", ".").split(".")), 1)]
    here = [each for each in here if reason_for(f"{each.replace(':', '.')}.{name}") != FAILS_IN_MXNET]
    return bool(here) and not any(hasattr(pkgutil.resolve_name(each), name) for each in here)


def _missing_calls(trees: Sequence[ast.AST], release: int) -> Iterator[Missing]:
    """Nothing says what an object is, so a method counts if only MXNet's classes are known to have it."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {
        node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    }
    modules = {a.asname or a.name for node in nodes if isinstance(node, ast.Import) for a in node.names}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        match call.func:
            case ast.Attribute(value=ast.Name(id=owner)) if owner in modules:
                pass
            case ast.Attribute(attr=name) if name not in own:
                if name in _REFUSING_METHODS or _is_missing_method(name, release):
                    yield Missing(call, f"method {name}()")
        for keyword in call.keywords:
            if keyword.arg in _REFUSED_KEYWORDS and isinstance(
                keyword.value, ast.Dict | ast.DictComp | ast.Call
            ):
                yield Missing(keyword, f"argument {keyword.arg}=")


def missing_in(trees: Sequence[ast.AST]) -> Iterator[Missing]:
    """For a module, or the cells of a notebook. The alias must be installed."""
    uses = find_uses(trees)
    release = 2 if sign_of_release_2(trees, uses) else 1
    for use in uses:
        parts = [_missing_part(path, use.imported) for path in use.meanings]
        if all(parts) and any(is_in_release(path, release) for path in use.meanings):
            name, whole = ".".join(parts[0]), ".".join(use.meanings[0])
            name = name if name == whole else f"{whole} ({name})"
            if [path[1] for path in use.meanings] == ["nd", "sym"]:
                name = name.replace("mxnet.nd", "F")
            yield Missing(use.node, name, use.guarded)
    if any(use.meanings[0][0] == "mxnet" for use in uses):
        yield from _missing_calls(trees, release)
