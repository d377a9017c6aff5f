"""The passes that every graph goes through. Each is a function from graph to graph."""

from collections.abc import Sequence

from gluonjax._compiler.inner_state import THREADERS
from gluonjax._graph.errors import operator_error
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._graph.partition import inlined
from gluonjax._ops.creation import shape_from_attribute
from gluonjax._ops.facts import show_shape


def resolve_mode(graph: Graph, training: bool) -> Graph:
    """Tell each operator that acts differently in training which it is, unless it was told."""

    def rule(node: Node) -> Node | None:
        if node.subgraphs:
            node = node.replace(subgraphs=[resolve_mode(each, training) for each in node.subgraphs])
        if node.op is not None and node.op.reads_mode and "training" not in node.given:
            node = node.replace(given={**node.given, "training": training})
        return node

    # A backend's own lowering gives no new states, so where they move, the operators themselves run.
    return inlined(graph.rewrite(rule), _writes_state)


def _writes_state(partition: Node) -> bool:
    return any(n.op and n.op.state and n.op.writes_state(n.attrs) for n in partition.subgraphs[0].all_nodes())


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


def in_program_order(graph: Graph) -> list[Node]:
    """The nodes in the order in which they were asked for, as far as their inputs allow."""
    moment: dict[Node, int] = {}
    for node in graph.nodes:
        inputs = (moment.get(entry.node, 0) for entry in node.inputs)
        moment[node] = 0 if node.op is None else max([node.serial, *inputs])
    return sorted(graph.nodes, key=moment.__getitem__)


def fill_shapes(graph: Graph, facts: Inference) -> Graph:
    """Give `zeros((0, h))` and the like the sizes that inference found."""
    # An operator on its own has nothing to infer from: there, 0 is a size.
    return graph if len(graph.nodes) == 1 else _filled(graph, facts)


def _takes_shape(node: Node) -> bool:
    return node.op is not None and node.op.shape is shape_from_attribute


def _has_open_shape(graph: Graph) -> bool:
    return any(_takes_shape(node) and not all(node.attrs["shape"] or [0]) for node in graph.all_nodes())


def _filled(graph: Graph, facts: Inference) -> Graph:
    originals = iter(graph.nodes)  # the facts are about these, not about their rewritten copies

    def rule(node: Node) -> Node | None:
        original = next(originals)
        if node.op in THREADERS and any(map(_has_open_shape, node.subgraphs)):
            return node.replace(subgraphs=list(map(_filled, node.subgraphs, facts.within(original))))
        if not _takes_shape(node):
            return None
        fact = facts[Entry(original)]
        if not fact.complete:
            problem = f"nothing in the graph settles its shape, {show_shape(fact.shape)}"
            raise operator_error(node, [], ValueError(problem))
        same = fact.shape == node.attrs["shape"]
        return None if same else node.replace(given={**node.given, "shape": fact.shape})

    return graph.rewrite(rule)
