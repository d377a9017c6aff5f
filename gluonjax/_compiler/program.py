"""Programs: graphs that can be called, each with its cache of executables."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax

from gluonjax._compiler.executable import Executable
from gluonjax._compiler.precision import Policy
from gluonjax._compiler.recorded import RecordedExecutable
from gluonjax._compiler.segments import Segment, needs_host, split
from gluonjax._compiler.shape_count import ShapeCount
from gluonjax._core.cache import BoundedCache
from gluonjax._core.context import Context
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.spec import Spec
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import Operator
from gluonjax._ops.attributes import Slot

_EXECUTABLES_PER_PROGRAM = 256
_SHARED_EXECUTABLES = 4096
_shared: dict[bool, deque[tuple[dict[Any, Executable], Any]]] = defaultdict(deque)
"""Where the executables of all shared programs are kept, oldest first. Those that can run on the host
queue apart, since images of ever new sizes would push out what took long to compile."""
Observer = Callable[[dict[Entry, Spec], bool | None, tuple[int, ...], dict[str, Any]], None]
"""Is told of a new executable: its inputs, its mode if that matters, its `wrt`, and other details."""


class Program:
    """A graph whose last outputs are stored into the inputs at positions `written`.

    `parameters` are inputs that change rarely, so that what depends only on them is worth keeping.
    Written inputs of over `donate_from` bytes give their memory to their new values.
    A `shared` program outlives its callers, so its executables count towards one bound for the process.
    """

    def __init__(
        self,
        graph: Graph,
        written: Sequence[int] = (),
        *,
        parameters: Sequence[int] = (),
        donate_from: float = float("inf"),
        shared: bool = False,
    ) -> None:
        self.graph, self._shared = graph, shared
        self.written = tuple(written)
        self.parameters = tuple(parameters)
        self.donate_from = donate_from
        self.reads_mode = any(node.op and node.op.reads_mode for node in graph.all_nodes())
        self.prepared: tuple[Any, Sequence[Any]] = (None, ())
        """The latest values derived from the parameters, and what they were derived from."""
        self._executables: BoundedCache[Any, Executable] = BoundedCache(_EXECUTABLES_PER_PROGRAM)
        self.segments = self._split() if needs_host(graph) else []
        """If the host must act on the way, the programs to run in place of this one."""
        self.custom_instances: dict[Any, Any] | None = None
        """Where to keep users' operator objects between calls. By default each call has new ones."""
        self._observer: tuple[Observer, Sequence[Entry], dict[str, Any]] | None = None

    def observed(self, observer: Observer, inputs: Sequence[Entry] = (), /, **details: Any) -> Program:
        """The program, which will report each new executable, under the names of `inputs` or its own."""
        self._observer = (observer, inputs or [Entry(node) for node in self.graph.inputs], details)
        for segment, program in self.segments:
            if program is not None:
                program.observed(observer, segment.takes, **details)
        return self

    def report(self, specs: Sequence[Spec], training: bool, wrt: tuple[int, ...]) -> None:
        """Tell the observer, if any, that an executable was made."""
        if self._observer is not None:
            observer, inputs, details = self._observer
            observer(
                dict(zip(inputs, specs, strict=True)), training if self.reads_mode else None, wrt, details
            )

    def _split(self) -> list[tuple[Segment, Program | None]]:
        self.selected_sizes = ShapeCount(
            "Here a shape depends on data. To keep it fixed, multiply by a mask or use `where`."
        )
        steady = {Entry(self.graph.inputs[at]) for at in self.parameters}
        segments = split(self.graph, self.written)
        programs: list[tuple[Segment, Program | None]] = []
        for segment in segments:
            written = range(len(self.written)) if segment is segments[-1] else ()
            parameters = [at for at, entry in enumerate(segment.takes) if entry in steady]
            only_passes_on = not written and all(node.op is None for node in segment.graph.nodes)
            compiled = not (segment.custom or only_passes_on)
            programs.append(
                (segment, Program(segment.graph, written, parameters=parameters) if compiled else None)
            )
        return programs

    def executable(
        self,
        specs: tuple[Spec, ...],
        ctx: Context | None,
        training: bool,
        wrt: tuple[int, ...],
        numbers: Sequence[Any],
    ) -> Executable:
        """The program for these inputs. With `wrt`, one that saves what their gradients need."""
        key = (specs, ctx, training and self.reads_mode, wrt, Policy.everywhere)
        found = self._executables.get(key)
        if found is None:
            build = RecordedExecutable if wrt else Executable
            built = build(self, specs, ctx, training, wrt, len(numbers))
            found = self._executables.get(key) or self._executables.add(key, built)  # threads share one
            if found is built:
                self.report(specs, training, wrt)
            if self._shared:
                queue = _shared[built.host_node is None]
                queue.append((self._executables, key))
                if len(queue) > _SHARED_EXECUTABLES:
                    home, oldest = queue.popleft()
                    home.pop(oldest, None)
        return found

    def lower_plain(self, specs: tuple[Spec, ...], ctx: Context, training: bool) -> jax.stages.Lowered:
        """The program as JAX lowers it, without the tuned lowerings."""
        return Executable(self, specs, ctx, training, (), 0, plain=True).lower()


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


_DONATE_FROM = 1 << 16
"""Below this many bytes, writing in place costs more in guarding against Ctrl-C than it saves."""
_calls: BoundedCache[Any, tuple[Program, list[Any]]] = BoundedCache(4096)
_programs: BoundedCache[Any, Program] = BoundedCache(2048)


def operator_program(
    op: Operator, count: int, attrs: Mapping[str, Any], in_place: bool, fixed: bool = False
) -> tuple[Program, list[Any]]:
    """The one-node program for an eager call, and its runtime numbers: none, if they are `fixed`."""
    if fixed:
        return _parse_call(op, count, attrs, in_place, fixed)
    key = (op, count, in_place, type(attrs.get("scalar")), *attrs.items())
    try:
        known = _calls.get(key)
    except TypeError:  # a list among the attributes
        return _parse_call(op, count, attrs, in_place)
    if known is not None:
        return known
    call = _parse_call(op, count, attrs, in_place)
    return _calls.add(key, call) if keys_are_exact(call[1]) else call


def keys_are_exact(numbers: Sequence[Any]) -> bool:
    """0.0 and -0.0 are one key, and a huge integer equals a float that is not the same number."""
    return all(type(number) is int or 0 < abs(number) < 2**53 for number in numbers)


def _parse_call(
    op: Operator, count: int, attrs: Mapping[str, Any], in_place: bool, fixed: bool = False
) -> tuple[Program, list[Any]]:
    numbers: list[Any] = []
    given = op.parse(attrs) if fixed else with_slots(op, op.parse(attrs), numbers)
    key = (op, count, in_place, *given.items())
    program = _programs.get(key)
    if program is None:
        inputs = [variable(name) for name in check_input_count(op, given, count)]
        graph = Graph(Node(op, map(Entry, inputs), given).outputs, inputs)
        written, donate_from = ((0,), _DONATE_FROM) if in_place else ((), float("inf"))
        program = Program(graph, written, donate_from=donate_from, shared=True)
        _programs.add(key, program)
    return program, numbers
