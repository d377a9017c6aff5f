"""Programs: graphs that can be called."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from gluonjax._core.cache import BoundedCache, lasting_cache
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.settings import Engine
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import Signature
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._graph.passes.segments import Segment, needs_host, split
from gluonjax._ops import Operator
from gluonjax._ops.attributes import Slot


class NewKernel(NamedTuple):
    inputs: dict[Entry, Spec]
    training: bool | None
    """None if the program is the same in both modes."""
    wrt: tuple[int, ...]
    details: dict[str, Any]
    engine: Engine
    is_promoted: bool
    """Whether it takes over from NumPy, because the program has run often enough."""


Observer = Callable[[NewKernel], None]


class _Observed(NamedTuple):
    observer: Observer
    inputs: Sequence[Entry]
    details: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Program:
    """A graph whose last outputs are stored into the inputs at positions `written`."""

    graph: Graph
    written: Sequence[int] = ()
    _: KW_ONLY
    parameters: Sequence[int] = ()
    """The inputs that change rarely, so that what depends only on them is worth keeping."""
    donate_from: float = math.inf
    """Written inputs of more bytes than this give their memory to their new values."""
    recycled: Sequence[int] = ()
    """The outputs that will be recycled, so that a later call can have their memory."""
    shared: bool = False
    """Whether it outlives its callers, so that its kernels count towards one bound for the process."""
    custom_instances: dict[Any, Any] | None = None
    """Where to keep users' operator objects between calls. By default each call has new ones."""
    observation: _Observed | None = None
    memo: dict[Any, Any] = field(init=False, default_factory=dict)
    """What its calls share, and what goes when it does: kernels, rearranged filters, gradient programs."""

    @cached_property
    def reads_mode(self) -> bool:
        return any(node.op and node.op.reads_mode for node in self.graph.all_nodes())

    @cached_property
    def writes(self) -> bool:
        return bool(self.written) or any(node.op and node.op.state for node in self.graph.all_nodes())

    @cached_property
    def segments(self) -> list[tuple[Segment, Program | None]]:
        """If the host must act on the way, the programs to run in place of this one."""
        segments = split(self.graph, self.written) if needs_host(self.graph) else []
        return [(each, self._part(each, each is segments[-1])) for each in segments]

    @cached_property
    def is_twin(self) -> bool:
        """Whether it is one operator that has a NumPy twin, such as an index or a join."""
        operators = [node.op for node in self.graph.nodes if node.op]
        return len(operators) == 1 and bool(operators[0].host) and not self.parameters

    def _part(self, segment: Segment, is_last: bool) -> Program | None:
        written = range(len(self.written) * is_last)
        if segment.custom or (not written and all(node.op is None for node in segment.graph.nodes)):
            return None
        steady = {Entry(self.graph.inputs[at]) for at in self.parameters}
        parameters = [at for at, entry in enumerate(segment.takes) if entry in steady]
        observation = self.observation and self.observation._replace(inputs=segment.takes)
        return Program(segment.graph, written, parameters=parameters, observation=observation)

    def observed(self, observer: Observer, /, **details: Any) -> Program:
        """The same program, which reports each new kernel."""
        return replace(self, observation=_Observed(observer, list(map(Entry, self.graph.inputs)), details))

    def report(self, signature: Signature, engine: Engine, is_promoted: bool = False) -> None:
        if self.observation is not None:
            observer, inputs, details = self.observation
            training = signature.training if self.reads_mode else None
            specs = dict(zip(inputs, signature.specs, strict=True))
            observer(NewKernel(specs, training, signature.wrt, details, engine, is_promoted))


def with_slots(op: Operator, attrs: Mapping[str, Any], numbers: list[Any]) -> dict[str, Any]:
    """`attrs` with each runtime number replaced by a slot, and appended to `numbers`."""

    def slot(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(slot, value))
        numbers.append(value)
        return Slot(len(numbers) - 1)

    return {
        name: slot(value) if name in op.runtime and value is not None else value
        for name, value in attrs.items()
    }


def check_input_count(op: Operator, attrs: Mapping[str, Any], count: int) -> tuple[str, ...]:
    """The names of the inputs that `op` takes, which must number `count`."""
    names = op.input_names(op.with_defaults(attrs), max(count, 1))
    if len(names) != count:
        wanted = f"{len(names)} input(s) with these attributes ({', '.join(names)})"
        raise MXNetError(located(f"{op.name} takes {wanted}, but was given {count}."))
    return names


DONATE_FROM = 1 << 16
"""Below this many bytes, writing in place costs more in guarding against Ctrl-C than it saves."""
_programs: BoundedCache[Any, Program] = lasting_cache(2048)


def operator_program(
    op: Operator, specs: Sequence[Spec], attrs: Mapping[str, Any], in_place: bool
) -> tuple[Program, list[Any]]:
    """The one-node program for an eager call, and its runtime numbers."""
    numbers: list[Any] = []
    given = op.parse(attrs)
    # Whether a result is sparse can depend on a number, which then has to be compiled in.
    if not (callable(op.keeps_zeros) and specs[0].sparse is not None):
        given = with_slots(op, given, numbers)
    key = (op, len(specs), in_place, *given.items())
    if (program := _programs.get(key)) is None:
        inputs = [variable(name) for name in check_input_count(op, given, len(specs))]
        graph = Graph(Node(op, map(Entry, inputs), given).outputs, inputs)
        written, donate_from = ((0,), DONATE_FROM) if in_place else ((), math.inf)
        program = _programs.add(key, Program(graph, written, donate_from=donate_from, shared=True))
    return program, numbers
