"""Moving work that depends only on parameters out of a program, to be done once per change."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gluonjax._compiler.lowering import Environment, evaluate, numerics
from gluonjax._compiler.structure import numbers_in, structure_of
from gluonjax._compiler.xla import Compiled, Target
from gluonjax._core.context import device_of
from gluonjax._core.spec import Spec
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops.attributes import Slot


class Hoisted:
    """A small program from some of the inputs to values derived from them, such as HWIO filters."""

    def __init__(self, graph: Graph, positions: list[int], specs: list[Spec], target: Target) -> None:
        self.positions = positions
        self.identity = (structure_of(graph), [n for node in graph.nodes for n in numbers_in(node)])
        """Equal for executables that can share the derived values."""
        self._graph, self._target = graph, target
        self._arguments = [spec.abstract() for spec in specs]
        self._call: Compiled | None = None
        operators = [node.op for node in graph.nodes if node.op]
        if all(op.host and not op.runtime for op in operators) and not any(spec.sparse for spec in specs):
            self._call = self._on_host  # compiling this would take longer than compiling the net
        with numerics(target.wide, target.platform):
            self.shapes: list[jax.ShapeDtypeStruct] = jax.eval_shape(self._derive, *self._arguments)

    def _derive(self, *values: Any) -> list[Any]:
        return evaluate(self._graph, values, Environment(tuned=True))

    def _on_host(self, *values: Any) -> list[Any]:
        known = {node: [np.array(value)] for node, value in zip(self._graph.inputs, values, strict=True)}
        for node in self._graph.nodes:
            if node.op is not None:
                inputs = [known[source][output] for source, output in node.inputs]
                twin = node.op.host if callable(node.op.host) else None
                with np.errstate(all="ignore"):
                    known[node] = node.op.apply(inputs, dict(node.attrs), twin)
        pairs = zip(self._graph.outputs, self.shapes, strict=True)
        results = [known[node][output].astype(like.dtype, copy=False) for (node, output), like in pairs]
        with jax.ensure_compile_time_eval(), jax.enable_x64(self._target.wide):
            return jax.device_put(results, device_of(self._target.ctx))

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        self._call = self._call or self._target.compile(self._target.lower(self._derive, self._arguments))
        return list(self._call(*(values[at] for at in self.positions)))


def _is_pure(node: Node) -> bool:
    takes_numbers = any(type(number) is Slot for number in numbers_in(node))
    return node.op is not None and not (node.op.random or node.subgraphs or takes_numbers)


def hoist(
    graph: Graph, parameters: Sequence[int], specs: Sequence[Spec], target: Target
) -> tuple[Graph, Hoisted | None]:
    """The rest of the graph, which takes the derived values after its inputs, and what was moved.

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
    hoisted = Hoisted(moved, positions, [specs[at] for at in positions], target)
    return Graph(rest.outputs, [*graph.inputs, *(node for _, node in pairs)]), hoisted
