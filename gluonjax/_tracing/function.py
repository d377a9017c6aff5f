"""TracedFunction: when a function is traced again, and how its traces share what is built from them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from gluonjax._core.cache import BoundedCache
from gluonjax._core.context import Context
from gluonjax._core.interrupts import held
from gluonjax._core.nest import Nest
from gluonjax._core.spec import Spec
from gluonjax._execution.program import Observer
from gluonjax._graph.ir import Graph
from gluonjax._graph.passes.structure import lift_numbers, numbers_in, structure_of
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._tracing import guards
from gluonjax._tracing.history import History
from gluonjax._tracing.redefinition import watch_definitions
from gluonjax._tracing.trace import Tracing
from gluonjax._tracing.traced import Traced

Built = TypeVar("Built")
Built_co = TypeVar("Built_co", covariant=True)


class Traceable(Protocol[Built_co]):
    """A block, a step or a pure function: it says how it is traced, and what it runs."""

    _lifts_numbers: bool
    """Whether what it builds can take runtime numbers."""

    def _users_code(self) -> Callable[..., Any]:
        """The function whose signature names the arguments in the history."""

    def _new_trace(self, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Traced:
        """A new trace for these arguments."""

    def _build_from_trace(self, traced: Traced, graph: Graph, slots: int, observer: Observer) -> Built_co:
        """What runs `graph`, which is the trace's graph with `slots` of its numbers made arguments."""


class Runnable(NamedTuple, Generic[Built]):
    """A trace, what was built from it, and the runtime numbers to call that with."""

    traced: Traced
    built: Built
    numbers: list[Any]


class LatestCall(NamedTuple):
    """A trace, and the arguments that it last ran on."""

    traced: Traced
    nest: Nest
    specs: list[Spec]
    ctx: Context


_SCALINGS = {"_mul_scalar", "_div_scalar", "_plus_scalar", "_minus_scalar", "_rminus_scalar"}


def _likely_to_vary(traced: Traced, arrays: Sequence[Handle]) -> list[int]:
    """Which numbers of a step may come from a variable, as a loss's weight does. They start as arguments."""
    if not traced.numbers or any(spec_of(each).sparse for each in arrays):  # only a constant keeps zeros
        return []
    found = [(node, number) for node in traced.graph.all_nodes() for number in numbers_in(node)]
    return [
        at
        for at, (node, number) in enumerate(found)
        if node.op and node.op.name in _SCALINGS
        if number in traced.numbers or (node.origin and node.origin.block is None)
    ]


def _differ(a: Any, b: Any) -> bool:
    return a != b or (a == 0 and math.copysign(1, a) != math.copysign(1, b))


class TracedFunction(Generic[Built]):
    """A function's traces, what was built from them, and their history. A change to a block clears it.

    It does not hold its owner, which passes itself to each lookup. So a block is freed without a collection.
    """

    def __init__(self) -> None:
        self.history = History()
        self.clear()

    def clear(self, cause: str | None = None) -> None:
        self.chain: Any = None
        """The backends that the owner, if it is a block, has been optimized for."""
        self.latest: LatestCall | None = None
        self._forget_traces(cause)

    def _forget_traces(self, cause: str | None) -> None:
        self.history.cleared(cause)
        self._era = object()
        self._traces: guards.Guarded[Runnable[Built]] = guards.Guarded()
        self._built: BoundedCache[Any, tuple[list[Any], list[int], Built]] = BoundedCache(guards.LIMIT)
        self._generations: dict[Any, int] = {}
        """For each chain of backends that a trace went through, its generation then."""

    def _drop_outdated(self) -> None:
        if any(chain.generation() != seen for chain, seen in self._generations.items()):
            self._forget_traces("a parameter changed from which a backend had derived others")

    def lookup(
        self, owner: Traceable[Built], nest: Nest, arrays: Sequence[Handle], ctx: Context
    ) -> Runnable[Built]:
        """What to run for these arguments. The owner is traced if no earlier trace holds for them."""
        if self._generations:
            self._drop_outdated()
        if (known := self._traces.find(nest, arrays, ctx)) is not None:
            return known
        with Tracing.lock, held:
            self._drop_outdated()
            known = self._traces.find(nest, arrays, ctx)  # another thread may have been sooner
            return known or self.add(owner, owner._new_trace(nest, arrays, ctx), nest, arrays, ctx)

    def still_holds(self, traced: Traced) -> bool:
        """Whether a trace may run again, on arguments and in modes like those that it was looked up for."""
        if self._generations:
            self._drop_outdated()
        return traced.era is self._era and traced.readings.changed() is None

    def add(
        self, owner: Traceable[Built], traced: Traced, nest: Nest, arrays: Sequence[Handle], ctx: Context
    ) -> Runnable[Built]:
        """Keep a new trace, and put it in the history."""
        self._drop_outdated()
        traces, code, traced.era = self._traces, owner._users_code(), self._era
        self.watch(traced)
        watch_definitions(self, code, traced)
        observer = self.history.traced(traced, code, nest, arrays, traces.change(nest, arrays, ctx))
        return traces.add(nest, arrays, ctx, traced, self._runnable(owner, traced, observer, arrays))

    def _runnable(
        self, owner: Traceable[Built], traced: Traced, observer: Observer, arrays: Sequence[Handle]
    ) -> Runnable[Built]:
        """Graphs that differ only in runtime numbers share what is built.

        Numbers are compiled in as constants until a trace shows them to vary. So `net(x, 0.5)` and
        `net(x, 0.25)` are both traced, which is always right, and then nothing compiles again.
        """
        graph = traced.graph
        if not owner._lifts_numbers:
            return Runnable(traced, owner._build_from_trace(traced, graph, 0, observer), [])
        key = (structure_of(graph), traced.written, traced.parameters)
        values = [number for node in graph.all_nodes() for number in numbers_in(node)]
        first, varying, built = self._built.get(key) or (values, _likely_to_vary(traced, arrays), None)
        changed = {at for at, pair in enumerate(zip(first, values, strict=True)) if _differ(*pair)}
        if built is None or not changed.issubset(varying):
            varying = sorted(changed.union(varying))
            graph = lift_numbers(graph, set(varying)) if varying else graph
            built = owner._build_from_trace(traced, graph, len(varying), observer)
            self._built.add(key, (first, varying, built))
        return Runnable(traced, built, [values[at] for at in varying])

    def watch(self, traced: Traced) -> None:
        """Have a change to any block of this trace clear the traces."""
        for block in traced.blocks:
            block._traced_by.add(self)
            if (chain := block._backend_chain()) is not None:
                self._generations.setdefault(chain, chain.generation())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()
