"""Moving work that depends only on parameters out of a program, to be done once per change."""

from collections.abc import Sequence
from typing import Any

import jax

from gluonjax._compiler.lowering import Environment, evaluate
from gluonjax._compiler.structure import numbers_in, structure_of
from gluonjax._compiler.xla import Compiled, Target
from gluonjax._core.spec import Spec
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops.attributes import Slot


class Hoisted:
    """A small program from some of the inputs to values derived from them, such as HWIO filters."""

    def __init__(self, graph: Graph, positions: list[int], specs: list[Spec], target: Target) -> None:
        self.positions = positions
        self.identity = (structure_of(graph), [n for node in graph.nodes for n in numbers_in(node)])
        """Equal for executables that can share the derived values."""
        self._target = target
        self._call: Compiled | None = None

        def derive(*values: Any) -> list[Any]:
            return evaluate(graph, values, Environment(tuned=True))

        self._lowered = target.lower(derive, [spec.abstract() for spec in specs])

    def shapes(self) -> list[jax.ShapeDtypeStruct]:
        return [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in self._lowered.out_info]

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        self._call = self._call or self._target.compile(self._lowered)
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
