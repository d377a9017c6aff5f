"""The pass that gives `take(table, ids)` and `table[ids]` the row-sparse gradient of an Embedding."""

from collections.abc import Mapping

from gluonjax._core.spec import Shape
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._graph.passes.probes import passed_in
from gluonjax._ops import OPERATORS


def by_rows(graph: Graph, tables: Mapping[Node, Shape]) -> Graph:
    """`graph` with a lookup in place of each operator that only reads rows of one of these variables."""

    def rule(node: Node, original: Node) -> Node | None:
        if node.op is None or not any(entry.node in tables for entry in node.inputs):
            return None
        if routes := passed_in(node):
            subgraphs = []
            for subgraph, route in zip(node.subgraphs, routes, strict=True):
                outer = {subgraph.inputs[inner]: node.inputs[at].node for inner, at in route.items()}
                subgraphs.append(by_rows(subgraph, {n: tables[t] for n, t in outer.items() if t in tables}))
            return node.replace(subgraphs=subgraphs)
        shape = tables.get(node.inputs[0].node)
        if shape is None or node.op.row_mode is None or not (mode := node.op.row_mode(node.attrs, shape)):
            return None
        table, ids = node.inputs
        checked = node.replace(op=OPERATORS["_row_ids"], inputs=[ids], given={"rows": shape[0], "mode": mode})
        return node.replace(op=OPERATORS["_rows"], inputs=[Entry(checked), table], given={})

    return graph.rewrite(rule) if tables else graph
