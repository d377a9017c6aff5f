"""A table that cannot grow without bound."""

import atexit
import itertools
from typing import Any, Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")
_moments = itertools.count()


class BoundedCache(Generic[Key, Value]):
    """When it is full, it forgets the entries that were used least recently. Threads may share it."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._entries: dict[Key, list[Any]] = {}
        """Each value, and the moment of its latest use."""

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: Key) -> Value | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        entry[1] = next(_moments)
        return entry[0]

    def add(self, key: Key, value: Value) -> Value:
        self._make_room()
        self._entries[key] = [value, next(_moments)]
        return value

    def setdefault(self, key: Key, value: Value) -> Value:
        """Of threads that add a key together, all get the first one's value."""
        self._make_room()
        return self._entries.setdefault(key, [value, next(_moments)])[0]

    def _make_room(self) -> None:
        if len(self._entries) >= self._limit:
            by_age = sorted(self._entries.copy().items(), key=lambda item: item[1][1])
            for idle, _ in by_age[: 1 + self._limit // 16]:
                self._entries.pop(idle, None)

    def clear(self) -> None:
        self._entries.clear()


def lasting_cache(limit: int) -> BoundedCache[Any, Any]:
    """One for the whole process. It is emptied at exit, where the collector would walk it several times."""
    cache: BoundedCache[Any, Any] = BoundedCache(limit)
    atexit.register(cache.clear)
    return cache
