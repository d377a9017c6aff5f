"""Telling when two graphs differ only in their runtime numbers, so that one program serves both."""

from collections.abc import Container, Iterator
from itertools import count
from typing import Any

from gluonjax._graph.inference import static_attrs
from gluonjax._graph.ir import SAME_DRAWS, Entry, Graph, Node
from gluonjax._ops.attributes import Slot


def structure_of(graph: Graph) -> tuple[Any, ...]:
    """Equal for graphs that compute the same, but for names and runtime numbers."""
    position = {node: -1 - at for at, node in enumerate(graph.inputs)}
    rows: list[Any] = []

    def label(entry: Entry) -> tuple[int, int]:
        return position[entry.node], entry.output

    for node in graph.nodes:
        if node.op is not None:
            position[node] = len(rows)
            subgraphs = tuple(map(structure_of, node.subgraphs))
            draws = node.annotations.get(SAME_DRAWS)
            rows.append((node.op, static_attrs(node), tuple(map(label, node.inputs)), subgraphs, draws))
    return (len(graph.inputs), tuple(rows), tuple(map(label, graph.outputs)))


def numbers_in(node: Node) -> list[Any]:
    """The values of a node's runtime attributes, in one flat list."""
    values = (node.attrs[name] for name in (node.op.runtime if node.op else ()))
    lists = (value if type(value) is tuple else (value,) for value in values if value is not None)
    return [number for numbers in lists for number in numbers]


def lift_numbers(graph: Graph, chosen: Container[int]) -> Graph:
    """Put slots in place of the chosen numbers, counted over `graph.all_nodes()`."""
    return _lift(graph, chosen, count(), count())


def _lift(graph: Graph, chosen: Container[int], seen: Iterator[int], slots: Iterator[int]) -> Graph:
    def lifted(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(lifted, value))
        return Slot(next(slots)) if value is not None and next(seen) in chosen else value

    def rule(node: Node, original: Node) -> Node | None:
        if node.op is None or not (node.op.runtime or node.subgraphs):
            return None
        given = {**node.given, **{name: lifted(node.attrs[name]) for name in node.op.runtime}}
        subgraphs = [_lift(each, chosen, seen, slots) for each in node.subgraphs]
        return node.replace(given=given, subgraphs=subgraphs)

    return graph.rewrite(rule)
