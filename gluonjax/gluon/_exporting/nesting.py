"""How a block's inputs and outputs nest, kept in an attribute of its graph that MXNet ignores."""

import json
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.nest import ARRAY, Nest
from gluonjax._graph.ir import Graph

_KEY = "__nesting__"
_PLAIN = (type(None), bool, int, float, str)


def _encode(structure: Nest) -> Any:
    """None for an array, a list for a sequence, and an object for a dict or a constant."""
    if structure.is_array:
        return None
    leaves = [structure.value] if structure.is_leaf else structure.keys or ()
    for leaf in leaves:
        if not isinstance(leaf, _PLAIN):
            raise MXNetError(located(f"Cannot export a block that returns a {type(leaf).__name__}."))
    if structure.is_leaf:
        return {"value": structure.value}
    children = list(map(_encode, structure.children))
    return children if structure.keys is None else {"keys": structure.keys, "values": children}


def _decode(encoded: Any) -> Nest:
    match encoded:
        case None:
            return ARRAY
        case [*children]:
            return Nest.list_of(map(_decode, children))
        case {"value": value}:
            return Nest.constant(value)
        case {"keys": [*keys], "values": [*children]} if len(set(keys)) == len(children):
            return Nest(dict, tuple(keys), tuple(map(_decode, children)))
    raise ValueError


def flat_structure(count: int) -> Nest:
    """How the outputs of a graph come back when nothing says otherwise."""
    return ARRAY if count == 1 else Nest.list_of([ARRAY] * count)


def with_nesting(graph: Graph, inputs: list[str], outputs: Nest) -> Graph:
    """`graph`, with the paths of its inputs and the structure of its result noted on its last node."""
    nesting = {"inputs": inputs, "outputs": _encode(outputs)}
    in_order = all(part.isdigit() for path in inputs for part in path.split("/")[1:])
    if in_order and nesting["outputs"] == _encode(flat_structure(len(graph.outputs))):
        return graph
    if not graph.outputs:
        raise MXNetError(located("Cannot export a block that returns no array."))
    last = graph.nodes[-1]
    marks = {**last.annotations, _KEY: json.dumps(nesting)}
    marked = graph.rewrite(lambda node, old: node.replace(annotations=marks) if old is last else None)
    return Graph(marked.outputs)


def take_nesting(graph: Graph) -> tuple[Graph, list[str], Nest]:
    """`graph` without the note, the paths of its inputs, and the structure of its result."""
    note, flat = graph.nodes[-1].annotations.get(_KEY), flat_structure(len(graph.outputs))
    if not any(_KEY in node.annotations for node in graph.nodes):
        return graph, [], flat
    try:
        nesting = json.loads(note or '{"inputs": [], "outputs": []}')
        inputs, outputs = list(map(str, nesting["inputs"])), _decode(nesting["outputs"])
        fits = len(outputs.paths()) == len(graph.outputs)  # not if it was cut from a larger graph
    except (ValueError, TypeError, KeyError, RecursionError):
        raise MXNetError(f"The graph's attribute {_KEY} is damaged: {note!r:.80}.") from None
    bare = graph.rewrite(
        lambda n, _: n.replace(annotations={k: v for k, v in n.annotations.items() if k != _KEY})
    )
    return Graph(bare.outputs), inputs, outputs if fits else flat
