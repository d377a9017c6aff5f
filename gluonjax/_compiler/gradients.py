"""Differentiating a lowered graph, with row-sparse gradients that are never dense on the way.

`custom_vjp` cannot give a sparse gradient. So a zero *probe* is added to each lookup's result, and
the graph is differentiated for the probes: their gradients are the rows.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from gluonjax._core.sparse import CSR, RowSparse, Sparse, dense
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._ops.differentiation import Pullback
from gluonjax._ops.sparse.products import gradient_rows, reads_rows

Evaluate = Callable[[Graph, Sequence[Any]], list[Any]]
_RECOMPUTED = frozenset({"transpose", "reshape", "slice", "convert_element_type"})
"""Primitives that the backward pass repeats, because saving their results would copy weights."""


def _lookups(graph: Graph, values: Sequence[Any], wrt: Sequence[int]) -> dict[Node, int]:
    """The nodes that read rows of an input that nothing reads otherwise, with its position."""
    position = {graph.inputs[at]: at for at in wrt}
    matrices = {node for node, value in zip(graph.inputs, values, strict=True) if isinstance(value, CSR)}
    found = [
        node
        for node in graph.nodes
        if len(node.inputs) == 2
        and node.inputs[1].node in position
        and reads_rows(node.op, node.attrs, node.inputs[0].node in matrices)
    ]
    if not found:
        return {}
    uses = Counter(
        entry.node for entry in (*graph.outputs, *(e for node in graph.nodes for e in node.inputs))
    )
    uses.subtract(node.inputs[1].node for node in found)
    return {node: position[node.inputs[1].node] for node in found if not uses[node.inputs[1].node]}


def _with_probes(graph: Graph, lookups: Sequence[Node]) -> Graph:
    """Takes a probe for each lookup after the inputs, and gives its first input after the outputs."""
    probes = {node.serial: variable("probe") for node in lookups}

    def rule(node: Node) -> Node | None:
        if node.serial not in probes:
            return None
        return Node(OPERATORS["elemwise_add"], [Entry(node), Entry(probes[node.serial])], name=node.name)

    extended = Graph([*graph.outputs, *(node.inputs[0] for node in lookups)], graph.inputs)
    return extended.rewrite(rule, [*graph.inputs, *probes.values()])


def differentiate(
    graph: Graph, values: Sequence[Any], wrt: Sequence[int], evaluate: Evaluate, *, split: bool
) -> tuple[list[Any], Pullback]:
    """The outputs of a specialized graph, and a pytree that maps their gradients to the inputs'.

    `split` says that the backward pass will run as another program, from what this one saves.
    """
    lookups = _lookups(graph, values, wrt)
    tables, count = list(lookups.values()), len(graph.outputs)
    plain = [at for at in wrt if at not in tables]
    probed, probes = graph, []
    if lookups:
        facts = infer(graph, values)
        probed = _with_probes(graph, list(lookups))
        probes = [jnp.zeros(facts[Entry(node)].shape, values[at].dtype) for node, at in lookups.items()]

    def function(chosen: Sequence[Any], zeros: Sequence[Any]) -> tuple[list[Any], Any]:
        merged = list(values)
        for at, value in zip(plain, chosen, strict=True):
            merged[at] = value
        results = evaluate(probed, [*merged, *zeros])
        sparse = {at: each for at, each in enumerate(results[:count]) if isinstance(each, Sparse)}
        return [dense(each) for each in results[:count]], (sparse, results[count:])

    if split:
        function = jax.checkpoint(
            function, prevent_cse=False, policy=lambda primitive, *_, **__: primitive.name not in _RECOMPUTED
        )
    # An element that a sparse input does not store has a gradient too, so that input is made dense.
    outputs, inner, (sparse, keys) = jax.vjp(
        function, [dense(values[at]) for at in plain], probes, has_aux=True
    )
    if any(isinstance(values[at], Sparse) for at in plain):
        sparse = {at: each for at, each in enumerate(evaluate(graph, values)) if isinstance(each, Sparse)}
    shapes = {at: values[at].shape for at in tables}

    def pullback(inner: Any, keys: Sequence[Any], heads: Sequence[Any]) -> list[Any]:
        gradients, probe_gradients = inner([dense(head) for head in heads])
        found = dict(zip(plain, gradients, strict=True))
        for table, shape in shapes.items():
            reads = zip(tables, keys, probe_gradients, strict=True)
            parts = [gradient_rows(key, gradient, shape) for at, key, gradient in reads if at == table]
            ids, rows = map(jnp.concatenate, zip(*parts, strict=True))
            found[table] = RowSparse.from_rows(ids, rows, shape[0])
        return [found[at] for at in wrt]

    return [sparse.get(at, output) for at, output in enumerate(outputs)], Partial(pullback, inner, keys)
