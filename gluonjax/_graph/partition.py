"""Grouping chosen nodes into convex subgraphs, and putting them back."""

from collections.abc import Callable, Container, Sequence
from typing import Any

from gluonjax._graph.ir import Entry, Graph, Node, output_name, post_order, variable
from gluonjax._ops import OPERATORS

PARTITION, RECOMPUTE = OPERATORS["_partition"], OPERATORS["_recompute"]


def convex_groups(graph: Graph, chosen: Container[Node]) -> list[list[Node]]:
    """Connected groups of chosen nodes, such that no path leaves a group and comes back into it."""
    # Such a path would count one more exit, so nodes with equal counts are safe to join.
    exits: dict[Node, int] = {}
    leader: dict[Node, Node] = {}

    def find(node: Node) -> Node:
        while leader[node] is not node:
            leader[node] = leader[leader[node]]
            node = leader[node]
        return node

    for node in graph.nodes:
        sources = [entry.node for entry in node.inputs]
        exits[node] = max((exits[s] + (s in chosen and node not in chosen) for s in sources), default=0)
        if node in chosen:
            leader[node] = node
            for source in sources:
                if source in chosen and exits[source] == exits[node]:
                    leader[find(source)] = node
    groups: dict[Node, list[Node]] = {}
    for node in leader:
        groups.setdefault(find(node), []).append(node)
    return list(groups.values())


def partitioned(graph: Graph, groups: Sequence[Sequence[Node]], lowering: Callable[[Graph], Any]) -> Graph:
    """One node in place of each group. `lowering(subgraph)` is its attribute `lower`."""
    group_of = {node: at for at, group in enumerate(groups) for node in group}
    gives: list[dict[Entry, int]] = [{} for _ in groups]
    uses = [(entry, group_of.get(node)) for node in graph.nodes for entry in node.inputs]
    for entry, user in (*uses, *((entry, None) for entry in graph.outputs)):
        if (at := group_of.get(entry.node)) is not None and at != user:
            gives[at].setdefault(entry, len(gives[at]))

    parts = [_extracted(group, list(outputs)) for group, outputs in zip(groups, gives, strict=True)]
    moved: dict[Node, Node] = {}

    def unit(entry: Entry) -> Node:
        """A group goes by its last node."""
        return groups[group_of[entry.node]][-1] if entry.node in group_of else entry.node

    def takes(node: Node) -> Sequence[Entry]:
        return parts[group_of[node]][1] if node in group_of else node.inputs

    def follow(entry: Entry) -> Entry:
        output = gives[group_of[entry.node]][entry] if entry.node in group_of else entry.output
        return Entry(moved.get(unit(entry), entry.node), output)

    for node in post_order(map(unit, graph.outputs), sources=lambda node: map(unit, takes(node))):
        changes: dict[str, Any] = {"inputs": map(follow, takes(node))}
        if node in group_of:
            subgraph = parts[group_of[node]][0]
            given = {"count": len(subgraph.outputs), "lower": lowering(subgraph)}
            changes |= {"op": PARTITION, "given": given, "subgraphs": [subgraph]}
        if node.op is not None:
            moved[node] = node.replace(**changes)
    return Graph(map(follow, graph.outputs), graph.inputs)


def _extracted(group: Sequence[Node], outputs: Sequence[Entry]) -> tuple[Graph, list[Entry]]:
    inputs: dict[Entry, Node] = {}
    inner: dict[Node, Node] = {}

    def follow(entry: Entry) -> Entry:
        if entry.node in inner:
            return Entry(inner[entry.node], entry.output)
        if entry not in inputs:
            inputs[entry] = variable(output_name(entry))
        return Entry(inputs[entry])

    for node in group:
        inner[node] = node.replace(inputs=map(follow, node.inputs))
    return Graph(map(follow, outputs), inputs.values()), list(inputs)


def inlined(graph: Graph, wanted: Callable[[Node], bool] = lambda node: True) -> Graph:
    """The graph with the original operators in place of its partitions and recomputed parts, if wanted."""

    def rule(node: Node, original: Node) -> Sequence[Entry] | None:
        if node.op not in (PARTITION, RECOMPUTE) or not wanted(node):
            return None
        subgraph = inlined(node.subgraphs[0], wanted)
        return subgraph.substitute(dict(zip(subgraph.inputs, node.inputs, strict=True)))

    return graph.rewrite(rule) if any(node.op in (PARTITION, RECOMPUTE) for node in graph.nodes) else graph
