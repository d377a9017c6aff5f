"""A graph as a pure JAX function, for programs that gluonjax does not run itself."""

from collections.abc import Sequence
from typing import Any

import jax

from gluonjax._compiler.fences import as_written
from gluonjax._compiler.lowering import Environment, evaluate, numerics, specialize
from gluonjax._core.settings import current_settings
from gluonjax._graph.inference import needs_64_bits
from gluonjax._graph.ir import Graph
from gluonjax._graph.passes.mode import resolve_mode
from gluonjax._graph.passes.state import thread_state


class PureFunction:
    """The lowering of a graph in one mode. It returns the new values of what it would write."""

    def __init__(self, graph: Graph, written: Sequence[int], training: bool) -> None:
        self.graph, self.written = thread_state(resolve_mode(graph, training), written)
        keyed = [(node, node.op) for node in self.graph.all_nodes() if node.op and node.op.random]
        self.random_node = next((node for node, op in keyed if op.draws(node.attrs)), None)
        self.has_fences = True
        """They are for XLA's simplifier, so a format that XLA does not run goes without."""
        self._takes_key, self._training = bool(keyed), training

    def is_wide(self, values: Sequence[Any]) -> bool:
        return needs_64_bits(self.graph, values)

    def __call__(
        self, values: Sequence[Any], key: Any, platform: str, tuned: bool = False
    ) -> tuple[list[Any], dict[int, Any]]:
        """The outputs, and the new inputs by position. Only a `random_node` needs the key."""
        settings = current_settings()
        env = Environment(tuned, key=key, policy=settings.mixed_precision)

        def run() -> list[Any]:
            arrays = jax.tree.map(jax.numpy.asarray, list(values))
            return evaluate(
                specialize(self.graph, arrays, tuned, (), self._training, env.policy), arrays, env
            )

        with numerics(self.is_wide(values), platform, settings.matmul_precision):
            if key is None and self._takes_key and self.random_node is None:
                env.key = jax.random.key(0)
            results = as_written(run)() if self.has_fences else run()
        env.findings.warn()
        count = len(results) - len(self.written)
        return results[:count], dict(zip(self.written, results[count:], strict=True))
