"""Moving work that depends only on parameters out of a program, to be done once per change."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gluonjax._compiler.host import apply_on_host
from gluonjax._compiler.lowering import Environment, evaluate
from gluonjax._compiler.structure import numbers_in, structure_of
from gluonjax._compiler.xla import Compiled, Target
from gluonjax._core.context import device_of
from gluonjax._core.spec import Spec
from gluonjax._graph.ir import Entry, Graph, Node, post_order, variable
from gluonjax._ops.attributes import Slot


class Hoisted:
    """A small program from some of the inputs to values derived from them, such as HWIO filters."""

    def __init__(
        self, graph: Graph, positions: list[int], still_read: list[int], target: Target, dense: bool
    ) -> None:
        self.positions = positions
        self.still_read = still_read
        """The inputs that the rest of the program takes, before the derived values."""
        self.identity = (structure_of(graph), [n for node in graph.nodes for n in numbers_in(node)])
        """Equal for executables that can share the derived values."""
        self.on_host = dense and all(node.op.host for node in graph.nodes if node.op)
        """Whether NumPy does the work. Compiling it would take longer than compiling the net."""
        self._graph, self._target = graph, target
        self._call: Compiled | None = None

    def _derive(self, *values: Any) -> list[Any]:
        return evaluate(self._graph, values, Environment(tuned=True))

    def _derive_on_host(self, values: Sequence[Any]) -> list[Any]:
        """One result at a time, so that the next reuses the memory of what led to it."""
        inputs, device = dict(zip(self._graph.inputs, values, strict=True)), device_of(self._target.ctx)
        results = []
        for result in self._graph.outputs:
            known: dict[Node, list[np.ndarray]] = {}
            for node in post_order([result.node]):
                given = [known[source][output] for source, output in node.inputs]
                known[node] = apply_on_host(node.op, node, given) if node.op else [np.array(inputs[node])]
            with jax.ensure_compile_time_eval(), jax.enable_x64(self._target.wide):
                results.append(jax.device_put(known[result.node][result.output], device).block_until_ready())
        return results

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        """`values` are those of the inputs at `positions`."""
        if self.on_host:
            return self._derive_on_host(values)
        self._call = self._call or self._target.compile(self._target.lower(self._derive, values))
        return list(self._call(*values))


def _is_pure(node: Node) -> bool:
    takes_numbers = any(type(number) is Slot for number in numbers_in(node))
    return node.op is not None and not (node.op.random or node.subgraphs or takes_numbers)


def hoist(
    graph: Graph, parameters: Sequence[int], specs: Sequence[Spec], target: Target
) -> tuple[Graph, Hoisted | None]:
    """The rest of the graph, which takes the inputs that it reads and the derived values, and what was moved.

    Only nodes that a pass marked with the annotation `hoist` are moved, with what they need.
    """
    steady = {graph.inputs[at] for at in parameters}
    chosen: list[Node] = []
    for node in graph.nodes:
        if node.inputs and all(entry.node in steady for entry in node.inputs) and _is_pure(node):
            steady.add(node)
            if "hoist" in node.annotations:
                chosen.append(node)
    stand_ins = {node: [Entry(variable(node.name)) for _ in node.outputs] for node in chosen}
    serials = {node.serial: entries for node, entries in stand_ins.items()}
    rest = graph.rewrite(lambda node: serials.get(node.serial))
    used = set(rest.variables)
    pairs = [
        (entry, stand_in.node)
        for node in chosen
        for entry, stand_in in zip(node.outputs, stand_ins[node], strict=True)
        if stand_in.node in used
    ]
    if not pairs:
        return graph, None
    moved = Graph(entry for entry, _ in pairs)
    position = {node: at for at, node in enumerate(graph.inputs)}
    positions = [position[node] for node in moved.inputs]
    still_read = [at for at, node in enumerate(graph.inputs) if node in used]
    hoisted = Hoisted(moved, positions, still_read, target, not any(specs[at].sparse for at in positions))
    return Graph(
        rest.outputs, [*(graph.inputs[at] for at in still_read), *(node for _, node in pairs)]
    ), hoisted
