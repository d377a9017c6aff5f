"""Handles: what the user holds. NDArray and Symbol are its subclasses."""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Callable
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from gluonjax._core.context import platform_of
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.spec import Shape, Spec
from gluonjax._execution.kernel import HOST, LOST
from gluonjax._runtime.cell import SYMBOLIC, Cell, zeros_cell
from gluonjax._runtime.recovery import were_replaced

NUMPY = "numpy"
"""The flavour of `mx.np`'s arrays and symbols. That of `nd` and `sym` is None."""
NUMPY_KINDS: dict[bool, Any] = {}
numpy_loaders: list[Callable[[], object]] = []
"""The package puts here what imports `mx.np`, which is not loaded until it is needed."""


def numpy_kind(builds_graphs: bool) -> Any:
    """`mx.np`'s symbol class or its array class. They enter themselves when that is first imported."""
    for load in numpy_loaders if len(NUMPY_KINDS) < 2 else ():
        load()
    return NUMPY_KINDS[builds_graphs]


class View(Protocol):
    """The part of a cell that a handle shows. Reading and writing it are calls, which `views` makes."""

    offset: int
    shape: Shape
    spec: Spec
    version: int
    """That of the cell when the elements were last copied out."""
    base: Handle | None
    """The handle on the whole cell, whose history a write through this view changes."""
    follows_base: bool
    """Whether gradients flow to the base. They do not from a view made while not recording."""

    def read(self, handle: Handle) -> Cell:
        """A cell with the view's current elements."""

    def write(self, handle: Handle, cell: Cell, source: Any, tracked: bool) -> None: ...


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

    __slots__ = ("__weakref__", "_cell", "_source", "_twins", "_view")
    _cell: Cell
    _view: View | None
    _source: Any
    """None, a `Leaf`, or a step of the tape with the number of one of its outputs."""
    _twins: list[weakref.ref[Handle]]
    """This handle and its aliases in either flavour, which share the list. Unset if it never had one."""
    _mode: ClassVar[Any]
    """The `Mode` of calls outside a trace. `running` gives handles theirs, and Symbol names another."""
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
        handle._view = other._view and copy.copy(other._view)
        return handle

    def _as_kind(self, kind: Any) -> Any:
        """An alias that also shares the history of later writes."""
        twin = kind._alias(self)
        if type(self._source) is not Leaf:  # no write is recorded to an array with its own gradient
            if (twins := getattr(self, "_twins", None)) is None:
                twins = self._twins = []
                twins.append(weakref.ref(self, twins.remove))
            twins.append(weakref.ref(twin, twins.remove))
            twin._twins = twins
        return twin

    def _record_write(self, source: Any) -> None:
        """Give a new history to this handle, and to each twin that had the same one."""
        old, self._source = self._source, source
        for reference in tuple(getattr(self, "_twins", ())):
            if (twin := reference()) is not None and twin._source is old:
                twin._source = source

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
    return _readable(handle).readable().stored()


def _readable(handle: Handle) -> Cell:
    if is_symbolic(handle) or modes.trace is not None:
        return active_trace().value_of(handle)
    return cell_of(handle)


def own_spec(handle: Handle) -> Spec:
    """The spec of the whole storage, whose dtype, context and storage type a view has too."""
    return handle._cell.spec


def storage_of(handle: Handle) -> object:
    """Something that is the same for all aliases and views of one array."""
    return handle._cell


def offset_of(handle: Handle) -> int | None:
    """Where a view starts in its storage, or None if the handle is no view."""
    return None if handle._view is None else handle._view.offset


def overlap(a: Handle, b: Handle) -> bool:
    """Whether a write to one array may show in the other."""
    if a._cell is not b._cell or a._view is None or b._view is None:
        return a._cell is b._cell
    first, second = sorted((a._view, b._view), key=lambda view: view.offset)
    return first.offset + math.prod(first.shape) > second.offset


def version_of(handle: Handle) -> int:
    """A number that changes with every write, and that no other array has."""
    return handle._cell.version


def sparse_value(handle: Handle) -> Any:
    """A sparse array's `RowSparse` or `CSR` pytree, of NumPy arrays."""
    cell = _readable(handle)
    return cell.value if cell.place is HOST else cell.readable().compact()


def check_intact(handle: Handle) -> None:
    """Raise if a failed call has taken the array's memory."""
    if handle._cell.place is LOST:  # asked here, since a compiled call checks every parameter
        handle._cell.check_intact()


def leaf_of(handle: Handle) -> Leaf | None:
    """What `backward` knows of an array that has a gradient of its own."""
    source = handle._source
    return source if type(source) is Leaf else None


def mark_leaf(handle: Handle, leaf: Leaf | None) -> None:
    """Make the array the start of a history, or with None a constant."""
    handle._source = leaf


def has_history(handle: Handle) -> bool:
    """Whether the array has a gradient of its own, or was computed under `record` from one that has."""
    return handle._source is not None


def share_history(handle: Handle, other: Handle) -> None:
    """Send the gradient of `handle` to wherever that of `other` goes."""
    handle._source = other._source


def values_in_place(handle: Handle) -> np.ndarray | None:
    """A dense array's values with no copy, if the host can read its memory. Neither write nor keep them."""
    cell, view = handle._cell, handle._view
    spec = cell.spec
    if (
        spec is SYMBOLIC
        or spec.sparse is not None
        or not (cell.place is HOST or platform_of(spec.ctx) == "cpu")
    ):
        return None
    values = np.asarray(cell.readable())
    if view is None:
        return values
    return values.reshape(-1)[view.offset : view.offset + math.prod(view.shape)].reshape(view.shape)
