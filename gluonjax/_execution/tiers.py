"""The one place that chooses an engine for a call, and keeps the kernels that engines give.

On a CPU a program starts in NumPy. It moves to XLA, for one signature, in the call with which the time that
it has lost there reaches the time that compiling takes. So no program takes much over twice as long as it
would with foresight. Each engine is imported when it is first needed, and a short program needs only one.
"""

from __future__ import annotations

import gc
import itertools
import os
import threading
import weakref
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gluonjax._core import heap
from gluonjax._core.cache import BoundedCache, lasting_cache
from gluonjax._core.context import platform_of
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes
from gluonjax._core.process import Process
from gluonjax._core.settings import Engine
from gluonjax._execution import estimates
from gluonjax._execution.checking import mixes_contexts
from gluonjax._execution.kernel import DEVICE, HOST, Kernel, Signature
from gluonjax._execution.program import Program
from gluonjax._execution.xla import maps

if TYPE_CHECKING:
    from gluonjax._execution.numpy.engine import NumPyKernel

KERNELS_PER_PROGRAM, SHARED_KERNELS = 256, 4096
_SPARE_MAPS, _MAPS_PER_NODE = 2048, 8
_LARGE_TABLE_BYTES = 1 << 22
"""Copying this much takes over a millisecond."""
_moments = itertools.count()


class _Latest(threading.local):
    place = HOST
    """Where this thread's latest call ran. XLA may still be at work on it."""


_latest = _Latest()


class Tiers:
    """A program's kernels for one signature. It does not hold the program, which holds it."""

    lost_by_all = 0.0
    """While this grows, some program is on its way to XLA. Benchmarks warm up until it stops."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        ctx = signature.specs[0].ctx if signature.specs else signature.ctx
        self._on_cpu = ctx is None or platform_of(ctx) == "cpu"
        self._numpy: NumPyKernel | None = None
        self._xla: Kernel | None = None
        self._needs_xla = signature.mesh is not None
        self._is_promoted = False
        self._lost = self._loses = 0.0
        """The time lost in NumPy so far, and in each call."""
        self._fetched_table = False
        """Whether the latest call had to copy a table from XLA, to write a few of its rows."""
        self._gradients: Collection[int] = ()
        """For an optimizer's update, the inputs that it only reads."""
        self._final: list[Kernel | None] = [None, None]
        """The kernel that no count can change any more: if an input is on a device, and if none is."""
        self.last_used = next(_moments)

    def kernel(self, program: Program, on_host: Sequence[bool]) -> Kernel:
        """The kernel for this call, which is counted. `on_host` says where each input is."""
        self.last_used = next(_moments)
        kernel = self._final[all(on_host)]
        if kernel is None or modes.engine or Process.is_forked:
            kernel = self._chosen(program, on_host)
        _latest.place = kernel.place
        return kernel

    def compiled(self) -> Kernel | None:
        """XLA's kernel, if there is one, for a call that is counted."""
        self.last_used, _latest.place = next(_moments), DEVICE
        return self._xla

    def _chosen(self, program: Program, on_host: Sequence[bool]) -> Kernel:
        engine, at_home = self._required(program, all(on_host)), all(on_host)
        kernel: Kernel | None = None
        if engine is not Engine.XLA and (in_numpy := self._numpy or self._in_numpy(program)):
            if engine is Engine.NUMPY or (at_home and self._is_best_in_numpy()):
                kernel = in_numpy
            elif self._is_promoted or self._is_due(in_numpy, on_host):
                self._is_promoted = True
            else:
                return in_numpy
        kernel = kernel or self._xla or self._in_xla(program)
        if modes.engine is None:
            self._final[at_home] = kernel
        return kernel

    def _required(self, program: Program, at_home: bool) -> Engine | None:
        """The engine that this call must use if it can, or None if that is for the estimates to decide."""
        if self._needs_xla or not self._on_cpu:
            return Engine.XLA
        asked = self._signature.settings.engine or modes.engine
        # Data is cut and joined on the host until it has been uploaded, whatever is to compute with it.
        if program.is_twin and at_home and not (asked is Engine.XLA and self._signature.wrt):
            return Engine.NUMPY
        return Engine.NUMPY if Process.is_forked else asked

    def _is_best_in_numpy(self) -> bool:
        return self._loses <= 0

    def _is_due(self, kernel: NumPyKernel, on_host: Sequence[bool]) -> bool:
        """Count what this call would lose in NumPy, and say whether that has now paid for compiling."""
        specs, wrt, loses = self._signature.specs, self._signature.wrt, self._loses
        if self._passes_table_back(kernel, on_host):
            return True
        price, fetching = estimates.compiling(kernel.work, bool(wrt)), 0.0
        if not all(on_host):  # what it writes would come to the host, only to go back
            fetching = estimates.moving(specs[at] for at in kernel.written if not on_host[at])
            loses += fetching + (estimates.waiting(bool(wrt)) if _latest.place is DEVICE else 0)
        if self._gradients:  # XLA would have to fetch them for each step
            loses -= estimates.moving(specs[at] for at in self._gradients if on_host[at])
        if loses <= 0:
            return False
        self._lost += loses
        Tiers.lost_by_all += loses
        if self._lost < price:
            return False
        return fetching >= price or self._lost >= price + estimates.moving(itertools.compress(specs, on_host))

    def _passes_table_back(self, kernel: NumPyKernel, on_host: Sequence[bool]) -> bool:
        """Whether this update would take a table from XLA, only for the next step to bring it back.

        That is so if what reads the table is compiled: its gradient then comes from XLA, or the call before
        this one had to fetch the table too.
        """
        specs, before = self._signature.specs, self._fetched_table
        by_rows = [at for at in self._gradients if specs[at].sparse]
        self._fetched_table = bool(by_rows) and any(
            not on_host[at] and specs[at].nbytes > _LARGE_TABLE_BYTES for at in kernel.written
        )
        return self._fetched_table and (before or not all(on_host[at] for at in by_rows))

    def _in_numpy(self, program: Program) -> NumPyKernel | None:
        with self._preparing():
            if self._numpy is None and not self._needs_xla:
                from gluonjax._execution.numpy import engine as numpy

                kernel = numpy.prepare(program, self._signature)
                if kernel is None:
                    self._needs_xla = True
                    return None
                arrays = [*self._signature.specs, *kernel.results]
                self._loses = estimates.saved_by_xla(kernel.work, arrays)
                if program.donate_from == 0:
                    self._gradients = set(range(len(self._signature.specs))).difference(kernel.written)
                self._numpy = kernel
                program.report(self._signature, Engine.NUMPY)
            return self._numpy

    def _in_xla(self, program: Program) -> Kernel:
        Process.check_xla()
        with self._preparing():
            if (kernel := self._xla) is None:
                from gluonjax._execution import mesh
                from gluonjax._execution.xla import engine as xla

                signature = self._signature
                if (
                    self._is_promoted
                ):  # neither the compiler's threads nor XLA's can reuse what NumPy has freed
                    heap.release_free_pages()
                _make_room(_SPARE_MAPS + _MAPS_PER_NODE * sum(1 for _ in program.graph.all_nodes()))
                kernel = self._xla = (xla if signature.mesh is None else mesh).prepare(program, signature)
                _compiled.add(self)
                _tables(program)[0].add(_key(program, signature), self)
                program.report(signature, Engine.XLA, self._is_promoted)
            return kernel

    def drop_compiled(self) -> None:
        """The next call that needs the code compiles it again, so no result changes."""
        self._final, self._xla = [None, None], None

    @contextmanager
    def _preparing(self) -> Iterator[None]:
        """Of threads that make the first call together, one prepares it."""
        try:
            with _locks.setdefault(self, threading.RLock()), held:
                yield
        finally:
            _locks.pop(self, None)


_Tables = tuple[BoundedCache[Hashable, Tiers], BoundedCache[Hashable, Tiers]]
_shared: _Tables = lasting_cache(SHARED_KERNELS), lasting_cache(SHARED_KERNELS)
_compiled: weakref.WeakSet[Tiers] = weakref.WeakSet()
_locks: dict[Tiers, threading.RLock] = {}
if hasattr(os, "register_at_fork"):  # a child must not wait for a thread that it does not have
    os.register_at_fork(after_in_child=_locks.clear)


def _tables(program: Program) -> _Tables:
    """What has been compiled, and all the rest. Kept together, ever new shapes would push out hot code."""
    if program.shared:
        return _shared
    return program.memo.get(Tiers) or program.memo.setdefault(
        Tiers, (BoundedCache(KERNELS_PER_PROGRAM), BoundedCache(KERNELS_PER_PROGRAM))
    )


def _key(program: Program, signature: Signature) -> Hashable:
    return (program, signature) if program.shared else signature


def tiers_of(program: Program, signature: Signature) -> Tiers | None:
    """There are none for a program in segments, or for inputs on several contexts."""
    (compiled, others), key = _tables(program), _key(program, signature)
    if known := (compiled.get(key) if len(compiled) else None) or others.get(key):
        return known
    if signature.mesh is None and (program.segments or mixes_contexts(program.graph, signature.specs)):
        return None
    return others.setdefault(key, Tiers(signature))


def _make_room(count: int) -> None:
    """Drop the compiled code that was used longest ago, until this many memory maps are free."""
    while _compiled and not maps.are_left(count):
        by_age = sorted(_compiled, key=lambda tiers: tiers.last_used)
        for tiers in by_age[: 1 + len(by_age) // 4]:
            _compiled.discard(tiers)
            tiers.drop_compiled()
        gc.collect()
