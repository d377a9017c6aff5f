"""Tracing: running Python code on arrays that stand for graph entries."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from gluonjax._compiler.program import check_input_count
from gluonjax._core.context import Context
from gluonjax._core.dtypes import is_float
from gluonjax._core.errors import MXNetError, current_origin, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._graph.naming import scoped_annotations, scoped_name
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.facts import Conflict, Fact
from gluonjax._runtime.cell import SYMBOLIC, Cell
from gluonjax._runtime.handle import Handle, active_trace, cell_of, is_symbolic, spec_of

Kind = TypeVar("Kind", bound=Handle)
Fetch = Callable[[Context], Handle]
"""Finds the array that a variable stands for, on each call."""


class Tracing:
    lock = threading.RLock()
    """Threads take turns to trace and to initialize, since both change blocks and parameters."""


if hasattr(os, "register_at_fork"):  # a child must not wait for a thread that it does not have
    os.register_at_fork(after_in_child=lambda: setattr(Tracing, "lock", threading.RLock()))


def symbolic(entry: Entry, kind: type[Kind]) -> Kind:
    return kind._wrap(Cell(entry, SYMBOLIC))


class Binding(NamedTuple):
    """A variable of a trace."""

    cell: Cell
    """Holds the variable, or what traced code has since written in its place."""
    source: int | Fetch
    """The position of an argument, or how to find a parameter or an array of a closure."""
    owner: Any = None
    """The Parameter, if it is one."""
    keeps_writes: bool = True


class Trace:
    """What is known while a function is traced, and what the function has asked about it."""

    def __init__(self, ctx: Context, takes_arrays: bool, is_step: bool = False) -> None:
        self.ctx = ctx
        self.is_step = is_step
        """Whether the graph is a whole training step, so that nothing around it is recorded."""
        self.blocks: set[Any] = set()
        """The blocks that took part. A change to one of them outdates the trace."""
        self.calls: list[Any] = []
        """Each call of a block, for its display."""
        self.takes_arrays = takes_arrays
        """Whether operations on real arrays are traced too. Under `F = sym` they just run."""
        self.bindings: dict[Node, Binding] = {}
        self.facts = Inference()
        self.guards: set[str] = set()
        """What the code has read, of: shape, rank, dtype, context, training and recording."""
        self.training: bool | None = None
        """The mode, if the traced code has set one."""
        self.recording: bool | None = None
        self.same_storage: dict[Cell, list[Cell]] = {}
        """Cells that `detach` has parted. They have one value, and each its own gradient."""
        self.unrecorded: dict[Entry, Entry] = {}
        """For an input that only unrecorded writes have changed, its new value without a gradient."""
        self._captured: dict[Any, Cell] = {}
        self._subgraph_start: int | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        outer, modes.trace = modes.trace, self
        try:
            yield
        finally:
            modes.trace = outer

    @contextmanager
    def taking_arrays(self, takes_arrays: bool) -> Iterator[None]:
        outer, self.takes_arrays = self.takes_arrays, takes_arrays
        try:
            yield
        finally:
            self.takes_arrays = outer

    @contextmanager
    def pausing(self, is_paused: bool) -> Iterator[None]:
        outer, self.recording = self.recording, not is_paused
        try:
            yield
        finally:
            self.recording = outer

    @contextmanager
    def in_subgraph(self, since: int) -> Iterator[None]:
        """While a loop's body or a branch is traced, whose nodes are those after serial `since`."""
        outer, self._subgraph_start = self._subgraph_start, since
        try:
            yield
        finally:
            self._subgraph_start = outer

    def check_local_write(self, cell: Cell) -> None:
        """A subgraph is traced once, however often it runs, so it cannot change what is outside."""
        if self._subgraph_start is None:
            return
        node = cell.value.node
        if node.serial < self._subgraph_start or (node in self.bindings and self.bindings[node].keeps_writes):
            raise MXNetError(
                located(
                    "In a graph, the body of foreach, while_loop or cond cannot write in place to an "
                    "array from outside it. Pass the array as a state, and return its new value."
                )
            )

    def bind(self, node: Node, source: int | Fetch, owner: Any = None, keep: bool = True) -> Cell:
        """The cell of a variable, which becomes an input of the trace."""
        if node not in self.bindings:
            self.bindings[node] = Binding(Cell(Entry(node), SYMBOLIC), source, owner, keep)
        return self.bindings[node].cell

    def argument(self, name: str, position: int, shape: Any, dtype: Any) -> Cell:
        """A variable that declares nothing, so that the graph serves other shapes too."""
        node = variable(name)
        self.facts.assume(node, shape, dtype)
        return self.bind(node, position)

    def capture(self, handle: Handle, keep_writes: bool = True) -> Cell:
        """The cell that stands for a real array. Each call reads the array's value anew."""
        key = id(handle) if handle._view else (handle._cell, id(handle._source))
        if key not in self._captured:
            spec = spec_of(handle)
            node = variable(f"captured{len(self._captured)}", spec.shape, spec.dtype)
            self._captured[key] = self.bind(node, lambda ctx: handle, keep=keep_writes)
        return self._captured[key]

    def fact(self, handle: Handle) -> Fact:
        fact = self.facts[entry_of(handle)]
        if not fact.complete:
            self.facts.settle()
        return fact

    def writes(self) -> dict[Node, Entry]:
        """The new value of each input that was written in place."""
        return {
            node: self.unrecorded.get(binding.cell.value, binding.cell.value)
            for node, binding in self.bindings.items()
            if binding.keeps_writes and binding.cell.value.node is not node
        }


def stand_in(handle: Kind) -> Kind:
    """The handle itself if it is symbolic, else the traced one that stands for it."""
    if is_symbolic(handle):
        return handle
    if modes.trace is None:
        raise TypeError(located("An NDArray cannot be mixed with Symbols. Make it a variable, and bind it."))
    return type(handle)._wrap(modes.trace.capture(handle))


def entry_of(handle: Handle) -> Entry:
    entry: Entry | None = cell_of(stand_in(handle)).value
    if entry is None:
        raise MXNetError(located("A Symbol with several outputs is not one value: pick one, by [i]."))
    return entry


def add_node(
    op: Any,
    inputs: Sequence[Handle],
    attrs: Mapping[str, Any],
    kind: type[Kind],
    in_place: bool,
    *,
    name: str | None = None,
    annotations: Mapping[str, str] | None = None,
    subgraphs: Sequence[Graph] = (),
) -> list[Kind]:
    """What `invoke` does when tracing, or on Symbols. `name` is final: no scope is applied to it."""
    if not isinstance(op, Operator):
        raise MXNetError(
            located("An optimizer step cannot run inside a hybridized block or a compiled step.")
        )
    trace = modes.trace if kind._builds_graphs else active_trace()
    held.give_way()
    given = op.parse(attrs)
    check_input_count(op, given, len(inputs))
    if trace is not None and trace.training is not None and op.reads_mode:
        given.setdefault("training", trace.training)
    node = Node(
        op,
        map(entry_of, inputs),
        given,
        name or scoped_name(None, op.name.lower()),
        subgraphs=subgraphs,
        annotations=scoped_annotations(annotations),
        origin=current_origin(),
    )
    outputs = node.outputs
    if trace is not None:
        trace.facts.add([node])  # so that a mistake is reported from the line that makes it
        outputs = [_unless_paused(trace, entry) for entry in outputs]
    if not in_place:
        return [symbolic(entry, kind) for entry in outputs]
    assign_entry(inputs[0], symbolic(outputs[0], Handle))
    return []


def _unless_paused(trace: Trace, entry: Entry) -> Entry:
    """What is computed under `autograd.pause()` passes no gradient back, as when run eagerly."""
    stop = OPERATORS["BlockGrad"]
    if trace.recording is not False or entry.node.op is stop:
        return entry
    return Entry(Node(stop, [entry], name=f"{entry.node.name}_paused{entry.output}"))


def _in_place_of(trace: Trace, old: Entry, new: Entry) -> Entry:
    """The value of `new` with the gradient of `old`, as after a write that the tape does not see."""

    def apply(name: str, *inputs: Entry, **attrs: Any) -> Entry:
        return Entry(Node(OPERATORS[name], inputs, attrs, scoped_name(None, "unrecorded")))

    value = plain = apply("BlockGrad", new)
    dtype = trace.facts[old].dtype
    if old.node.op is not plain.node.op and (dtype is None or is_float(dtype)):
        finite = apply("_contrib_sign_ste", old)  # whatever `old` is, and it passes the gradient on whole
        value = apply("elemwise_sub", plain, apply("elemwise_sub", apply("BlockGrad", finite), finite))
        if old.node.op is None or old in trace.unrecorded:
            trace.unrecorded[value] = plain
    trace.facts.add([value.node])
    return value


def assign_entry(target: Handle, value: Handle) -> None:
    """Make a symbolic handle, and every alias of it, stand for `value` from now on."""
    trace, entry = modes.trace, entry_of(value)
    if not is_symbolic(target) and not (trace is not None and trace.takes_arrays):
        raise MXNetError(
            located("A traced value cannot be stored in an NDArray. Make that array with F instead.")
        )
    target = stand_in(target)
    if trace is not None:
        sharing = trace.same_storage.get(target._cell, [target._cell])
        for cell in sharing:
            trace.check_local_write(cell)
        old, new = trace.facts[entry_of(target)], trace.facts[entry]
        try:
            Fact(new.shape).has_shape(old.shape)
            Fact(None, new.dtype).has_dtype(old.dtype)
        except Conflict as error:
            raise MXNetError(located(f"The result to be stored in place {error}.")) from None
        if trace.recording is False:
            entry = _in_place_of(trace, entry_of(target), entry)
        for cell in sharing if target._view is None else ():  # a view's write comes here again, whole
            if cell is not target._cell:
                cell.write(_in_place_of(trace, cell.value, entry), SYMBOLIC)
    if target._view is None:
        target._cell.write(entry, SYMBOLIC)
    else:
        target._view.write(target, Cell(entry, SYMBOLIC), None, tracked=True)
