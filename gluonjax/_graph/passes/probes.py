"""The pass that lets a table's gradient be found by rows, inside loops and branches too.

`custom_vjp` cannot give a sparse gradient. So a zero *probe* is added to each lookup's result, and
the graph is differentiated for the probes: their gradients are the rows. A loop takes a probe for
each of its iterations, and gives out the ids that each one read.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gluonjax._core.dtypes import INT32
from gluonjax._core.sparse import CSR
from gluonjax._core.spec import Shape
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS

_FOREACH, _WHILE, _COND = (OPERATORS[name] for name in ("_foreach", "_while_loop", "_cond"))
_RECOMPUTE, _SQUARES = OPERATORS["_recompute"], OPERATORS["_dot_square_sum"]
_PRODUCTS = OPERATORS["dot"], OPERATORS["_matmul"], _SQUARES


class Read(NamedTuple):
    """A lookup: its table, the shape of its probe, and its key. That is a csr matrix, or ids plus 1."""

    table: Node
    shape: Shape
    probe: Node
    key: Entry
    squares: bool = False
    """Whether it sums the squares of the rows, so that its gradient depends on their values."""


def passed_in(node: Node) -> list[dict[int, int]]:
    """For each subgraph that a table can go into, the node's input that each of its inputs is."""
    attrs = node.attrs
    if node.op is _FOREACH:
        start = len(node.inputs) - len(attrs["remain_locs"])
        return [{inner: at for at, inner in enumerate(attrs["remain_locs"], start)}]
    if node.op is _WHILE:
        body = dict(enumerate(attrs["func_input_locs"]))
        return [{}, {inner: at for inner, at in body.items() if inner not in attrs["func_var_locs"]}]
    if node.op is _COND:
        return [{}, *(dict(enumerate(attrs[f"{name}_input_locs"])) for name in ("then", "else"))]
    return [{at: at for at in range(len(node.inputs))}] if node.op is _RECOMPUTE else []


def csr_sources(graph: Graph, matrices: Iterable[Node]) -> dict[Node, Node]:
    """The csr inputs, and the nodes that only change their values, each with the input that it comes from."""
    sources = {node: node for node in matrices}
    for node in graph.nodes if sources else ():
        if node.op is not None and node.op.keeps_zeros is True and node.inputs[0].node in sources:
            sources[node] = sources[node.inputs[0].node]
    return sources


def fixed_matrices(graph: Graph, values: Sequence[Any], wrt: Container[int]) -> dict[Node, Node]:
    """`csr_sources` for these inputs. One that takes a gradient is made dense, and then reads every row."""
    fixed = [node for at, node in enumerate(graph.inputs) if isinstance(values[at], CSR) and at not in wrt]
    return csr_sources(graph, fixed)


def _is_lookup(node: Node, matrices: Container[Node]) -> bool:
    reads_rows = None if node.op is None else node.op.reads_rows
    return reads_rows is not None and reads_rows(node.attrs, node.inputs[0].node in matrices)


def used_whole(graph: Graph, matrices: Container[Node] = ()) -> set[Node]:
    """The nodes that are read by anything but lookups. `matrices` are the nodes that are csr."""
    found = {entry.node for entry in graph.outputs}
    for node in graph.nodes:
        by_rows = {1} if _is_lookup(node, matrices) else set()
        if routes := passed_in(node):
            by_rows = {at for route in routes for at in route.values()}
            for subgraph, route in zip(node.subgraphs, routes, strict=True):
                inside = used_whole(subgraph)
                by_rows -= {at for inner, at in route.items() if subgraph.inputs[inner] in inside}
            by_rows -= set(node.attrs.get("cond_input_locs", ()))
        found.update(entry.node for at, entry in enumerate(node.inputs) if at not in by_rows)
    return found


def _apply(name: str, *inputs: Entry, **attrs: Any) -> Entry:
    return Entry(Node(OPERATORS[name], inputs, attrs))


def lookups_in(graph: Graph, shapes: Mapping[Node, Shape]) -> list[Entry]:
    """The keys of the lookups by id in the tables that have these shapes."""
    return [
        _apply("_lookup_ids", node.inputs[0], rows=shapes[node.inputs[1].node][0])
        for node in graph.nodes
        if _is_lookup(node, ()) and node.inputs[1].node in shapes
    ]


def with_probes(
    graph: Graph, tables: Container[Node], facts: Inference, matrices: Container[Node] = ()
) -> tuple[Graph, list[Read]]:
    """The graph with a probe added to each lookup in `tables`. It has yet to be given those inputs."""
    reads: list[Read] = []

    def rule(node: Node, original: Node) -> Any:
        if not any(entry.node in tables for entry in node.inputs):
            return None
        if _is_lookup(original, matrices):
            (key, table), probe = node.inputs, variable("probe")
            if node.op not in _PRODUCTS:
                key = _apply("_lookup_ids", key, rows=(facts[table].shape or ())[0])
            shape: Any = facts[Entry(original)].shape
            reads.append(Read(table.node, shape, probe, key, node.op is _SQUARES))
            return [_apply("elemwise_add", Entry(node), Entry(probe))]
        inner = []
        for subgraph, route, own in zip(node.subgraphs, passed_in(node), facts.within(original), strict=True):
            outer = {subgraph.inputs[place]: node.inputs[at].node for place, at in route.items()}
            probed, found = with_probes(subgraph, {n for n, table in outer.items() if table in tables}, own)
            inner.append((probed, [read._replace(table=outer[read.table]) for read in found]))
        if node.op is _COND:
            outputs, found = _through_branches(node, inner)
        elif node.op is _RECOMPUTE:
            outputs, found = _through_call(node, *inner[0])
        else:
            length = node.attrs.get("max_iterations") or (facts[original.inputs[0]].shape or ())[0]
            outputs, found = _through_loop(node, *inner[-1], length)
        reads.extend(found)
        return outputs

    return graph.rewrite(rule), reads


def _through_call(node: Node, body: Graph, reads: Sequence[Read]) -> tuple[list[Entry], list[Read]]:
    """Probes go in as further inputs, and keys come out as further outputs."""
    probes, count = [variable("probe") for _ in reads], len(body.outputs)
    body = Graph(
        [*body.outputs, *(read.key for read in reads)], [*body.inputs, *(read.probe for read in reads)]
    )
    inputs = [*node.inputs, *map(Entry, probes)]
    results = node.replace(
        inputs=inputs, given={**node.given, "count": len(body.outputs)}, subgraphs=[body]
    ).outputs
    rows = zip(reads, probes, results[count:], strict=True)
    return results[:count], [read._replace(probe=probe, key=key) for read, probe, key in rows]


def _through_loop(
    node: Node, body: Graph, reads: Sequence[Read], length: Any
) -> tuple[list[Entry], list[Read]]:
    """Keys come out as further step outputs, which are zero for iterations that did not run."""
    attrs, count, start = node.attrs, node.attrs["num_out_data"], len(body.inputs)
    probes = [variable("probe") for _ in reads]
    outputs = [*body.outputs[:count], *(read.key for read in reads), *body.outputs[count:]]
    places = tuple(range(start, start + len(reads)))
    changes: dict[str, Any] = {"num_out_data": count + len(reads)}
    if node.op is _FOREACH:
        inputs = [*map(Entry, probes), *node.inputs]
        body = Graph(outputs, [*body.inputs, *(read.probe for read in reads)])
        changes["in_data_locs"] = places + attrs["in_data_locs"]
    else:  # a counter among the loop variables picks each iteration's probe
        counter, stacked = variable("iteration"), [variable("probes") for _ in reads]
        picked = {
            read.probe: _apply("Reshape", _apply("take", Entry(whole), Entry(counter)), shape=read.shape)
            for read, whole in zip(reads, stacked, strict=True)
        }
        outputs = [*Graph(outputs).substitute(picked), _apply("_plus_scalar", Entry(counter), scalar=1)]
        inputs = [*node.inputs, *map(Entry, probes), _apply("_zeros", shape=(1,), dtype=INT32)]
        body = Graph(outputs, [*body.inputs, *stacked, counter])
        changes["func_input_locs"] = (*attrs["func_input_locs"], *range(len(node.inputs), len(inputs)))
        changes["func_var_locs"] = (*attrs["func_var_locs"], start + len(reads))
    given = {**node.given, **changes, "num_outputs": len(outputs)}
    results = node.replace(inputs=inputs, given=given, subgraphs=[*node.subgraphs[:-1], body]).outputs
    keys, results[count : count + len(reads)] = results[count : count + len(reads)], []
    rows = zip(reads, probes, keys, strict=True)
    return results, [Read(read.table, (length, *read.shape), probe, key) for read, probe, key in rows]


def _through_branches(
    node: Node, inner: Sequence[tuple[Graph, list[Read]]]
) -> tuple[list[Entry], list[Read]]:
    """Keys come out as further outputs, which are zero if their branch was not taken."""
    reads = [*inner[1][1], *inner[2][1]]
    probes = {read.probe: variable("probe") for read in reads}
    place: Mapping[Node, int] = {probe: at for at, probe in enumerate(probes, len(node.inputs))}
    given = {**node.given, "num_outputs": node.attrs["num_outputs"] + len(reads)}
    subgraphs = [node.subgraphs[0]]
    for name, (branch, own) in zip(("then_input_locs", "else_input_locs"), inner[1:], strict=True):
        keys = [
            read.key if read in own else _apply("_zeros", shape=read.shape[:-1], dtype=INT32)
            for read in reads
        ]
        subgraphs.append(Graph([*branch.outputs, *keys], [*branch.inputs, *(read.probe for read in own)]))
        given[name] = (*node.attrs[name], *(place[read.probe] for read in own))
    inputs = [*node.inputs, *map(Entry, probes.values())]
    results = node.replace(inputs=inputs, given=given, subgraphs=subgraphs).outputs
    keys = results[len(results) - len(reads) :]
    return results, [
        read._replace(probe=probes[read.probe], key=key) for read, key in zip(reads, keys, strict=True)
    ]
