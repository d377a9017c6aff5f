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
    """A heading, `name`, under which tasks, frames, counters and markers are listed."""

    def new_task(self, name: str) -> Task:
        """A Task of this domain, called `name`."""
        return Task(self, name)

    def new_frame(self, name: str) -> Frame:
        """A Frame of this domain, called `name`."""
        return Frame(self, name)

    def new_counter(self, name: str, value: int | None = None) -> Counter:
        """A Counter of this domain, called `name`, which starts at `value`."""
        return Counter(self, name, value)

    def new_marker(self, name: str) -> Marker:
        """A Marker of this domain, called `name`."""
        return Marker(self, name)


class _Span(_Named):
    def __init__(self, category: str, name: str) -> None:
        super().__init__(name)
        self._category, self._open = category, ExitStack()

    def start(self) -> None:
        """Begin the span. While the profiler is off, nothing is recorded."""
        if (recording := Recording.active) is not None:
            self._open.enter_context(recording.annotation(Note(self.name, self._category, {})))

    def stop(self) -> None:
        """End the span."""
        self._open.close()


class Task(_Span):
    """A piece of work from `start` to `stop`. Tasks may overlap.

    Args:
        domain: the Domain under which it is listed.
        name: its label in the profile.
    """

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(domain.name, name)


class Frame(Task):
    """A span that recurs, such as one batch.

    Args:
        domain: the Domain under which it is listed.
        name: its label in the profile.
    """


class Event(_Span):
    """A span from `start` to `stop`, with the label `name`, that belongs to no domain."""

    def __init__(self, name: str) -> None:
        super().__init__("event", name)


class Counter(_Named):
    """A number whose changes are drawn over time.

    Args:
        domain: the Domain under which it is listed.
        name: its label in the profile.
        value: the first value to record. Without one, it counts from 0.
    """

    def __init__(self, domain: Domain, name: str, value: int | None = None) -> None:
        super().__init__(name)
        self._domain, self._value = domain, 0
        if value is not None:
            self.set_value(value)

    def set_value(self, value: int) -> None:
        """Make the count `value`, and record that."""
        self._value = int(value)
        _instant(Note(self.name, self._domain.name, {"ph": "C", "args": {printable(self.name): self._value}}))

    def increment(self, delta: int = 1) -> None:
        """Add `delta` to the count, as `+=` does."""
        self.set_value(self._value + delta)

    def decrement(self, delta: int = 1) -> None:
        """Subtract `delta` from the count, as `-=` does."""
        self.set_value(self._value - delta)

    def __iadd__(self, delta: int) -> Self:
        self.increment(delta)
        return self

    def __isub__(self, delta: int) -> Self:
        self.decrement(delta)
        return self


class Marker(_Named):
    """An instant.

    Args:
        domain: the Domain under which it is listed.
        name: its label in the profile.
    """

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
    """A `with` block that is a span called `name`, and also labels the calls within it.

    With `append_mode`, the name comes after that of the enclosing scope.
    """
    outer = scopes.name
    scopes.name = (outer if append_mode else "") + name.removesuffix(":") + ":"
    span = _Span("scope", scopes.name)
    try:
        span.start()
        yield
    finally:
        span.stop()
        scopes.name = outer
