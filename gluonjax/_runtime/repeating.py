"""Calling a program that updates weights once more, without looking at each of them in Python.

A GPU finishes a small step sooner than `Running.apply` goes through its inputs.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Generic

import jax

from gluonjax._core.modes import modes
from gluonjax._core.process import Process
from gluonjax._core.settings import current_settings
from gluonjax._execution.kernel import DEVICE, Kernel
from gluonjax._execution.program import Program
from gluonjax._execution.tiers import Tiers
from gluonjax._runtime import rng
from gluonjax._runtime.calls import program_call
from gluonjax._runtime.dispatch import CallOptions, Kind
from gluonjax._runtime.handle import Handle, Leaf, spec_of
from gluonjax._runtime.running import deliver_update, overwriting

_VALUE = attrgetter("value")
_TO_READ = attrgetter("spec", "place", "faults")
_TO_OVERWRITE = attrgetter("spec", "place", "faults", "owned", "_lease")


class Repeat(Generic[Kind]):
    """A compiled program, bound to all its inputs but those at the positions `fresh`."""

    def __init__(
        self, tiers: Tiers, kernel: Kernel, inputs: Sequence[Handle], fresh: Sequence[int], kind: type[Kind]
    ) -> None:
        self._tiers, self._kind, self._settings = tiers, kind, current_settings()
        self._fresh = [(at, spec_of(inputs[at])) for at in fresh]
        self._cells = [each._cell for at, each in enumerate(inputs) if at not in fresh]
        self._taken = [inputs[at]._cell for at in kernel.written]
        self._is_taken = set(self._taken).__contains__
        self._read = [cell for cell in self._cells if not self._is_taken(cell)]
        self._when_free = [(cell.spec, DEVICE, (), True, None) for cell in self._taken]
        self._when_sound = [(cell.spec, DEVICE, ()) for cell in self._read]

    @classmethod
    def of(
        cls, program: Program, inputs: Sequence[Handle], fresh: Sequence[int], numbers: int, kind: type[Kind]
    ) -> "Repeat[Kind] | None":
        """For a call that has just been made, in the modes that it had. Only plain calls have one."""
        given = (tuple(map(spec_of, inputs)), (), False)
        tiers = program_call(program, [0] * numbers, given, CallOptions()).tiers
        if tiers is None or (kernel := tiers.compiled()) is None:
            return None
        if kernel.derived or kernel.compacts or not kernel.donated:
            return None
        bound = [each for at, each in enumerate(inputs) if at not in fresh]
        if any(each._view for each in bound) or len({each._cell for each in bound}) < len(bound):
            return None
        repeat = cls(tiers, kernel, inputs, fresh, kind)
        return repeat if repeat.takes([inputs[at] for at in fresh]) else None

    def takes(self, arrays: Sequence[Handle]) -> bool:
        """Whether these can be the fresh inputs, in that none is trained or is written by the program."""
        return not any([type(each._source) is Leaf or self._is_taken(each._cell) for each in arrays])

    def call(self, arrays: Sequence[Handle], numbers: Sequence[float]) -> list[Kind] | None:
        """What `invoke` would give, under `held` and unrecorded. With None, it has left the call to that."""
        if (kernel := self._tiers.compiled()) is None or current_settings() is not self._settings:
            return None
        if modes.debugs_nans or jax.debug_nans.value or jax.debug_infs.value or Process.is_forked:
            return None
        cells, values = self._cells.copy(), list(map(_VALUE, self._cells))
        for (at, spec), array in zip(self._fresh, arrays, strict=True):
            cell = array._cell if array._view is None else array._view.read(array)
            if cell.spec is not spec or cell.faults:
                return None
            cells.insert(at, cell)
            values.insert(at, cell.value if cell.place is DEVICE else cell.for_one_call())
        if list(map(_TO_OVERWRITE, self._taken)) != self._when_free:
            return None
        if self._read and list(map(_TO_READ, self._read)) != self._when_sound:
            return None
        seed = rng.next_seed(kernel.ctx) if kernel.draws else None
        results = overwriting(kernel, numbers, seed, cells, values)
        return deliver_update(kernel, self._taken, results, self._kind)
