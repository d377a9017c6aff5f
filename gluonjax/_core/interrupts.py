"""Holding Ctrl-C and other signals back while work that must be whole is half done."""

import _signal  # type: ignore[import-not-found, unused-ignore]
import signal
import threading
import time
from signal import SIGINT, default_int_handler
from types import FrameType
from typing import Any

_PATIENCE_SECONDS = 1.0
"""Once a Ctrl-C has waited this long, another is not held: the user's code may never return."""
_NAMES = ("SIGTERM", "SIGHUP", "SIGALRM", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGQUIT", "SIGBREAK")
_OTHERS = tuple(int(getattr(signal, name)) for name in _NAMES if hasattr(signal, name))
"""The signals by which schedulers and timers stop a job. A handler may save the weights, or exit."""


class _Hold(threading.local):
    """In a `with held` block, SIGINT waits for the end of the outermost such block, or for `give_way`.

    The other signals that have a handler in Python wait for the end, where the handler sees whole steps.

    It uses `_signal`, whose functions `signal` wraps at several times their cost. Python runs handlers on
    the main thread only, and can put back only its own.
    """

    committed = False
    """Whether something that cannot be undone has begun, so that only the end is a place to stop."""
    _depth = 0
    _handler: Any = None
    _arrived: tuple[float, FrameType | None] | None = None

    def __init__(self) -> None:
        self._on_main_thread = threading.current_thread() is threading.main_thread()
        self._others: dict[int, Any] = {}
        self._waiting: dict[int, tuple[float, FrameType | None]] = {}

    def __enter__(self) -> None:
        if not self._depth and self._on_main_thread:
            handler = _signal.getsignal(SIGINT)
            if callable(handler) and handler is not _note:
                self._arrived, self._handler = None, handler
                _signal.signal(SIGINT, _note)
            if any(map(callable, map(_signal.getsignal, _OTHERS))):
                self._hold_others()
        self._depth += 1

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        if self._depth:
            return
        self.committed = False
        try:
            if self._others:
                self._release_others()
        finally:
            self._release_interrupt()

    def _hold_others(self) -> None:
        for number in _OTHERS:
            if callable(handler := _signal.getsignal(number)) and handler is not _note_other:
                self._others[number] = handler
                _signal.signal(number, _note_other)

    def _release_others(self) -> None:
        for number, handler in list(self._others.items()):
            if (newer := _signal.signal(number, handler)) is not _note_other:
                _signal.signal(number, newer)
        handlers, waiting, self._others, self._waiting = self._others, self._waiting, {}, {}
        for number, (_, frame) in waiting.items():
            handlers[number](number, frame)

    def _release_interrupt(self) -> None:
        if (handler := self._handler) is not None:
            if (newer := _signal.signal(SIGINT, handler)) is not _note:
                _signal.signal(SIGINT, newer)  # the block has set one, as a debugger does
            arrived, self._arrived, self._handler = self._arrived, None, None
            if arrived is not None:
                handler(SIGINT, arrived[1])

    def give_way(self) -> None:
        """Handle a waiting Ctrl-C here, where an exception does no harm."""
        if self._arrived is not None and self._handler is not None and not self.committed:
            (_, frame), self._arrived = self._arrived, None
            self._handler(SIGINT, frame)


held = _Hold()


def _note(number: int, frame: FrameType | None) -> None:
    if held._handler is None:  # someone saved this handler within a block, and has put it back outside
        default_int_handler(number, frame)
    elif held._arrived is None:
        held._arrived = (time.monotonic(), frame)
    elif frame is not None and frame.f_globals is globals():
        pass  # a block is being entered or left
    elif time.monotonic() - held._arrived[0] > _PATIENCE_SECONDS:
        held._arrived = None
        held._handler(number, frame)


def _note_other(number: int, frame: FrameType | None) -> None:
    first, _ = held._waiting.setdefault(number, (time.monotonic(), frame))
    is_overdue = time.monotonic() - first > _PATIENCE_SECONDS and not held.committed
    if (is_overdue or not held._depth) and number in held._others:
        del held._waiting[number]
        held._others[number](number, frame)
