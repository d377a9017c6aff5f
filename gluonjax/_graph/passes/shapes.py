"""The pass that fills in the sizes that a program left open."""

from gluonjax._graph.errors import operator_error
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._graph.passes.inner_state import THREADERS
from gluonjax._ops.creation import shape_from_attribute
from gluonjax._ops.facts import show_shape


def fill_shapes(graph: Graph, facts: Inference) -> Graph:
    """Give `zeros((0, h))` and the like the sizes that inference found."""
    # An operator on its own has nothing to infer from: there, 0 is a size.
    return graph if len(graph.nodes) == 1 else _filled(graph, facts)


def _takes_shape(node: Node) -> bool:
    return node.op is not None and node.op.shape is shape_from_attribute


def has_open_shape(graph: Graph) -> bool:
    return any(_takes_shape(node) and not all(node.attrs["shape"] or [0]) for node in graph.all_nodes())


def _filled(graph: Graph, facts: Inference) -> Graph:
    def rule(node: Node, original: Node) -> Node | None:
        if node.op in THREADERS and any(map(has_open_shape, node.subgraphs)):
            return node.replace(subgraphs=list(map(_filled, node.subgraphs, facts.within(original))))
        if not _takes_shape(node):
            return None
        fact = facts[Entry(original)]
        if not fact.complete:
            problem = f"nothing in the graph settles its shape, {show_shape(fact.shape)}"
            raise operator_error(node, [], ValueError(problem))
        same = fact.shape == node.attrs["shape"]
        return None if same else node.replace(given={**node.given, "shape": fact.shape})

    return graph.rewrite(rule)
