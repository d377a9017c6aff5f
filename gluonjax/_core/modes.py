"""What the current thread is doing: recording, training, tracing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Modes(threading.local):
    recording: bool = False
    training: bool = False
    trace: Any = None
    """The trace that is collecting operations into a graph, if any."""
    block: Any = None
    """The innermost block being called, which errors name."""


modes = _Modes()


@contextmanager
def off_the_record() -> Iterator[None]:
    """Run on real values, unseen by the tape and by any trace in progress."""
    saved = modes.recording, modes.trace
    modes.recording, modes.trace = False, None
    try:
        yield
    finally:
        modes.recording, modes.trace = saved


@contextmanager
def using_modes(recording: bool, training: bool) -> Iterator[None]:
    saved = modes.recording, modes.training
    modes.recording, modes.training = recording, training
    try:
        yield
    finally:
        modes.recording, modes.training = saved
