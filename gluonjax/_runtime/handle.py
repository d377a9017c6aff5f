"""Handles: what the user holds. NDArray and Symbol are its subclasses."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.spec import Spec
from gluonjax._runtime.cell import SYMBOLIC, Cell, zeros_cell
from gluonjax._runtime.recovery import were_replaced

if TYPE_CHECKING:
    from gluonjax._runtime.views import View


NUMPY = "numpy"
"""The flavour of `mx.np`'s arrays and symbols. That of `nd` and `sym` is None."""
NUMPY_KINDS: dict[bool, Any] = {}


def numpy_kind(builds_graphs: bool) -> Any:
    """`mx.np`'s symbol class or its array class. They enter themselves when that is first imported."""
    if len(NUMPY_KINDS) < 2:
        importlib.import_module("gluonjax.numpy")
    return NUMPY_KINDS[builds_graphs]


class Leaf:
    """Marks an array whose gradient `backward` stores."""

    __slots__ = ("accumulated", "fresh", "grad", "req")

    def __init__(self, grad: Handle | None, req: str) -> None:
        if req not in ("write", "add", "null"):
            raise KeyError(f"grad_req must be 'write', 'add' or 'null', not {req!r}.")
        self.grad = grad
        self.req = req
        self.fresh = False
        """Whether `backward` has stored a gradient since the last optimizer step."""
        self.accumulated = (-1, 0)
        """A version of a row-sparse buffer that gradients were added to, and a bound on its rows."""


class Handle:
    """A cell, or a view of part of one, and where its value came from for differentiation."""

    __slots__ = ("__weakref__", "_cell", "_source", "_view")
    _cell: Cell
    _view: View | None
    _source: Any
    """None, a `Leaf`, or a step of the tape with the number of one of its outputs."""
    _builds_graphs: ClassVar[bool] = False
    """Whether operations give graph nodes even outside a trace."""
    _flavour: ClassVar[str | None] = None

    @classmethod
    def _wrap(cls, cell: Cell, source: Any = None) -> Self:
        handle = object.__new__(cls)
        handle._cell, handle._view, handle._source = cell, None, source
        return handle

    @classmethod
    def _zeros(cls, spec: Spec) -> Self:
        return cls._wrap(zeros_cell(spec.shape, spec.dtype, spec.ctx, spec.stype))

    @classmethod
    def _alias(cls, other: Handle) -> Self:
        """A handle of this class on the same storage, with the same history."""
        handle = cls._wrap(other._cell, other._source)
        handle._view = other._view and other._view.copy()
        return handle

    def _as_kind(self, kind: Any) -> Any:
        return kind._alias(self)

    def as_np_ndarray(self) -> Any:
        """The same memory and history, with the rules of `mx.np`."""
        if self._cell.spec.sparse is not None:
            raise TypeError(located("mx.np has no sparse arrays. Convert with tostype('default') first."))
        return self._as_kind(numpy_kind(self._builds_graphs))


def in_flavour(value: Any, flavour: str | None) -> Any:
    """`value`, with the rules of `mx.np` if that is the flavour and it is a dense array."""
    converts = flavour and isinstance(value, Handle) and value._cell.spec.sparse is None
    return value.as_np_ndarray() if converts else value


def cell_of(handle: Handle) -> Cell:
    """The cell with exactly the handle's current value."""
    return handle._cell if handle._view is None else handle._view.read(handle)


def spec_of(handle: Handle) -> Spec:
    return handle._cell.spec if handle._view is None else handle._view.spec


def is_symbolic(handle: Handle) -> bool:
    return handle._cell.spec is SYMBOLIC


def active_trace() -> Any:
    """The trace that a traced array belongs to."""
    if modes.trace is None:
        raise MXNetError(
            located(
                "This array stood for a value while a block or a step was being traced, and has "
                "none of its own. Return it from the traced function instead of keeping it."
            )
        )
    return modes.trace


def shape_of(handle: Handle) -> Any:
    """The shape, or what a trace knows of it, without tying the trace to it."""
    if is_symbolic(handle):
        return active_trace().fact(handle).shape
    return spec_of(handle).shape


def to_numpy(handle: Handle) -> np.ndarray:
    """A dense copy of the value."""
    cell = _readable(handle)
    version = cell.version
    try:
        return cell.download()
    except MXNetError:
        raise
    except RuntimeError:  # another thread's step may have taken the value's memory
        if were_replaced([cell], [cell.value]) or cell.version != version:
            return to_numpy(handle)
        raise


def stored_parts(handle: Handle) -> tuple[np.ndarray, ...]:
    """Copies of a sparse array's indices and values."""
    return _readable(handle).value.stored()


def _readable(handle: Handle) -> Cell:
    trace = modes.trace
    if is_symbolic(handle) or (trace is not None and trace.takes_arrays):
        active_trace()
        raise MXNetError(
            located(
                "An array's value cannot be read (by asnumpy, asscalar, print or `if`) while a "
                "step or a block is being traced for compilation. Return the array and read it "
                "outside, or choose between values with `where`."
            )
        )
    return cell_of(handle)
