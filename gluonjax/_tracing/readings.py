"""What traced code may have read from Python, and whether it is still the same."""

import math
import numbers
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import call, is_
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from gluonjax._core.context import Context
from gluonjax._core.errors import located, user_stacklevel
from gluonjax._runtime.handle import Handle, is_symbolic, leaf_of, spec_of
from gluonjax._tracing.containers import SEQUENCES, Path, attributes
from gluonjax._tracing.reach import LONG, BlockEdits, Place, Reported, is_bundle, parts
from gluonjax._tracing.trace import capture_key

_BY_VALUE = (type(None), numbers.Number, str, bytes, range, slice, frozenset, Context, np.dtype)
_CONTAINERS = (*SEQUENCES, dict, set)
WHOLE_UP_TO = 1 << 18
"""Of a NumPy array of more bytes than this, only so many are compared, unless the trace copied it."""


def is_replaceable(value: Any) -> bool:
    """Whether another array of the same spec can take its place. One that is trained is known by identity."""
    return isinstance(value, Handle) and not is_symbolic(value) and leaf_of(value) is None


def _views(container: Any) -> list[Any]:
    return [container, container.values()] if isinstance(container, dict) else [container]


def _token(value: Any) -> Any:
    """Equal for values that traced code cannot tell apart, but for what is inside short containers."""
    kind = type(value)
    if isinstance(value, float):
        return kind, value.hex()  # so that zero keeps its sign, and NaN equals itself
    if isinstance(value, np.generic):
        return kind, value.tobytes()
    if isinstance(value, _BY_VALUE):
        return kind, value
    if is_replaceable(value):
        return kind, spec_of(value)
    if isinstance(value, np.ndarray):
        sample = value if value.nbytes <= WHOLE_UP_TO else value.flat[:: math.ceil(value.size / 256)]
        return value.shape, value.dtype, sample.tobytes(), value.nbytes > WHOLE_UP_TO and id(value)
    if isinstance(value, set) or (isinstance(value, _CONTAINERS) and len(value) > LONG):
        return kind, tuple(map(id, chain.from_iterable(_views(value))))
    if isinstance(value, _CONTAINERS):
        return kind, tuple(map(_token, value)) if isinstance(value, dict) else len(value), _identity(value)
    if is_bundle(value):
        return kind, tuple(attributes(value))
    if isinstance(value, MethodType | BuiltinMethodType):
        return value.__name__, id(value.__self__)
    return id(value)


def _identity(container: Any) -> int | None:
    """A container with attributes of its own is known by identity, since those are watched on it."""
    return id(container) if getattr(type(container), "__dictoffset__", 0) and vars(container) else None


class Reading:
    """The value that a place had before a trace."""

    def __init__(self, place: Place) -> None:
        self.place, self.value = place, place.read()
        found = list(parts(self.value))
        self.tokens = [_token(each) for _, each in found]
        self.arrays: list[tuple[Path, Handle]] = [pair for pair in found if is_replaceable(pair[1])]
        self.numpy = [each for _, each in found if isinstance(each, np.ndarray)]
        self.containers = [
            (path, each) for path, each in found if isinstance(each, _CONTAINERS) or is_bundle(each)
        ]
        self.numbers = [each for _, each in found if type(each) in (int, float)]
        self.kept = [
            each
            for _, each in found
            if not (isinstance(each, _CONTAINERS) or is_replaceable(each) or is_bundle(each))
        ]
        """The objects whose ids are among the tokens, and which must therefore stay alive."""
        for _, each in self.containers:
            if isinstance(each, dict | set) or (isinstance(each, SEQUENCES) and len(each) > LONG):
                self.kept.append(list(chain.from_iterable(_views(each)) if len(each) > LONG else each))


def _aliases(arrays: Iterable[Handle]) -> list[int]:
    """For each array, the first position at which it comes."""
    first: dict[Any, int] = {}
    return [first.setdefault(capture_key(array), at) for at, array in enumerate(arrays)]


class _Identities:
    """The objects that some places and containers hold. They are compared without a loop in Python."""

    def __init__(self, readers: list[Callable[[], Any]], views: list[Any]) -> None:
        self._readers, self._views, self._lengths = readers, views, list(map(len, views))
        self._values, self._items = list(map(call, readers)), list(chain.from_iterable(views))

    def are_the_same(self) -> bool:
        if self._readers and not all(map(is_, map(call, self._readers), self._values)):
            return False
        try:
            return not self._views or (
                list(map(len, self._views)) == self._lengths
                and all(map(is_, chain.from_iterable(self._views), self._items))
            )
        except RuntimeError:  # another thread is changing a dict
            return False


class Readings:
    """The guard on Python's state. While nothing has been assigned, it only compares identities."""

    def __init__(
        self,
        readings: Sequence[Reading] = (),
        checks: Sequence[tuple[str, Callable[[], bool]]] = (),
        only_warns: bool = False,
    ) -> None:
        """`checks` are further conditions, each after the name of what it looks at."""
        self._fixed = [(r.place, r.tokens) for r in readings if not (r.arrays or r.numpy)]
        self._loose = [(r.place, r.tokens) for r in readings if r.arrays or r.numpy]
        self._aliases = _aliases(array for each in readings for _, array in each.arrays)
        self._kept = [each.kept for each in readings]
        self._checks, self._only_warns = checks, only_warns
        self._latest: tuple[_Identities, _Identities, object] | None = None
        """When the fixed places were last right: what no block reports, what blocks do, and the edit."""

    def _is_untouched(self) -> bool:
        if self._latest is None:
            return False
        unreported, reported, edit = self._latest
        if edit is not (now := BlockEdits.latest):
            if not reported.are_the_same():
                return False
            self._latest = unreported, reported, now
        return unreported.are_the_same()

    def _changed_among_fixed(self) -> str | None:
        edit = BlockEdits.latest
        readers: tuple[list[Any], list[Any]] = [], []
        views: tuple[list[Any], list[Any]] = [], []
        for place, tokens in self._fixed:
            found = [each for _, each in parts(place.read())]
            if list(map(_token, found)) != tokens:
                return place.name
            readers[place.reported != Reported.NOTHING].append(place.read)
            for each in found:
                if isinstance(each, _CONTAINERS) and not isinstance(each, tuple):
                    # Nobody renames the keys of a built-in layer's options, and a network has many.
                    views[place.reported == Reported.ALL].extend(_views(each)[0 if place.is_users else -1 :])
        self._latest = _Identities(readers[0], views[0]), _Identities(readers[1], views[1]), edit
        return None

    def changed(self) -> str | None:
        """The name of something that is not as the trace found it, if there is any."""
        name = self._first_change()
        if name is None or not self._only_warns:
            return name
        self._fixed, self._loose, self._latest = [], [], None
        problem = f"{name} has changed, but as in MXNet this hybridized block keeps its first value"
        warnings.warn(
            located(f"{problem}. Call hybridize() again for the new one."), stacklevel=user_stacklevel()
        )
        return None

    def _first_change(self) -> str | None:
        if not self._is_untouched() and (name := self._changed_among_fixed()) is not None:
            return name
        if self._loose:
            arrays: list[Handle] = []
            for place, tokens in self._loose:
                found = [each for _, each in parts(place.read())]
                if list(map(_token, found)) != tokens:
                    return place.name
                arrays += filter(is_replaceable, found)
            if _aliases(arrays) != self._aliases:
                return "which names stand for one array"
        for name, holds in self._checks:
            if not holds():
                return name
        return None
