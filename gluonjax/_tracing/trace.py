"""Tracing: running Python code on arrays that stand for graph entries."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from gluonjax._core.context import Context
from gluonjax._core.dtypes import is_float
from gluonjax._core.errors import MXNetError, current_origin, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.sizes import is_open
from gluonjax._execution.program import Program, check_input_count
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node, next_serial, variable
from gluonjax._graph.naming import scoped_annotations, scoped_name
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.facts import Conflict, Fact
from gluonjax._runtime.cell import SYMBOLIC, Cell
from gluonjax._runtime.dispatch import Callee, CallOptions, Kind, invoke
from gluonjax._runtime.handle import Handle, active_trace, cell_of, is_symbolic, spec_of, version_of
from gluonjax._runtime.views import view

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


class GraphMode:
    """The mode in which a call adds a node to a graph. Symbols have it even outside a trace."""

    def apply(
        self, op: Callee, inputs: Sequence[Handle], attrs: Any, kind: type[Kind], options: CallOptions
    ) -> list[Kind]:
        return _add_node(op, inputs, attrs, kind, options)

    def assign(self, target: Handle, value: Handle) -> None:
        assign_entry(target, value)

    def detached(self, handle: Handle, kind: type[Kind]) -> Kind:
        """A graph's entry is its history, so this needs a cell of its own, which writes keep in step."""
        handle, stop, trace = stand_in(handle), OPERATORS["BlockGrad"], active_trace()
        (whole,) = invoke(stop, [Handle._wrap(handle._cell)], {}, kind)
        sharing = trace.same_storage.setdefault(handle._cell, [handle._cell])
        sharing.append(whole._cell)
        trace.same_storage[whole._cell] = sharing
        if handle._view is None:
            return whole
        (part,) = invoke(stop, [Handle._wrap(cell_of(handle))], {}, kind)
        return view(whole, handle._view.offset, handle._view.shape, kind, part)


class Trace(GraphMode):
    """The mode while a function is traced: what is known, and what the function has asked about it."""

    def __init__(self, ctx: Context, is_of_symbols: bool = False, is_step: bool = False) -> None:
        self.ctx = ctx
        self.is_step = is_step
        """Whether the graph is a whole training step, so that nothing around it is recorded."""
        self.blocks: set[Any] = set()
        """The blocks that took part. A change to one of them outdates the trace."""
        self.calls: list[Any] = []
        """Each call of a block, for its display."""
        self.is_of_symbols = is_of_symbols
        """Whether the block itself has a `hybrid_forward`, and so is one that MXNet might hybridize."""
        self.on_symbols = is_of_symbols
        """Whether a hybridized block's `hybrid_forward` is running. There MXNet lets `nd` compute at once."""
        self.values_read: dict[Node, int] = {}
        """The variables whose values such code has looked at, with their versions."""
        self.has_open_sizes = False
        """Whether an argument has a symbol for a size, as for an export."""
        self.has_initialized = False
        """Whether a deferred parameter has got its value."""
        self.bindings: dict[Node, Binding] = {}
        self.facts = Inference()
        self.guards: set[str] = set()
        """What the code has read, such as a shape or a mode. `guards.py` has the names."""
        self.sliced: set[Cell] = set()
        """Slices that are copies, and their sources. A batch of 1 may make them views."""
        self.training: bool | None = None
        """The mode, if the traced code has set one."""
        self.recording: bool | None = None
        self.same_storage: dict[Cell, list[Cell]] = {}
        """Cells that `detach` has parted. They have one value, and each its own gradient."""
        self.unrecorded: dict[Entry, Entry] = {}
        """For an input that only unrecorded writes have changed, its new value without a gradient."""
        self.prints: list[Entry] = []
        """Those of `debug.print` that no output has been tied to yet."""
        self.repeated_draws = itertools.count()
        self._captured: dict[Any, Cell] = {}
        self._variables: dict[Any, Node] = {}
        self._uses_more = False
        self._fixed: set[Node] = set()
        """What `nd` has computed from no argument."""
        self._subgraph_start: int | None = None
        self._subgraphs: list[range] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        outer, modes.trace = modes.trace, self
        try:
            yield
        finally:
            modes.trace = outer

    @contextmanager
    def using_symbols(self, on_symbols: bool) -> Iterator[None]:
        outer, self.on_symbols = self.on_symbols, on_symbols and not self.is_step
        try:
            yield
        finally:
            self.on_symbols = outer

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
            self._subgraphs.append(range(since, next_serial()))

    def with_prints(self, outputs: list[Entry], since: int = 0) -> list[Entry]:
        """The outputs, of which the first now needs what was printed after serial `since`."""
        own = [entry for entry in self.prints if entry.node.serial >= since]
        if not own or not outputs:
            return outputs
        del self.prints[-len(own) :]
        return [Entry(Node(OPERATORS["_after"], [outputs[0], *own], name=outputs[0].node.name)), *outputs[1:]]

    def is_local(self, handle: Handle) -> bool:
        """Whether a value was made in a loop's body or in a branch, and so means nothing outside."""
        entry = handle._cell.value if is_symbolic(handle) else None
        if entry is None or entry.node in self.bindings:
            return False
        return any(entry.node.serial in serials for serials in self._subgraphs)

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
        self.has_open_sizes |= is_open(shape)
        return self.bind(node, position)

    def capture(self, handle: Handle, keep_writes: bool = True) -> Cell:
        """The cell that stands for a real array. Each call reads the array's value anew."""
        key = capture_key(handle)
        if key not in self._captured:
            spec = spec_of(handle)
            node = variable(f"captured{len(self._captured)}", spec.shape, spec.dtype)
            self._captured[key] = self.bind(node, lambda ctx: handle, keep=keep_writes)
            self._variables[key] = node
        return self._captured[key]

    def variable_for(self, handle: Handle) -> Node | None:
        """The variable that stands for a real array, if the code has used that."""
        return self._variables.get(capture_key(handle))

    def fetch_from(self, fetches: Mapping[Any, Fetch]) -> None:
        """Find these captured arrays by where they were kept, so that a call sees any that replace them."""
        for key in fetches.keys() & self._variables.keys():
            node = self._variables[key]
            self.bindings[node] = self.bindings[node]._replace(source=fetches[key])

    def value_of(self, handle: Handle) -> Cell:
        """An array's present value, for `hybrid_forward` to read. It must not depend on an argument."""
        graph = Graph([entry_of(handle)])
        bindings = [self.bindings.get(node) for node in graph.inputs]
        fetches = [each.source for each in bindings if each is not None and callable(each.source)]
        if not self.on_symbols or len(fetches) < len(bindings):
            raise MXNetError(
                located(
                    "An array's value cannot be read (by asnumpy, asscalar, print or `if`) while a "
                    "step or a block is being traced for compilation. Return the array and read it "
                    "outside, or choose between values with `where`."
                )
            )
        with off_the_record():
            inputs = [fetch(self.ctx) for fetch in fetches]
            self.values_read.update(zip(graph.inputs, map(version_of, inputs), strict=True))
            if graph.outputs[0].node.op is None:
                return cell_of(inputs[0])
            return cell_of(invoke(Program(graph), inputs, (), ctx=None if inputs else self.ctx)[0])

    @property
    def is_within_mxnet(self) -> bool:
        """Whether the code has done only what MXNet's Symbols can."""
        beyond = self._uses_more or self.guards or self._captured or self.same_storage or self.writes()
        return self.is_of_symbols and not beyond

    def note_shape_read(self, handle: Handle) -> None:
        """Tie the trace to its arguments' shapes, unless this value's shape cannot depend on them."""
        if not self._is_fixed(handle._cell.value.node):
            self.guards.add("shape")

    def note_copied_slice(self, whole: Handle, part: Handle) -> None:
        """A later write to either ties the trace to its arguments' shapes."""
        self.sliced |= {whole._cell, part._cell}

    def _is_fixed(self, node: Node) -> bool:
        return node in self._fixed or (
            node in self.bindings and not isinstance(self.bindings[node].source, int)
        )

    def add(self, node: Node, kind: type[Handle]) -> None:
        """Infer all about a new node now, so that a mistake is reported from the line that makes it."""
        self.facts.add([node])
        self._uses_more |= not (kind._builds_graphs and node.op is not None and node.op.in_mxnet)
        if not kind._builds_graphs and all(self._is_fixed(entry.node) for entry in node.inputs):
            self._fixed.add(node)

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


def capture_key(handle: Handle) -> Any:
    """Equal for real arrays that one variable can stand for."""
    return id(handle) if handle._view else (handle._cell, id(handle._source))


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


def _add_node(
    op: Callee, inputs: Sequence[Handle], attrs: Mapping[str, Any], kind: type[Kind], options: CallOptions
) -> list[Kind]:
    if not isinstance(op, Operator):
        raise MXNetError(
            located("An optimizer step cannot run inside a hybridized block or a compiled step.")
        )
    trace = modes.trace
    held.give_way()
    given = op.parse(attrs)
    check_input_count(op, given, len(inputs))
    if trace is not None and trace.training is not None and op.reads_mode:
        given.setdefault("training", trace.training)
    node = Node(
        op,
        map(entry_of, inputs),
        given,
        options.name or scoped_name(None, op.name.lower()),
        subgraphs=options.subgraphs,
        annotations=scoped_annotations(options.annotations),
        origin=current_origin(),
    )
    outputs = node.outputs
    if trace is not None:
        trace.add(node, kind)
        outputs = [_unless_paused(trace, entry) for entry in outputs]
    if not options.in_place:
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
    if not is_symbolic(target) and trace is None:
        raise MXNetError(
            located("A traced value cannot be stored in an NDArray. Make that array with F instead.")
        )
    target = stand_in(target)
    if trace is not None:
        sharing = trace.same_storage.get(target._cell, [target._cell])
        for cell in sharing:
            trace.check_local_write(cell)
        if not trace.sliced.isdisjoint(sharing):
            trace.guards.add("which slices are views")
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
