"""From a graph to the symbol JSON of MXNet 1.9.1."""

import itertools
import json
from typing import Any

from gluonjax._core.dtypes import CODES
from gluonjax._core.errors import MXNetError, located
from gluonjax._formats.dialect import (
    input_count_attribute,
    needed_hints,
    output_count,
    own_attributes,
)
from gluonjax._formats.numpy_graphs import is_numpy_graph, warn_of_newer_operators, written_shapes
from gluonjax._formats.symbol_json import dunder
from gluonjax._graph.ir import Entry, Graph, Node, post_order
from gluonjax._ops.attributes import to_text
from gluonjax._ops.quantized.fused import LAYERS as FUSED_LAYERS

_VERSION = 10901


def cannot_export(node: Node, problem: str) -> MXNetError:
    message = f"Cannot export {node.name!r} to MXNet's format: {problem}."
    return MXNetError(located(message, node.origin))


def check_writable(node: Node) -> None:
    if node.op is None:
        return
    if not node.op.in_mxnet:
        raise cannot_export(node, f"MXNet has no operator like {node.op.name}")
    if own := own_attributes(node.op).intersection(node.given):
        raise cannot_export(node, f"MXNet's {node.op.name} has no attribute {min(own)!r}")


def _attributes(node: Node) -> dict[str, str]:
    check_writable(node)
    if any(each.inputs != each.variables for each in node.subgraphs):
        raise cannot_export(node, "MXNet needs a loop's body to read all its data and states")
    own = {**node.given, **input_count_attribute(node), **needed_hints(node)}
    if node.op is None:
        shape, dtype = own.pop("shape"), own.pop("dtype")
        if shape is not None:
            own["__shape__"] = tuple(size or 0 for size in shape)
        if dtype is not None:
            own["__dtype__"] = CODES[dtype]
    marks = {dunder(key): value for key, value in node.annotations.items()}
    return dict(sorted(({key: to_text(value) for key, value in own.items()} | marks).items()))


def _in_file_order(graph: Graph) -> list[Node]:
    """Depth first, as MXNet writes them, unless that would reorder the updates of a shared state."""
    users: dict[Node, list[Node]] = {state: [] for state in graph.auxiliary}
    for node in graph.nodes:
        for source, _ in node.inputs:
            if source in users:
                users[source].append(node)
    if all(a.serial <= b.serial for own in users.values() for a, b in itertools.pairwise(own)):
        return graph.nodes
    first = sorted(itertools.chain(*users.values()), key=lambda node: node.serial)
    return post_order([*first, *(entry.node for entry in graph.outputs)])


def _document(graph: Graph, numpy: bool) -> dict[str, Any]:
    nodes = _in_file_order(graph)
    position = {node: at for at, node in enumerate(nodes)}
    writes = dict.fromkeys(graph.variables, 0)

    def edge(entry: Entry, written: bool = False) -> list[int]:
        """The third number counts the updates of a variable, which orders them."""
        if written and entry.node in writes:
            writes[entry.node] += 1
        return [position[entry.node], entry.output, writes.get(entry.node, 0)]

    def record(node: Node) -> dict[str, Any]:
        states = node.state_positions
        fields: dict[str, Any] = {
            "op": node.op.name if node.op else "null",
            "name": node.name,
            "attrs": _attributes(node) | (written_shapes(node) if numpy else {}),
            "inputs": [edge(entry, at in states) for at, entry in enumerate(node.inputs)],
            "subgraphs": [_document(each, numpy) for each in node.subgraphs],
        }
        if node.op and node.op.name in FUSED_LAYERS:
            fields["subgraphs"] = [json.loads(fields["attrs"].pop("subgraph"))]
        return {key: value for key, value in fields.items() if value or key not in ("attrs", "subgraphs")}

    return {
        "nodes": [record(node) for node in nodes],
        "arg_nodes": sorted(position[node] for node in graph.variables),
        "node_row_ptr": list(itertools.accumulate(map(output_count, nodes), initial=0)),
        "heads": [edge(entry) for entry in graph.outputs],
    }


def write_graph(graph: Graph) -> str:
    """The JSON, a node to a line. MXNet's parser knows no `\\u` escapes, so there are none."""
    warn_of_newer_operators(graph)
    numpy = is_numpy_graph(graph)
    marks = {"is_np_shape": ["int", 1]} if numpy else {}
    document = _document(graph, numpy) | {"attrs": marks | {"mxnet_version": ["int", _VERSION]}}
    nodes = ",\n".join(f"    {json.dumps(each, ensure_ascii=False)}" for each in document.pop("nodes"))
    rest = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in document.items())
    return f'{{\n  "nodes": [\n{nodes}\n  ],\n{rest}\n}}\n'
