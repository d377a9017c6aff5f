"""State that is updated inside a loop or a branch, such as BatchNorm's, becomes a result of it."""

from collections.abc import Callable, Sequence

from gluonjax._graph.errors import operator_error
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._ops.facts import Fact

Thread = Callable[[Graph], tuple[Graph, dict[int, Entry]]]
"""Gives a graph with explicit updates, and the new value of the input at each updated position."""
Threaded = tuple[Node, list[int]]
"""A node, and the positions among the old one's inputs whose new values are its last outputs."""


def _with_outputs(graph: Graph, extra: Sequence[Entry]) -> Graph:
    return Graph([*graph.outputs, *extra], graph.inputs)


def _foreach(node: Node, thread: Thread) -> Threaded:
    body, updates = thread(node.subgraphs[0])
    attrs, remaining = node.attrs, node.attrs["remain_locs"]
    start = len(node.inputs) - len(remaining)
    place = {inner: at for at, inner in enumerate(remaining, start)}
    carried = tuple(inner for inner in remaining if inner in updates)
    constant = tuple(inner for inner in remaining if inner not in updates)
    given = {
        **node.given,
        "in_state_locs": attrs["in_state_locs"] + carried,
        "remain_locs": constant,
        "num_outputs": attrs["num_outputs"] + len(carried),
    }
    inputs = [*node.inputs[:start], *(node.inputs[place[inner]] for inner in carried + constant)]
    body = _with_outputs(body, [updates[inner] for inner in carried])
    return node.replace(inputs=inputs, given=given, subgraphs=[body]), [place[inner] for inner in carried]


def _check_condition(node: Node, thread: Thread) -> None:
    if thread(node.subgraphs[0])[1]:
        problem = "updating BatchNorm's statistics in the condition is not supported. Do it in the body"
        raise operator_error(node, [Fact() for _ in node.inputs], ValueError(problem))


def _while_loop(node: Node, thread: Thread) -> Threaded:
    _check_condition(node, thread)
    body, updates = thread(node.subgraphs[1])
    attrs = node.attrs
    carried = tuple(inner for inner in updates if inner not in attrs["func_var_locs"])
    given = {
        **node.given,
        "func_var_locs": attrs["func_var_locs"] + carried,
        "num_outputs": attrs["num_outputs"] + len(carried),
    }
    subgraphs = [node.subgraphs[0], _with_outputs(body, [updates[inner] for inner in carried])]
    return node.replace(given=given, subgraphs=subgraphs), [attrs["func_input_locs"][at] for at in carried]


def _cond(node: Node, thread: Thread) -> Threaded:
    """A branch that does not update a state passes it through."""
    _check_condition(node, thread)
    branches = []
    for name, subgraph in zip(("then_input_locs", "else_input_locs"), node.subgraphs[1:], strict=True):
        graph, updates = thread(subgraph)
        branches.append((name, graph, {node.attrs[name][inner]: new for inner, new in updates.items()}))
    updated = sorted({at for _, _, updates in branches for at in updates})
    given = {**node.given, "num_outputs": node.attrs["num_outputs"] + len(updated)}
    subgraphs = [node.subgraphs[0]]
    for name, graph, updates in branches:
        passed = {at: variable(node.inputs[at].node.name) for at in updated if at not in updates}
        results = [updates.get(at) or Entry(passed[at]) for at in updated]
        subgraphs.append(Graph([*graph.outputs, *results], [*graph.inputs, *passed.values()]))
        given[name] = (*node.attrs[name], *passed)
    return node.replace(given=given, subgraphs=subgraphs), updated


def _recompute(node: Node, thread: Thread) -> Threaded:
    body, updates = thread(node.subgraphs[0])
    given = {**node.given, "count": node.attrs["count"] + len(updates)}
    return node.replace(given=given, subgraphs=[_with_outputs(body, list(updates.values()))]), list(updates)


THREADERS: dict[object, Callable[[Node, Thread], Threaded]] = {
    OPERATORS["_foreach"]: _foreach,
    OPERATORS["_while_loop"]: _while_loop,
    OPERATORS["_cond"]: _cond,
    OPERATORS["_recompute"]: _recompute,
}
