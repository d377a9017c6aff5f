"""Splitting a graph where the host must act: a shape depends on data, or an operator is Python code."""

from collections.abc import Sequence
from typing import NamedTuple

from gluonjax._graph.ir import Entry, Graph, Node, in_program_order, variable
from gluonjax._ops.custom import CustomOperator
from gluonjax._ops.table import Selection


class Choice(NamedTuple):
    """The host's work before a segment: it reads one entry, and gives the value of another."""

    selection: Selection
    reads: Entry
    gives: Entry
    node: Node


class Segment(NamedTuple):
    """A graph, and the entries of the whole graph that its inputs and its outputs stand for."""

    choice: Choice | None
    graph: Graph
    takes: list[Entry]
    gives: list[Entry]
    custom: CustomOperator | None = None
    """The graph's one operator, if that is a user's."""


def needs_host(graph: Graph) -> bool:
    return any(map(_stops, graph.nodes))


def _stops(node: Node) -> bool:
    return node.op is not None and (node.op.selects is not None or _is_custom(node))


def _is_custom(node: Node) -> bool:
    return isinstance(node.op, CustomOperator)


def _grouped(graph: Graph) -> list[list[Node]]:
    """The operators in program order. One that selects starts a group, and a user's is a group by itself."""
    groups: list[list[Node]] = [[]]
    waiting = {node for node in graph.nodes if node.op is not None and not (node.inputs or _is_custom(node))}
    for node in in_program_order(graph):
        if not (node.inputs or _is_custom(node)):
            continue
        # `zeros((0, h))` goes with its first user, where inference can fill it in.
        sources = [each for each in dict.fromkeys(e.node for e in node.inputs) if each in waiting]
        waiting.difference_update(sources)
        groups[-1] += sources
        if _stops(node):
            groups.append([])
        groups[-1].append(node)
        if _is_custom(node):
            groups.append([])
    groups[-1] += [node for node in graph.nodes if node in waiting]
    return groups


def _segment(nodes: Sequence[Node], gives: list[Entry], first_inputs: Sequence[Entry]) -> Segment:
    stand_ins = {entry: variable(entry.node.name) for entry in first_inputs}
    moved: dict[Node, Node] = {}
    choice = None

    def follow(entry: Entry) -> Entry:
        if entry.node in moved:
            return Entry(moved[entry.node], entry.output)
        if entry not in stand_ins:
            stand_ins[entry] = variable(entry.node.name)
        return Entry(stand_ins[entry])

    for node in nodes:
        op, inputs = node.op, list(node.inputs)
        if op is not None and (selection := op.selects):
            choice = Choice(
                selection.given(node.attrs),
                inputs[selection.reads],
                Entry(variable(f"{node.name}_chosen")),
                node,
            )
            op, inputs = selection.finish, [*inputs, choice.gives]
        moved[node] = node.replace(op=op, inputs=map(follow, inputs))
    outputs = [follow(entry) for entry in gives]
    return Segment(choice, Graph(outputs, stand_ins.values()), list(stand_ins), gives)


def split(graph: Graph, written: Sequence[int]) -> list[Segment]:
    """The last segment gives the graph's outputs, and its first inputs are the `written` ones."""
    *earlier, last = _grouped(graph)
    segments = [_segment(last, list(graph.outputs), [Entry(graph.inputs[at]) for at in written])]
    for nodes in reversed(earlier):
        own = set(nodes)
        wanted = dict.fromkeys(entry for later in segments for entry in later.takes if entry.node in own)
        if wanted and isinstance(op := nodes[0].op, CustomOperator):
            segments.append(_segment(nodes, nodes[0].outputs, [])._replace(custom=op))
        elif wanted:
            segments.append(_segment(nodes, list(wanted), []))
    return segments[::-1]
