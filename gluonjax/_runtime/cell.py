"""Storage cells: the one mutable place behind an array and all its views."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import weakref
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gluonjax._core.context import Context, device_of, platform_of
from gluonjax._core.dtypes import is_wide
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.sparse import FORMATS, Sparse
from gluonjax._core.spec import Shape, Spec

SYMBOLIC: Any = type("Symbolic", (), {"stype": "default", "sparse": None})()
"""The spec of a cell that holds a graph entry in place of a value."""

RELOAD = (
    "If it is a parameter or an optimizer's state, reload it: call load_parameters (or set_data, or "
    "initialize with force_reinit=True), and then load_states or make a new Trainer."
)

_versions = itertools.count()
_LARGE_BYTES = 1 << 26


class Process:
    """XLA's threads do not survive a fork, so a child that called into it would wait for ever."""

    uses_xla = False
    is_forked = False

    @classmethod
    def check_xla(cls) -> None:
        if cls.is_forked:
            raise MXNetError(
                located(
                    "This operation needs XLA, which cannot run in a forked process. There, only "
                    "creation, indexing, reshaping, casts, stack, concat and the image functions work. "
                    "Compute with NumPy, or use threads (as DataLoader does) or the 'spawn' start method."
                )
            )
        cls.uses_xla = True


def _has_xla_threads() -> bool:
    """Asking JAX for its devices starts them too, and no public function tells. Linux lists them."""
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):  # the thread has just ended
            if b"XLA" in name.read_bytes():
                return True
    return False


def _before_fork() -> None:
    wait_for_all()  # so that the child can read every array
    Process.uses_xla = Process.uses_xla or _has_xla_threads()
    if Process.uses_xla and not Process.is_forked:
        with contextlib.suppress(RuntimeError):  # JAX was told to leave the CPU out
            _clients.add(jax.local_devices(backend="cpu")[0].client)


def _in_the_child() -> None:
    Process.is_forked = Process.uses_xla
    for client in _clients:  # never freed: at exit it would wait for threads that are not there
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(client))


_clients: set[Any] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_the_child)


class Lease:
    """While one is alive, the value that it was taken on is not overwritten."""

    __slots__ = ("__weakref__",)


class Cell:
    """Holds a `jax.Array`, a NumPy array that is uploaded on first use, or a graph entry.

    A value never changes while anything else can see it. `owned` says that no other cell, and no
    user, has it.
    """

    __slots__ = ("_lease", "on_host", "owned", "spec", "value", "version")

    def __init__(self, value: Any, spec: Spec, on_host: bool = False, owned: bool = True) -> None:
        self.value = value
        self.spec = spec
        self.on_host = on_host
        self.owned = owned
        self.version = next(_versions)
        """Different after every write, and from every other cell's."""
        self._lease: weakref.ref[Lease] | None = None

    def write(self, value: Any, spec: Spec, on_host: bool = False, owned: bool = True) -> None:
        # No call comes between the stores, so neither Ctrl-C nor another thread does.
        new = value, spec, on_host, owned, next(_versions), None
        self.value, self.spec, self.on_host, self.owned, self.version, self._lease = new

    def adopt(self, other: Cell) -> None:
        """Take over the value of a cell that will not be used again."""
        new = other.value, other.spec, other.on_host, other.owned, next(_versions), other._lease
        self.value, self.spec, self.on_host, self.owned, self.version, self._lease = new

    def share(self, ctx: Context | None = None) -> Cell:
        """A new cell with the same value, on `ctx`. Nothing is copied unless the device differs."""
        spec = self.spec if ctx is None else self.spec.on(ctx)
        if not self.on_host and spec is not self.spec:
            moves = device_of(spec.ctx) != device_of(self.spec.ctx)
            if moves:
                return Cell(_place(self.value, spec), spec)
        self.owned = False
        return Cell(self.value, spec, self.on_host, owned=False)

    def upload(self) -> Any:
        """The value, on its device."""
        while self.on_host:
            version, placed = self.version, _place(self.value, self.spec)
            if self.on_host and self.version == version:  # unless another thread was sooner
                self.value, self.on_host = placed, False
            if not self.spec.sparse and placed.nbytes > _LARGE_BYTES:
                placed.block_until_ready()  # frees the host's copy before another table is uploaded
        return self.value

    def readable(self) -> Any:
        """The value, unless reading it would wait for threads that a fork has left behind."""
        if Process.is_forked and not self.on_host:
            if platform_of(self.spec.ctx) != "cpu":
                Process.check_xla()
            wait_for(self.value)
        return self.value

    def download(self) -> np.ndarray:
        """A NumPy copy of the value. A view of it would silently stop donation."""
        value = self.readable()
        try:
            return value.to_numpy() if self.spec.sparse else np.array(value)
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

    def surrender(self, passed_once: bool) -> Any:
        """The value for a call that overwrites it: a copy, if anything else could notice."""
        if passed_once and self.owned and (self._lease is None or self._lease() is None):
            return self.value
        if self.on_host:
            return self.value.copy()
        return _place(self.value, self.spec, copy=True)


def _place(value: Any, spec: Spec, copy: bool = False) -> Any:
    Process.check_xla()
    # Inside a user's `jit`, even this would otherwise give a tracer.
    with held, jax.ensure_compile_time_eval(), jax.enable_x64(is_wide(spec.dtype)):
        return jax.device_put(value, device_of(spec.ctx), may_alias=False if copy else None)


def _never_computed(error: Exception) -> MXNetError:
    """A device reports a failure only when a result is read, and then for all that followed from it."""
    summary = str(error).strip().partition("\n")[0][:200]
    return MXNetError(located(f"The computation of this array failed on its device ({summary}). {RELOAD}"))


def is_large_on_cpu(spec: Spec) -> bool:
    """Whether copying such an array to XLA takes long. An accelerator may have no room for it at all."""
    return spec.nbytes > _LARGE_BYTES and platform_of(spec.ctx) == "cpu"


def host_cell(value: np.ndarray | Sparse, ctx: Context) -> Cell:
    """A cell for NumPy data that no one else holds."""
    return Cell(value, Spec.of(value, ctx), on_host=True)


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
