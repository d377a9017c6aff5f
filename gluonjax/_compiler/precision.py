"""Mixed precision, as a pass: products run in 16 bits, and what is sensitive stays in float32."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.sparse import Sparse
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node, output_name
from gluonjax._ops import OPERATORS
from gluonjax._ops.attributes import to_text
from gluonjax._ops.binary import BINARY

NARROW = frozenset({"Convolution", "Deconvolution", "FullyConnected", "RNN", "batch_dot", "dot"})
NARROW |= {"_np_dot", "_npi_einsum", "_npi_matmul", "_npi_tensordot", "_npi_tensordot_int_axes"}
"""These run in 16 bits."""
EITHER = frozenset(
    [
        *"""
        Activation BatchNorm BlockGrad Concat Dropout Flatten LeakyReLU Pad Pooling Reshape SliceChannel
        SwapAxis _copy _index _mul_scalar _rnn_param_concat abs add_n clip expand_dims negative relu repeat
        reverse sigmoid slice slice_axis squeeze stack tanh tile transpose
        _np_copy _np_reshape _np_squeeze _np_transpose _npi_add _npi_concatenate _npi_multiply
        _npi_multiply_scalar _npi_stack _npi_subtract _npi_tanh _npx_relu _npx_reshape _npx_sigmoid
        """.split(),  # noqa: SIM905
        *(BINARY[name].broadcast[0] for name in ("add", "subtract", "multiply", "maximum", "minimum")),
        *(BINARY[name].elemwise[0] for name in ("add", "subtract", "multiply", "maximum", "minimum")),
    ]
)
"""These stay in 16 bits if all their inputs are. Every other operator gets float32."""


@dataclass(eq=False)
class Policy:
    """Which nodes run in which precision."""

    everywhere: ClassVar["Policy | None"] = None
    """The policy for all programs, once `amp.init` has set one."""

    dtype: np.dtype
    narrow: frozenset[str] = NARROW
    wide: frozenset[str] = frozenset()
    wide_if: Sequence[tuple[str, str, Sequence[str]]] = ()
    """Operators that get float32 when an attribute has one of some values."""
    excluded: frozenset[str] = field(default_factory=frozenset)
    """The names of nodes that get float32."""

    def runs_narrow(self, node: Node, name: str, inputs_are_narrow: bool) -> bool:
        conditional = any(
            op == name and to_text(node.attrs.get(key)) in values for op, key, values in self.wide_if
        )
        if name in self.wide or node.name in self.excluded or conditional:
            return False
        return name in self.narrow or (name in EITHER and inputs_are_narrow)


def mixed_precision(graph: Graph, facts: Inference, policy: Policy) -> Graph:
    """`graph` with `amp_cast` nodes. Its inputs and outputs keep their dtypes; an unknown one is float32."""
    originals = iter(graph.nodes)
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

    def rule(node: Node) -> Node | None:
        original = next(originals)
        if node.op is None:
            return None
        data = _data_positions(node, [facts[entry].dtype for entry in original.inputs])
        narrow = bool(data) and policy.runs_narrow(
            node, node.op.name, all(node.inputs[at] in narrowed for at in data)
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


def with_global_precision(graph: Graph, inputs: Sequence[Any]) -> Graph:
    policy = Policy.everywhere
    if policy is None or not any(node.op and node.op.name in policy.narrow for node in graph.nodes):
        return graph
    if any(isinstance(each, Sparse) or getattr(each, "sparse", None) for each in inputs):
        policy = Policy(
            policy.dtype, policy.narrow - {"dot"}, policy.wide, policy.wide_if
        )  # or it would be dense
    return mixed_precision(graph, infer(graph, inputs), policy)
