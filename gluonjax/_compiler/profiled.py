"""Lets a profiler see the calls of compiled programs, at no cost while none is running."""

import weakref
from collections.abc import Callable
from typing import Any

import jax

_labels: weakref.WeakKeyDictionary[Any, tuple[str, bool]] = weakref.WeakKeyDictionary()
Listener = Callable[[Any, str, bool, Callable[[], Any]], Any]
"""Takes a program, its label, whether that is an operator's name, and the call to make."""


class _Heard(jax.stages.Compiled):
    """The class of our programs while there is a listener. Callers hold them directly, for speed."""

    __slots__ = ()
    listener: Listener | None = None

    def __call__(self, *arguments: Any) -> Any:
        def call() -> Any:
            return jax.stages.Compiled.__call__(self, *arguments)

        listener = _Heard.listener
        return call() if listener is None else listener(self, *_labels[self], call)


def register(compiled: jax.stages.Compiled, label: str, is_operator: bool) -> None:
    _labels[compiled] = (label, is_operator)
    if _Heard.listener is not None:
        compiled.__class__ = _Heard


def listen(listener: Listener | None) -> None:
    _Heard.listener = listener
    for reference in _labels.keyrefs():
        if (compiled := reference()) is not None:
            compiled.__class__ = jax.stages.Compiled if listener is None else _Heard
