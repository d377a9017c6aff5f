"""Finding the files of installed packages that some code imports, without importing them."""

import ast
import functools
import re
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

_IMPORTS_MXNET = re.compile(rb"^\s*(import|from) mxnet\b", re.MULTILINE)
_NOT_CLIENTS = {"gluonjax", "jax", "jaxlib", "mxnet", "numpy", *sys.stdlib_module_names}


@functools.lru_cache(4096)
def _home_of_client(package: str) -> Path | None:
    """The folder that holds an installed package, if any of its files imports MXNet."""
    if package in _NOT_CLIENTS or (spec := PathFinder.find_spec(package)) is None:
        return None
    top = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
    files = top.rglob("*.py") if top.is_dir() else [top] if top.suffix == ".py" else []
    return (
        top.parent
        if any(_IMPORTS_MXNET.search(each.read_bytes()) for each in files if each.is_file())
        else None
    )


def _files_along(folder: Path, parts: Sequence[str]) -> Iterator[str]:
    """What importing a dotted name runs. Its last part may be no module."""
    for end in range(1, len(parts) + 1):
        place = folder.joinpath(*parts[:end])
        yield from (str(each) for each in (place / "__init__.py", place.with_suffix(".py")) if each.is_file())


def imported_files(tree: ast.AST, path: str) -> Iterator[str]:
    """The files of MXNet's installed clients that the code at `path` imports, and those beside it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            stem = node.module.split(".") if isinstance(node, ast.ImportFrom) and node.module else []
            level, parents = getattr(node, "level", 0), Path(path).absolute().parents
            for parts in ([*stem, *alias.name.split(".")] for alias in node.names):
                if 0 < level <= len(parents):
                    yield from _files_along(parents[level - 1], parts)
                elif not level and (home := _home_of_client(parts[0])) is not None:
                    yield from _files_along(home, parts)
