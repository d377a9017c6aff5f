"""Tracing the functions that `foreach`, `while_loop` and `cond` take into one node with subgraphs."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from gluonjax._core.modes import modes
from gluonjax._graph.ir import Entry, Graph, Node, cut, next_serial, variable
from gluonjax._graph.naming import scoped_name
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import CallOptions, invoke
from gluonjax._runtime.handle import Handle
from gluonjax._tracing.trace import entry_of, symbolic

Flat = Callable[[list[Handle]], list[Handle]]
"""A user's function, on flat lists of arrays."""


class _Body(NamedTuple):
    """A subgraph, and for each of its inputs the number of an argument or an outer entry."""

    graph: Graph
    sources: list[int | Entry]


def _argument(name: str, like: Handle, one_row: bool) -> Node:
    node = variable(name)
    if (trace := modes.trace) is not None:
        entry = entry_of(like)
        fact = trace.facts[entry]
        shape = (fact.shape[1:] or (1,)) if one_row and fact.shape else fact.shape
        trace.facts.assume(node, shape, fact.dtype, part_of=entry)
    return node


def _own_results(results: Sequence[Handle], since: int) -> list[Entry]:
    """MXNet needs each output of a subgraph to come from an operator in it, and only once."""
    entries: list[Entry] = []
    for entry in map(entry_of, results):
        if entry.node.op is None or entry.node.serial < since or entry in entries:
            entry = Entry(Node(OPERATORS["_copy"], [entry], name=scoped_name(None, "identity")))
        entries.append(entry)
    return entries


def _trace_body(
    function: Flat, kind: type[Handle], name: str, values: Sequence[Handle] = (), rows: int = 0
) -> _Body:
    """Call `function` on variables that stand for `values`, or for a row of the first `rows`."""
    if modes.trace is not None:
        for value in values:
            modes.trace.fact(value)  # settles what can be, before the body reads it
    since = next_serial()
    arguments = [_argument(f"{name}_input{at}", value, at < rows) for at, value in enumerate(values)]
    with nullcontext() if modes.trace is None else modes.trace.in_subgraph(since):
        results = function([symbolic(Entry(node), kind) for node in arguments])
    entries = _own_results(results, since)
    graph, outer = cut(
        entries if modes.trace is None else modes.trace.with_prints(entries, since), arguments, since
    )
    sources: list[int | Entry] = [*range(len(arguments)), *outer]
    source_of = dict(zip(graph.inputs, sources, strict=True))
    # A file gives a subgraph's inputs no order but that in which its outputs reach them.
    inputs = list(dict.fromkeys([*graph.variables, *arguments]))
    return _Body(Graph(graph.outputs, inputs), [source_of[node] for node in inputs])


def _add(
    name: str,
    bodies: Sequence[_Body],
    sources: Sequence[int | Entry],
    values: Sequence[Handle],
    attrs: dict[str, Any],
    kind: type[Handle],
) -> list[Handle]:
    inputs = [values[each] if isinstance(each, int) else symbolic(each, Handle) for each in sources]
    attrs["num_outputs"] = len(bodies[-1].graph.outputs)
    return invoke(
        OPERATORS[name], inputs, attrs, kind, options=CallOptions(subgraphs=[body.graph for body in bodies])
    )


def _shared_inputs(bodies: dict[str, _Body]) -> tuple[list[int | Entry], dict[str, Any]]:
    """The node's inputs, and the attributes that say which of them each subgraph takes."""
    sources = list(dict.fromkeys(source for body in bodies.values() for source in body.sources))
    place = {source: at for at, source in enumerate(sources)}
    return sources, {f"{name}_input_locs": [place[s] for s in body.sources] for name, body in bodies.items()}


def foreach_node(
    step: Flat, data: list[Handle], states: list[Handle], kind: type[Handle], name: str
) -> list[Handle]:
    values = [*data, *states]
    body = _trace_body(step, kind, scoped_name(None, name), values, rows=len(data))
    sources = [*range(len(values)), *(each for each in body.sources if isinstance(each, Entry))]
    places = [body.sources.index(source) for source in sources]
    attrs = {
        "num_out_data": len(body.graph.outputs) - len(states),
        "in_data_locs": places[: len(data)],
        "in_state_locs": places[len(data) : len(values)],
        "remain_locs": places[len(values) :],
    }
    return _add("_foreach", [body], sources, values, attrs, kind)


def while_node(
    test: Flat, step: Flat, states: list[Handle], limit: int, kind: type[Handle], name: str
) -> list[Handle]:
    name = scoped_name(None, name)
    condition = _trace_body(test, kind, name, states)
    used = len(condition.graph.variables)  # it need not read every loop variable
    condition = _Body(Graph(condition.graph.outputs), condition.sources[:used])
    body = _trace_body(step, kind, name, states)
    sources, attrs = _shared_inputs({"cond": condition, "func": body})
    attrs["func_var_locs"] = [body.sources.index(at) for at in range(len(states))]
    attrs |= {"max_iterations": limit, "num_out_data": len(body.graph.outputs) - len(states)}
    return _add("_while_loop", [condition, body], sources, states, attrs, kind)


def cond_node(
    predicate: Handle, then_branch: Flat, else_branch: Flat, kind: type[Handle], name: str
) -> list[Handle]:
    functions = {"cond": lambda _: [predicate], "then": then_branch, "else": else_branch}
    bodies = {label: _trace_body(function, kind, name) for label, function in functions.items()}
    sources, attrs = _shared_inputs(bodies)
    return _add("_cond", list(bodies.values()), sources, [], attrs, kind)
