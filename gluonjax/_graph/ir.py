"""The graph: immutable nodes, and walks over them that never recurse."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from gluonjax._core.errors import Origin
from gluonjax._core.text import printable
from gluonjax._ops import Operator
from gluonjax._ops.attributes import to_text
from gluonjax._ops.facts import Attrs, PartialShape

AUXILIARY = "__aux__"
REQUIRES = "__requires__"
"""Marks a node that an export added to check an input, and says what it requires."""
SAME_DRAWS = "__draws__"
"""Marks a node that a gradient repeats. Its random numbers follow from this number, and not from its turn."""
_NOTHING: Mapping[str, Any] = MappingProxyType({})
_serials = itertools.count()


def next_serial() -> int:
    """A number above that of every node made so far."""
    return next(_serials)


class Entry(NamedTuple):
    """One output of a node."""

    node: Node
    output: int = 0


class Node:
    """An operator applied to entries, or a variable if `op` is None.

    An operator's new states are entries too, numbered after its outputs.
    """

    __slots__ = ("annotations", "attrs", "given", "inputs", "name", "op", "origin", "serial", "subgraphs")

    def __init__(
        self,
        op: Operator | None,
        inputs: Iterable[Entry] = (),
        given: Attrs = _NOTHING,
        name: str = "",
        *,
        subgraphs: Sequence[Graph] = (),
        annotations: Mapping[str, str] = _NOTHING,
        origin: Origin | None = None,
    ) -> None:
        self.op = op
        self.inputs = tuple(inputs)
        self.given = given
        """The attributes that were set, parsed. `attrs` adds the defaults."""
        self.attrs = given if op is None else op.with_defaults(given)
        self.name = name
        self.subgraphs = tuple(subgraphs)
        self.annotations = annotations
        """The user's own attributes, such as `__lr_mult__`."""
        self.origin = origin
        self.serial = next(_serials)
        """Gives the order in which the program asked for its operations."""

    def replace(self, **changes: Any) -> Node:
        """A copy with other constructor arguments."""
        fields = ("op", "inputs", "given", "name", "subgraphs", "annotations", "origin")
        node = Node(**{field: getattr(self, field) for field in fields} | changes)
        node.serial = self.serial
        return node

    @property
    def outputs(self) -> list[Entry]:
        count = 1 if self.op is None else len(self.op.output_names(self.attrs))
        return [Entry(self, output) for output in range(count)]

    @property
    def input_names(self) -> tuple[str, ...]:
        return () if self.op is None else self.op.input_names(self.attrs, len(self.inputs))

    @property
    def state_positions(self) -> list[int]:
        """Which inputs the operator may update in place."""
        if self.op is None or not self.op.state:
            return []
        return [at for at, name in enumerate(self.input_names) if name in self.op.state]

    def __repr__(self) -> str:
        return f"<{self.op.name if self.op else 'variable'} {self.name}>"


def variable(
    name: str,
    shape: PartialShape | None = None,
    dtype: np.dtype | None = None,
    annotations: Mapping[str, str] = _NOTHING,
) -> Node:
    """An input, with what is declared about it."""
    return Node(None, (), {"shape": shape, "dtype": dtype}, name, annotations=annotations)


def declare_initializers(node: Node) -> None:
    """Give an operator's default initializers to the variables that feed it and declare none."""
    defaults = {} if node.op is None else node.op.initializers(node.attrs)
    for at, (source, _) in enumerate(node.inputs):
        if at in defaults and source.op is None and "__init__" not in source.annotations:
            source.annotations = {**source.annotations, "__init__": defaults[at]}


def output_name(entry: Entry) -> str:
    node = entry.node
    if node.op is None:
        return node.name
    return f"{node.name}_{node.op.output_names(node.attrs)[entry.output]}"


def _sources(node: Node) -> Iterator[Node]:
    return (entry.node for entry in node.inputs)


def post_order(
    roots: Iterable[Node], skip: Container[Node] = (), sources: Callable[[Node], Iterator[Node]] = _sources
) -> list[Node]:
    """The nodes that `roots` depend on, depth first, without going into those in `skip`."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        parent, children = stack[-1]
        for child in children:
            if child not in seen and child not in skip:
                seen.add(child)
                stack.append((child, sources(child)))
                break
        else:
            stack.pop()
            if parent is not None:
                order.append(parent)
    return order


Rewrite = Callable[[Node, Node], "Node | Sequence[Entry] | None"]


class Graph:
    """Outputs, and the variables that they are a function of, in the order of the arguments."""

    def __init__(self, outputs: Iterable[Entry], inputs: Iterable[Node] | None = None) -> None:
        self.outputs = tuple(outputs)
        self.inputs = self.variables if inputs is None else tuple(inputs)

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node that an output needs, each after its inputs."""
        return post_order(entry.node for entry in self.outputs)

    @cached_property
    def variables(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.op is None)

    @cached_property
    def auxiliary(self) -> frozenset[Node]:
        """The variables that an operator updates in place, or that a backend added as states."""
        found = {node.inputs[at].node for node in self.nodes for at in node.state_positions}
        found.update(node for node in self.variables if AUXILIARY in node.annotations)
        for node in self.nodes:
            for subgraph in node.subgraphs:
                names = {inner.name for inner in subgraph.auxiliary}
                found.update(entry.node for entry in node.inputs if entry.node.name in names)
        return frozenset(node for node in found if node.op is None)

    def all_nodes(self) -> Iterator[Node]:
        """The nodes of this graph and of every subgraph within it."""
        for node in self.nodes:
            yield node
            for subgraph in node.subgraphs:
                yield from subgraph.all_nodes()

    def rewrite(self, rule: Rewrite, inputs: Iterable[Node] | None = None) -> Graph:
        """A graph in which each node is replaced by what `rule` gives for it, if anything.

        The rule takes a node whose inputs have been rewritten, and then the original in this graph,
        which is the one that inference knows. It returns a node or its entries.
        """
        moved: dict[Node, Node | Sequence[Entry]] = {}

        def follow(entry: Entry) -> Entry:
            target = moved.get(entry.node)
            if target is None:
                return entry
            return Entry(target, entry.output) if isinstance(target, Node) else target[entry.output]

        for old in self.nodes:
            sources = tuple(map(follow, old.inputs))
            node = old if sources == old.inputs else old.replace(inputs=sources)
            result = rule(node, old) or node
            if result is not old:
                moved[old] = result
        return Graph(map(follow, self.outputs), self.inputs if inputs is None else inputs)

    def substitute(self, values: Mapping[Node, Entry]) -> list[Entry]:
        """The outputs, with entries in place of variables."""
        return list(self.rewrite(lambda node, _: [values[node]] if node in values else None).outputs)

    def __str__(self) -> str:
        def label(entry: Entry) -> str:
            return f"{entry.node.name}[{entry.output}]" if entry.output else entry.node.name

        lines = []
        for node in self.nodes:
            settings = [f"{name}={to_text(value)}" for name, value in node.given.items()]
            if node.op is not None:
                arguments = ", ".join([*map(label, node.inputs), *settings])
                lines.append(f"  {node.name} = {node.op.name}({arguments})")
        head = f"graph({', '.join(node.name for node in self.inputs)}):"
        return "\n".join(map(printable, [head, *lines, f"  return {', '.join(map(label, self.outputs))}"]))


class Watched(NamedTuple):
    name: str
    operator: str
    entry: Entry


def watched_values(graph: Graph, with_inputs: bool) -> list[Watched]:
    """What a monitor is shown: each operator's outputs, after its inputs if those are wanted."""
    found = []
    for node in graph.nodes:
        if node.op is not None:
            inputs = zip(node.input_names, node.inputs, strict=True) if with_inputs else ()
            found += [Watched(f"{node.name}_{name}", node.op.name, entry) for name, entry in inputs]
            found += [Watched(output_name(entry), node.op.name, entry) for entry in node.outputs]
    return found


def in_program_order(graph: Graph) -> list[Node]:
    """The nodes in the order in which they were asked for, as far as their inputs allow."""
    moment: dict[Node, int] = {}
    for node in graph.nodes:
        inputs = (moment.get(entry.node, 0) for entry in node.inputs)
        moment[node] = 0 if node.op is None else max([node.serial, *inputs])
    return sorted(graph.nodes, key=moment.__getitem__)


def cut(outputs: Sequence[Entry], arguments: Sequence[Node], since: int) -> tuple[Graph, list[Entry]]:
    """The part of a graph that was made after serial `since`, as a graph of its own.

    Its inputs are `arguments`, then a variable for each outside entry that it reads. Those entries
    are returned too.
    """
    own = set(arguments)

    class Outside:
        def __contains__(self, node: object) -> bool:
            return isinstance(node, Node) and node not in own and (node.serial < since or not node.op)

    outside = Outside()
    stand_ins: dict[Entry, Node] = {}
    moved: dict[Node, Node] = {}

    def follow(entry: Entry) -> Entry:
        if entry.node not in outside:
            return Entry(moved.get(entry.node, entry.node), entry.output)
        if entry not in stand_ins:
            stand_ins[entry] = variable(output_name(entry))
        return Entry(stand_ins[entry])

    for node in post_order((entry.node for entry in outputs), outside):
        if node.op is not None:
            moved[node] = node.replace(inputs=map(follow, node.inputs))
    inner = [follow(entry) for entry in outputs]
    return Graph(inner, [*arguments, *stand_ins.values()]), list(stand_ins)
