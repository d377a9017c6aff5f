"""The pass that keeps a factorization machine from squaring the rows that its batch does not read."""

from gluonjax._graph.ir import Graph, Node
from gluonjax._ops import OPERATORS

_DOT, _SQUARE_SUM, _FUSED = (OPERATORS[name] for name in ("dot", "_square_sum", "_dot_square_sum"))


def _sums_each_row(node: Node) -> bool:
    attrs = node.attrs
    return node.op is _SQUARE_SUM and attrs["axis"] == (1,) and attrs["keepdims"] and not attrs["exclude"]


def fuse_square_sums(graph: Graph) -> Graph:
    """`dot(x, _square_sum(table, axis=1, keepdims=True))` becomes one lookup in `table`."""

    def rule(node: Node, original: Node) -> Node | None:
        if node.op is not _DOT or any(node.attrs[n] for n in ("transpose_a", "transpose_b", "forward_stype")):
            return None
        lhs, sums = node.inputs
        if not _sums_each_row(sums.node):
            return None
        return node.replace(op=_FUSED, inputs=[lhs, *sums.node.inputs], given={})

    return graph.rewrite(rule) if any(node.op is _SQUARE_SUM for node in graph.nodes) else graph
