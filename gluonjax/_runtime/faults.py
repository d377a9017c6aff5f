"""Errors that only the values of a call can show, such as a bad index. They are raised when a result is read.

The call's results carry its `Fault`, and so does all that is computed from them. A program that would write
after a failed check writes nothing, and its thread then owes the error to the next read of any array.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gluonjax._compiler.watch import Check
from gluonjax._core.context import Context, device_of, platform_of
from gluonjax._core.errors import MXNetError, current_origin, located
from gluonjax._execution.kernel import HOST, Kernel

_FEW = 4
"""Up to this many faults are passed on without a look at how their checks came out."""


class Fault:
    """The checks of one call, which may yet turn out to have failed."""

    __slots__ = ("_checks", "_found", "_on_host", "_origin", "ctx", "flag", "owed")

    def __init__(self, flag: Any, checks: Sequence[Check], on_host: Any, ctx: Context | None) -> None:
        self.ctx = ctx
        """Where the flag is, or None if that is on a mesh."""
        self.flag, self._checks, self._origin = flag, checks, current_origin()
        self._on_host = on_host
        self._found: list[float] | None = flag.tolist() if isinstance(flag, np.ndarray) else None
        self.owed = False
        """Whether a write was made to depend on it."""
        _unraised.faults = [*_pruned(_unraised.faults), self]

    def local_flag(self) -> Any:
        return self.flag.addressable_data(0) if self.ctx is None else self.flag

    def _report(self) -> list[float]:
        readable = self.local_flag() if self._on_host is None else self._on_host
        found = self._found = self._found or np.asarray(readable).tolist()
        return found

    def failed(self) -> bool:
        """Waits for the call."""
        return self._report()[0] != 0

    def is_settled(self) -> bool:
        return self._found is not None or self.flag.is_ready()

    def error(self) -> MXNetError:
        number, value = self._report()
        check = self._checks[int(number) - 1]
        problem = check.requirement.problem.format(f"{value:.8g}")
        message = located(f"{check.operator}: {problem}", check.origin or self._origin)
        if check.origin is not None and check.origin[1:4] != self._origin[1:4]:
            message += f"\n  called at {self._origin.place()}"
        skipped = "\nThe update that depended on it was not made." if self.owed else ""
        return check.requirement.error(message + skipped)


Faults = tuple[Fault, ...]


class _Unraised(threading.local):
    faults: Sequence[Fault] = ()


_unraised = _Unraised()


def _pruned(faults: Iterable[Fault]) -> list[Fault]:
    """Without those known to be fine. Of those known to have failed, the first of each kind is enough."""
    kept, failures = [], set()
    for fault in faults:
        if not fault.is_settled():
            kept.append(fault)
        elif fault.failed() and fault.owed not in failures:
            failures.add(fault.owed)
            kept.append(fault)
    return kept


def joined(first: Faults, second: Faults) -> Faults:
    """One always remains, so that whether a program is guarded does not depend on the clock."""
    if not first or not second or first == second:
        return first or second
    *older, last = dict.fromkeys(first + second)
    return (*(older if len(older) < _FEW else _pruned(older)), last)


def raise_any(faults: Iterable[Fault]) -> None:
    """Wait for these calls, and raise the error of the first that failed."""
    for fault in faults:
        if fault.failed():
            # A loop may have failed many times by now, and one error stands for them all.
            _unraised.faults = [each for each in _unraised.faults if not each.failed()]
            raise fault.error()


def raise_for_read(faults: Faults, waits: bool) -> None:
    """Before the host reads an array that carries these. Unless it `waits`, no accelerator is asked."""
    if faults or _unraised.faults:
        owed = [each for each in _unraised.faults if each.owed]
        raise_any([*faults, *(each for each in owed if waits or faults or _is_on_cpu(each))])


def _is_on_cpu(fault: Fault) -> bool:
    return fault.ctx is not None and platform_of(fault.ctx) == "cpu"


def raise_unraised() -> None:
    raise_any(_unraised.faults)


def owe(faults: Faults) -> None:
    for fault in faults:
        fault.owed = True
        if fault not in _unraised.faults:
            _unraised.faults = [*_unraised.faults, fault]


def flag_of(faults: Faults, kernel: Kernel) -> Any:
    """A flag where the kernel wants it, which is not zero if any of theirs is not."""
    if kernel.place is HOST:
        return np.array([any(each.failed() for each in faults), 0], "float32")
    ctx = kernel.ctx
    flags = [
        each.flag if each.ctx == ctx else jax.device_put(each.local_flag(), device_of(ctx)) for each in faults
    ]
    if len(flags) == 1:
        return flags[0]
    with jax.ensure_compile_time_eval():
        return functools.reduce(jnp.add, flags)
