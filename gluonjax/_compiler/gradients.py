"""Differentiating a lowered graph, with row-sparse gradients that are never dense on the way."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from gluonjax._compiler import cpu
from gluonjax._compiler.probes import used_whole, with_probes
from gluonjax._compiler.residuals import saving_little
from gluonjax._core.sparse import CSR, RowSparse, Sparse, dense
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Graph
from gluonjax._ops.differentiation import Pullback
from gluonjax._ops.sparse.products import gradient_rows

Evaluate = Callable[[Graph, Sequence[Any]], list[Any]]


def _probed(graph: Graph, values: Sequence[Any], wrt: Sequence[int]) -> tuple[Graph, list[int], list[Any]]:
    """The graph with probes after its inputs and keys after its outputs, each one's table, and the probes."""
    matrices = {node for node, value in zip(graph.inputs, values, strict=True) if isinstance(value, CSR)}
    only_looked_up = set(graph.variables) - used_whole(graph, matrices)
    position = {graph.inputs[at]: at for at in wrt if graph.inputs[at] in only_looked_up}
    if not position:
        return graph, [], []
    probed, reads = with_probes(graph, position, infer(graph, values), matrices)
    probed = Graph(
        [*probed.outputs, *(read.key for read in reads)], [*graph.inputs, *(read.probe for read in reads)]
    )
    tables = [position[read.table] for read in reads]
    return (
        probed,
        tables,
        [jnp.zeros(read.shape, values[at].dtype) for read, at in zip(reads, tables, strict=True)],
    )


def differentiate(
    graph: Graph, values: Sequence[Any], wrt: Sequence[int], evaluate: Evaluate, *, split: bool, tuned: bool
) -> tuple[list[Any], Pullback]:
    """The outputs of a specialized graph, and a pytree that maps their gradients to the inputs'.

    `split` says that the backward pass will run as another program, from what this one saves.
    """
    probed, tables, probes = _probed(graph, values, wrt)
    plain, count = [at for at in wrt if at not in tables], len(graph.outputs)

    def function(chosen: Sequence[Any], zeros: Sequence[Any]) -> tuple[list[Any], Any]:
        merged = list(values)
        for at, value in zip(plain, chosen, strict=True):
            merged[at] = value
        results = evaluate(probed, [*merged, *zeros])
        sparse = {at: each for at, each in enumerate(results[:count]) if isinstance(each, Sparse)}
        return [dense(each) for each in results[:count]], (sparse, results[count:])

    # An element that a sparse input does not store has a gradient too, so that input is made dense.
    primals = [dense(values[at]) for at in plain]

    def forward() -> Any:
        outputs, inner, others = jax.vjp(function, primals, probes, has_aux=True)
        return (outputs, others), inner

    (outputs, (sparse, keys)), inner = saving_little(forward) if split else forward()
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
            found[table] = RowSparse.from_rows(
                ids, rows, shape[0], distinct=cpu.distinct_ids if tuned else None
            )
        return [found[at] for at in wrt]

    return [sparse.get(at, output) for at, output in enumerate(outputs)], Partial(pullback, inner, keys)
