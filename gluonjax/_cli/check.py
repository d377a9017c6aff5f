"""`gluonjax check`: what a project needs of MXNet that is not supported."""

import argparse
import ast
import functools
import importlib
import inspect
import io
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gluonjax._cli.uses import Dotted, find_uses
from gluonjax._core.errors import MXNetError
from gluonjax._core.text import printable
from gluonjax._formats import symbol_json
from gluonjax._formats.files import Unreadable, reading
from gluonjax._formats.graph_reader import unsupported_operators
from gluonjax._frontend.functions import _refuse

_IN_A_PROJECT = (".py", ".ipynb", "symbol.json")
_NOT_THE_PROJECTS = ("__pycache__", "node_modules", "site-packages")
_RUN_PYTHON = ("%%time", "%%capture", "%%prun")
_IPYTHON_LINE = re.compile(r"^([ \t]*)(?:(?:\w+ *= *)?[%!]|\?|[\w.]+\?+\s*$).*", re.MULTILINE)


class Finding(NamedTuple):
    cell: int
    """A notebook's cell, counted from 1, and otherwise 0."""
    line: int
    name: str
    guarded: bool = False


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "check",
        help="list the MXNet names and operators in a project that are not supported",
        description="Read Python files, notebooks and symbol files, without running them, and list each "
        "MXNet name and operator that is not supported. The exit status is 1 if there is any.",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a folder or a file")
    parser.set_defaults(handler=_check)


def _module(path: Dotted) -> Any:
    try:
        return importlib.import_module(".".join(["gluonjax", *path[1:]]))
    except ImportError:
        return None


@functools.cache
def _missing_part(path: Dotted, imported: int) -> str | None:
    """The shortest beginning of an MXNet name that we lack. Only modules and classes are looked into."""
    found = _module(path[:1])
    for end in range(2, len(path) + 1):
        if not (inspect.ismodule(found) or inspect.isclass(found)):
            return None
        if end > imported and hasattr(found, path[end - 1]):
            found = getattr(found, path[end - 1])
        elif (found := _module(path[:end])) is None:
            return ".".join(path[:end])
        if isinstance(found, functools.partial) and found.func is _refuse:  # it exists only to say why not
            return ".".join(path[:end])
    return None


def _in_code(trees: dict[int, ast.AST]) -> Iterator[Finding]:
    cells = {node: cell for cell, tree in trees.items() if cell for node in ast.walk(tree)}
    for use in find_uses(list(trees.values())):
        missing = [_missing_part(path, use.imported) for path in use.meanings]
        if all(missing):
            name, whole = missing[0] or "", ".".join(use.meanings[0])
            name = name if name == whole else f"{whole} ({name})"
            if [path[1] for path in use.meanings] == ["nd", "sym"]:
                name = name.replace("mxnet.nd", "F")
            yield Finding(cells.get(use.node, 0), use.node.lineno, name, use.guarded)


def _parse(source: str | bytes, where: str = "") -> ast.AST:
    try:
        with warnings.catch_warnings(action="ignore"):  # about the project's escape sequences
            return ast.parse(source)
    except SyntaxError as error:
        place = f"{where}line {error.lineno}" if error.lineno else "it"
        raise Unreadable(f"{place} is not Python 3: {error.msg.rstrip('.?')}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Unreadable(f"it is not Python that can be parsed: {error}") from None


def _cells(data: bytes) -> Iterator[tuple[int, str]]:
    """The number and the text of each cell that holds Python."""
    try:
        for number, cell in enumerate(json.loads(data)["cells"], 1):
            text = "".join(cell["source"]) if cell["cell_type"] == "code" else ""
            if text.lstrip().startswith(_RUN_PYTHON) or not text.lstrip().startswith("%%"):
                yield number, text
    except ValueError as error:
        raise Unreadable(f"it is not a notebook, or is damaged: {error}") from None
    except (KeyError, TypeError, RecursionError):
        raise Unreadable("it is not a notebook of format 4. Open it in Jupyter, and save it") from None


def _in_notebook(data: bytes, problems: list[str]) -> Iterator[Finding]:
    trees = {}
    for number, text in _cells(data):
        try:
            trees[number] = _parse(text)
        except Unreadable:
            try:  # only now, since a line of Python can start with % too
                trees[number] = _parse(_IPYTHON_LINE.sub(r"\1pass", text), f"cell {number}, ")
            except Unreadable as error:
                problems.append(str(error))
    return _in_code(trees)


def _in_graph(data: bytes) -> Iterator[Finding]:
    missing = unsupported_operators(symbol_json.parse(io.BytesIO(data)))
    text, line, seen = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read(), 1, 0
    for match in re.finditer(r'"op"\s*:\s*("(?:[^"\\]|\\.)*")', text):
        line, seen = line + text.count("\n", seen, match.start()), match.start()
        if (name := json.loads(match[1])) in missing:
            yield Finding(0, line, f"operator {name}")


def _scan(path: str) -> tuple[list[Finding], list[str]]:
    """What a file needs that we lack, and the errors for what could not be read."""
    problems: list[str] = []
    try:
        with reading(path) as stream:
            data = stream.read()
            if path.lower().endswith(".ipynb"):
                found = _in_notebook(data, problems)
            else:
                found = _in_graph(data) if path.lower().endswith(".json") else _in_code({0: _parse(data)})
            return sorted(set(found)), [f"Cannot load all of '{path}': {each}." for each in problems]
    except MXNetError as error:
        return [], [str(error)]


def _files(paths: Sequence[str], errors: list[str]) -> Iterator[str]:
    def unlisted(error: OSError) -> None:
        errors.append(f"Cannot list '{error.filename}': {error.strerror}.")

    def is_foreign(folder: str, name: str) -> bool:
        is_environment = any(
            os.path.exists(os.path.join(folder, name, n)) for n in ("pyvenv.cfg", "conda-meta")
        )
        return name.startswith(".") or name in _NOT_THE_PROJECTS or is_environment

    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        for folder, folders, names in os.walk(path, onerror=unlisted):
            folders[:] = sorted(name for name in folders if not is_foreign(folder, name))
            wanted = (
                name for name in sorted(names) if name.lower().endswith(_IN_A_PROJECT) and name[0] != "."
            )
            yield from (os.path.normpath(os.path.join(folder, name)) for name in wanted)


def _check(options: argparse.Namespace) -> int:
    errors: list[str] = []
    files, uses = list(dict.fromkeys(_files(options.paths, errors))), 0
    if not files and not errors:
        raise MXNetError(
            f"There are no Python files, notebooks or symbol files in {', '.join(options.paths)}."
        )
    for path in files:
        findings, problems = _scan(path)
        errors += problems
        uses += sum(not each.guarded for each in findings)
        for cell, line, name, guarded in findings:
            place = f"{path}:cell {cell}:{line}" if cell else f"{path}:{line}"
            print(printable(f"{place}: {name}{', but the code handles its absence' if guarded else ''}"))
    for error in errors:
        print(f"gluonjax: error: {printable(error)}", file=sys.stderr)
    unread = f", {len(errors)} error(s) in reading" if errors else ""
    print(f"{len(files)} file(s): {uses or 'no'} use(s) of what is not supported{unread}.")
    return 1 if uses or errors else 0
