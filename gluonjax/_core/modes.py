"""What the current thread is doing: recording, training, tracing."""

import io
import operator
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from gluonjax._core.settings import Engine


class _Modes(threading.local):
    def __init__(self) -> None:
        self.recording = self.training = False
        self.trace: Any = None
        """The trace that is collecting operations into a graph, if any."""
        self.block: Any = None
        """The innermost block being called, which errors name."""
        self.debugs_nans = False
        self.engine: Engine | None = None
        """The engine for this thread's calls, unless the settings name one. A `ModeScope` restores it."""


modes = _Modes()


class ModeScope(io.IOBase):
    """A `with` block that sets the modes that are not None, and that Ctrl-C cannot leave half left.

    Python may raise KeyboardInterrupt on entering any function written in Python, an `__exit__` too.
    IOBase's is written in C and only calls `close`, which here is made of C functions as well.
    """

    closed = True  # or collecting a scope would close it

    def __init__(self, recording: bool | None, training: bool | None, traces: bool = True) -> None:
        self._recording, self._training, self._traces = recording, training, traces
        self._exits: list[Callable[[], None]] = []
        self.close = map(operator.call, iter(self._exits.pop, None)).__next__  # type: ignore[method-assign]

    def __enter__(self) -> Any:
        own = modes.__dict__
        recording = modes.recording if self._recording is None else self._recording
        training = modes.training if self._training is None else self._training
        trace = modes.trace if self._traces else None
        self._exits.append(self._way_back(partial(own.update, own.copy())))
        modes.recording, modes.training, modes.trace = recording, training, trace

    def _way_back(self, restore: Callable[[], None]) -> Callable[[], None]:
        return restore


def off_the_record() -> ModeScope:
    """Run on real values, unseen by the tape and by any trace in progress."""
    return ModeScope(False, None, traces=False)


def stay_in_numpy() -> None:
    """For a worker thread. When XLA took over would otherwise depend on how the threads interleave."""
    modes.engine = Engine.NUMPY


def using_modes(recording: bool, training: bool) -> ModeScope:
    return ModeScope(recording, training)
