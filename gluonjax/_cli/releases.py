"""What the recordings of MXNet's names say about a program."""

import ast
import functools
from collections.abc import Sequence

from gluonjax._alias.names import Entry, recorded
from gluonjax._cli.uses import Dotted, Use


@functools.lru_cache(2)
def classes_by_member(release: int) -> dict[str, list[str]]:
    """For the name of a method or an attribute, each class that defines it, as `module:name`."""
    found: dict[str, list[str]] = {}
    for module, entries in recorded(release).items():
        for name, entry in entries.items():
            for member in entry if isinstance(entry, list) else ():
                found.setdefault(member, []).append(f"{module}:{name}")
    return found


def is_in_release(path: Dotted, release: int) -> bool:
    """Whether a release, or the NumPy beside it, has a name. Only modules and classes are looked into."""
    modules = recorded(release)
    entry: Entry = path[0]
    for part in path[1:]:
        if isinstance(entry, str) and ":" in entry:
            entry = modules.get(entry.partition(":")[0], {}).get(entry.partition(":")[2])
        if isinstance(entry, list):  # the recording does not say what a class inherits
            return part.startswith("__") or part in classes_by_member(release)
        if not isinstance(entry, str) or entry not in modules or part.startswith("__"):
            return True
        if part not in modules[entry] and f"{entry}.{part}" not in modules:
            return False
        entry = modules[entry].get(part, f"{entry}.{part}")
    return True


def sign_of_release_2(trees: Sequence[ast.AST], uses: Sequence[Use]) -> str | None:
    """Something in the code that only MXNet 2 has, unless it also needs something that only 1.9 has."""
    signs = []
    for use in (each for each in uses if not each.guarded and each.meanings[0][0] == "mxnet"):
        in_first, in_second = (any(is_in_release(path, n) for path in use.meanings) for n in (1, 2))
        if in_first and not in_second:
            return None
        signs += [".".join(use.meanings[0])] if in_second and not in_first else []
    is_mxnets = any(use.meanings[0][0] == "mxnet" for use in uses)
    for node in (each for tree in trees for each in ast.walk(tree) if is_mxnets):
        match node:
            case ast.FunctionDef(name="hybrid_forward") | ast.Attribute(attr="name_scope"):
                return None
            case ast.Call(func=ast.Attribute(attr="initialize")) if "device" in (
                k.arg for k in node.keywords
            ):
                signs.append("initialize(device=)")
    return min(signs, default=None)
