"""Moving work that depends only on parameters out of a program, to be done once per change."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gluonjax._compiler.fences import as_written
from gluonjax._compiler.lowering import Environment, evaluate
from gluonjax._core.context import device_of
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import DEVICE, HOST, Value
from gluonjax._execution.numpy.twins import apply_twin
from gluonjax._execution.xla.target import Target
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Entry, Graph, Node, post_order, variable
from gluonjax._graph.passes.structure import numbers_in, structure_of
from gluonjax._ops.attributes import Slot


class Hoisted:
    """A small program from some of the inputs to values derived from them, such as HWIO filters.

    It keeps its latest results in `memo`, where the kernels for other shapes of the data find them too.
    """

    def __init__(
        self,
        graph: Graph,
        inputs: dict[int, Spec],
        still_read: list[int],
        target: Target,
        memo: dict[Any, Any],
    ) -> None:
        self.positions: Sequence[int] = list(inputs)
        self.still_read: Sequence[int] = still_read
        facts: Any = infer(graph, list(inputs.values()))
        self.shapes = [
            jax.ShapeDtypeStruct(facts[entry].shape, facts[entry].dtype) for entry in graph.outputs
        ]
        dense = not any(spec.sparse for spec in inputs.values())
        # Compiling this would take longer than compiling the net.
        self.place = HOST if dense and all(node.op.host for node in graph.nodes if node.op) else DEVICE
        self._identity = (structure_of(graph), [n for node in graph.nodes for n in numbers_in(node)])
        self._graph, self._target, self._memo = graph, target, memo
        self._compiled: jax.stages.Compiled | None = None

    def known(self, versions: Sequence[int]) -> Sequence[Value] | None:
        identity, latest, values = self._memo.get(Hoisted, (None, None, None))
        if latest != versions or (identity is not self._identity and identity != self._identity):
            return None
        self._identity = identity  # so that the next comparison is quick
        return values

    def derive(self, values: Sequence[Value], versions: Sequence[int]) -> Sequence[Value]:
        if self.place is HOST:
            results = self._derive_on_host(values)
        else:
            target = self._target
            self._compiled = self._compiled or target.compile(target.lower(as_written(self._derive), values))
            with jax.enable_x64(target.wide):
                results = list(self._compiled(*values))
        self._memo[Hoisted] = (self._identity, versions, results)
        return results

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
                known[node] = apply_twin(node.op, node, given) if node.op else [np.array(inputs[node])]
            with jax.ensure_compile_time_eval(), jax.enable_x64(self._target.wide):
                results.append(jax.device_put(known[result.node][result.output], device).block_until_ready())
        return results


def _is_pure(node: Node) -> bool:
    takes_numbers = any(type(number) is Slot for number in numbers_in(node))
    return node.op is not None and not (node.op.random or node.subgraphs or takes_numbers)


def hoist(
    graph: Graph,
    parameters: Sequence[int],
    kept: Sequence[int],
    specs: Sequence[Spec],
    target: Target,
    memo: dict[Any, Any],
) -> tuple[Graph, Hoisted | None]:
    """The rest of the graph, which takes the inputs that it reads and the derived values, and what was moved.

    Only nodes that a pass marked with the annotation `hoist` are moved, with what they need. The rest
    also takes the inputs at the positions `kept`.
    """
    steady = {graph.inputs[at] for at in parameters}
    chosen: list[Node] = []
    for node in graph.nodes:
        if node.inputs and all(entry.node in steady for entry in node.inputs) and _is_pure(node):
            steady.add(node)
            if "hoist" in node.annotations:
                chosen.append(node)
    stand_ins = {node: [Entry(variable(node.name)) for _ in node.outputs] for node in chosen}
    rest = graph.rewrite(lambda _, original: stand_ins.get(original))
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
    still_read = [at for at, node in enumerate(graph.inputs) if node in used or at in kept]
    hoisted = Hoisted(moved, {at: specs[at] for at in positions}, still_read, target, memo)
    return Graph(
        rest.outputs, [*(graph.inputs[at] for at in still_read), *(node for _, node in pairs)]
    ), hoisted
