"""Putting quantized operators in place of float ones, with conversions where the two meet."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gluonjax._core.dtypes import FLOAT32
from gluonjax._graph.ir import Entry, Graph, Node, output_name, variable
from gluonjax._ops import OPERATORS
from gluonjax._ops.quantized.fused import LAYERS
from gluonjax._ops.quantized.ranges import INT8
from gluonjax.backends._fusion import op_name

Ranges = Mapping[str, tuple[float, float]]
STORED = "_quantize"
"""How the name of a parameter ends that is stored as int8."""

_PRODUCTS = {"Convolution": "conv", "FullyConnected": "fully_connected"}
_OTHERS = {"Activation": "act", "BatchNorm": "batch_norm", "Concat": "concat", "Flatten": "flatten"}
_OTHERS |= {"Pooling": "pooling", "elemwise_add": "elemwise_add"}
_COUNTERPARTS = {name: f"_contrib_quantized_{short}" for name, short in (_PRODUCTS | _OTHERS).items()}
_COUNTERPARTS |= {name: name for name in LAYERS}


@dataclass
class Choices:
    excluded_names: Collection[str]
    excluded_operators: Collection[str]
    parameters: Collection[str]
    out_type: str
    everywhere: bool
    """If not, an operator that is no product is quantized only on the way from one product to another."""
    by_channel: bool
    calibrates: bool

    def allows(self, node: Node) -> bool:
        kind, attrs = op_name(node), node.attrs
        if kind not in _COUNTERPARTS or node.name in self.excluded_names or attrs.get("quantized"):
            return False
        inner = json.loads(attrs["subgraph"])["nodes"] if kind in LAYERS else []
        if any(each["op"] != "null" and each["name"] in self.excluded_names for each in inner):
            return False
        if {kind, LAYERS.get(kind)} & set(self.excluded_operators):
            return False
        if kind == "BatchNorm":
            return self.calibrates and len(node.outputs) == 1
        return attrs.get("act_type", "relu") == "relu" and attrs.get("pool_type", "max") in ("max", "avg")


def _is_product(node: Node) -> bool:
    return op_name(node) in (*_PRODUCTS, *LAYERS)


def _chosen(graph: Graph, choices: Choices) -> set[Node]:
    allowed = list(filter(choices.allows, graph.nodes))
    if choices.everywhere:
        return set(allowed)
    after, before = set(filter(_is_product, allowed)), set(filter(_is_product, allowed))
    after.update(node for node in allowed if any(entry.node in after for entry in node.inputs))
    for node in reversed(allowed):
        before.update(entry.node for entry in node.inputs if node in before)
    return after & before


def _made(kind: str, inputs: Iterable[Entry], name: str, **attrs: Any) -> list[Entry]:
    return Node(OPERATORS[kind], inputs, attrs, name).outputs


class _Rewriter:
    def __init__(self, graph: Graph, choices: Choices) -> None:
        self._choices, self._chosen = choices, _chosen(graph, choices)
        self._narrow: dict[Entry, list[Entry]] = {}
        """For a float value, the same as integers and the two ends of their range."""

    def _narrowed(self, entry: Entry) -> list[Entry]:
        if entry not in self._narrow:
            name = output_name(entry) + STORED
            if entry.node.op is None and entry.node.name in self._choices.parameters:
                ends = (variable(f"{name}_{end}", (1,), FLOAT32) for end in ("min", "max"))
                self._narrow[entry] = list(
                    map(Entry, [variable(name, entry.node.attrs["shape"], INT8), *ends])
                )
            else:
                self._narrow[entry] = _made(
                    "_contrib_quantize_v2", [entry], name, out_type=self._choices.out_type
                )
        return self._narrow[entry]

    def rule(self, node: Node, original: Node) -> list[Entry] | None:
        if original not in self._chosen:
            return None
        kind = op_name(node)
        op, given = OPERATORS[_COUNTERPARTS[kind]], dict(node.given)
        given = {key: value for key, value in given.items() if key in op.attributes and key not in op.hints}
        given |= {"quantized": True} if kind in LAYERS else {}
        if kind == "_sg_mkldnn_fully_connected" and self._choices.by_channel:
            given["channel_wise_quantize"] = True
        keeps_weights = kind in ("BatchNorm", "_sg_mkldnn_conv") or "channel_wise_quantize" in given
        parts = [
            [entry] if keeps_weights and name not in ("data", "sum") else self._narrowed(entry)
            for name, entry in zip(node.input_names, node.inputs, strict=True)
        ]
        inputs = [*(each[0] for each in parts), *(end for each in parts for end in each[1:])]
        narrow = Node(op, inputs, given, f"quantized_{node.name}").outputs
        if _is_product(node) or kind == "elemwise_add":
            narrow = _made(
                "_contrib_requantize", narrow, f"requantize_{node.name}", out_type=self._choices.out_type
            )
        floats = _made("_contrib_dequantize", narrow, f"{node.name}_dequantize")
        self._narrow[floats[0]] = narrow
        return floats


def quantized(graph: Graph, choices: Choices) -> Graph:
    return Graph(graph.rewrite(_Rewriter(graph, choices).rule).outputs)


def calibrated_by(node: Node) -> str | None:
    """The name of the float graph's value whose range this node needs."""
    if op_name(node) == "_contrib_quantize_v2":
        return node.name.removesuffix(STORED)
    if op_name(node) in ("_contrib_requantize", "_contrib_quantized_batch_norm"):
        return node.name.partition("_")[2] + "_output"
    return None


def with_ranges(graph: Graph, ranges: Ranges) -> Graph:
    def rule(node: Node, original: Node) -> Node | None:
        if (ends := ranges.get(calibrated_by(node) or "")) is None:
            return None
        return node.replace(
            given={**node.given, "min_calib_range": float(ends[0]), "max_calib_range": float(ends[1])}
        )

    return Graph(graph.rewrite(rule).outputs)
