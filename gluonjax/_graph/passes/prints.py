"""The pass that takes `debug.print` out of a graph that is exported."""

from collections.abc import Sequence

from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops import OPERATORS


def without_prints(graph: Graph) -> Graph:
    def rule(node: Node, original: Node) -> Node | Sequence[Entry] | None:
        if node.op is OPERATORS["_after"]:
            return node.inputs[:1]
        return node.replace(subgraphs=map(without_prints, node.subgraphs)) if node.subgraphs else None

    return graph.rewrite(rule)
