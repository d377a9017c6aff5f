"""Views: handles on a contiguous part of another array's cell."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes, off_the_record, using_modes
from gluonjax._core.spec import Shape, Spec
from gluonjax._ops import OPERATORS
from gluonjax._runtime.cell import SYMBOLIC, Cell
from gluonjax._runtime.dispatch import Kind, invoke, is_traced
from gluonjax._runtime.handle import Handle, Leaf, active_trace, is_symbolic
from gluonjax._runtime.steps import live_source

_READ, _WRITE = OPERATORS["_window"], OPERATORS["_window_assign"]


def _is_recorded(handle: Handle) -> bool:
    """One trace serves calls that are recorded and calls that are not, so there only a pause counts."""
    trace = modes.trace
    return modes.recording if trace is None or not is_symbolic(handle) else trace.recording is not False


class Window:
    """A `View`: an offset and a shape in a cell. The elements are copied out when used, once per write."""

    __slots__ = ("_snapshot", "base", "follows_base", "offset", "shape", "spec", "version")

    def __init__(self, of: Handle, offset: int, shape: Shape) -> None:
        whole, outer = of._cell.spec, of._view
        self.offset: int = offset + (outer.offset if outer else 0)
        self.shape = shape
        self.spec = whole if whole is SYMBOLIC else Spec(shape, whole.dtype, whole.ctx)
        self.base: Handle | None = outer.base if outer else of
        self.follows_base: bool = _is_recorded(of) and (outer is None or outer.follows_base)
        self._snapshot = of._cell
        self.version = -1

    def _whole(self, handle: Handle, with_history: bool) -> Handle:
        if is_symbolic(handle):
            active_trace().note_shape_read(handle)  # the offset holds for this shape only
            if modes.trace.has_open_sizes:
                problem = "The block reads a shape, to place a view of an array that is written"
                raise MXNetError(located(f"{problem}. Assign to the array itself, as in `y[0] += 1`."))
        source = self.base._source if self.base is not None and with_history else None
        return Handle._wrap(handle._cell, source)

    def read(self, handle: Handle) -> Cell:
        if self.version != handle._cell.version:
            whole = self._whole(handle, self.follows_base)
            # A recorded write to the base is part of the view's history, whenever that is read.
            recorded = type(live_source(whole)) is tuple or (modes.recording and self.follows_base)
            pausing = modes.trace.pausing(not self.follows_base) if is_symbolic(handle) else nullcontext()
            with using_modes(recorded, modes.training), pausing:
                (part,) = invoke(_READ, [whole], {"offset": self.offset, "shape": self.shape}, Handle)
            self._snapshot, self.version = part._cell, handle._cell.version
            if recorded and type(handle._source) is not Leaf:
                handle._source = part._source
        return self._snapshot

    def write(self, handle: Handle, cell: Cell, source: Any, tracked: bool) -> None:
        whole = self._whole(handle, tracked)
        inputs = [whole, Handle._wrap(cell, source)]
        if tracked:
            invoke(_WRITE, inputs, {"offset": self.offset}, in_place=True)
            if self.base is not None and modes.recording:
                self.base._record_write(whole._source)
        else:
            with off_the_record():
                invoke(_WRITE, inputs, {"offset": self.offset}, in_place=True)
        self._snapshot, self.version = cell, handle._cell.version


def view(of: Handle, offset: int, shape: Shape, kind: type[Kind], value: Handle | None = None) -> Kind:
    """A handle on part of `of`. `value` is what it shows now, if the caller has worked that out."""
    handle = kind._wrap(of._cell)
    handle._view = window = Window(of, offset, shape)
    if value is None and modes.recording and live_source(of) is not None:
        (value,) = invoke(_READ, [of], {"offset": offset, "shape": shape})
    if value is not None:
        window._snapshot, window.version = value._cell, of._cell.version
        handle._source = value._source
    return handle


def detached(handle: Handle, kind: type[Kind]) -> Kind:
    """A handle on the same storage that has no history."""
    if is_traced(handle):
        alias = active_trace().detached(handle, kind)
    else:
        alias = kind._alias(handle)
        alias._source = None
    if alias._view is not None:  # it starts a history, which its own views share
        alias._view.base, alias._view.follows_base = Handle._wrap(alias._cell), _is_recorded(alias)
    return alias
