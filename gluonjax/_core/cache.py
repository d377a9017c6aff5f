"""A dictionary that cannot grow without bound."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class BoundedCache(dict[Key, Value]):
    """Forgets its oldest entries when full. A hit is a plain `dict` lookup and does no upkeep."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def add(self, key: Key, value: Value) -> Value:
        if len(self) >= self._limit:
            # `list` takes its copy atomically, whatever other threads are adding.
            for oldest in list(self)[: 1 + self._limit // 16]:
                self.pop(oldest, None)
        self[key] = value
        return value
