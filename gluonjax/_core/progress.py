"""A line on standard error for work that takes long, shown only if a person is there to see it."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gluonjax._core.text import printable

QUIET_SECONDS = 2.0
"""Work that ends sooner shows nothing."""
_TICK_SECONDS = 1.0
_WIDTH = 79


def is_watched() -> bool:
    """Whether a person sees standard error: on a terminal, or in a notebook."""
    if os.environ.get("GLUONJAX_PROGRESS") == "0":
        return False
    with suppress(AttributeError, ValueError):  # there is no stream, or it is closed
        return type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty()
    return False


class StatusLine:
    """One line that is written over."""

    def __init__(self) -> None:
        self.width = 0
        """That of the longest text so far."""

    def show(self, text: str, end: str = "") -> None:
        text = printable(text, _WIDTH)
        self.width = max(self.width, len(text))
        with suppress(OSError, ValueError):  # a terminal that has gone must not stop the work
            print(f"\r{text:{self.width}}", end=end, file=sys.stderr, flush=True)


class _Clock:
    """One thread counts the seconds of all work in progress, and ends when it finds none."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.work: dict[StatusLine, tuple[str, float]] = {}
        self._thread: threading.Thread | None = None

    def add(self, line: StatusLine, subject: str, start: float) -> None:
        with self.lock:
            self.work[line] = (subject, start)
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._count, name="gluonjax-progress", daemon=True)
                self._thread.start()

    def _count(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            with self.lock:
                if not self.work:
                    self._thread = None
                    return
                line, (subject, start) = next(iter(self.work.items()))
                if (seconds := time.monotonic() - start) >= QUIET_SECONDS:
                    line.show(f"Compiling {subject}: {seconds:.0f} s")


_clock = _Clock()
if hasattr(os, "register_at_fork"):  # a child has no such thread, and must not wait for its lock
    os.register_at_fork(after_in_child=lambda: globals().update(_clock=_Clock()))


@contextmanager
def compiling(subject: str) -> Iterator[None]:
    """Count the seconds of a compilation, if it turns out long."""
    if not is_watched():
        yield
        return
    line, start, outcome = StatusLine(), time.monotonic(), "Stopped compiling {} after {:.1f} s"
    try:
        _clock.add(line, subject, start)
        yield
        outcome = "Compiled {} in {:.1f} s"
    finally:
        with _clock.lock:
            _clock.work.pop(line, None)
            if line.width:
                line.show(outcome.format(subject, time.monotonic() - start), end="\n")
