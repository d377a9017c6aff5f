"""The user's own spans, counts and marks in a profile. While the profiler is off they record nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from gluonjax._core.text import printable
from gluonjax.profiler._recording import Note, Recording, scopes


def _instant(note: Note) -> None:
    if (recording := Recording.active) is not None:
        with recording.annotation(note):
            pass


class _Named:
    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return self.name


class Domain(_Named):
    """A heading under which tasks, frames, counters and markers are listed."""

    def new_task(self, name: str) -> Task:
        return Task(self, name)

    def new_frame(self, name: str) -> Frame:
        return Frame(self, name)

    def new_counter(self, name: str, value: int | None = None) -> Counter:
        return Counter(self, name, value)

    def new_marker(self, name: str) -> Marker:
        return Marker(self, name)


class _Span(_Named):
    def __init__(self, category: str, name: str) -> None:
        super().__init__(name)
        self._category, self._open = category, ExitStack()

    def start(self) -> None:
        if (recording := Recording.active) is not None:
            self._open.enter_context(recording.annotation(Note(self.name, self._category, {})))

    def stop(self) -> None:
        self._open.close()


class Task(_Span):
    """A piece of work from `start` to `stop`. Tasks may overlap."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(domain.name, name)


class Frame(Task):
    """A span that recurs, such as one batch."""


class Event(_Span):
    """A span that belongs to no domain."""

    def __init__(self, name: str) -> None:
        super().__init__("event", name)


class Counter(_Named):
    """A number whose changes are drawn over time."""

    def __init__(self, domain: Domain, name: str, value: int | None = None) -> None:
        super().__init__(name)
        self._domain, self._value = domain, 0
        if value is not None:
            self.set_value(value)

    def set_value(self, value: int) -> None:
        self._value = int(value)
        _instant(Note(self.name, self._domain.name, {"ph": "C", "args": {printable(self.name): self._value}}))

    def increment(self, delta: int = 1) -> None:
        self.set_value(self._value + delta)

    def decrement(self, delta: int = 1) -> None:
        self.set_value(self._value - delta)

    def __iadd__(self, delta: int) -> Self:
        self.increment(delta)
        return self

    def __isub__(self, delta: int) -> Self:
        self.decrement(delta)
        return self


class Marker(_Named):
    """An instant."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name)
        self.domain = domain

    def mark(self, scope: str = "process") -> None:
        """`scope` is how far the mark is drawn: global, process, thread, task or marker."""
        reach = {"global": "g", "process": "p", "thread": "t", "task": "t", "marker": "t"}
        if scope not in reach:
            raise ValueError(f"A marker's scope is one of {', '.join(reach)}, not {scope!r}.")
        _instant(Note(self.name, self.domain.name, {"ph": "i", "s": reach[scope]}))


@contextmanager
def scope(name: str = "<unk>:", append_mode: bool = True) -> Iterator[Any]:
    """A span that also labels the calls within it. With `append_mode`, after the enclosing scope's name."""
    outer = scopes.name
    scopes.name = (outer if append_mode else "") + name.removesuffix(":") + ":"
    span = _Span("scope", scopes.name)
    try:
        span.start()
        yield
    finally:
        span.stop()
        scopes.name = outer
