"""A graph as a pure JAX function, for programs that gluonjax does not run itself."""

from collections.abc import Sequence
from typing import Any

import jax

from gluonjax._compiler.lowering import Environment, evaluate, numerics, specialize
from gluonjax._compiler.passes import resolve_mode, thread_state
from gluonjax._graph.inference import needs_64_bits
from gluonjax._graph.ir import Graph, Node


def _draws(node: Node) -> bool:
    """Whether a node, whose mode is resolved, uses the key that its operator takes."""
    op, attrs = node.op, node.attrs
    if op is None or not op.random or op.has_subgraphs:
        return False
    if not op.reads_mode:
        return True
    active = attrs["training"] or attrs.get("mode") == "always"
    return bool(active and attrs.get("p", 1) and attrs.get("act_type", "rrelu") == "rrelu")


class PureFunction:
    """The plain lowering of a graph in one mode. It returns the new values of what it would write."""

    def __init__(self, graph: Graph, written: Sequence[int], training: bool) -> None:
        self.graph, self.written = thread_state(resolve_mode(graph, training), written)
        nodes = list(self.graph.all_nodes())
        self.random_node = next(filter(_draws, nodes), None)
        self._takes_key = any(node.op and node.op.random for node in nodes)

    def is_wide(self, values: Sequence[Any]) -> bool:
        return needs_64_bits(self.graph, values)

    def __call__(self, values: Sequence[Any], key: Any, platform: str) -> tuple[list[Any], dict[int, Any]]:
        """The outputs, and the new inputs by position. Only a `random_node` needs the key."""
        with numerics(self.is_wide(values), platform):
            if key is None and self._takes_key and self.random_node is None:
                key = jax.random.key(0)
            arrays = jax.tree.map(jax.numpy.asarray, list(values))
            results = evaluate(specialize(self.graph, arrays, tuned=False), arrays, Environment(key=key))
        count = len(results) - len(self.written)
        return results[:count], dict(zip(self.written, results[count:], strict=True))
