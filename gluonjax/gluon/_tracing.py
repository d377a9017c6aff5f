"""Tracing a function of Gluon blocks, and finding the arrays that its graph runs on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gluonjax._compiler.program import Observer
from gluonjax._core.context import Context, current_context, platform_of
from gluonjax._core.errors import BadShape, MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.spec import Spec
from gluonjax._core.text import printable
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._runtime.handle import Handle, is_symbolic, spec_of
from gluonjax._runtime.trace_cache import Generalizer, TraceCache, flatten, has_integers, unflatten
from gluonjax._runtime.tracing import Binding, Trace, Tracing, entry_of
from gluonjax.gluon._history import History
from gluonjax.gluon._parameter import Parameter
from gluonjax.gluon._redefinition import watch_definitions
from gluonjax.symbol import Symbol

Built = TypeVar("Built")


def context_of(arrays: Sequence[Handle]) -> Context:
    """Where a block runs on these arguments."""
    if modes.trace is not None and (not arrays or is_symbolic(arrays[0])):
        return modes.trace.ctx
    return spec_of(arrays[0]).ctx if arrays else current_context()


def check_one_context(arrays: Sequence[Handle], ctx: Context) -> None:
    for array in arrays:
        other = array._cell.spec.ctx
        if other is not ctx and other != ctx and not _both_on_the_host(other, ctx):
            problem = f"Find multiple contexts in the input, {ctx} and {other}"
            raise BadShape(located(f"{problem}. Move the arrays to one with as_in_context()."))


def _both_on_the_host(a: Context, b: Context) -> bool:
    return platform_of(a) == platform_of(b) == "cpu" and a.device_id == b.device_id


@dataclass
class Traced:
    """A function's graph. Its last outputs are stored in the inputs at positions `written`."""

    graph: Graph
    written: tuple[int, ...]
    bindings: list[Binding]
    """One for each input of the graph."""
    structure: Any
    """How the outputs nest."""
    calls: Sequence[Any] = ()
    """Which block made which nodes, unless a backend has rewritten them."""

    def inputs(self, arguments: Sequence[Handle], ctx: Context) -> list[Handle]:
        sources = (binding.source for binding in self.bindings)
        return [arguments[s] if isinstance(s, int) else s(ctx) for s in sources]


LatestCall = tuple[Traced, Any, list[Spec], Context]
"""A trace, with the structure and the specs of the arguments that it last ran on, and where."""


def run_traced(
    trace: Trace,
    function: Callable[..., Any],
    structure: Any,
    arrays: Sequence[Handle],
    kind: type[Handle],
    by_name: Callable[[], Mapping[str, Parameter]] = dict,
    names: Sequence[str] = (),
) -> Traced:
    """Call `function(*args, **kwargs)` on variables. `structure` is that of `(args, kwargs)`."""
    outer = modes.trace
    facts = [outer.fact(each) if is_symbolic(each) else spec_of(each) for each in arrays]
    if len(names) != len(arrays):
        names = ["data"] if len(arrays) == 1 else [f"data{at}" for at in range(len(arrays))]
    variables = [
        kind._wrap(trace.argument(name, at, fact.shape, fact.dtype))
        for at, (name, fact) in enumerate(zip(names, facts, strict=True))
    ]
    if has_integers(structure):  # with a fixed shape, a slice can move without compiling
        trace.guards.add("shape")
    args, kwargs = unflatten(structure, variables)
    try:
        with Tracing.lock, held, trace.running():
            outputs: list[Handle] = []
            nesting = flatten(_ungrouped(function(*args, **kwargs)), outputs)
            entries = [entry_of(each) for each in outputs]
            writes = trace.writes()
            graph = Graph([*entries, *writes.values()])
            trace.facts.add(entry.node for entry in graph.outputs)
            trace.facts.settle()
    except MXNetError as error:
        if type(error) is MXNetError and deferred_parameters(trace):
            raise BadShape(*error.args).with_traceback(error.__traceback__) from error.__cause__
        raise
    _bind_by_name(trace, graph, by_name)
    used = {*graph.variables, *writes}
    inputs = [node for node in trace.bindings if node in used]
    position = {node: at for at, node in enumerate(inputs)}
    written = tuple(position[node] for node in writes)
    return Traced(
        Graph(graph.outputs, inputs), written, [trace.bindings[n] for n in inputs], nesting, trace.calls
    )


def _ungrouped(result: Any) -> Any:
    """`result` with a list in place of each Symbol of several outputs, as `nd` would give."""
    arrays: list[Handle] = []
    structure = flatten(result, arrays)
    parts = [list(a._parts) if isinstance(a, Symbol) and a._parts is not None else a for a in arrays]
    return unflatten(structure, parts)


def _bind_by_name(trace: Trace, graph: Graph, by_name: Callable[[], Mapping[str, Parameter]]) -> None:
    """Variables that were made outside the trace must be named after parameters."""
    strays = [node for node in graph.variables if node not in trace.bindings]
    parameters = by_name() if strays else {}
    for node in strays:
        if node.name not in parameters:
            raise AssertionError(
                located(
                    f"Unknown input to HybridBlock: {printable(node.name)}. Every variable must be an "
                    "argument or a parameter. An operator makes one for each input that it is not given."
                )
            )
        trace.bind(node, parameters[node.name].data, parameters[node.name])


def deferred_parameters(trace: Trace) -> list[tuple[Node, Parameter]]:
    owners = ((node, binding.owner) for node, binding in trace.bindings.items())
    return [(node, owner) for node, owner in owners if owner is not None and owner._deferred_init]


def record_shapes(trace: Trace) -> None:
    """Give each parameter what the trace has inferred of its shape."""
    for node, binding in trace.bindings.items():
        shape = None if binding.owner is None else trace.facts[Entry(node)].shape
        if shape is not None:
            binding.owner.shape = [size or 0 for size in shape]


def finish_deferred(trace: Trace, traced: Traced) -> None:
    """Initialize the deferred parameters of a graph, in the order in which they were used."""
    needed = set(traced.graph.inputs)
    with off_the_record():
        for node, parameter in deferred_parameters(trace):
            if node in needed or trace.facts[Entry(node)].complete:
                parameter._settle(trace, node)


class Cache(Generic[Built]):
    """A function's traces, and what was built from them. A change to a block clears it."""

    def __init__(self) -> None:
        self.history = History()
        self.clear()

    def clear(self, cause: str | None = None) -> None:
        self.history.cleared(cause)
        self.chain: Any = None
        """The backends that the block, if this is a block's cache, has been optimized for."""
        self.latest: LatestCall | None = None
        self.forget_traces()

    def forget_traces(self) -> None:
        self._traces: TraceCache[tuple[Traced, Built, list[Any]]] = TraceCache()
        self.built: Generalizer[Built] = Generalizer()
        self._chains: dict[Any, int] = {}

    @property
    def traces(self) -> TraceCache[tuple[Traced, Built, list[Any]]]:
        """None of them holds parameters that a backend derived from values that have changed."""
        if self._chains and any(chain.generation() != seen for chain, seen in self._chains.items()):
            self.history.cleared("a parameter changed from which a backend had derived others")
            self.forget_traces()
        return self._traces

    def note(
        self, trace: Trace, traced: Traced, function: Any, structure: Any, arrays: Sequence[Handle]
    ) -> Observer:
        """Watch a new trace of `function`, and put it in the history. Its programs report to the result."""
        self.watch(trace)
        watch_definitions(self, trace.blocks, function, traced.graph)
        return self.history.traced(traced, function, structure, arrays, trace.guards)

    def watch(self, trace: Trace) -> None:
        for block in trace.blocks:
            block._traced_by.add(self)
            if (chain := block._backend_chain()) is not None:
                self._chains.setdefault(chain, chain.generation())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()
