"""Passes that put a traced graph in MXNet's own operators, so that MXNet can read it."""

import contextlib
from collections.abc import Sequence
from typing import Any

from gluonjax._core.errors import MXNetError
from gluonjax._formats.dialect import own_attributes
from gluonjax._formats.graph_writer import cannot_export, check_writable
from gluonjax._formats.portable_indexing import INDEXING, Emitter
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops import OPERATORS
from gluonjax._ops.binary import BINARY
from gluonjax._ops.facts import Fact, Facts

_BROADCASTING = {entry.elemwise[0]: OPERATORS[entry.broadcast[0]] for entry in BINARY.values()}


def _without(node: Node, attribute: str, **more: Any) -> Node:
    return node.replace(given={key: v for key, v in node.given.items() if key != attribute} | more)


def _pinned_mode(node: Node, name: str) -> Node | Sequence[Entry]:
    """An operator that acts as in training, or as in prediction, whatever the mode is."""
    attrs, training = node.attrs, node.attrs["training"]
    if name == "Dropout":
        always = training or attrs["mode"] == "always"
        return _without(node, "training", **({"mode": "always"} if always else {"p": 0.0}))
    if "use_global_stats" in attrs and (attrs["use_global_stats"] or not training):
        return _without(node, "training", use_global_stats=True)
    if name == "LeakyReLU" and attrs["act_type"] != "rrelu":
        return _without(node, "training")
    if name == "LeakyReLU" and not training:
        slope = (attrs["lower_bound"] + attrs["upper_bound"]) / 2
        emit, data = Emitter(node), node.inputs[0]
        raised = emit("_mul_scalar", emit("_greater_scalar", data, scalar=0), scalar=1 - slope)
        return [emit("LeakyReLU", data, slope=slope), emit("_plus_scalar", raised, scalar=slope)]
    if name == "RNN" and not (training and attrs["p"]):
        return _without(node, "training", p=0.0)
    raise cannot_export(node, f"MXNet's {name} cannot be held in one mode, as autograd.train_mode() does")


def _subgraph_inputs(node: Node, facts: Inference) -> list[Facts]:
    """What a node gives each of its subgraphs, as its own rules state it."""
    seen: list[Facts] = [[Fact() for _ in each.inputs] for each in node.subgraphs]

    def listener(position: int) -> Any:
        def rule(inputs: Facts, outputs: Facts) -> None:
            for known, given in zip(seen[position], inputs, strict=True):
                known.has_shape(given.shape)
                known.has_dtype(given.dtype)

        return rule

    attrs = {**node.attrs, "subgraphs": [listener(at) for at in range(len(seen))]}
    for rule in (node.op.shape, node.op.dtype) if node.op else ():
        if rule is not None:
            rule(attrs, [facts[entry] for entry in node.inputs], [facts[entry] for entry in node.outputs])
    return seen


def _translate(node: Node, old: Node, cases: Sequence[Inference]) -> Node | Sequence[Entry]:
    """`node` is `old` with translated inputs, and `cases` know about `old`."""
    name = node.op.name if node.op else ""
    operands = [[facts[entry] for entry in old.inputs] for facts in cases]
    if name == "_custom_gradient":
        from gluonjax._formats.portable_gradients import with_own_gradient

        count = node.attrs["results"]
        given = [[*each[:count], *each[count + node.attrs["arguments"] :]] for each in operands]
        backward = _portable(node.subgraphs[0], [infer(node.subgraphs[0], each) for each in given])
        return with_own_gradient(node, backward, operands[0])
    if name == "_matmul":
        product = Emitter(node)("_npi_matmul", *node.inputs)
        return [
            product if cases[0][Entry(old)].shape != (1,) else Emitter(node)("Reshape", product, shape=(1,))
        ]
    if name in INDEXING:
        return [INDEXING[name](Emitter(node), operands[0])]
    if "broadcast" in node.given:
        node = _without(node, "broadcast")
        if old.attrs["broadcast"] and any(a.shape is None or a.shape != b.shape for a, b in operands):
            node = node.replace(op=_BROADCASTING[name])
    elif "training" in node.given:
        return _pinned_mode(node, name)
    elif node.op is not None and "dtype" in own_attributes(node.op) and "dtype" in node.given:
        return [Emitter(node)("Cast", Entry(_without(node, "dtype")), dtype=node.attrs["dtype"])]
    check_writable(node)
    if node.subgraphs:
        samples = zip(*(_subgraph_inputs(old, facts) for facts in cases), strict=True)
        node = node.replace(subgraphs=list(map(_portable_subgraph, node.subgraphs, samples)))
    return node


def _portable_subgraph(graph: Graph, samples: Sequence[Facts]) -> Graph:
    """A file has only the inputs that an output reads, so the last adds a zero of each other one."""
    cases = [infer(graph, inputs) for inputs in samples]
    result, dtype = _portable(graph, cases), cases[0][graph.outputs[-1]].dtype
    *others, last = result.outputs
    read = set(result.variables)
    for node in result.inputs:
        if node not in read:
            emit = Emitter(node)
            zero = emit("sum", emit("zeros_like", Entry(node)))
            last = emit("broadcast_add", last, emit("Cast", zero, dtype=dtype or "float32"))
    return Graph([*others, last], result.inputs)


def _portable(graph: Graph, cases: Sequence[Inference]) -> Graph:
    return graph.rewrite(lambda node, old: _translate(node, old, cases))


def portable(graph: Graph, inputs: Sequence[Any], arguments: Sequence[int]) -> Graph:
    """`graph` in MXNet's operators, given its inputs' shapes and dtypes and which are arguments.

    With a batch of one, operands can agree by chance and need broadcasting at any other size. So
    the shapes are also inferred with each axis of size 1 in the arguments grown to 2.
    """
    cases = [infer(graph, inputs)]
    for axis in sorted({a for at in arguments for a, size in enumerate(inputs[at].shape) if size == 1}):
        grown = list(inputs)
        for at in arguments:
            shape = tuple(2 if (a, size) == (axis, 1) else size for a, size in enumerate(inputs[at].shape))
            grown[at] = Fact(shape, inputs[at].dtype)
        with contextlib.suppress(MXNetError):  # the graph fixes that size
            cases.append(infer(graph, grown))
    return _portable(graph, cases)


def remove_amp_casts(graph: Graph) -> Graph:
    def rule(node: Node, original: Node) -> Node | Sequence[Entry] | None:
        if node.op is not None and node.op.name in ("amp_cast", "amp_multicast"):
            return node.inputs
        return node.replace(subgraphs=map(remove_amp_casts, node.subgraphs)) if node.subgraphs else None

    return graph.rewrite(rule)
