"""A graph's operators with their shapes, parameter counts and FLOPs."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gluonjax._compiler.cost import FlopCounter
from gluonjax._display.drawing import draw
from gluonjax._display.folding import by_structure
from gluonjax._display.tables import Table, panel, show_count, total
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops.facts import Fact, product, show_shape

MANY_NODES = 3000
"""Beyond this, inference takes longer than anyone waits for a display."""
SHORT_TABLE = 30


def shapes_of(facts: Inference, entries: Iterable[Entry]) -> str:
    shapes = (facts[entry].shape for entry in entries)
    return ", ".join(dict.fromkeys("?" if shape is None else show_shape(shape) for shape in shapes))


def flops_note(count: int | None) -> str:
    return f"FLOPs in matrix products and convolutions: {show_count(count)}"


def operator_table(graph: Graph, facts: Inference, inputs: Sequence[Node]) -> tuple[Table, list[str]]:
    """A row for each input and operator, and lines of totals. Other variables are parameters."""

    def size(node: Node) -> int | None:
        shape = facts[Entry(node)].shape
        return None if shape is None else product(shape)

    uncounted, count_flops = set(graph.variables).difference(inputs), FlopCounter(facts)
    rows = [(node.name, "input", shapes_of(facts, node.outputs), "", "") for node in inputs]
    sizes, flops = [], []
    for node in graph.nodes:
        if node.op is not None:
            own = uncounted.intersection(entry.node for entry in node.inputs)
            uncounted -= own
            sizes.append(total([size(each) for each in own]))
            flops.append(count_flops(node))
            counts = show_count(sizes[-1]), show_count(flops[-1])
            rows.append((node.name, node.op.name, shapes_of(facts, node.outputs), *counts))
    weights, states = total([*sizes, *map(size, uncounted)]), total([size(node) for node in graph.auxiliary])
    notes = [f"Parameters: {show_count(weights)}, of which {show_count(states)} are states"]
    table = Table(("Layer", "Operator", "Output shape", "Parameters", "FLOPs"), rows, numbers_from=3)
    return table, [*notes, flops_note(total(flops))]


def likely_inputs(graph: Graph) -> list[Node]:
    """A Symbol does not say which variables are parameters: those of Gluon, and those in a weight's place."""
    weights = {node for node in graph.variables if "__lr_mult__" in node.annotations} | graph.auxiliary
    for node in graph.nodes:
        for role, entry in zip(node.input_names[1:], node.inputs[1:], strict=True):
            if re.search("weight|bias|gamma|beta|parameters", role):
                weights.add(entry.node)
    return [node for node in graph.variables if node not in weights]


def operator_counts(graph: Graph) -> Table:
    counts = Counter(node.op.name for node in graph.nodes if node.op)
    rows = [(name, show_count(count)) for name, count in counts.most_common()]
    return Table(("Operator", "Nodes"), rows, numbers_from=1).shortened(SHORT_TABLE)


def graph_html(title: str, graph: Graph, inputs: Sequence[Node], facts: Inference) -> str:
    table, notes = operator_table(graph, facts, inputs)
    drawing = draw(by_structure(graph.nodes, inputs), facts)
    whole = table if len(table.rows) > SHORT_TABLE else None
    return panel(title, notes, [table.shortened(SHORT_TABLE).html(), drawing], whole)


def symbol_html(title: str, graph: Graph, parameters: Mapping[str, Fact] | None = None) -> str:
    """What follows from the shapes that the variables declare, or from those of `parameters`."""
    if len(graph.nodes) > MANY_NODES:
        return panel(title, [f"{len(graph.nodes):,} nodes"], [operator_counts(graph).html()])
    known = parameters or {}
    facts = infer(
        graph, [known.get(n.name) or Fact(n.attrs["shape"], n.attrs["dtype"]) for n in graph.inputs]
    )
    inputs = [node for node in graph.inputs if node.name not in known] if known else likely_inputs(graph)
    return graph_html(title, graph, inputs, facts)
