"""Mixed precision, as a pass: products run in 16 bits, and what is sensitive stays in float32."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.settings import Policy
from gluonjax._core.sparse import Sparse
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node, output_name
from gluonjax._ops import OPERATORS
from gluonjax._ops.attributes import to_text
from gluonjax._ops.table import Operator, Precision


def _runs_narrow(policy: Policy, node: Node, op: Operator, inputs_are_narrow: bool) -> bool:
    conditional = any(
        name == op.name and to_text(node.attrs.get(key)) in values for name, key, values in policy.wide_if
    )
    if op.name in policy.wide or node.name in policy.excluded or conditional:
        return False
    return op.name in policy.narrow or (op.precision is Precision.OF_INPUTS and inputs_are_narrow)


def mixed_precision(graph: Graph, facts: Inference, policy: Policy) -> Graph:
    """`graph` with `amp_cast` nodes. Its inputs and outputs keep their dtypes; an unknown one is float32."""
    narrowed: set[Entry] = set()
    casts: dict[tuple[Entry, bool], Entry] = {}

    def as_(entry: Entry, narrow: bool) -> Entry:
        if (entry in narrowed) == narrow:
            return entry
        if (entry, narrow) not in casts:
            dtype = policy.dtype if narrow else FLOAT32
            name = f"{output_name(entry)}_amp_cast_{dtype}"
            casts[entry, narrow] = Entry(Node(OPERATORS["amp_cast"], [entry], {"dtype": dtype}, name))
        return casts[entry, narrow]

    def rule(node: Node, original: Node) -> Node | None:
        if node.op is None:
            return None
        data = _data_positions(node, [facts[entry].dtype for entry in original.inputs])
        narrow = bool(data) and _runs_narrow(
            policy, node, node.op, all(node.inputs[at] in narrowed for at in data)
        )
        inputs = tuple(as_(entry, narrow and at in data) for at, entry in enumerate(node.inputs))
        new = node if inputs == node.inputs else node.replace(inputs=inputs)
        if narrow:  # BatchNorm's statistics are float32 whatever its data is
            narrowed.update(new.outputs[: 1 if node.op.state else None])
        return new

    rewritten = graph.rewrite(rule)
    return Graph([as_(entry, narrow=False) for entry in rewritten.outputs], graph.inputs)


def _data_positions(node: Node, dtypes: Sequence[Any]) -> list[int]:
    """The inputs that have the node's precision, if that is float32."""
    op = node.op
    if op is None or (op.state and "moving_var" not in op.state):
        return []
    names: Mapping[int, str] = dict(
        enumerate(node.input_names[: 1 if op.state or op.name == "_index" else None])
    )
    tied = [at for at, name in names.items() if name not in op.any_dtype]
    return tied if all(dtypes[at] is None or dtypes[at] == FLOAT32 for at in tied) else []


def with_policy(graph: Graph, inputs: Sequence[Any], policy: Policy | None) -> Graph:
    if policy is None or not any(node.op and node.op.name in policy.narrow for node in graph.nodes):
        return graph
    if any(isinstance(each, Sparse) or getattr(each, "sparse", None) for each in inputs):
        policy = replace(policy, narrow=policy.narrow - {"dot"})  # or it would be dense
    return mixed_precision(graph, infer(graph, inputs), policy)
