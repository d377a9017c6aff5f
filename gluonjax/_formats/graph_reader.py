"""From symbol JSON to a graph."""

import graphlib
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, BinaryIO

from gluonjax._core.errors import MXNetError
from gluonjax._core.text import printable
from gluonjax._formats import symbol_json
from gluonjax._formats.arrays import DTYPES, STORAGE_TYPES
from gluonjax._formats.dialect import FORMER_NAMES, own_attributes
from gluonjax._formats.files import MAX_RANK, Unreadable
from gluonjax._formats.numpy_graphs import as_read, respell
from gluonjax._formats.symbol_json import USER_KEYS, Document, Edge, Record, dunder
from gluonjax._graph.ir import Entry, Graph, Node, declare_initializers, variable
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.absent import explained
from gluonjax._ops.attributes import Ints, declare
from gluonjax._ops.custom import custom_operator
from gluonjax._ops.quantized.fused import LAYERS as FUSED_LAYERS

MAX_OUTPUTS = 4_000_000
_COUNTS = {
    "num_outputs": MAX_OUTPUTS,
    "sections": MAX_OUTPUTS,
    "num_args": MAX_OUTPUTS,
    "num_layers": 10_000,
    "nsize": 10_000,
}
_COUNTS |= dict.fromkeys(("num_weights", "num_tensors", "num_arrays"), 100_000)
"""The attributes that say how often something is done in Python, and their limits."""
_SHAPES = ("shape", "target_shape", "kernel", "reps")
_parse_shape = declare(Ints, ()).parse


def _operator(name: str) -> Operator | None:
    op = OPERATORS.get(FORMER_NAMES.get(name, name))
    return op if op is not None and op.in_mxnet else None


def unsupported_operators(document: Document) -> Counter[str]:
    """How often the graph uses each operator that the table lacks."""
    names = Counter(record.op for record in document.all_records() if record.op != "null")
    return Counter({name: count for name, count in names.items() if _operator(name) is None})


def _annotations(record: Record) -> dict[str, str]:
    return {dunder(k): v for k, v in record.attrs.items() if k in USER_KEYS or k == dunder(k)}


def _variable(record: Record) -> Node:
    """Its other attributes are copies of those of the operator that made it."""
    if record.inputs or record.subgraphs:
        raise ValueError("a variable cannot have inputs")
    marks, shape, dtype = _annotations(record), None, None
    if marks.get("__shape__", "None") != "None":
        shape = tuple(size if size > 0 else None for size in _parse_shape(marks["__shape__"])) or None
        if shape is not None and len(shape) > MAX_RANK:
            raise ValueError(f"it has {len(shape)} axes, and the limit is {MAX_RANK}")
        marks["__shape__"] = str(tuple(size or 0 for size in shape or ()))
    if (code := int(marks.get("__dtype__", -1))) != -1:
        if code not in DTYPES:
            raise ValueError(f"the dtype code {code} is not supported")
        dtype = DTYPES[code]
    if int(marks.get("__storage_type__", 0)) not in range(-1, len(STORAGE_TYPES)):
        raise ValueError(f"the storage type {marks['__storage_type__']} is unknown")
    for key in ("__lr_mult__", "__wd_mult__"):
        float(marks.get(key, 1))
    return variable(record.name, shape, dtype, marks)


def _is_not_for_the_operator(op: Operator, key: str, value: str) -> bool:
    if key in op.attributes:
        return False
    parses_none = op.attributes.keys() <= own_attributes(op) and not op.name.startswith("_np")
    if parses_none and not op._overlooks(key):  # what it overlooks stays, for a warning
        return True
    # MXNet 2 spells out options that it added and that are not in use.
    tuning = key.startswith("cudnn_") or key in ("workspace", "ctx", "num_args")
    return tuning or value == "None" or key == dunder(key) or key.endswith(USER_KEYS)


def _given(op: Operator, record: Record, version: int) -> dict[str, Any]:
    attrs = {k: v for k, v in record.attrs.items() if not _is_not_for_the_operator(op, k, v)}
    if foreign := own_attributes(op).intersection(attrs):
        raise ValueError(f"it has no attribute {min(foreign)!r}")
    if version < 905 and op.name in ("argmax", "argmin") and attrs.get("axis") == "-1":
        del attrs["axis"]
    given = op.parse({key: None if value == "None" else value for key, value in attrs.items()})
    for key, value in given.items():
        if op.name == "Custom":  # its attributes are the user's strings
            break
        if key in _COUNTS and not 0 <= value <= _COUNTS[key]:
            raise ValueError(f"{key} is {value}, and the limit is {_COUNTS[key]:,}")
        if key in _SHAPES and len(value or ()) > 3 * MAX_RANK:  # a reshape code takes up to 3 numbers
            raise ValueError(f"{key} has more axes than the limit of {MAX_RANK}")
    return given


def _hand_down_multipliers(document: Document) -> None:
    """Old files put `weight_lr_mult` on an operator, and mean `lr_mult` of its input `weight`."""
    for record in document.records:
        op = _operator(record.op)
        for name, (source, _) in zip(op.inputs if op else (), record.inputs, strict=False):
            for key in USER_KEYS:
                value = record.attrs.get(f"{name}_{key}", record.attrs.get(f"__{name}_{key}__"))
                if value is not None and document.records[source].op == "null":
                    document.records[source].attrs[dunder(key)] = value


def _inputs_first(document: Document) -> Iterable[int]:
    records = document.records
    if all(source < at for at, record in enumerate(records) for source, _ in record.inputs):
        return range(len(records))
    sources = {at: [source for source, _ in record.inputs] for at, record in enumerate(records)}
    try:
        return list(graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError as error:
        names = [records[at].name for at in error.args[1][:10]]
        raise Unreadable(f"its graph has a cycle: {printable(' -> '.join(names))}") from None


class _Builder:
    def __init__(self) -> None:
        self._outputs = 0

    def graph(self, document: Document) -> Graph:
        _hand_down_multipliers(document)
        made: dict[int, list[Entry]] = {}

        def follow(edge: Edge) -> Entry:
            if not 0 <= edge[1] < len(made[edge[0]]):
                source = document.records[edge[0]]
                raise Unreadable(f"it uses output {edge[1]} of {source}, which has {len(made[edge[0]])}")
            return made[edge[0]][edge[1]]

        for at in _inputs_first(document):
            record = document.records[at]
            respell(record)
            try:
                node = self._node(record, list(map(follow, record.inputs)), document.version)
                made[at] = as_read(node, document.version) if document.is_np_shape else node.outputs
            except (MXNetError, ValueError, OverflowError) as error:
                problem = str(error).splitlines()[0].removeprefix(record.op).strip(": .")
                raise Unreadable(f"{record}: {problem}") from None
            self._outputs += len(made[at])
            if self._outputs > MAX_OUTPUTS:
                raise Unreadable(f"its nodes have more outputs than the limit of {MAX_OUTPUTS:,}")
        return Graph(map(follow, document.heads))

    def _node(self, record: Record, inputs: list[Entry], version: int) -> Node:
        op = _operator(record.op)
        if op is None:
            return _variable(record)
        if op.name == "Custom":
            op = custom_operator({k: v for k, v in record.attrs.items() if k != dunder(k)})
        if op.name in FUSED_LAYERS and len(record.subgraphs) == 1:
            record.attrs["subgraph"] = json.dumps(record.subgraphs.pop().as_json())
        given = _given(op, record, version)
        names = op.input_names(op.with_defaults(given), max(len(inputs), 1))
        if version < 900 and not op.variadic:  # auxiliary states were not inputs yet
            inputs += [Entry(variable(f"{record.name}_{name}")) for name in names[len(inputs) :]]
        if len(names) != len(inputs):
            raise ValueError(f"it takes {len(names)} input(s) ({', '.join(names)}), but has {len(inputs)}")
        if bool(record.subgraphs) != op.has_subgraphs:
            raise ValueError("it needs subgraphs" if op.has_subgraphs else "it takes no subgraphs")
        subgraphs = [self.graph(each) for each in record.subgraphs]
        node = Node(op, inputs, given, record.name, subgraphs=subgraphs, annotations=_annotations(record))
        if version < 904:  # files did not hold default initializers yet
            declare_initializers(node)
        return node


def build_graph(document: Document) -> Graph:
    if missing := unsupported_operators(document):
        listed = printable(", ".join(map(explained, sorted(missing))))
        raise Unreadable(f"it uses operators that are not supported: {listed}")
    return _Builder().graph(document)


def read_graph(stream: BinaryIO) -> Graph:
    return build_graph(symbol_json.parse(stream))
