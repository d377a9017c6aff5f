"""Differentiating a lowered graph, with row-sparse gradients that are never dense on the way."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from gluonjax._compiler.residuals import saving_little
from gluonjax._core.sparse import CSR, RowSparse, Sparse, dense
from gluonjax._core.spec import Shape
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Graph
from gluonjax._graph.passes.probes import fixed_matrices, lookups_in, used_whole, with_probes
from gluonjax._ops.differentiation import Pullback
from gluonjax._ops.gathering import rows_of
from gluonjax._ops.linear import weighted_rows
from gluonjax._ops.requirements import threaded, tracing
from gluonjax._ops.row_gradients import gradient_rows, require_ids

Evaluate = Callable[[Graph, Sequence[Any]], list[Any]]
Merge = Callable[[jax.Array, jax.Array, int], RowSparse]
"""A form of `RowSparse.from_rows`."""


class _Lookup(NamedTuple):
    table: int
    """The table's position among the inputs."""
    group: Hashable
    """Lookups of one group read the same ids in the same order."""
    squares: bool


def _probed(
    graph: Graph, values: Sequence[Any], wrt: Sequence[int]
) -> tuple[Graph, list[_Lookup], list[Any]]:
    """The graph with probes after its inputs and keys after its outputs, the lookups, and the probes."""
    matrices = fixed_matrices(graph, values, wrt)
    only_looked_up = set(graph.variables) - used_whole(graph, matrices)
    position = {graph.inputs[at]: at for at in wrt if graph.inputs[at] in only_looked_up}
    if not position:
        return graph, [], []
    probed, reads = with_probes(graph, position, infer(graph, values), matrices)
    probed = Graph(
        [*probed.outputs, *(read.key for read in reads)], [*graph.inputs, *(read.probe for read in reads)]
    )
    lookups = [
        _Lookup(position[read.table], matrices.get(read.key.node, read.probe), read.squares) for read in reads
    ]
    return probed, lookups, [jnp.zeros(read.shape, values[position[read.table]].dtype) for read in reads]


def _rows_read(
    table: int, shape: Shape, lookups: Sequence[_Lookup], *arrays: Sequence[Any]
) -> tuple[jax.Array, jax.Array]:
    """The ids and the rows that make up a table's gradient, from each lookup's key, slope and gradient."""
    ids: dict[Hashable, jax.Array] = {}
    rows: dict[Hashable, jax.Array] = {}
    for (at, group, _), key, slope, gradient in zip(lookups, *arrays, strict=False):
        if at != table:
            continue
        if slope is None:
            ids[group], own = gradient_rows(key, gradient, shape)
        else:
            ids[group], own = key.columns, weighted_rows(key, gradient, key.rows) * slope
        rows[group] = rows[group] + own if group in rows else own
    return jnp.concatenate(list(ids.values())), jnp.concatenate(list(rows.values()))


def differentiate(
    graph: Graph, values: Sequence[Any], wrt: Sequence[int], evaluate: Evaluate, merge: Merge, *, split: bool
) -> tuple[list[Any], Pullback]:
    """The outputs of a specialized graph, and a pytree that maps their gradients to the inputs'.

    `split` says that the backward pass will run as another program, from what this one saves.
    """
    probed, lookups, probes = _probed(graph, values, wrt)
    tables = [each.table for each in lookups]
    # A table that is also used whole has no probes, but its ids are checked all the same.
    others = lookups_in(probed, {graph.inputs[at]: values[at].shape for at in wrt if at not in tables})
    probed = Graph([*probed.outputs, *others], probed.inputs) if others else probed
    heights = [values[at].shape[0] for at in tables] + [key.node.attrs["rows"] for key in others]
    plain, count = [at for at in wrt if at not in tables], len(graph.outputs)

    def function(chosen: Sequence[Any], zeros: Sequence[Any]) -> tuple[list[Any], Any]:
        merged = list(values)
        for at, value in zip(plain, chosen, strict=True):
            merged[at] = value
        flag, results = threaded(evaluate)(tracing.flag, probed, [*merged, *zeros])
        sparse = {at: each for at, each in enumerate(results[:count]) if isinstance(each, Sparse)}
        return [dense(each) for each in results[:count]], (sparse, results[count:], flag)

    # An element that a sparse input does not store has a gradient too, so that input is made dense.
    primals = [dense(values[at]) for at in plain]

    def forward() -> Any:
        outputs, inner, others = jax.vjp(function, primals, probes, has_aux=True)
        return (outputs, others), inner

    (outputs, (sparse, keys, tracing.flag)), inner = saving_little(forward) if split else forward()
    if any(isinstance(values[at], Sparse) for at in plain):
        sparse = {at: each for at, each in enumerate(evaluate(graph, values)) if isinstance(each, Sparse)}
    shapes = {at: values[at].shape for at in tables}
    slopes = [
        2 * rows_of(values[each.table], key.columns) if each.squares else None
        for each, key in zip(lookups, keys, strict=False)
    ]

    def pullback(inner: Any, keys: Sequence[Any], slopes: Sequence[Any], heads: Sequence[Any]) -> list[Any]:
        gradients, probe_gradients = inner([dense(head) for head in heads])
        found = dict(zip(plain, gradients, strict=True))
        for key, rows in zip(keys, heights, strict=True):
            if not isinstance(key, CSR):
                require_ids(key, rows)
        for table, shape in shapes.items():
            ids, rows = _rows_read(table, shape, lookups, keys, slopes, probe_gradients)
            found[table] = merge(ids, rows, shape[0])
        return [found[at] for at in wrt]

    results = [sparse.get(at, output) for at, output in enumerate(outputs)]
    return results, Partial(pullback, inner, keys, slopes)
