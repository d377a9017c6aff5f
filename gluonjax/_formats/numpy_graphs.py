"""Graphs of NumPy mode, in which MXNet gives some of `nd`'s operators another meaning."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

from gluonjax._core.errors import user_stacklevel
from gluonjax._core.numpy_mode import is_np_shape
from gluonjax._formats.symbol_json import Record
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.creation import shape_from_attribute

_UNKNOWN, _MXNET_2 = -1, 20000
_ADDED_IN_2 = re.compile(
    r"_npi_(r?floor_divide|fmax|fmin|r?fmod|gcd|logaddexp|logical_(and|or|xor)|r?bitwise_\w+_shift"
    r"|laplace|repeats|rollaxis|triu)"
    r"|_npx_index_(add|update)|digamma|masked_(log_)?softmax"
)


def needs_mxnet_2(op: Operator) -> bool:
    return _ADDED_IN_2.match(op.name) is not None


def warn_of_newer_operators(graph: Graph) -> None:
    if names := sorted({node.op.name for node in graph.all_nodes() if node.op and needs_mxnet_2(node.op)}):
        message = f"MXNet 1.9 cannot read this graph: {', '.join(names)} came with MXNet 2."
        warnings.warn(message, stacklevel=user_stacklevel())


def is_numpy_graph(graph: Graph) -> bool:
    """Whether to mark a graph's file with `is_np_shape`, which MXNet reads only in NumPy mode."""
    names = (node.op.name for node in graph.all_nodes() if node.op)
    return is_np_shape() or any(name.startswith("_np") and name != "_np_cumsum" for name in names)


def _takes_shape(node: Node) -> bool:
    return node.op is not None and node.op.shape is shape_from_attribute


def written_shapes(node: Node) -> dict[str, str]:
    """The attributes in which an unknown size must be -1, and not 0."""
    shape: Any = node.attrs["shape"] if node.op is None or _takes_shape(node) else None
    if not shape:
        return {}
    return {"shape" if node.op else "__shape__": str(tuple(size or _UNKNOWN for size in shape))}


def _after(node: Node, name: str, inputs: Iterable[Entry], **attrs: Any) -> Entry:
    op = OPERATORS[name]
    return Entry(Node(op, inputs, op.parse(attrs), f"{node.name}{name}"))


def respell(record: Record) -> None:
    """Put what MXNet 2 writes in the words of 1.9."""
    if record.op == "_npi_pad" and "constant_values" in record.attrs:
        record.attrs["constant_value"] = record.attrs.pop("constant_values")
    if (record.op, record.attrs.get("dim")) == ("Concat", "None"):
        record.op, record.attrs["axis"] = "_npi_concatenate", record.attrs.pop("dim")


def as_read(node: Node, version: int) -> list[Entry]:
    """The outputs of a node from a file of NumPy mode, in operators that mean here what it means there."""
    name, attrs = node.op.name if node.op else "", node.attrs
    if name == "take" and attrs["mode"] == "raise":  # compiled code cannot raise
        node = node.replace(given={**node.given, "mode": "wrap"})
    elif version >= _MXNET_2 and name.endswith("_scalar") and attrs.get("scalar", 0) % 1 > 0:
        # There a fraction makes floats of integers, as this division does, and here it is truncated.
        as_floats = _after(node, "_npi_true_divide_scalar", node.inputs[:1], scalar=1)
        node = node.replace(inputs=[as_floats, *node.inputs[1:]])
    elif name == "_npi_delete" and len(node.inputs) == 2:
        node = node.replace(inputs=[node.inputs[0], _after(node, "_npi_unique", node.inputs[1:])])
    elif name == "_full" and _UNKNOWN not in attrs["shape"] and not all(attrs["shape"] or [0]):
        blank = _after(node, "_npi_zeros", [], shape=attrs["shape"], dtype=attrs["dtype"])
        return [_after(node, "_npi_full_like", [blank], fill_value=attrs["value"])]
    elif _takes_shape(node):
        node = node.replace(given={**node.given, "shape": tuple(max(size, 0) for size in attrs["shape"])})
    elif name == "_random_randint" and not attrs["shape"]:
        return [_after(node, "_np_reshape", node.outputs, newshape=())]
    elif name in ("_linalg_det", "_linalg_slogdet"):
        blank = _after(node, "_np_trace", node.inputs, axis1=-2, axis2=-1)
        return [_after(node, "reshape_like", [each, blank]) for each in node.outputs]
    return node.outputs
