"""Taking a graph that was saved for training down to its prediction."""

import re
from collections.abc import Container, Sequence

from gluonjax._formats.portable_indexing import Emitter
from gluonjax._graph.ir import Entry, Graph, Node

_LINKS = {
    "LinearRegressionOutput": "_copy",
    "LogisticRegressionOutput": "sigmoid",
    "MAERegressionOutput": "_copy",
    "SVMOutput": "_copy",
}
"""What each loss layer predicts from its first input. Its second, the label, serves only the gradient."""
_COMPARE = ("CTCLoss", "softmax_cross_entropy")
_LABEL = re.compile(r"(?i).*(label|target|ground_?truth).*|y")
_WEIGHT = re.compile(r".*(weight|bias|gamma|beta|mean|var|parameters)")


def _predicting(node: Node) -> Entry | None:
    emit, name = Emitter(node), node.op.name if node.op else ""
    if name in _LINKS:
        result = emit(_LINKS[name], node.inputs[0])
    elif name != "SoftmaxOutput":
        return None
    elif node.attrs["multi_output"] or node.attrs["preserve_shape"]:
        result = emit("softmax", node.inputs[0], axis=1 if node.attrs["multi_output"] else -1)
    else:
        result = emit("reshape_like", emit("softmax", emit("Flatten", node.inputs[0])), node.inputs[0])
    return Entry(result.node.replace(name=node.name))


def remove_labels(graph: Graph, keep: Container[str]) -> Graph:
    """The graph with what each loss layer predicts in its place, unless its label is named in `keep`."""

    def rule(node: Node, original: Node) -> Sequence[Entry] | None:
        if len(node.inputs) == 2 and node.inputs[1].node.name not in keep and (result := _predicting(node)):
            return [result]
        return None

    return Graph(graph.rewrite(rule).outputs)


def prediction_of(graph: Graph, inputs: Container[str], weights: Container[str]) -> Graph:
    """`remove_labels`, for any loss. The outputs that still need a label are left out.

    If that leaves none, the outputs are the last values that the inputs give without a label.
    """
    graph = remove_labels(graph, inputs)
    compared = {
        e.node for node in graph.nodes if node.op and node.op.name in _COMPARE for e in node.inputs[1:]
    }
    missing = (node for node in graph.variables if node.name not in inputs and node.name not in weights)
    labelled = {
        n for n in missing if n in compared or (_LABEL.fullmatch(n.name) and not _WEIGHT.fullmatch(n.name))
    }
    fed = {node for node in graph.variables if node.name in inputs}
    for node in graph.nodes:
        for found in (labelled, fed):
            if any(entry.node in found for entry in node.inputs):
                found.add(node)
    if not labelled:
        return graph
    if outputs := [entry for entry in graph.outputs if entry.node in fed - labelled]:
        return Graph(outputs)
    last = {
        e: None for node in graph.nodes if node in labelled for e in node.inputs if e.node in fed - labelled
    }
    return (
        Graph(entry for entry in last if entry.node.op is not None) if any(e.node.op for e in last) else graph
    )
