"""The backend that prepares a graph for `contrib.quantization`, and tidies up after it."""

import itertools
import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from gluonjax._formats.graph_writer import write_graph
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._ops.quantized.fused import LAYERS
from gluonjax._ops.quantized.ranges import calibration
from gluonjax.symbol import Symbol

_FUSED_NAMES = {layer: name for name, layer in LAYERS.items()}
Users = dict[Node, list[Node | None]]
"""For each node, one item for each use: the node that reads it, or None for an output."""


def op_name(node: Node | None) -> str:
    return node.op.name if node and node.op else ""


def users_of(graph: Graph) -> Users:
    users: Users = defaultdict(list)
    for user, entries in [*((node, node.inputs) for node in graph.nodes), (None, graph.outputs)]:
        for entry in entries:
            users[entry.node].append(user)
    return users


def _role(node: Node, chain: Sequence[Node]) -> str | None:
    """What a node would be at the end of this chain, if it can be there."""
    kind, attrs, so_far = op_name(node), node.attrs, [op_name(each) for each in chain]
    is_relu = (kind, attrs.get("act_type")) == ("Activation", "relu")
    is_clip = kind == "clip" and attrs["a_min"] == 0 and "elemwise_add" not in so_far
    if so_far[0] == "FullyConnected":
        return "eltwise" if len(chain) == 1 and (is_relu or is_clip or kind == "abs") else None
    if kind == "BatchNorm" and len(chain) == 1 and node.inputs[0].node is chain[0]:
        return "bn" if attrs["axis"] == 1 and len(node.outputs) == 1 else None
    if not {"Convolution", "BatchNorm", "elemwise_add"}.issuperset(so_far):
        return None
    if kind == "elemwise_add" and kind not in so_far:
        return "add"
    return "act" if is_relu or is_clip or (kind, attrs.get("act_type")) == ("LeakyReLU", "leaky") else None


def _chains(graph: Graph) -> dict[Node, dict[str, Node]]:
    """By its last node, each layer and what only follows from it, under their roles."""
    users, taken, found = users_of(graph), set[Node](), {}
    for layer in graph.nodes:
        if op_name(layer) in _FUSED_NAMES and not (layer.attrs.get("layout") or "").endswith("C"):
            chain, last = {"layer": layer}, layer
            while len(users[last]) == 1 and (user := users[last][0]) and user not in taken:
                if (role := _role(user, list(chain.values()))) is None:
                    break
                chain[role] = last = user
            taken.update(chain.values())
            found[last] = chain
    return found


def _fused(chain: dict[str, Node], number: int) -> Node:
    inputs: list[Entry] = []
    inside: dict[Node, Node] = {}

    def stand_in(entry: Entry) -> Entry:
        if entry.node in inside:
            return Entry(inside[entry.node])
        inputs.append(entry)
        return Entry(variable(f"{entry.node.name}{len(inputs)}"))

    for node in chain.values():
        # MXNet reads a fused sum only if the layer's own result is its first term.
        terms = sorted(node.inputs, key=lambda entry: entry.node not in inside)
        inside[node] = node.replace(inputs=list(map(stand_in, terms)), annotations={})
    described = json.loads(write_graph(Graph(inside[node].outputs)))
    flags = {"bn": "with_bn", "add": "with_sum", "eltwise": "with_eltwise"}
    flags["act"] = "with_postsum_act" if "add" in chain else "with_act"
    given: dict[str, Any] = {flags[role]: True for role in chain if role in flags}
    given["subgraph"] = json.dumps({key: described[key] for key in ("nodes", "arg_nodes", "heads")})
    name = _FUSED_NAMES[op_name(chain["layer"])]
    return Node(OPERATORS[name], inputs, given, "_".join([name[1:], *list(chain)[1:], str(number)]))


def _with_fused_layers(graph: Graph) -> Graph:
    chains, counters = _chains(graph), {kind: itertools.count() for kind in _FUSED_NAMES}
    numbers = {last: next(counters[op_name(chain["layer"])]) for last, chain in chains.items()}
    rewritten: dict[Node, Node] = {}

    def rule(node: Node, original: Node) -> Node | None:
        rewritten[original] = node
        if (chain := chains.get(original)) is None:
            return None
        return _fused({role: rewritten[each] for role, each in chain.items()}, numbers[original])

    return Graph(graph.rewrite(rule).outputs)


def _with_fused_ranges(graph: Graph) -> Graph:
    """A layer takes over the calibrated range of its result, and a last dense layer gives floats itself."""
    users = users_of(graph)

    def rule(node: Node, original: Node) -> Node | None:
        if not node.inputs or len(set(users[original.inputs[0].node])) > 1:
            return None
        source = node.inputs[0].node
        if (
            op_name(node) == "_contrib_requantize"
            and calibration(node.attrs)
            and not calibration(source.attrs)
        ):
            if op_name(source) in (*LAYERS, "_contrib_quantized_elemwise_add"):
                ends = {key: value for key, value in node.given.items() if key.endswith("_calib_range")}
                return source.replace(given={**source.given, **ends})
        elif op_name(node) == "_contrib_dequantize" and op_name(source) == "_sg_mkldnn_fully_connected":
            kept = {key: value for key, value in source.given.items() if not key.endswith("_calib_range")}
            return source.replace(given=kept | {"enable_float_output": True})
        return None

    return Graph(graph.rewrite(rule).outputs)


def fused(symbol: Symbol) -> Symbol:
    return Symbol._from_entries(_with_fused_ranges(_with_fused_layers(symbol._graph())).outputs)
