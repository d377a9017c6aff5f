"""Shape and dtype inference, forwards and backwards, to a fixed point over partial facts."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import numpy as np

from gluonjax._core.cache import BoundedCache
from gluonjax._core.dtypes import FLOAT32, INT32_MAX, is_wide
from gluonjax._core.interrupts import held
from gluonjax._core.spec import Shape
from gluonjax._graph.errors import OPERATOR_FAILURES, operator_error
from gluonjax._graph.ir import Entry, Graph, Node, post_order
from gluonjax._ops import Operator
from gluonjax._ops.attributes import Runtime
from gluonjax._ops.facts import Attrs, Fact, Facts, PartialShape
from gluonjax._ops.requirements import tracing_with

_traced_shapes: BoundedCache[Any, list[PartialShape]] = BoundedCache(8192)
_traced_before: BoundedCache[Any, bool] = BoundedCache(2048)
shape_finders: list[Callable[[Operator, Node, tuple[Shape, ...]], list[PartialShape] | None]] = []
"""The NumPy engine puts its own here. It knows an operator's shapes in a tenth of the time of a trace."""
_MANY_ENTRIES = 32
_PROBES = (55440, 110880)
"""Two sizes, with many divisors, to try in place of unknown ones."""


def static_attrs(node: Node) -> tuple[tuple[str, Any], ...]:
    """The attributes that a compilation depends on. Of runtime ones, only their form counts."""
    runtime = node.op.runtime if node.op else ()

    def form(value: Any) -> Any:
        return value if value is None else len(value) if type(value) is tuple else "number"

    return tuple((k, form(v) if k in runtime else v) for k, v in node.attrs.items())


def asks_for_wide_dtype(node: Node) -> bool:
    """Whether an attribute names a 64-bit dtype."""
    if node.op is None:
        return False
    return any(isinstance(value, np.dtype) and is_wide(value) for value in node.attrs.values())


def is_huge(shape: Any) -> bool:
    """Whether int32 cannot count the elements."""
    return type(size := math.prod(shape)) is int and size > INT32_MAX


def _trace_shapes(
    op: Operator, node: Node, shapes: tuple[Any, ...], are_real: bool = False
) -> list[PartialShape]:
    """The output shapes of the operator's own function. They never depend on dtypes."""
    key = (op, static_attrs(node), shapes)
    if (known := _traced_shapes.get(key)) is not None:
        return known
    if are_real and _traced_before.get(key[:2]):  # where a second shape has come, more will
        for find in shape_finders:
            if (known := find(op, node, shapes)) is not None:
                return _traced_shapes.add(key, known)
    _traced_before.add(key[:2], True)

    def run(*values: Any) -> list[Any]:
        attrs = dict(node.attrs)
        for name in op.runtime:
            one = np.int32(0) if op.attributes[name].runtime is Runtime.INDEX else np.float32(1)
            if attrs[name] is not None:
                attrs[name] = (one,) * len(attrs[name]) if type(attrs[name]) is tuple else one
        if op.random:
            attrs["key"] = jax.random.key(0)
        return op.apply(values, attrs)

    wide = asks_for_wide_dtype(node) or any(map(is_huge, shapes))
    with held, jax.enable_x64(wide), tracing_with(flag=None, only_shapes=True):
        results = jax.eval_shape(run, *(jax.ShapeDtypeStruct(shape, FLOAT32) for shape in shapes))
    found: list[PartialShape] = [tuple(result.shape) for result in results]
    if wrong := [shape for shape in found if any(type(size) is int and size < 0 for size in shape)]:
        raise ValueError(f"the result would have shape {wrong[0]}, and a size cannot be negative")
    return _traced_shapes.add(key, found)


def _forward_shapes(op: Operator, node: Node, inputs: Facts) -> Sequence[PartialShape | None]:
    shapes = tuple(fact.shape for fact in inputs if fact.shape is not None)
    if len(shapes) < len(inputs):
        return []
    if all(fact.complete for fact in inputs):
        return _trace_shapes(op, node, shapes, all(type(size) is int for each in shapes for size in each))
    # A size that stays the same whatever stands in for the unknown ones does not depend on them.
    filled = [tuple(tuple(p if n is None else n for n in s) for s in shapes) for p in _PROBES]
    try:
        first, second = (_trace_shapes(op, node, each) for each in filled)
    except OPERATOR_FAILURES:
        return []
    return [
        tuple(m if m == n else None for m, n in zip(a, b, strict=True)) if len(a) == len(b) else None
        for a, b in zip(first, second, strict=True)
    ]


class Inference:
    """Facts about the entries of a graph, which may grow. Each addition costs what it changes."""

    def __init__(self, *, shapes: bool = True, dtypes: bool = True) -> None:
        self._shapes, self._dtypes = shapes, dtypes
        self._facts: dict[Node, list[Fact]] = {}
        self._users: dict[Entry, list[Node]] = {}
        self._varying: set[Node] = set()
        """The nodes whose shapes may depend on data. What they leave open must not be guessed."""
        self._queue: deque[Node] = deque()
        self._wide: deque[Node] = deque()
        """Nodes with many entries wait, or news that travels along a chain would visit them at each link."""
        self._queued: set[Node] = set()
        self._guessers: deque[Node] = deque()

    def __getitem__(self, entry: Entry) -> Fact:
        if entry.node not in self._facts:
            self.add([entry.node])
        return self._facts[entry.node][entry.output]

    def assume(
        self, node: Node, shape: PartialShape | None, dtype: np.dtype | None, part_of: Entry | None = None
    ) -> None:
        """Give a variable these facts, before it is added, in place of what it declares.

        `part_of` is the entry that it stands for, if it is an argument of a subgraph.
        """
        self._facts[node] = [Fact(shape, dtype)]
        if part_of is not None and part_of.node in self._varying:
            self._varying.add(node)

    def add(self, roots: Iterable[Node]) -> None:
        """Take in the nodes that `roots` need, and infer all that follows."""
        for node in post_order(roots, self._facts):
            if node.op is None:
                self.assume(node, node.attrs["shape"], node.attrs["dtype"])
                continue
            states = [self[node.inputs[at]] for at in node.state_positions]
            self._facts[node] = [Fact() for _ in node.outputs] + states
            for entry in node.inputs:
                self._users.setdefault(entry, []).append(node)
            if node.op.selects or (self._varying and any(e.node in self._varying for e in node.inputs)):
                self._varying.add(node)
            self._queued.add(node)
            self._queue.append(node)
            if node.op.guess is not None and self._shapes:
                self._guessers.append(node)
        self._solve()

    def settle(self) -> None:
        """Where the rules leave shapes open, try the operators' guesses, one at a time."""
        undecided: deque[Node] = deque()
        while self._guessers:
            node = self._guessers.popleft()
            if not all(self[entry].complete for entry in node.inputs):
                self._visit(node, guess=True)
                self._solve()
                undecided.append(node)
        self._guessers = undecided

    def within(self, node: Node) -> list["Inference"]:
        """The facts inside each subgraph of a loop or a branch that has been added."""
        attrs = self._attrs_for_rules(node, guess=True)
        if node.op is not None and node.op.shape is not None:
            node.op.shape(attrs, [self[e] for e in node.inputs], [self[e] for e in node.outputs])
        return [rule.inner for rule in attrs["subgraphs"]]

    def _enqueue(self, node: Node) -> None:
        if node.op is not None and node not in self._queued:
            self._queued.add(node)
            has_many = len(node.inputs) + len(self._facts[node]) > _MANY_ENTRIES
            (self._wide if has_many else self._queue).append(node)

    def _solve(self) -> None:
        while self._queue or self._wide:
            node = (self._queue or self._wide).popleft()
            self._queued.remove(node)
            self._visit(node)

    def _visit(self, node: Node, guess: bool = False) -> None:
        entries = [*node.inputs, *node.outputs]
        facts = [self._facts[each][output] for each, output in entries]
        inputs, outputs = facts[: len(node.inputs)], facts[len(node.inputs) :]
        before = [(fact.shape, fact.dtype is None) for fact in facts]
        try:
            self._apply_rules(node, inputs, outputs, guess)
        except OPERATOR_FAILURES as error:
            raise operator_error(node, inputs, error) from error
        for entry, fact, old in zip(entries, facts, before, strict=True):
            if (fact.shape, fact.dtype is None) != old:
                self._changed(entry, by=node)

    def _changed(self, entry: Entry, by: Node | None = None) -> None:
        if entry.node is not by:
            self._enqueue(entry.node)
        for user in self._users.get(entry, ()):
            self._enqueue(user)

    def _unless_varying(self, entries: Sequence[Entry], facts: Facts) -> Facts:
        pairs = zip(entries, facts, strict=True)
        return [Fact(f.shape, f.dtype) if entry.node in self._varying else f for entry, f in pairs]

    def _attrs_for_rules(self, node: Node, guess: bool) -> Attrs:
        if not node.subgraphs:
            return node.attrs
        return {**node.attrs, "subgraphs": [_SubgraphRule(self, each, guess) for each in node.subgraphs]}

    def _apply_rules(self, node: Node, inputs: Facts, outputs: Facts, guess: bool) -> None:
        op = node.op
        if op is None:
            return
        if guess and op.guess is not None:
            guessed = self._unless_varying(node.inputs, inputs), self._unless_varying(node.outputs, outputs)
            op.guess(self._attrs_for_rules(node, guess=True), *guessed)
        attrs = self._attrs_for_rules(node, guess=False)
        if self._dtypes:
            op.infer_dtypes(attrs, inputs, outputs)
        if not self._shapes:
            return
        if op.shape is not None:
            op.shape(attrs, inputs, outputs)
        else:
            for output, shape in zip(outputs, _forward_shapes(op, node, inputs), strict=False):
                output.has_shape(shape)


class _SubgraphRule:
    """Lets an operator's rule infer through a subgraph, in both directions."""

    def __init__(self, parent: Inference, graph: Graph, guess: bool) -> None:
        self._parent, self._graph, self._guess = parent, graph, guess
        self.inner = Inference()
        """What the latest call found."""

    def __call__(self, inputs: Facts, outputs: Facts) -> None:
        self.inner = inner = Inference(shapes=self._parent._shapes, dtypes=self._parent._dtypes)
        for node, fact in zip(self._graph.inputs, inputs, strict=True):
            inner._facts[node] = [fact]
        inner.add(entry.node for entry in self._graph.outputs)
        self._exchange(inner, outputs)
        # Until the graph around has said all that it knows, a guess could contradict it.
        if self._guess or all(fact.complete for fact in inputs):
            inner.settle()
        self._exchange(inner, outputs)

    def _exchange(self, inner: Inference, outputs: Facts) -> None:
        for entry, fact in zip(self._graph.outputs, outputs, strict=True):
            own = inner[entry]
            fact.has_shape(own.shape)
            fact.has_dtype(own.dtype)
            if (own.shape, own.dtype is None) != (fact.shape, fact.dtype is None):
                own.shape, own.dtype = fact.shape, fact.dtype
                inner._changed(entry)
        inner._solve()


def infer(graph: Graph, inputs: Sequence[Any]) -> Inference:
    """All that follows from inputs that have a `shape` and a `dtype`."""
    facts = Inference()
    for node, value in zip(graph.inputs, inputs, strict=True):
        facts.assume(node, None if value.shape is None else tuple(value.shape), value.dtype)
    facts.add(entry.node for entry in graph.outputs)
    facts.settle()
    return facts


def needs_64_bits(graph: Graph, inputs: Sequence[Any]) -> bool:
    """Whether a value or a position in `graph` has 64 bits, given inputs with a `shape` and a `dtype`."""
    if any(is_huge(value.shape) for value in inputs):
        return True
    nodes = list(graph.all_nodes())
    if any(is_wide(value.dtype) for value in inputs) or any(map(asks_for_wide_dtype, nodes)):
        return True
    return any(node.op and node.op.widens for node in nodes) and _has_wide_value(graph, infer(graph, inputs))


def _has_wide_value(graph: Graph, facts: Inference) -> bool:
    dtypes = (facts[entry].dtype for node in graph.nodes for entry in node.outputs)
    return any(dtype is not None and is_wide(dtype) for dtype in dtypes) or any(
        any(map(_has_wide_value, node.subgraphs, facts.within(node)))
        for node in graph.nodes
        if node.subgraphs
    )
