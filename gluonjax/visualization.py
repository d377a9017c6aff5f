"""A Symbol as a printed table or as a Graphviz drawing. `mx.viz` is this module."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gluonjax._core.dtypes import as_dtype
from gluonjax._core.text import printable
from gluonjax._display import dot
from gluonjax._display.operators import MANY_NODES, graph_html, likely_inputs
from gluonjax._display.tables import Table
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops.facts import Fact
from gluonjax.symbol import Symbol
from gluonjax.symbol._inference import by_variable, partial_shape

__all__ = ["plot_network", "print_summary"]

_WEIGHT_ENDINGS = (
    "weight",
    "bias",
    "beta",
    "gamma",
    "moving_var",
    "moving_mean",
    "running_var",
    "running_mean",
)
_COLOURS = {
    **dict.fromkeys(["Convolution", "FullyConnected"], "#fb8072"),
    **dict.fromkeys(["Activation", "LeakyReLU"], "#ffffb3"),
    **dict.fromkeys(["Concat", "Flatten", "Reshape"], "#fdb462"),
    "BatchNorm": "#bebada",
    "Pooling": "#80b1d3",
}
_BOX = {"shape": "box", "fixedsize": "false", "width": "1.3", "height": "0.8034", "style": "filled"}


def _graph_of(symbol: Any) -> Graph:
    if not isinstance(symbol, Symbol):
        advice = "For a HybridBlock, pass net(sym.var('data'))"
        raise TypeError(f"symbol must be a Symbol, not a {type(symbol).__name__}. {advice}.")
    return symbol._graph()


def _facts(
    graph: Graph, shape: Mapping[str, Any] | None, dtype: Mapping[str, Any] | None = None
) -> Inference:
    shapes, dtypes = (by_variable(graph, (), given or {}) for given in (shape, dtype))
    declared = [
        Fact(
            partial_shape(shapes[node]) if node in shapes else node.attrs["shape"],
            as_dtype(dtypes[node]) if node in dtypes else node.attrs["dtype"],
        )
        for node in graph.inputs
    ]
    facts = infer(graph, declared)
    if shape is not None and (left := [n.name for n in graph.nodes if not facts[Entry(n)].complete]):
        raise ValueError(f"Input shape is incomplete: that of {left[0]!r} does not follow from it.")
    if dtype is not None and (left := [n.name for n in graph.nodes if facts[Entry(n)].dtype is None]):
        raise ValueError(f"Input type is incomplete: that of {left[0]!r} does not follow from it.")
    return facts


def _by(sizes: Sequence[Any]) -> str:
    return "x".join(map(str, sizes))


def _parameter_count(node: Node, channels_in: int, channels_out: int) -> int:
    """MXNet's count, from the sizes of the second axes. It knows four operators."""
    attrs, name = node.attrs, node.op and node.op.name
    if name == "Convolution":
        weights = channels_in * attrs["num_filter"] // attrs["num_group"] * math.prod(attrs["kernel"])
        return weights + attrs["num_filter"] * (not attrs["no_bias"])
    if name == "FullyConnected":
        return (channels_in + (not attrs["no_bias"])) * attrs["num_hidden"]
    if name == "Embedding":
        return attrs["input_dim"] * attrs["output_dim"]
    return 2 * channels_out if name == "BatchNorm" else 0


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Any] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print each operator with its output's shape less the batch axis, its parameter count and its inputs.

    The counts are MXNet's estimates: a displayed Symbol has exact ones.

    Args:
        symbol: the graph to list.
        shape: the inputs' shapes by name. Without them, no shapes are shown.
        line_length: the width of the table, in characters.
        positions: where the four columns end, in characters or as fractions of `line_length`.
    """
    graph = _graph_of(symbol)
    facts = None if shape is None else _facts(graph, shape)
    ends = [int(line_length * each if positions[-1] <= 1 else each) for each in positions]
    shown_inputs = {graph.nodes[0], *(entry.node for entry in graph.outputs)}

    def sizes(node: Node) -> Sequence[Any]:
        return () if facts is None or len(node.outputs) > 1 else (facts[Entry(node)].shape or ())[1:]

    def channels(node: Node) -> int:
        return next(iter(sizes(node)), 0)

    def row(*cells: Any) -> str:
        line = ""
        for cell, end in zip(cells, ends, strict=False):
            line = (line + printable(cell))[:end].ljust(end)
        return line

    layers, total = [], 0
    for node in graph.nodes:
        if node.op is not None or node is graph.nodes[0]:
            sources = [entry.node for entry in node.inputs if entry.node.op or entry.node in shown_inputs]
            count = _parameter_count(node, sum(map(channels, sources)), channels(node))
            first, *others = [source.name for source in sources] or [""]
            head = row(f"{node.name}({node.op.name if node.op else 'null'})", _by(sizes(node)), count, first)
            layers.append("\n".join([head, *(row("", "", "", name) for name in others)]))
            total += count
    thin, thick = "_" * line_length, "=" * line_length
    header = row("Layer (type)", "Output Shape", "Param #", "Previous Layer")
    print(thin, header, thick, f"\n{thin}\n".join(layers), thick, f"Total params: {total}", thin, sep="\n")


def _caption(node: Node) -> list[str]:
    attrs, name = node.attrs, node.op.name if node.op else ""
    window = f"{_by(node.given.get('kernel') or ())}/{_by(node.given.get('stride') or [1])}"
    if name == "Convolution":
        return [name, f"{window}, {attrs['num_filter']}"]
    if name == "Pooling":
        return [name, f"{attrs['pool_type']}, {'global' if attrs['global_pool'] else window}"]
    if name == "FullyConnected":
        return [name, str(attrs["num_hidden"])]
    if name in ("Activation", "LeakyReLU"):
        return [name, node.given.get("act_type", "Leaky")]
    return [attrs["op_type"] if name == "Custom" else node.name]


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Any] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Any:
    """A graph as a `graphviz.Digraph`, with the inputs at the bottom. Its `repr` is a text form.

    Without Graphviz, `render` and `view` write the text form, and a notebook gets a simpler drawing.

    Args:
        symbol: the graph to draw.
        title: the name of the drawing.
        save_format: the format that `render` writes, such as "pdf" or "png".
        shape, dtype: those of the inputs, by name. With them, edges are labelled.
        node_attrs: Graphviz's attributes, for every node.
        hide_weights: whether variables whose names end as those of parameters do are left out.
    """
    graph = _graph_of(symbol)
    facts = _facts(graph, shape, dtype)
    nodes = [n for n in graph.nodes if n.op or not (hide_weights and n.name.endswith(_WEIGHT_ENDINGS))]
    ids: dict[Node, str] = {}
    uses: Counter[str] = Counter()
    body, rows = [], []

    def edge(entry: Entry) -> str:
        sizes = "" if shape is None else _by((facts[entry].shape or ())[1:])
        return sizes + ("" if dtype is None else f"({facts[entry].dtype})")

    for node in nodes:
        name = printable(node.name)
        while uses[name]:  # nodes of one name stay apart
            uses[name] += 1
            name = f"{name}#{uses[name]}"
        uses[name] += 1
        ids[node] = dot.label(name)
        look = {**_BOX, **(node_attrs or {})}
        look |= (
            {"fillcolor": _COLOURS.get(node.op.name, "#fccde5")}
            if node.op
            else {"shape": "oval", "fillcolor": "#8dd3c7"}
        )
        quoted = {key: dot.label(str(value)) for key, value in look.items()}
        body.append(dot.statement(ids[node], {"label": dot.label(*_caption(node)), **quoted}))
        sources = [entry for entry in node.inputs if entry.node in ids]
        for entry in sources:
            look = {"label": dot.label(edge(entry)), "arrowtail": "open", "dir": "back"}
            body.append(dot.statement(f"{ids[node]} -> {ids[entry.node]}", look))
        kind = " ".join([node.op.name, *_caption(node)[1:]]) if node.op else "variable"
        rows.append((node.name, kind, edge(Entry(node)), ", ".join(entry.node.name for entry in sources)))
    text = Table(("Node", "Operator", "Output", "Inputs"), rows, numbers_from=4).text()

    def html() -> str | None:
        return graph_html(title, graph, likely_inputs(graph), facts) if len(nodes) <= MANY_NODES else None

    return dot.digraph(title, save_format, body, text, html)
