"""Scopes that give new nodes and blocks their automatic names and attributes."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any, Self


class _WithCurrent(type):
    _stack: str

    @property
    def current(cls) -> Any:
        """The innermost scope of this kind on this thread."""
        return getattr(scopes, cls._stack)[-1]


class NameManager(metaclass=_WithCurrent):
    """Names things after a hint and a counter. A `with` block makes it the current one."""

    _stack = "names"

    def __init__(self) -> None:
        self._counter: dict[str, int] = {}

    def get(self, name: str | None, hint: str) -> str:
        """`name` if there is one, else `hint` with the next number."""
        if name:
            return name
        number = self._counter.get(hint, 0)
        self._counter[hint] = number + 1
        return f"{hint}{number}"

    def __enter__(self) -> Self:
        scopes.names.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        scopes.names.pop()


class Prefix(NameManager):
    """A NameManager that puts `prefix` before every name."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


def check_annotations(annotations: Mapping[str, Any]) -> None:
    for key, value in annotations.items():
        if not isinstance(value, str):
            raise ValueError(f"Attributes need to be strings, but {key} is {value!r}.")


class AttrScope(metaclass=_WithCurrent):
    """Gives the attributes `kwargs`, which are strings, to every symbol made in its `with` block."""

    _stack = "annotations"

    def __init__(self, **kwargs: str) -> None:
        check_annotations(kwargs)
        self._attr = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """This scope's attributes, overridden by `attr`."""
        return {**self._attr, **(attr or {})}

    def __enter__(self) -> Self:
        scopes.annotations.append(AttrScope(**scopes.annotations[-1].get(self._attr)))
        return self

    def __exit__(self, *exception: object) -> None:
        scopes.annotations.pop()


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.names = [NameManager()]
        self.annotations = [AttrScope()]


scopes = _Scopes()


def scoped_name(name: str | None, hint: str) -> str:
    return scopes.names[-1].get(name, hint)


def scoped_annotations(own: Mapping[str, str] | None) -> dict[str, str]:
    check_annotations(own or {})
    return scopes.annotations[-1].get(own)
