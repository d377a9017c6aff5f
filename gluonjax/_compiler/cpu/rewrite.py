"""The pass that moves channels last, and puts tuned lowerings in place of plain ones."""

from collections.abc import Callable, Container
from typing import Any

from gluonjax._compiler.cpu import ffi_rules, image_rules, operators
from gluonjax._compiler.cpu.layouts import Layouts, add, is_op, with_bias
from gluonjax._core.dtypes import FLOAT32, FLOAT64
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops import Operator
from gluonjax._ops.facts import product
from gluonjax._ops.gathering import index_fits
from gluonjax._ops.rnn import flat_layout, piece_sizes


def has_work(graph: Graph) -> bool:
    return any(
        node.op is not None and (node.op.name in _RULES or any(_writes_part(e.node) for e in node.inputs))
        for node in graph.nodes
    )


def has_work_for_c(graph: Graph) -> bool:
    return any(
        is_op(node, "Convolution", "Deconvolution", "Pooling", "LRN", "RNN") for node in graph.all_nodes()
    )


def _writes_part(node: Node) -> bool:
    return node.op is not None and node.op.writes_part


def tune(
    graph: Graph, facts: Inference, steady: Container[Node], for_gradient: bool, lanes: int = 0
) -> Graph:
    """An equivalent graph that XLA runs faster. Work on `steady` inputs alone will be cached.

    `lanes` is that of the lowerings in C, or 0 to do without them.
    """
    new = Layouts(graph, facts, steady, for_gradient, lanes)
    for node in graph.nodes:
        if node.op is None:
            new.put_outputs(node, node)
        elif not _rewritten(new, node, node.op):
            new.put_outputs(node, node.replace(inputs=new.originals(node.inputs)))
    return ffi_rules.with_pairs(Graph(new.originals(graph.outputs), graph.inputs))


def _rewritten(new: Layouts, node: Node, op: Operator) -> bool:
    if not all(product(new.shape(entry) or [None]) for entry in (*node.inputs, *node.outputs)):
        return False  # it is empty, or its size depends on data
    if op.writes_part and new.uses[Entry(node)] > 1:
        # XLA would repeat the write for each reader, and each time in a copy of the whole array.
        written = Entry(node.replace(inputs=new.originals(node.inputs)))
        new.put(Entry(node), add(node, operators.STORE, [written]))
        return True
    if ffi_rules.finish_layer(new, node):
        return True
    has_rule = op.name in _RULES and new.facts[Entry(node)].dtype in (FLOAT32, FLOAT64)
    return (has_rule and _RULES[op.name](new, node)) or _follow_layout(new, node, op)


def _follow_layout(new: Layouts, node: Node, op: Operator) -> bool:
    """An operator that works in any layout stays in that of its inputs."""
    if len(node.outputs) != 1 or not new.born_last.intersection(node.inputs):
        return False
    rank, given = len(new.shape(Entry(node))), dict(node.given)
    if op.name == "Concat":
        given["dim"] = (0, *range(2, rank), 1).index(node.attrs["dim"] % rank)
    elif not op.elementwise and not (
        op.name in ("Dropout", "LeakyReLU") and len(node.inputs) == 1 and not op.draws(node.attrs)
    ):
        return False  # in another layout, other elements would get the random numbers
    if any(len(new.shape(entry)) != rank for entry in node.inputs):
        return False
    inputs = [new.channels_last(entry) for entry in node.inputs]
    new.put_last(Entry(node), Entry(node.replace(inputs=inputs, given=given)))
    return True


def _dense(new: Layouts, node: Node) -> bool:
    inputs = new.originals(node.inputs)
    product = add(node, operators.DENSE, inputs[:2], flatten=node.attrs["flatten"])
    new.put(Entry(node), with_bias(node, product, inputs[2:]))
    return True


def _lookup(new: Layouts, node: Node) -> bool:
    """On its own, a lookup copies whole rows. Fused with a reshape, it goes by single elements."""
    inputs, at = new.originals(node.inputs), int(is_op(node, "take"))
    if reshapes := len(new.shape(node.inputs[at])) > 1:
        inputs[at] = add(node, operators.SHAPED, [inputs[at]], shape=(-1,))
    rows = add(node, operators.STORE, [Entry(node.replace(inputs=inputs))])
    if reshapes:
        rows = add(node, operators.SHAPED, [rows], shape=new.shape(Entry(node)))
    new.put(Entry(node), rows)
    return True


def _ordering(new: Layouts, node: Node) -> bool:
    if new.facts[node.inputs[0]].dtype != FLOAT32:
        return False
    wanted = "value" if is_op(node, "sort") else "indices"
    attrs: dict[str, Any] = {"k": 0, "ret_typ": wanted, "dtype": FLOAT32, **node.attrs}
    result = add(node, operators.SELECT, new.originals(node.inputs), **attrs)
    new.put_outputs(node, result.node)
    return True


def _extreme_position(new: Layouts, node: Node) -> bool:
    shape, axis = new.shape(node.inputs[0]), node.attrs["axis"]
    if axis not in (-1, len(shape) - 1) or not shape or not 64 <= shape[-1] < 2**24:  # it counts in floats
        return False
    attrs = {"axis": len(shape) - 1, "largest": is_op(node, "argmax"), "shape": new.shape(Entry(node))}
    new.put(Entry(node), add(node, operators.EXTREME_POSITION, new.originals(node.inputs), **attrs))
    return True


def _recurrent(new: Layouts, node: Node) -> bool:
    """Weights that were only joined to be passed here are read where they are."""
    data, flat, *rest = node.inputs
    parts = [flat]
    if is_op(flat.node, "_rnn_param_concat", "Concat"):
        sizes = piece_sizes(flat_layout(node.attrs, new.shape(data)[2]))
        if [new.shape(entry) for entry in flat.node.inputs] == [(size,) for size in sizes]:
            parts = [e.node.inputs[0] if is_op(e.node, "Reshape") else e for e in flat.node.inputs]
    attrs: dict[str, Any] = {
        "parts": len(parts),
        "results": len(node.outputs),
        "lanes": new.lanes_for(Entry(node)),
        "settings": tuple(node.attrs.items()),
    }
    result = add(node, operators.RECURRENT, new.originals([data, *parts, *rest]), **attrs)
    new.put_outputs(node, result.node)
    return True


def _is_bare_softmax(new: Layouts, node: Node, name: str) -> bool:
    """Whether `node` is this operator with no lengths, no temperature and no cast."""
    if not is_op(node, name) or node.attrs["use_length"] or node.attrs["temperature"] is not None:
        return False
    rank = len(new.shape(Entry(node)))
    return (
        -rank <= node.attrs["axis"] < rank and new.facts[node.inputs[0]].dtype == new.facts[Entry(node)].dtype
    )


def _softmax(new: Layouts, node: Node) -> bool:
    if applies := _is_bare_softmax(new, node, "softmax"):
        new.put(
            Entry(node), add(node, operators.SOFTMAX, new.originals(node.inputs), axis=node.attrs["axis"])
        )
    return applies


def _cross_entropy(new: Layouts, node: Node) -> bool:
    """Picking a label from `log_softmax` needs no array of all the logarithms."""
    logs, labels = node.inputs
    if new.uses[logs] > 1 or not _is_bare_softmax(new, logs.node, "log_softmax"):
        return False
    rank = len(new.shape(logs))
    axis = node.attrs["axis"] % rank
    if logs.node.attrs["axis"] % rank != axis or not index_fits(new.shape(labels), new.shape(logs), axis):
        return False
    attrs = {"axis": axis, "mode": node.attrs["mode"], "shape": new.shape(Entry(node))}
    inputs = new.originals([*logs.node.inputs, labels])
    new.put(Entry(node), add(node, operators.PICKED_LOG_SOFTMAX, inputs, **attrs))
    return True


def _local_response(new: Layouts, node: Node) -> bool:
    if applies := node.attrs["nsize"] % 2 == 1 and len(new.shape(Entry(node))) > 1:
        lanes = 0 if new.for_gradient else new.lanes_for(Entry(node))
        new.put(
            Entry(node),
            add(node, operators.LOCAL_RESPONSE, new.originals(node.inputs), lanes=lanes, **node.attrs),
        )
    return applies


_RULES: dict[str, Callable[[Layouts, Node], bool]] = {
    "Convolution": image_rules.convolution,
    "Deconvolution": image_rules.deconvolution,
    "Pooling": image_rules.pooling,
    "BatchNorm": image_rules.batch_norm,
    "LRN": _local_response,
    "FullyConnected": _dense,
    "RNN": _recurrent,
    "softmax": _softmax,
    "pick": _cross_entropy,
    **dict.fromkeys(["Embedding", "take", "_rows"], _lookup),
    **dict.fromkeys(["sort", "argsort", "topk"], _ordering),
    **dict.fromkeys(["argmax", "argmin"], _extreme_position),
}
