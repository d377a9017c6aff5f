"""`autograd.grad` and recomputation in a trace. Each becomes a node with a subgraph."""

from collections.abc import Callable, Sequence
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._graph.ir import SAME_DRAWS, Entry, Graph, Node, cut, next_serial, post_order, variable
from gluonjax._ops import OPERATORS
from gluonjax._ops.differentiation import Head
from gluonjax._runtime.dispatch import CallOptions, invoke
from gluonjax._runtime.handle import Handle, active_trace, is_symbolic
from gluonjax._tracing.arguments import flatten, unflatten
from gluonjax._tracing.trace import entry_of, symbolic


def start_history(handle: Handle) -> None:
    """`attach_grad` in a trace: no gradient flows from the array to what it was computed from."""
    if is_symbolic(handle):
        fresh = active_trace().detached(handle, type(handle))
        handle._cell, handle._view = fresh._cell, fresh._view


def _from_probes(heads: Sequence[Entry], probes: dict[Entry, Node]) -> tuple[Graph, list[Entry]]:
    """The heads as a function of a zero that is added to each variable, and of the outer entries it reads."""
    trace = active_trace()
    outside: dict[Entry, Node] = {}
    moved: dict[Node, Node] = {}
    probed: dict[Entry, Entry] = {}

    def follow(entry: Entry) -> Entry:
        if entry.node in moved:
            value = Entry(moved[entry.node], entry.output)
        else:
            value = Entry(outside.setdefault(entry, variable("outer")))
        if entry in probes and entry not in probed:
            probed[entry] = Entry(Node(OPERATORS["elemwise_add"], [value, Entry(probes[entry])]))
        return probed.get(entry, value)

    for node in post_order(entry.node for entry in heads):
        if any(entry in probes or entry.node in moved for entry in node.inputs):
            if (
                any(each.op and each.op.random for each in _within(node))
                and SAME_DRAWS not in node.annotations
            ):
                node.annotations = {**node.annotations, SAME_DRAWS: str(next(trace.repeated_draws))}
            moved[node] = node.replace(inputs=map(follow, node.inputs))
    outputs = list(map(follow, heads))
    for position, entry in enumerate(probes):
        if entry not in probed:
            problem = f"Cannot differentiate with respect to variable {position}"
            raise MXNetError(located(f"{problem}: the outputs were not computed from it."))
    return Graph(outputs, [*probes.values(), *outside.values()]), list(outside)


def _within(node: Node) -> list[Node]:
    return [node, *(inner for each in node.subgraphs for inner in each.all_nodes())]


def gradients(
    heads: Sequence[Handle],
    head_grads: Sequence[Handle | None],
    variables: Sequence[Handle],
    create_graph: bool,
) -> list[Handle]:
    """The gradient of `heads` for each of `variables`. XLA merges the forward pass that this repeats."""
    wanted = list(map(entry_of, variables))
    probes = {entry: variable("probe") for entry in wanted}
    subgraph, outer = _from_probes(list(map(entry_of, heads)), probes)
    zeros = [invoke(OPERATORS["zeros_like"], [symbolic(entry, Handle)], {}, Handle)[0] for entry in probes]
    given = [each for each in head_grads if each is not None]
    attrs = {
        "wrt": tuple(range(len(probes))),
        "heads": tuple(Head.ONES if each is None else Head.GIVEN for each in head_grads),
    }
    inputs = [*zeros, *(symbolic(entry, Handle) for entry in outer), *given]
    found = invoke(OPERATORS["_vjp"], inputs, attrs, Handle, options=CallOptions(subgraphs=[subgraph]))
    if not create_graph:
        found = [invoke(OPERATORS["BlockGrad"], [each])[0] for each in found]
    by_entry = dict(zip(probes, found, strict=True))
    return [by_entry[entry] for entry in wanted]


def recomputed(function: Callable[[], Any]) -> Any:
    """What `function` returns. The backward pass computes its inner values again."""
    trace, since = active_trace(), next_serial()
    arrays: list[Handle] = []
    with trace.in_subgraph(since):
        nest = flatten(function(), arrays)
        entries = trace.with_prints(list(map(entry_of, arrays)), since)
    subgraph, outer = cut(entries, [], since)
    inputs, options = [symbolic(entry, Handle) for entry in outer], CallOptions(subgraphs=[subgraph])
    weights = {node for node, binding in trace.bindings.items() if not isinstance(binding.source, int)}
    attrs = {
        "count": len(entries),
        "data": [at for at, entry in enumerate(outer) if entry.node not in weights],
    }
    results = invoke(OPERATORS["_recompute"], inputs, attrs, Handle, options=options)

    return unflatten(nest, (type(old)._alias(new) for old, new in zip(arrays, results, strict=True)))
