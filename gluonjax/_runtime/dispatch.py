"""The one way to make a call. The mode says what the call means: to run it, or to add it to a graph."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

from gluonjax._core.context import Context
from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import MeshLayout, Seed
from gluonjax._execution.program import Program
from gluonjax._graph.ir import Graph
from gluonjax._ops import OPERATORS, Operator
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.faults import joined, raise_any
from gluonjax._runtime.handle import Handle, Leaf, cell_of, is_symbolic, spec_of
from gluonjax._runtime.steps import Backward, Source, Step, live_source

Kind = TypeVar("Kind", bound=Handle)
Callee: TypeAlias = Operator | Program | Backward
Arguments: TypeAlias = Mapping[str, object] | Sequence[float]
"""An operator's attributes, or a program's runtime numbers."""


class CallOptions(NamedTuple):
    in_place: bool = False
    """Whether the result is stored in the first input."""
    ctx: Context | None = None
    """Where to run if there are no inputs."""
    seed: Seed | None = None
    """The seed of an earlier call, whose random numbers are to be drawn again."""
    mesh: MeshLayout | None = None
    name: str | None = None
    """The name of the node, if one is made. No scope is applied to it."""
    annotations: Mapping[str, str] | None = None
    subgraphs: Sequence[Graph] = ()


class Mode(Protocol):
    """What a call means."""

    def apply(
        self, op: Callee, inputs: Sequence[Handle], attrs: Arguments, kind: type[Kind], options: CallOptions
    ) -> list[Kind]:
        """The outputs, as handles of this kind."""

    def assign(self, target: Handle, value: Handle) -> None: ...


_NO_ATTRS: Arguments = MappingProxyType({})
_PLAIN, _IN_PLACE = CallOptions(), CallOptions(in_place=True)


def invoke(
    op: Callee,
    inputs: Sequence[Handle],
    attrs: Arguments = _NO_ATTRS,
    kind: type[Kind] = Handle,  # type: ignore[assignment]
    *,
    in_place: bool = False,
    ctx: Context | None = None,
    options: CallOptions = _PLAIN,
) -> list[Kind]:
    """Make a call in the trace in progress, or else in the mode of `kind`.

    `in_place` and `ctx` are short for `options` that have nothing else.
    """
    mode: Mode = modes.trace or kind._mode
    if in_place or ctx is not None:
        options = _IN_PLACE if ctx is None else CallOptions(in_place, ctx)
    return mode.apply(op, inputs, attrs, kind, options)


def assign(target: Handle, value: Handle) -> None:
    """`target[:] = value`, for a value of the same shape and dtype."""
    mode: Mode = modes.trace or (value if value._builds_graphs else target)._mode
    mode.assign(target, value)


def is_trained(target: Handle) -> bool:
    """Whether the array's own gradient is wanted, or that of the array that it is a view of."""
    handles = (target, None if target._view is None else target._view.base)
    sources = (each._source for each in handles if each is not None)
    return any(type(source) is Leaf and source.req != "null" for source in sources)


def check_writable(target: Handle) -> None:
    """Refuse to overwrite, while recording, an array whose own gradient is wanted."""
    if is_trained(target):
        raise MXNetError(
            located(
                "In-place operations (+=, x[:] =, out=) on a parameter, or on an array with an "
                "attached gradient, are not supported when recording with autograd. Write "
                "`x = x + y`, or make the change under autograd.pause()."
            )
        )


def store(target: Handle, cell: Cell, source: Source = None, *, tracked: bool = True) -> None:
    """Give `target` the value of a cell that nothing else uses, and while recording its history."""
    if cell.faults and is_trained(target):
        raise_any(cell.faults)
        cell.faults = ()
    if target._view is None:
        target._cell.adopt(cell)
    else:
        target._view.write(target, cell, source, tracked)
    if tracked and modes.recording and type(target._source) is not Leaf:
        target._record_write(source)


def is_traced(*handles: Handle) -> bool:
    """Whether an operation on `handles` would become a graph node."""
    return modes.trace is not None or any(map(is_symbolic, handles))


def copy_to(handle: Handle, ctx: Context | None, kind: type[Kind]) -> Kind:
    """An independent array with the same value, on `ctx`. Gradients flow back through it."""
    if is_traced(handle):
        return invoke(OPERATORS["_copy"], [handle], kind=kind)[0]
    cell = cell_of(handle)
    copy, home = cell.share(ctx), cell.spec.ctx
    source = live_source(handle) if modes.recording else None
    if source is None:
        return kind._wrap(copy)
    return kind._wrap(copy, (Step([source], [copy.spec], SendBack(home)), 0))


def fault_carriers(arrays: Sequence[Handle]) -> list[Handle]:
    """If any of these arrays has a fault, one more input for a call, through which it gets them all."""
    faults = functools.reduce(joined, [each._cell.faults for each in arrays])
    if not faults:
        return []
    carrier = Handle._zeros(Spec((1,), FLOAT32, spec_of(arrays[0]).ctx))
    carrier._cell.faults = faults
    return [carrier]


@dataclass(frozen=True, slots=True)
class SendBack:
    """The gradient of a copy: it goes to the context that the original is on."""

    home: Context

    def __call__(self, gradients: Sequence[Handle]) -> list[Handle]:
        return [copy_to(gradients[0], self.home, Handle)]
