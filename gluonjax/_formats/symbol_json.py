"""Symbol JSON of every release, checked and brought to one form that knows no operator yet."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

from gluonjax._formats.files import Unreadable, foreign

MAX_NODES = 1_000_000
MAX_NESTING = 32
USER_KEYS = ("lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage", "profiler_scope")
"""The user's attributes that may be spelled without underscores."""
_UNVERSIONED = 800

Edge = tuple[int, int]


@dataclass
class Record:
    """A node as a file gives it."""

    op: str
    name: str
    attrs: dict[str, str]
    inputs: list[Edge]
    subgraphs: list[Document]

    def __str__(self) -> str:
        return f"variable {self.name!r}" if self.op == "null" else f"node {self.name!r} ({self.op})"


@dataclass
class Document:
    """A graph as a file gives it. `version` is MXNet's, such as 10901 for 1.9.1."""

    records: list[Record]
    heads: list[Edge]
    version: int
    is_np_shape: bool = False

    def as_json(self) -> dict[str, Any]:
        """As a file holds a subgraph that has none of its own."""
        nodes = [{"op": r.op, "name": r.name, "attrs": r.attrs, "inputs": r.inputs} for r in self.records]
        variables = [at for at, record in enumerate(self.records) if record.op == "null"]
        return {"nodes": nodes, "arg_nodes": variables, "heads": self.heads}

    def all_records(self) -> Iterator[Record]:
        for record in self.records:
            yield record
            for subgraph in record.subgraphs:
                yield from subgraph.all_records()


def dunder(key: str) -> str:
    """The spelling that marks an attribute as the user's, and not the operator's."""
    return key if key.startswith("__") and key.endswith("__") else f"__{key}__"


def marked(attributes: Mapping[str, str]) -> dict[str, str]:
    """The user's attributes, with those that have two spellings in underscores."""
    return {dunder(key) if key in USER_KEYS else key: value for key, value in attributes.items()}


def _field(parent: Any, key: str, kind: type, where: str, default: Any = None) -> Any:
    value = parent.get(key, default) if isinstance(parent, dict) else None
    if not isinstance(value, kind):
        wanted = {"list": "a list", "dict": "an object", "str": "a string"}[kind.__name__]
        raise Unreadable(f"it is not a symbol file, or is damaged: {where} needs {key!r}, {wanted}")
    return value


def _edges(raw: list[Any], count: int, where: str) -> list[Edge]:
    for edge in raw:
        if not (isinstance(edge, list) and len(edge) in (2, 3) and all(type(n) is int for n in edge)):
            raise Unreadable(f"{where} has {edge!r:.60} in place of [node, output]")
        if not 0 <= edge[0] < count:
            raise Unreadable(f"{where} refers to node {edge[0]}, and there are {count} nodes")
    return [(edge[0], edge[1]) for edge in raw]


def _attributes(raw: dict[str, Any], where: str) -> dict[str, str]:
    """The operator's attributes were under `param`, with the user's in `attr`, and later in `attr`."""
    found = {}
    for section in ("param", "attr", "attrs"):
        for key, value in _field(raw, section, dict, where, {}).items():
            if not isinstance(value, str | int | float):
                raise Unreadable(f"the attribute {key!r} of {where} is not a string")
            found[dunder(key) if section == "attr" and "param" in raw else key] = str(value)
    return found


class _Parser:
    def __init__(self, version: int, is_np_shape: bool) -> None:
        self._version, self._is_np_shape, self._nodes = version, is_np_shape, 0

    def graph(self, raw: Any, depth: int = 0) -> Document:
        if depth > MAX_NESTING:
            raise Unreadable(f"its subgraphs nest deeper than the limit of {MAX_NESTING}")
        nodes = _field(raw, "nodes", list, "a graph")
        self._nodes += len(nodes)
        if self._nodes > MAX_NODES:
            raise Unreadable(f"it has more nodes than the limit of {MAX_NODES:,}")
        heads = _edges(_field(raw, "heads", list, "a graph"), len(nodes), "'heads'")
        if not heads:
            raise Unreadable("a graph has no outputs: 'heads' is empty")
        records = [self._record(node, at, len(nodes), depth) for at, node in enumerate(nodes)]
        return Document(records, heads, self._version, self._is_np_shape)

    def _record(self, raw: Any, position: int, count: int, depth: int) -> Record:
        name = _field(raw, "name", str, f"node {position}")
        where = f"node {name!r}"
        return Record(
            _field(raw, "op", str, where),
            name,
            _attributes(raw, where),
            _edges(_field(raw, "inputs", list, where), count, where),
            [self.graph(each, depth + 1) for each in _field(raw, "subgraphs", list, where, [])],
        )


def _version(raw: Any) -> int:
    match _field(raw, "attrs", dict, "a graph", {}).get("mxnet_version", ["int", _UNVERSIONED]):
        case ["int", int(version)]:
            return version
    raise Unreadable("its mxnet_version is not a number")


def parse(stream: BinaryIO) -> Document:
    """The graph in a JSON file."""
    start = stream.read(4096)  # a file of another kind may be huge
    if b"{" not in start.lstrip()[:8]:
        raise foreign(start, "a symbol file")
    try:
        raw = json.loads(start + stream.read(), strict=False)
    except UnicodeDecodeError as error:
        raise Unreadable(f"byte {error.start} is not {error.encoding} text. Save the file as UTF-8") from None
    except RecursionError:
        raise Unreadable("its JSON nests too deeply") from None
    except ValueError as error:
        raise Unreadable(f"its JSON is truncated or damaged: {error}") from None
    return _Parser(_version(raw), raw.get("attrs", {}).get("is_np_shape", ["int", 0]) != ["int", 0]).graph(
        raw
    )
