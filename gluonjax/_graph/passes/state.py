"""The pass that turns updates in place, such as BatchNorm's, into outputs."""

from collections.abc import Sequence

from gluonjax._graph.ir import Entry, Graph, Node, in_program_order
from gluonjax._graph.passes.inner_state import THREADERS


def thread_state(graph: Graph, written: Sequence[int]) -> tuple[Graph, tuple[int, ...]]:
    """Make state updates explicit: later readers see the new value, and the last is an output.

    The last outputs of `graph` are already to be written to the inputs at positions `written`.
    Returns the new graph and the longer list of positions.
    """
    graph, updates = _threaded(graph)
    extra = sorted(updates.keys() - set(written))
    if extra:
        graph = Graph([*graph.outputs, *(updates[at] for at in extra)], graph.inputs)
    return graph, (*written, *extra)


def _threaded(graph: Graph) -> tuple[Graph, dict[int, Entry]]:
    """The graph with explicit updates, and the last value of the input at each updated position."""
    if not any(node.op and node.op.state for node in graph.all_nodes()):
        return graph, {}
    latest: dict[Node, Entry] = {}
    moved: dict[Node, Node] = {}

    def follow(entry: Entry) -> Entry:
        return latest.get(entry.node) or Entry(moved.get(entry.node, entry.node), entry.output)

    for old in in_program_order(graph):
        if old.op is None:
            continue
        node = old.replace(inputs=map(follow, old.inputs))
        updated = old.state_positions if old.op.state and old.op.writes_state(old.attrs) else []
        if old.op in THREADERS:
            node, updated = THREADERS[old.op](node, _threaded)
        moved[old] = node
        for output, at in enumerate(updated, len(old.outputs) if updated else 0):
            if old.inputs[at].node.op is None:
                latest[old.inputs[at].node] = Entry(node, output)
    updates = {at: latest[node] for at, node in enumerate(graph.inputs) if node in latest}
    return Graph(map(follow, graph.outputs), graph.inputs), updates
