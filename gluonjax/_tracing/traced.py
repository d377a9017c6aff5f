"""Running a function once to get its graph, and finding the arrays that the graph runs on."""

import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter, itemgetter
from typing import Any, Protocol

from gluonjax._core.context import Context
from gluonjax._core.errors import BadShape, MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.nest import Nest
from gluonjax._core.text import printable
from gluonjax._execution.kernel import LOST
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._graph.passes.lookups import by_rows
from gluonjax._runtime.handle import Handle, is_symbolic, overlap, spec_of, storage_of
from gluonjax._tracing import effects
from gluonjax._tracing.arguments import flatten, unflatten
from gluonjax._tracing.calls import BlockCall
from gluonjax._tracing.effects import Effect
from gluonjax._tracing.readings import Readings
from gluonjax._tracing.surroundings import Surroundings
from gluonjax._tracing.trace import Binding, Trace, Tracing, entry_of

_arrays_of, _first = attrgetter("_data"), itemgetter(0)
_context_of, _place_of = attrgetter("_cell.spec.ctx"), attrgetter("_cell.place")


class Weight(Protocol):
    """What tracing asks of a parameter, which binds its own variable when the traced code reads it."""

    shape: Any

    @property
    def _deferred_init(self) -> object:
        """Something true while the parameter waits for its shape."""

    def data(self, ctx: Context) -> Handle:
        """The value."""

    def _gives_own_array(self, source: object) -> bool:
        """Whether a binding's source gives one of the arrays in `_data`. A subclass's method may not."""

    def _settle(self, trace: Trace, node: Node) -> None:
        """Take the shape that the trace has inferred for the variable, and get a value."""


@dataclass
class Traced:
    """A function's graph. Its last outputs are stored in the inputs at positions `written`."""

    graph: Graph
    written: tuple[int, ...]
    bindings: list[Binding]
    """Each input of the graph has a binding."""
    structure: Nest
    """How the outputs nest."""
    guards: set[str]
    """What the code has read. The graph holds only for the same readings."""
    blocks: Iterable[Any]
    """The blocks that took part. They are held weakly, because a block holds its traces."""
    calls: Sequence[BlockCall] = ()
    """Which block made which nodes, unless a backend has rewritten them."""
    readings: Readings = field(default_factory=Readings)
    """The Python state that the graph holds for."""
    numbers: Collection[float] = ()
    """The numbers in that state, if this is a step."""
    effects: Sequence[Effect] = ()
    """What the code stores in Python. Their arrays are the graph's outputs after those of `structure`."""
    state: str | None = None
    """The name of an effect that a later call, or the caller, depends on."""
    era: object = None
    """The same for all traces that a `TracedFunction` keeps until it is cleared."""

    def __post_init__(self) -> None:
        self._sources = [binding.source for binding in self.bindings]
        self.parameters = tuple(at for at, binding in enumerate(self.bindings) if binding.owner is not None)
        """The positions of the inputs that are parameters."""
        are_own = [
            each.owner is not None and each.owner._gives_own_array(each.source) for each in self.bindings
        ]
        self._owners = [each.owner for each in compress(self.bindings, are_own)]
        self.others = [at for at, is_own in enumerate(are_own) if not is_own]
        """The positions of the inputs that are not a parameter's own array."""

    def inputs(self, arguments: Sequence[Handle], ctx: Context) -> list[Handle]:
        if (inputs := self._own_arrays(ctx)) is None:
            inputs = [arguments[s] if isinstance(s, int) else s(ctx) for s in self._sources]
        else:
            for at, array in zip(self.others, self.other_inputs(arguments, ctx), strict=True):
                inputs.insert(at, array)
        if self.written:
            self._check_writes(inputs)
        return inputs

    def other_inputs(self, arguments: Sequence[Handle], ctx: Context) -> list[Handle]:
        return [arguments[s] if isinstance(s := self._sources[at], int) else s(ctx) for at in self.others]

    def _own_arrays(self, ctx: Context) -> list[Handle] | None:
        """Those of hundreds of parameters, without a loop in Python, if all are intact and first on `ctx`."""
        stored = list(map(_arrays_of, self._owners))
        if modes.trace is not None or not all(stored):
            return None
        arrays = list(map(_first, stored))
        is_usual = list(map(_context_of, arrays)).count(ctx) == len(arrays) and LOST not in set(
            map(_place_of, arrays)
        )
        return arrays if is_usual else None

    def _check_writes(self, inputs: Sequence[Handle]) -> None:
        sharers = Counter(map(storage_of, inputs))
        for at in self.written:
            if sharers[storage_of(inputs[at])] > 1 and sum(overlap(inputs[at], each) for each in inputs) > 1:
                problem = f"The traced code writes in place to {self.graph.inputs[at].name!r}"
                advice = "Pass a copy(), or write `x = x + y` for `x += y`"
                raise MXNetError(located(f"{problem}, which shares its memory with another input. {advice}."))

    def reading_rows(self, graph: Graph) -> Graph:
        """`graph`, which has this one's inputs, with lookups in the tables of row-sparse gradient."""
        owners = [
            (node, each.owner) for node, each in zip(graph.inputs, self.bindings, strict=True) if each.owner
        ]
        return by_rows(graph, {node: tuple(p.shape) for node, p in owners if p._grad_stype == "row_sparse"})

    def result(self, outputs: Iterable[Handle], arguments: Any, ctx: Context, tuples_as: type = tuple) -> Any:
        """What the call returns. Its effects are applied too, some to `arguments`: `args, kwargs`."""
        remaining = iter(outputs)
        result = unflatten(self.structure, remaining, tuples_as)
        if self.effects:
            effects.apply(self.effects, remaining, arguments, ctx)
        return result


class UnknownInput(MXNetError, AssertionError):
    """MXNet reports it by an assertion."""


def run_traced(
    trace: Trace,
    root: Any,
    function: Callable[..., Any],
    nest: Nest,
    arrays: Sequence[Handle],
    kind: type[Handle],
    by_name: Callable[[], Mapping[str, Weight]] = dict,
    names: Sequence[str] = (),
    shapes_only: bool = False,
) -> Traced:
    """Call `function(*args, **kwargs)` on variables of class `kind`. `nest` is that of `(args, kwargs)`.

    `root` is the block or the user's function that it runs. Deferred parameters get their values, or with
    `shapes_only` just their shapes.
    """
    args, kwargs = unflatten(nest, _variables(trace, arrays, kind, names))
    if any(type(each) is not bool and hasattr(each, "__index__") for each in nest.constants()):
        trace.guards.add("shape")  # with a fixed shape, a slice can move without compiling
    try:
        with Tracing.lock, held, _watching(trace, root, nest, (args, kwargs)) as surroundings:
            outputs: list[Handle] = []
            with trace.ctx:  # arrays that the code makes are beside its inputs
                structure = flatten(_ungrouped(function(*args, **kwargs)), outputs)
            entries = [entry_of(each) for each in outputs]
            surroundings.settle()
            writes = trace.writes()
            graph = Graph(trace.with_prints([*entries, *surroundings.outputs, *writes.values()]))
            trace.facts.add(entry.node for entry in graph.outputs)
            trace.facts.settle()
    except MXNetError as error:
        if type(error) is MXNetError and any(weight._deferred_init for _, weight in _weights(trace)):
            raise BadShape(*error.args).with_traceback(error.__traceback__) from error.__cause__
        raise
    readings = Readings() if shapes_only else surroundings.readings()
    _bind_by_name(trace, graph, by_name)
    used = {*graph.variables, *writes}
    inputs = [node for node in trace.bindings if node in used]
    position = {node: at for at, node in enumerate(inputs)}
    if shapes_only:
        _record_shapes(trace)
    else:
        _finish_deferred(trace, used)
    written, bindings = tuple(position[node] for node in writes), [trace.bindings[node] for node in inputs]
    blocks = weakref.WeakSet(trace.blocks)
    return Traced(
        Graph(graph.outputs, inputs),
        written,
        bindings,
        structure,
        trace.guards,
        blocks,
        trace.calls,
        readings,
        surroundings.numbers() if trace.is_step else (),
        surroundings.effects,
        surroundings.state(used, entries),
    )


@contextmanager
def _watching(trace: Trace, root: Any, nest: Nest, arguments: Any) -> Iterator[Surroundings]:
    with off_the_record():
        surroundings = Surroundings(trace, root, nest, arguments)
    with trace.running():
        try:
            yield surroundings
        except BaseException:
            surroundings.undo()
            raise


def _variables(
    trace: Trace, arrays: Sequence[Handle], kind: type[Handle], names: Sequence[str]
) -> list[Handle]:
    facts = [modes.trace.fact(each) if is_symbolic(each) else spec_of(each) for each in arrays]
    if len(names) != len(arrays):
        names = ["data"] if len(arrays) == 1 else [f"data{at}" for at in range(len(arrays))]
    return [
        kind._wrap(trace.argument(name, at, fact.shape, fact.dtype))
        for at, (name, fact) in enumerate(zip(names, facts, strict=True))
    ]


def _ungrouped(result: Any) -> Any:
    """`result` with a list in place of each Symbol of several outputs, as `nd` would give."""
    arrays: list[Any] = []
    nest = flatten(result, arrays)
    return unflatten(nest, [a if getattr(a, "_parts", None) is None else list(a._parts) for a in arrays])


def _bind_by_name(trace: Trace, graph: Graph, by_name: Callable[[], Mapping[str, Weight]]) -> None:
    """Variables that were made outside the trace must be named after parameters."""
    strays = [node for node in graph.variables if node not in trace.bindings]
    parameters = by_name() if strays else {}
    for node in strays:
        if node.name not in parameters:
            raise UnknownInput(
                located(
                    f"Unknown input to HybridBlock: {printable(node.name)}. Every variable must be an "
                    "argument or a parameter. An operator makes one for each input that it is not given, "
                    "and a value that an earlier trace left in an object is not one either."
                )
            )
        trace.bind(node, parameters[node.name].data, parameters[node.name])


def _weights(trace: Trace) -> list[tuple[Node, Weight]]:
    return [(node, binding.owner) for node, binding in trace.bindings.items() if binding.owner is not None]


def _record_shapes(trace: Trace) -> None:
    """Give each parameter what the trace has inferred of its shape."""
    for node, weight in _weights(trace):
        if (shape := trace.facts[Entry(node)].shape) is not None:
            weight.shape = [size or 0 for size in shape]


def _finish_deferred(trace: Trace, needed: set[Node]) -> None:
    """Initialize the deferred parameters of a graph, in the order in which they were used."""
    with off_the_record():
        for node, weight in _weights(trace):
            if weight._deferred_init and (node in needed or trace.facts[Entry(node)].complete):
                weight._settle(trace, node)
