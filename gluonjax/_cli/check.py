"""`gluonjax check`: what a project needs of MXNet that is not supported."""

import argparse
import ast
import io
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gluonjax import compat
from gluonjax._cli.missing import missing_in
from gluonjax._cli.packages import imported_files
from gluonjax._core.errors import MXNetError
from gluonjax._core.text import printable
from gluonjax._formats import symbol_json
from gluonjax._formats.files import Unreadable, reading
from gluonjax._formats.graph_reader import unsupported_operators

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
        description="Read Python files, notebooks and symbol files, and the installed packages that they "
        "import, without running them. List each name, method and operator that works on MXNet and not here. "
        " The exit status is 1 if there is any.",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a folder or a file")
    parser.set_defaults(handler=_check)


def _in_code(trees: dict[int, ast.AST], path: str, imported: list[str]) -> Iterator[Finding]:
    """`imported` gets the files that the code imports."""
    cells = {node: cell for cell, tree in trees.items() if cell for node in ast.walk(tree)}
    imported += [each for tree in trees.values() for each in imported_files(tree, path)]
    for node, name, guarded in missing_in(list(trees.values())):
        yield Finding(cells.get(node, 0), node.lineno, name, guarded)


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


def _notebook_trees(data: bytes, problems: list[str]) -> dict[int, ast.AST]:
    trees = {}
    for number, text in _cells(data):
        try:
            trees[number] = _parse(text)
        except Unreadable:
            try:  # only now, since a line of Python can start with % too
                trees[number] = _parse(_IPYTHON_LINE.sub(r"\1pass", text), f"cell {number}, ")
            except Unreadable as error:
                problems.append(str(error))
    return trees


def _in_graph(data: bytes) -> Iterator[Finding]:
    missing = unsupported_operators(symbol_json.parse(io.BytesIO(data)))
    text, line, seen = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read(), 1, 0
    unplaced = set(missing)
    for match in re.finditer(r'"op"\s*:\s*("(?:[^"\\]|\\.)*")', text):
        line, seen = line + text.count("\n", seen, match.start()), match.start()
        if (name := json.loads(match[1])) in missing:
            unplaced.discard(name)
            yield Finding(0, line, f"operator {name}")
    yield from (Finding(0, 1, f"operator {name}") for name in unplaced)


def _scan(path: str, imported: list[str]) -> tuple[list[Finding], list[str]]:
    """What a file needs that we lack, and the errors for what could not be read."""
    problems: list[str] = []
    try:
        with reading(path) as stream:
            data = stream.read()
            if path.lower().endswith(".json"):
                found = _in_graph(data)
            else:
                trees = (
                    _notebook_trees(data, problems) if path.lower().endswith(".ipynb") else {0: _parse(data)}
                )
                found = _in_code(trees, path, imported)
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
    compat.install()
    seen = set(map(os.path.realpath, files))
    for path in files:  # which grows by the files that they import
        imported: list[str] = []
        findings, problems = _scan(path, imported)
        for each in imported:
            files += [] if os.path.realpath(each) in seen else [each]
            seen.add(os.path.realpath(each))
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
