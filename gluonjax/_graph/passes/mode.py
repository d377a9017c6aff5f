"""The pass that fixes a graph to training or to prediction."""

from gluonjax._graph.ir import Graph, Node
from gluonjax._graph.partition import RECOMPUTE, inlined


def resolve_mode(graph: Graph, training: bool) -> Graph:
    """Tell each operator that acts differently in training which it is, unless it was told."""

    def rule(node: Node, original: Node) -> Node | None:
        if node.subgraphs:
            node = node.replace(subgraphs=[resolve_mode(each, training) for each in node.subgraphs])
        if node.op is not None and node.op.reads_mode and "training" not in node.given:
            node = node.replace(given={**node.given, "training": training})
        return node

    # A backend's own lowering gives no new states, so where they move, the operators themselves run.
    # Nothing is recomputed in prediction, where the passes should see the operators.
    return inlined(
        graph.rewrite(rule), lambda node: not training if node.op is RECOMPUTE else _writes_state(node)
    )


def _writes_state(partition: Node) -> bool:
    return any(n.op and n.op.state and n.op.writes_state(n.attrs) for n in partition.subgraphs[0].all_nodes())
