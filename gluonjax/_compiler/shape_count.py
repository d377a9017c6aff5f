"""Telling the user when ever new shapes keep something compiling."""

import warnings
from collections.abc import Hashable

from gluonjax._core.errors import located, user_stacklevel
from gluonjax._core.modes import modes

MANY_SHAPES = 64


class ShapeCount:
    """Counts distinct shapes, and warns once, with `advice`, when there are very many."""

    def __init__(self, advice: str) -> None:
        self._advice = advice
        self._seen: set[Hashable] = set()

    def note(self, shapes: Hashable) -> None:
        if len(self._seen) >= MANY_SHAPES:
            return
        self._seen.add(shapes)
        if len(self._seen) == MANY_SHAPES:
            subject = "A graph" if modes.block is None else "This block"
            problem = f"{subject} has compiled for {MANY_SHAPES} different shapes, and each takes time"
            warnings.warn(located(f"{problem}. {self._advice}"), stacklevel=user_stacklevel())
