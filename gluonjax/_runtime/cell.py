"""Storage cells: the one mutable place behind an array and all its views."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from gluonjax._cluster.arrays import at_hand
from gluonjax._core.context import Context, device_of, is_accelerator, platform_of
from gluonjax._core.dtypes import is_wide
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.process import Process
from gluonjax._core.spares import SMALLEST, Shelf
from gluonjax._core.sparse import FORMATS, RowSparse, Sparse
from gluonjax._core.spec import Shape, Spec
from gluonjax._execution.kernel import DEVICE, HOST, LOST, MESH, Place
from gluonjax._runtime import handover
from gluonjax._runtime.faults import Faults, raise_for_read

SYMBOLIC: Any = type("Symbolic", (), {"stype": "default", "sparse": None})()
"""The spec of a cell that holds a graph entry in place of a value."""

RELOAD = (
    "If it is a parameter or an optimizer's state, reload it: call load_parameters (or set_data, or "
    "initialize with force_reinit=True), and then load_states or make a new Trainer."
)

_versions = itertools.count()
_LARGE_BYTES = 1 << 26
_HAND_OVER_BYTES = 1 << 25
"""The allocator maps a larger array on its own, and so gives back at once what the array sheds."""


class Lease:
    """While one is alive, the value that it was taken on is not overwritten."""

    __slots__ = ("__weakref__",)


class Cell:
    """Holds a value, and says in which `place` it is. In a trace, the value is a graph entry.

    A value never changes while anything else can see it. `owned` says that no other cell, and no
    user, has it. `faults` are the checks that the value depends on.
    """

    __slots__ = ("_gathered", "_lease", "_passed", "faults", "owned", "place", "spec", "value", "version")
    _gathered: Any
    """For a value on a mesh, its copy on the cell's own device, once that has been asked for."""
    _passed: int
    """The version of the value that `for_one_call` has last given."""

    def __init__(
        self, value: Any, spec: Spec, place: Place = DEVICE, owned: bool = True, faults: Faults = ()
    ) -> None:
        self.value = value
        self.spec = spec
        self.place = place
        self.owned = owned
        self.faults = faults
        self.version = next(_versions)
        """Different after every write, and from every other cell's."""
        self._lease: weakref.ref[Lease] | None = None

    def write(self, value: Any, spec: Spec, place: Place = DEVICE, owned: bool = True) -> None:
        self.adopt(Cell(value, spec, place, owned))

    def adopt(self, other: Cell) -> None:
        """Take over the value of a cell that will not be used again."""
        # No call comes between the stores, so neither Ctrl-C nor another thread does.
        new = other.value, other.spec, other.place, other.owned, next(_versions), other._lease, other.faults
        self.value, self.spec, self.place, self.owned, self.version, self._lease, self.faults = new
        self._gathered = None

    def move(self, value: Any, place: Place) -> None:
        """Keep the same elements in another place."""
        self.value, self.place, self._gathered = value, place, None

    def check_intact(self) -> None:
        if self.place is LOST:  # then `value` says why
            problem = "This array's value was lost, because a call that was updating it in place failed"
            raise MXNetError(located(f"{problem} ({self.value}). {RELOAD}"))

    def share(self, ctx: Context | None = None) -> Cell:
        """A new cell with the same value, on `ctx`. Nothing is copied unless the device differs."""
        self.check_intact()
        spec = self.spec if ctx is None else self.spec.on(ctx)
        if self.place is DEVICE and spec is not self.spec and device_of(spec.ctx) != device_of(self.spec.ctx):
            return Cell(_place(self.value, spec), spec, faults=self.faults)
        self.owned = False
        return _uploading(Cell(self.value, spec, self.place, False, self.faults))

    def upload(self) -> Any:
        """The value, on its device."""
        while self.place is not DEVICE:
            self.check_intact()
            if self.place is MESH:
                if getattr(self, "_gathered", None) is None:
                    self._gathered = _place(jax.tree.map(at_hand, self.value), self.spec)
                return self._gathered
            if self.spec.nbytes > _HAND_OVER_BYTES and self._can_hand_over():
                self._hand_over()
                continue
            version, placed = self.version, _place(self.value, self.spec)
            if self.place is HOST and self.version == version:  # unless another thread was sooner
                self.value, self.place = placed, DEVICE
            if self.spec.nbytes > _LARGE_BYTES and not self.spec.sparse:
                placed.block_until_ready()  # frees the host's copy before another table is uploaded
        return self.value

    def for_one_call(self) -> Any:
        """The value, for compiled code that only reads it. It is uploaded once it comes a second time.

        On a CPU, a call takes a NumPy array in a fraction of the time of an upload, and a batch comes once.
        """
        if self.place is HOST and self.spec.nbytes <= _HAND_OVER_BYTES and not is_accelerator(self.spec.ctx):
            value = self.value
            if getattr(self, "_passed", None) != self.version:
                self._passed, self.owned = self.version, False  # XLA may read it in place, and later
                return value
        return self.upload()

    def _can_hand_over(self) -> bool:
        if platform_of(self.spec.ctx) != "cpu":
            return False
        value = self.value  # reading it turns a planned cell into a plain one
        array = value.values if isinstance(value, Sparse) else value
        return type(self) is Cell and is_on_host(array) and not handover.is_better_shared(array)

    def _hand_over(self) -> None:
        """Upload the value piece by piece. The cell lets go of it first, so that its memory can be freed."""
        Process.check_xla()
        version, spec, moving = self.version, self.spec, threading.Lock()
        with held, moving:
            array = handover.blank(spec.shape, spec.dtype, device_of(spec.ctx))
            if self.place is not HOST or self.version != version:  # another thread was sooner
                return
            # No call comes between the test and these stores, so no other thread does.
            box = [self.value.values if spec.sparse is not None else self.value]
            self.place, self.owned, self._gathered, self.__class__ = DEVICE, True, moving, _MovingCell
            del self.value
            try:
                handover.drain(box, array)
                self.value = RowSparse.whole(array) if spec.sparse else array
            except BaseException as error:
                self.value, self.place = f"{type(error).__name__} while it was moved to XLA", LOST
                raise
            finally:
                self._gathered, self.__class__ = None, Cell

    def on_host(self) -> Any:
        """The value in NumPy arrays, which show a CPU's memory in place. Its faults are not looked at."""
        place, value = self.place, self.value
        if place is HOST:
            return value
        self.check_intact()
        value = self._reachable()
        try:
            return jax.tree.map(np.asarray, value) if self.spec.sparse else np.asarray(value)
        except jax.errors.JaxRuntimeError as error:
            if is_deleted(value):
                raise
            raise _never_computed(error) from error

    def verify(self) -> None:
        """Before the host takes the value: raise the error of a check that it depends on, or that is owed."""
        self.check_intact()
        raise_for_read(self.faults, waits=self.place is not HOST)

    def readable(self) -> Any:
        """The value, for the host. It reads a mesh's parts where they are, so no device holds them all."""
        value = self.value if self.place is LOST else self._reachable()
        self.verify()
        return value

    def _reachable(self) -> Any:
        if Process.is_forked and self.place is DEVICE:  # it must not wait for threads that are gone
            if platform_of(self.spec.ctx) != "cpu":
                Process.check_xla()
            wait_for(self.value)
        return jax.tree.map(at_hand, self.value) if self.place is MESH else self.value

    def download(self) -> np.ndarray:
        """A NumPy copy of the value. A view of it would silently stop donation."""
        value = self.readable()
        try:
            return value.to_numpy() if self.spec.sparse else np.array(value, order="C")
        except jax.errors.JaxRuntimeError as error:
            raise _never_computed(error) from error

    def lease(self) -> Lease:
        known = self._lease
        lease = None if known is None else known()
        if lease is None:
            fresh = weakref.ref(lease := Lease())
            if self._lease is not known:  # another thread was sooner
                return self.lease()
            self._lease = fresh
        return lease

    def is_free(self) -> bool:
        """Whether nothing else could notice if the value were overwritten."""
        return self.owned and (self._lease is None or self._lease() is None)

    def spare(self) -> jax.Array | None:
        """The value, if it can be recycled once this cell has let go of it."""
        is_large = self.spec.nbytes >= SMALLEST and self.spec.sparse is None
        return (
            self.value
            if is_large and type(self) is Cell and self.place is DEVICE and self.is_free()
            else None
        )


class _MovingCell(Cell):
    """Its `value` is unset, and its `_gathered` is a lock, at which other threads wait for the move's end."""

    __slots__ = ()

    def _wait(self) -> None:
        if (moving := self._gathered) is not None:
            Process.check_xla()  # a forked child does not have the thread that would end the move
            with moving:
                pass

    def __getattr__(self, name: str) -> Any:
        if name != "value":
            raise AttributeError(name)
        _MovingCell._wait(self)  # by now it may be a plain cell again
        return self.value

    def adopt(self, other: Cell) -> None:
        _MovingCell._wait(self)
        Cell.adopt(self, other)

    def move(self, value: Any, place: Place) -> None:
        _MovingCell._wait(self)
        Cell.move(self, value, place)


def replace_values(cells: Sequence[Cell], values: Sequence[Any], specs: Sequence[Spec]) -> None:
    """What `Cell.write` does for each, with new values on their device."""
    for cell, value, spec, version in zip(cells, values, specs, _versions, strict=False):
        # No call comes between the stores, so no other thread does.
        cell.value, cell.spec, cell.version = value, spec, version
        cell.place, cell.owned, cell.faults = DEVICE, True, ()
        cell._lease = cell._gathered = None


def recycle(spare: jax.Array | None, ctx: Context) -> None:
    """Let a compiled program write its next gradient into what `Cell.spare` gave."""
    if spare is not None:
        Shelf.offer((spare.shape, spare.dtype, ctx), spare)


def is_deleted(value: Any) -> bool:
    return any(isinstance(leaf, jax.Array) and leaf.is_deleted() for leaf in jax.tree.leaves(value))


def is_on_host(value: Any) -> bool:
    return isinstance(value.values if isinstance(value, Sparse) else value, np.ndarray)


def copied(value: Any, spec: Spec, on_mesh: bool) -> Any:
    """A copy in the same place."""
    if not (on_mesh or is_on_host(value)):
        return _place(value, spec, copy=True)
    with jax.enable_x64(is_wide(spec.dtype)):
        return jax.tree.map(lambda array: array.copy(), value)


def _place(value: Any, spec: Spec, copy: bool = False) -> Any:
    Process.check_xla()
    # Inside a user's `jit`, even this would otherwise give a tracer.
    with held, jax.ensure_compile_time_eval(), jax.enable_x64(is_wide(spec.dtype)):
        device = device_of(spec.ctx)
        if copy or not is_on_host(value) or is_accelerator(spec.ctx):
            return jax.device_put(value, device, may_alias=False if copy else None)
        return jax.tree.map(partial(_from_host, jax.sharding.make_single_device_sharding(device)), value)


def _from_host(sharding: Any, array: np.ndarray) -> jax.Array:
    """On a CPU, `device_put` does the same in over twice the time, which counts for a small batch."""
    return jax.make_array_from_callback(array.shape, sharding, lambda _: array)


def _never_computed(error: Exception) -> MXNetError:
    """A device reports a failure only when a result is read, and then for all that followed from it."""
    summary = str(error).strip().partition("\n")[0][:200]
    return MXNetError(located(f"The computation of this array failed on its device ({summary}). {RELOAD}"))


def host_cell(value: np.ndarray | Sparse, ctx: Context) -> Cell:
    """A cell for NumPy data that no one else holds."""
    return _uploading(Cell(value, Spec.of(value, ctx), HOST))


def _uploading(cell: Cell) -> Cell:
    """A copy to an accelerator starts at once, so that it overlaps the work that is under way there."""
    if cell.place is HOST and is_accelerator(cell.spec.ctx):
        cell.upload()
    return cell


def zeros_cell(shape: Shape, dtype: np.dtype, ctx: Context, stype: str) -> Cell:
    return host_cell(
        np.zeros(shape, dtype) if stype == "default" else FORMATS[stype].empty(shape, dtype), ctx
    )


def wait_for_all() -> None:
    """Block until every array that is being computed is ready."""
    if Process.uses_xla and not Process.is_forked:
        for place in list(pending):
            wait_for(pending.pop(place, None))


def wait_for(value: Any) -> None:
    for array in jax.tree.leaves(value):
        if isinstance(array, jax.Array) and not array.is_deleted():
            if Process.is_forked and not array.is_ready():  # type: ignore[attr-defined]
                Process.check_xla()
            try:
                array.block_until_ready()
            except RuntimeError as error:
                if not array.is_deleted():  # if it is, another thread has just updated it
                    raise _never_computed(error) from error


pending: dict[Any, Any] = {}
"""The latest result on each context. A device finishes its work in order."""
