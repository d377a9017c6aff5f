"""Holding Ctrl-C back between a call that consumes its inputs and the storing of its results."""

import signal
import threading
from typing import Any


class DeferredInterrupt:
    """A SIGINT that arrives in the `with` block is handled when the block ends."""

    __slots__ = ("_arrived", "_handler")

    def __enter__(self) -> None:
        self._arrived: Any = None
        self._handler: Any = None
        # Python runs handlers on the main thread only, and can put back only its own.
        if threading.current_thread() is threading.main_thread():
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler):
                self._handler = handler
                signal.signal(signal.SIGINT, self._note)

    def _note(self, *arguments: Any) -> None:
        self._arrived = arguments

    def __exit__(self, *exception: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
            if self._arrived is not None:
                self._handler(*self._arrived)
