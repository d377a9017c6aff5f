"""Guards: a trace holds only for the same readings of what its code has read."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from gluonjax._core.cache import BoundedCache
from gluonjax._core.context import Context
from gluonjax._core.modes import modes
from gluonjax._core.nest import Nest
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._tracing.readings import Readings
from gluonjax._tracing.traced import Traced

Kept = TypeVar("Kept")
LIMIT = 128
_STATES = 16
"""How many traces are kept that differ only in the Python state that they read."""


def _shapes(arrays: Sequence[Handle], ctx: Context) -> Any:
    return tuple([spec_of(each).shape for each in arrays])


_READINGS: dict[str, Callable[[Sequence[Handle], Context], Any]] = {
    "shape": _shapes,
    "which slices are views": _shapes,
    "rank": lambda arrays, ctx: tuple([len(spec_of(each).shape) for each in arrays]),
    "dtype": lambda arrays, ctx: tuple([spec_of(each).dtype for each in arrays]),
    "context": lambda arrays, ctx: ctx,
    "training": lambda arrays, ctx: modes.training,
    "recording": lambda arrays, ctx: modes.recording,
}


class Guarded(Generic[Kept]):
    """Keeps one trace for each nest of arguments, and for each value of what that trace read."""

    def __init__(self) -> None:
        self._guards: BoundedCache[Any, tuple[str, ...]] = BoundedCache(LIMIT)
        self._traces: BoundedCache[Any, list[tuple[Readings, Kept]]] = BoundedCache(LIMIT)

    def _key(self, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Any:
        guards = self._guards.get(nest) or ()
        return (nest, guards, *[_READINGS[name](arrays, ctx) for name in guards])

    def find(self, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Kept | None:
        try:
            known = self._traces.get(self._key(nest, arrays, ctx))
        except TypeError:
            raise ValueError(
                "The arguments of a hybridized block or a compiled step must be NDArrays, numbers, "
                "strings or None, or lists, tuples, dicts and dataclasses of them. Convert a NumPy "
                "array with nd.array()."
            ) from None
        for readings, kept in known or ():
            if readings.changed() is None:
                if known and readings is not known[0][0]:  # the next call most likely wants it again
                    known[:] = sorted(known, key=lambda pair: pair[0] is not readings)
                return kept
        return None

    def change(self, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> str | None:
        """What has changed in Python since the latest trace for such arguments, if there is one."""
        known = self._traces.get(self._key(nest, arrays, ctx))
        return known[0][0].changed() if known else None

    def add(self, nest: Nest, arrays: Sequence[Handle], ctx: Context, traced: Traced, kept: Kept) -> Kept:
        self._guards.add(nest, tuple(sorted(traced.guards.union(self._guards.get(nest) or ()))))
        key = self._key(nest, arrays, ctx)
        self._traces.add(key, [(traced.readings, kept), *(self._traces.get(key) or ())][:_STATES])
        return kept
