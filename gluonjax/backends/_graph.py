"""What a backend is written with: a view of a graph, to walk, match, rewrite and partition."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jax

from gluonjax import ndarray, symbol
from gluonjax._core.text import printable
from gluonjax._graph import ir
from gluonjax._graph.inference import infer
from gluonjax._graph.partition import convex_groups, partitioned
from gluonjax._tracing.trace import entry_of
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol
from gluonjax.symbol._backends import ROLE, value_fact


class Node:
    """One output of an operator, or a variable. It matches the pattern `Node(op, inputs)`.

    A Graph makes it, so a backend has no need to.

    Args:
        graph: the Graph that it belongs to.
        entry: the value in that graph that it stands for.
    """

    __match_args__ = ("op", "inputs")

    def __init__(self, graph: Graph, entry: ir.Entry) -> None:
        self._graph, self._entry = graph, entry

    def __repr__(self) -> str:
        return f"<{self.op or 'variable'} {printable(self.name)} {self.shape}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._entry == other._entry

    def __hash__(self) -> int:
        return hash(self._entry)

    @property
    def op(self) -> str | None:
        """The operator's name as in MXNet's files, such as "Concat". None for a variable."""
        op = self._entry.node.op
        return None if op is None else op.name

    @property
    def name(self) -> str:
        """The name of the operator's node, or of the variable."""
        return self._entry.node.name

    @property
    def attrs(self) -> dict[str, Any]:
        """The operator's attributes as Python values, with defaults."""
        return dict(self._entry.node.attrs) if self.op else {}

    @property
    def inputs(self) -> list[Node]:
        """The Nodes that the operator reads, in order. A variable has none."""
        return [Node(self._graph, entry) for entry in self._entry.node.inputs]

    @property
    def uses(self) -> int:
        """How many operators and graph outputs read it."""
        return self._graph._uses[self._entry]

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """The inferred shape, with None for what is unknown."""
        return self._graph._facts[self._entry].shape

    @property
    def dtype(self) -> Any:
        """The inferred dtype, or None if it is unknown."""
        return self._graph._facts[self._entry].dtype

    @property
    def value(self) -> NDArray | None:
        """A parameter's array. None for operators, and for the inputs of a block."""
        node = self._entry.node
        if node.op is not None or node.annotations.get(ROLE) == "input":
            return None
        return self._graph._args.get(node.name, self._graph._aux.get(node.name))

    @property
    def is_constant(self) -> bool:
        """Whether it is a parameter that is never trained or updated, such as a `gluon.Constant`."""
        return self._entry.node.annotations.get(ROLE) == "constant"

    @property
    def is_pure(self) -> bool:
        """Whether it is an operator of one output that depends only on its inputs: on no mode or chance."""
        node = self._entry.node
        return (
            bool(node.op and not (node.op.random or node.op.reads_mode or node.op.state or node.subgraphs))
            and len(node.outputs) == 1
        )

    @property
    def symbol(self) -> Symbol:
        """The value as a Symbol. During `rewrite`, it has the replacements that were made so far."""
        return Symbol._from_entries([self._graph._current.get(self._entry, self._entry)])

    def call(self, *inputs: Symbol, **attrs: Any) -> Symbol:
        """The same operator, with its name, on the Symbols `inputs`. `attrs` change some attributes."""
        node = self._entry.node
        if node.op is None:
            raise TypeError(f"{printable(self.name)} is a variable, and cannot be called.")
        new = node.replace(inputs=map(entry_of, inputs), given=node.op.parse({**node.given, **attrs}))
        if len(new.input_names) != len(inputs):
            raise TypeError(f"{self.op} takes the inputs {new.input_names}, but was given {len(inputs)}.")
        return Symbol._from_entries(new.outputs)


class Part:
    """One subgraph of a partition, as the function that lowers it sees it.

    `symbol` is its graph, `inputs` names the arrays in their order, and `ops` lists its operators.
    `Graph.partition` makes it.

    Args:
        subgraph: the operators that were joined.
        reference: computes their outputs from a sequence of arrays.
    """

    def __init__(self, subgraph: ir.Graph, reference: Callable[..., list[Any]]) -> None:
        self.symbol = Symbol._from_entries(subgraph.outputs)
        self.inputs = [node.name for node in subgraph.inputs]
        """The names of the variables of `symbol`, in the order of the arrays."""
        self.ops = [node.op.name for node in subgraph.nodes if node.op is not None]
        self._reference = reference

    def reference(self, *arrays: Any) -> list[Any]:
        """The outputs for the JAX `arrays`, computed by the operators themselves."""
        return self._reference(arrays)


class _Lowering:
    def __init__(self, subgraph: ir.Graph, lower: Callable[..., Any], differentiable: bool) -> None:
        self._subgraph, self._lower, self._differentiable = subgraph, lower, differentiable

    def __call__(self, reference: Any, arrays: Sequence[Any]) -> list[Any]:
        part = Part(self._subgraph, reference)

        def run(*values: Any) -> list[Any]:
            result = self._lower(part, *values)
            return list(result) if isinstance(result, list | tuple) else [result]

        results = run(*(arrays if self._differentiable else jax.lax.stop_gradient(arrays)))
        plain = part.reference(*arrays)  # XLA drops what is not used of it
        found, needed = ([(each.shape, each.dtype.name) for each in side] for side in (results, plain))
        if found != needed:
            raise ValueError(f"the backend's function for {part.ops} gave {found}, but {needed} is needed")
        return results if self._differentiable else list(map(_with_gradient_of, results, plain))


@jax.custom_jvp
def _with_gradient_of(value: Any, other: Any) -> Any:
    return value


_with_gradient_of.defjvp(lambda primals, tangents: (_with_gradient_of(*primals), tangents[1]))


class Graph:
    """A view of what a backend is given, with shapes and dtypes inferred.

    Args:
        symbol, args, aux: the graph, and the dicts of its parameters and auxiliary states, as the backend
            gets them.
    """

    def __init__(self, symbol: Symbol, args: dict[str, NDArray], aux: dict[str, NDArray]) -> None:
        self._ir, self._args, self._aux = symbol._graph(), args, aux
        arrays = args | aux
        self._facts = infer(self._ir, [value_fact(node, arrays) for node in self._ir.inputs])
        self._uses = Counter([*self._ir.outputs, *(e for node in self._ir.nodes for e in node.inputs)])
        self._current: dict[ir.Entry, ir.Entry] = {}

    @property
    def nodes(self) -> list[Node]:
        """Every variable and the first output of every operator, each after its inputs."""
        return [Node(self, ir.Entry(node)) for node in self._ir.nodes]

    @property
    def outputs(self) -> list[Node]:
        """The Nodes that are the graph's results, in order."""
        return [Node(self, entry) for entry in self._ir.outputs]

    def add_parameter(self, name: str, value: Any, *, aux: bool = False) -> Symbol:
        """A new variable `name`, with the array `value`. With `aux` it is a state, and is not trained."""
        if name in self._args or name in self._aux:
            raise ValueError(f"There already is a variable named {name!r}.")
        array = (
            value if isinstance(value, NDArray) else ndarray.array(value, dtype=getattr(value, "dtype", None))
        )
        (self._aux if aux else self._args)[name] = array
        return symbol.var(name, shape=array.shape, dtype=array.dtype)

    def rewrite(self, rule: Callable[[Node], Symbol | None]) -> Symbol:
        """The graph with each node replaced by the Symbol that `rule` gives for it, if any.

        The rule sees the original nodes, inputs first. What nothing reads any more is removed.
        """

        def visit(node: ir.Node, original: ir.Node) -> Sequence[ir.Entry] | None:
            self._current.update(zip(original.outputs, node.outputs, strict=True))
            result = rule(Node(self, ir.Entry(original)))
            if result is None:
                return None
            if not isinstance(result, Symbol) or len(result._entries()) != len(node.outputs):
                raise TypeError(
                    f"The rule for {printable(node.name)} must give None, "
                    f"or a Symbol of {len(node.outputs)} output(s)."
                )
            self._current.update(zip(original.outputs, result._entries(), strict=True))
            return result._entries()

        try:
            return Symbol._from_entries(self._ir.rewrite(visit).outputs)
        finally:
            self._current = {}

    def partition(
        self, predicate: Callable[[Node], bool], lower: Callable[..., Any], *, differentiable: bool = True
    ) -> Symbol:
        """The graph with the operators that `predicate` picks joined into convex subgraphs.

        `lower(part, *arrays)` computes a subgraph's outputs with JAX. If JAX cannot differentiate it,
        as with a Pallas kernel, pass `differentiable=False`: gradients are then the operators' own.
        """
        chosen = {node._entry.node for node in self.nodes if node.op is not None and predicate(node)}
        groups = convex_groups(self._ir, chosen)
        graph = partitioned(self._ir, groups, lambda subgraph: _Lowering(subgraph, lower, differentiable))
        return Symbol._from_entries(graph.outputs)
