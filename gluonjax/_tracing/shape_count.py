"""Telling the user when ever new shapes keep a block or a step compiling, as they do on an accelerator."""

import warnings
from collections.abc import Hashable

from gluonjax._core.errors import located, user_stacklevel
from gluonjax._core.modes import modes

MANY_SHAPES = 64
_ADVICE = (
    "Pad the inputs to a few sizes (bucketing), and pass their true lengths. "
    "Where a shape depends on data, multiply by a mask or use `where`."
)


class ShapeCount:
    """Counts the distinct shapes that had to be compiled, and warns once when there are very many."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()

    def note(self, shapes: Hashable) -> None:
        if len(self._seen) >= MANY_SHAPES:
            return
        self._seen.add(shapes)
        if len(self._seen) == MANY_SHAPES:
            subject = "A graph" if modes.block is None else "This block"
            problem = f"{subject} has compiled for {MANY_SHAPES} different shapes, and each takes time"
            warnings.warn(located(f"{problem}. {_ADVICE}"), stacklevel=user_stacklevel())
