"""How a block's inputs and outputs nest, kept in an attribute of its graph that MXNet ignores."""

import json
from collections.abc import Iterator
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._graph.ir import Graph
from gluonjax._runtime.trace_cache import Constant, is_array

_KEY = "__nesting__"
_PLAIN = (type(None), bool, int, float, str)


def paths(structure: Any, above: str = "") -> Iterator[str]:
    """Where each array of a flattened structure is, such as `/0/1/mask`."""
    if is_array(structure):
        yield above
    elif type(structure) is not Constant:
        _, keys, children = structure
        for key, child in zip(keys or range(len(children)), children, strict=True):
            yield from paths(child, f"{above}/{key}")


def _encode(structure: Any) -> Any:
    """None for an array, a list for a sequence, and an object for a dict or a constant."""
    if is_array(structure):
        return None
    leaves = [structure.value] if type(structure) is Constant else structure[1] or ()
    for leaf in leaves:
        if not isinstance(leaf, _PLAIN):
            raise MXNetError(located(f"Cannot export a block that returns a {type(leaf).__name__}."))
    if type(structure) is Constant:
        return {"value": structure.value}
    children = list(map(_encode, structure[2]))
    return children if structure[1] is None else {"keys": structure[1], "values": children}


def _decode(encoded: Any) -> Any:
    match encoded:
        case None:
            return None
        case [*children]:
            return list, None, tuple(map(_decode, children))
        case {"value": value}:
            return Constant(type(value), value)
        case {"keys": [*keys], "values": [*children]} if len(set(keys)) == len(children):
            return dict, tuple(keys), tuple(map(_decode, children))
    raise ValueError


def flat_structure(count: int) -> Any:
    """How the outputs of a graph come back when nothing says otherwise."""
    return None if count == 1 else (list, None, (None,) * count)


def with_nesting(graph: Graph, inputs: list[str], outputs: Any) -> Graph:
    """`graph`, with the paths of its inputs and the structure of its result noted on its last node."""
    nesting = {"inputs": inputs, "outputs": _encode(outputs)}
    in_order = all(part.isdigit() for path in inputs for part in path.split("/")[1:])
    if in_order and nesting["outputs"] == _encode(flat_structure(len(graph.outputs))):
        return graph
    if not graph.outputs:
        raise MXNetError(located("Cannot export a block that returns no array."))
    last, originals = graph.nodes[-1], iter(graph.nodes)
    marks = {**last.annotations, _KEY: json.dumps(nesting)}
    marked = graph.rewrite(lambda node: node.replace(annotations=marks) if next(originals) is last else None)
    return Graph(marked.outputs)


def take_nesting(graph: Graph) -> tuple[Graph, list[str], Any]:
    """`graph` without the note, the paths of its inputs, and the structure of its result."""
    note, flat = graph.nodes[-1].annotations.get(_KEY), flat_structure(len(graph.outputs))
    if not any(_KEY in node.annotations for node in graph.nodes):
        return graph, [], flat
    try:
        nesting = json.loads(note or '{"inputs": [], "outputs": []}')
        inputs, outputs = list(map(str, nesting["inputs"])), _decode(nesting["outputs"])
        fits = len(list(paths(outputs))) == len(graph.outputs)  # not if it was cut from a larger graph
    except (ValueError, TypeError, KeyError, RecursionError):
        raise MXNetError(f"The graph's attribute {_KEY} is damaged: {note!r:.80}.") from None
    bare = graph.rewrite(
        lambda n: n.replace(annotations={k: v for k, v in n.annotations.items() if k != _KEY})
    )
    return Graph(bare.outputs), inputs, outputs if fits else flat
