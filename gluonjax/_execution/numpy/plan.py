"""A graph for one signature as steps, each of which runs a routine on places in a list of values."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gluonjax._compiler.lowering import Findings, layer_name, specialize, to_dtype
from gluonjax._core.dtypes import INT32_MAX, is_float
from gluonjax._core.sparse import Sparse
from gluonjax._execution.checking import Settled
from gluonjax._execution.kernel import Kernel, Seed, Signature
from gluonjax._execution.numpy.listing import Unsupported
from gluonjax._execution.numpy.primitives import Form
from gluonjax._execution.numpy.routine import Failure, Routine, Use
from gluonjax._execution.numpy.routines import routine_for
from gluonjax._execution.numpy.tracing import depends_on_numbers, program_dtypes
from gluonjax._execution.numpy.work import Work, total
from gluonjax._execution.program import Program
from gluonjax._graph.errors import OPERATOR_FAILURES, operator_error
from gluonjax._graph.inference import static_attrs
from gluonjax._graph.ir import SAME_DRAWS, Entry, Graph, Node, variable
from gluonjax._graph.passes.shapes import has_open_shape
from gluonjax._graph.passes.structure import numbers_in
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.attributes import Slot
from gluonjax._ops.facts import Fact


class _Operation:
    """What a node does, as a key that is hashed once."""

    __slots__ = ("_hash", "_parts")

    def __init__(self, *parts: Hashable) -> None:
        self._parts, self._hash = parts, hash(parts)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return type(other) is _Operation and self._parts == other._parts


class Placed(NamedTuple):
    """A node, and the places of its values. Nothing in it depends on shapes."""

    op: Operator
    node: Node
    operation: _Operation
    numbers: Sequence[Any]
    sources: Sequence[int]
    targets: slice
    finished: Sequence[int]
    """The places that no later step reads."""


class Outline:
    """The places of a graph's values: its inputs, and then each node's results."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.size = graph, len(graph.inputs)
        if any(SAME_DRAWS in node.annotations for node in graph.nodes):
            raise Unsupported("random numbers that a gradient draws again")
        self.is_open = len(graph.nodes) > 1 and has_open_shape(graph)
        first = {node: at for at, node in enumerate(graph.inputs)}
        self.nodes: list[Placed] = []
        for node in graph.nodes:
            if (op := node.op) is not None:
                first[node] = start = self.size
                self.size += len(node.outputs) + len(node.state_positions)
                sources = [first[source] + output for source, output in node.inputs]
                operation = _Operation(op, static_attrs(node), node.subgraphs)
                self.nodes.append(
                    Placed(op, node, operation, numbers_in(node), sources, slice(start, self.size), [])
                )
        self.outputs = [first[node] + output for node, output in graph.outputs]
        self.readers = Counter([*self.outputs, *(place for each in self.nodes for place in each.sources)])
        last = {place: each for each in self.nodes for place in each.sources}
        for place in last.keys() - self.outputs:
            last[place].finished.append(place)  # type: ignore[attr-defined]


class Step(NamedTuple):
    routine: Routine
    arguments: Sequence[int]
    placed: Placed
    needs: Sequence[bool]


def _as_integer(number: float, dtype: np.dtype) -> Any:
    fits = type(number) is int and dtype.itemsize >= 4 and abs(number) <= INT32_MAX
    return dtype.type(number) if fits else to_dtype(number, dtype)[()]


def _converter(dtype: np.dtype) -> Callable[[float], Any]:
    return dtype.type if is_float(dtype) else partial(_as_integer, dtype=dtype)


def _outline(program: Program, signature: Signature, settled: Settled) -> Outline:
    key, policy = (Outline, signature.training), signature.settings.mixed_precision
    if (outline := program.memo.get(key)) is None:
        outline = program.memo[key] = Outline(settled.graph)
    if not outline.is_open and policy is None:
        return outline
    return Outline(specialize(settled.graph, signature.specs, tuned=False, policy=policy))


class Plan:
    """After the outline's places come those of runtime numbers, and of the seed."""

    def __init__(self, program: Program, signature: Signature, settled: Settled) -> None:
        self.outline = outline = _outline(program, signature, settled)
        self._signature, self._wide, count = signature, settled.wide, len(signature.specs)
        self.forms: list[Any] = [spec.sparse or Form(spec.shape, spec.dtype) for spec in signature.specs]
        self.forms += [None] * (outline.size - count)
        self._blank: list[Any] = [None] * (outline.size - count)
        """What follows the inputs when a call begins."""
        self._numbers: list[tuple[int, int | slice, Callable[[Any], Any]]] = []
        """For each runtime number its place, its position among the call's, and what gives it its dtype."""
        self._seed = self._place() if settled.draws else None
        self._draws, self._followed = 0, set(signature.wrt)
        # What is overwritten cannot be put back if a check fails, here or in an earlier call.
        may_fail = settled.may_check or (signature.guarded and settled.output_count)
        given = settled.partly_written if may_fail else set(settled.written)
        given = set() if signature.wrt or program.donate_from == math.inf else given
        self._spare = {at for at in given if outline.readers[at] == 1}
        self.findings = Findings()
        self.steps = [self._step(each) for each in outline.nodes]
        self.outputs = list(outline.outputs)
        for output, at in enumerate(settled.written, settled.output_count):
            self._conform(output, self.forms[at])
        routines = [step.routine for step in self.steps]
        self.checks = any(routine.checks for routine in routines)
        self.donated = [step.arguments[at] for step in self.steps for at in step.routine.overwrites]
        self.work = total(routine.work for routine in routines)
        self.fresh = self._gives_fresh_arrays()
        self._saves = bool(signature.wrt)

    def _place(self, value: Any = None) -> int:
        self._blank.append(value)
        self.forms.append(None)
        return len(self.forms) - 1

    def _number(self, number: Any, dtype: np.dtype) -> int:
        if type(number) is not Slot:
            return self._place(to_dtype(number, dtype)[()])
        self._numbers.append((place := self._place(), number.position, _converter(dtype)))
        return place

    def _step(self, placed: Placed) -> Step:
        op, node, operation, numbers, sources, targets, _ = placed
        forms, followed, signature = (
            tuple([self.forms[at] for at in sources]),
            self._followed,
            self._signature,
        )
        needs = tuple([op.differentiable and at in followed for at in sources])
        if any(
            is_needed and isinstance(self.forms[at], Sparse) and at >= len(signature.specs)
            for at, is_needed in zip(sources, needs, strict=True)
        ):
            raise Unsupported("a gradient through a sparse result")
        if depends_on_numbers(op, forms):
            operation = _Operation(operation, *numbers)
        overwrites = op.writes_part or op.lazy
        donated = (
            tuple([at for at, place in enumerate(sources) if place in self._spare]) if overwrites else ()
        )
        count = signature.numbers if node.subgraphs else 0
        routine = routine_for(
            op, node, forms, Use(operation, needs, donated, self._wide, signature.settings, count)
        )
        self.forms[targets] = routine.results
        if any(needs):
            followed.update(
                [at for at in range(targets.start, targets.stop) if is_float(self.forms[at].dtype)]
            )
        self.findings.fallbacks.update(routine.fallbacks)
        extra = list(map(self._number, numbers, routine.number_dtypes))
        for dtype in program_dtypes(self._wide) if node.subgraphs else ():
            extra.append(self._place())
            self._numbers.append((extra[-1], slice(None), partial(to_dtype, dtype=dtype)))
        if routine.takes_seed and self._seed is not None:
            extra += [self._seed, self._place(np.uint32(self._draws))]
        self._draws += routine.draws
        return Step(routine, [*sources, *extra] if extra else sources, placed, needs)

    def _conform(self, output: int, old: Any) -> None:
        """An array that is written to keeps its shape, its dtype and its storage type."""
        new = self.forms[self.outputs[output]]
        if (new.shape, new.dtype) != (old.shape, old.dtype):
            raise Unsupported("a result that does not fit the array that it is written to")
        if type(new) is not type(old):
            op, stype = OPERATORS["_conform"], old.stype if isinstance(old, Sparse) else "default"
            node, place = Node(op, [self.outline.graph.outputs[output]], {"stype": stype}), self._place()
            operation = _Operation(op, static_attrs(node), ())
            self.steps.append(
                self._step(
                    Placed(op, node, operation, (), [self.outputs[output]], slice(place, place + 1), ())
                )
            )
            self.outputs[output] = place

    def merging(self, parts: Sequence[Any]) -> Routine:
        """The sum of row-sparse gradients."""
        if len(parts) == 1:
            return Routine(parts, lambda part: ([part], None), None, Work())
        op = OPERATORS["_merge_rows"]
        node = Node(op, [Entry(variable("rows")) for _ in parts], {"capacity": 0})
        use = Use(op, (False,) * len(parts), (), self._wide, self._signature.settings, 0)
        return routine_for(op, node, tuple(parts), use)

    def _gives_fresh_arrays(self) -> bool:
        """Whether every output is new, and is read by no step, which might make a view of it."""
        fresh = {
            place
            for step in self.steps
            if step.routine.fresh
            for place in range(step.placed.targets.start, step.placed.targets.stop)
        }
        return fresh.issuperset(self.outputs) and all(self.outline.readers[at] == 1 for at in self.outputs)

    def run(
        self, inputs: Sequence[Any], numbers: Sequence[float], seed: Seed | None
    ) -> tuple[list[Any], list[Any], Failure | None]:
        """The outputs, what each step has saved, and the first check that failed."""
        values = [*inputs, *self._blank]
        for place, position, convert in self._numbers:
            values[place] = convert(numbers[position])
        if self._seed is not None:
            values[self._seed] = seed
        saved, failure, at = [], None, values.__getitem__
        try:
            for routine, arguments, placed, needs in self.steps:
                forward = (
                    routine.forward if Kernel.listener is None else self.watched(routine.forward, placed)
                )
                results, kept = forward(*map(at, arguments))
                if routine.checks:
                    *results, own = results
                    failure = failure or (own and _from(placed.node, own))
                values[placed.targets] = results
                if self._saves:
                    saved.append(kept if any(needs) else None)
                for place in placed.finished:
                    values[place] = None
                del results, kept
        except OPERATOR_FAILURES as error:
            facts = [Fact(self.forms[place].shape, self.forms[place].dtype) for place in placed.sources]
            raise operator_error(placed.node, facts, error) from error
        return list(map(at, self.outputs)), saved, failure

    def watched(self, function: Callable[..., Any], placed: Placed, suffix: str = "") -> Callable[..., Any]:
        """For a profile, which shows the layers of a graph."""
        if (listener := Kernel.listener) is None or len(self.steps) == 1:
            return function
        return partial(listener.layer, layer_name(placed.node, placed.op) + suffix, function)


def _from(node: Node, failure: Failure) -> Failure:
    """Nodes share routines, so a routine does not know the user's line."""
    return failure._replace(check=failure.check._replace(origin=failure.check.origin or node.origin))
