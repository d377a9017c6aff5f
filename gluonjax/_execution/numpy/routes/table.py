"""The table of direct routes: operators that are too hot to be run one primitive at a time.

A route is planned for one node and the forms of its dense inputs, which have passed the operator's shape and
dtype rules. The planner returns None for a case that it leaves to the operator's jaxpr.

Values may be in any memory order and read-only. No route writes into its inputs, its saved values or the
gradients that it is sent, since a backward pass may run twice.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs


class Route(NamedTuple):
    shapes: Sequence[Shape]
    """Those of the operator's outputs, and then of its new states."""
    forward: Callable[..., tuple[Sequence[np.ndarray], Any]]
    """From the inputs, and then the runtime attributes, to the results and whatever `backward` needs."""
    backward: Callable[..., Sequence[np.ndarray | None]] | None
    """From what was saved, and a gradient for each output, to one for each input, or None if not needed."""
    work: Work
    """That of both passes, if a gradient is needed."""
    takes_seed: bool = False
    """Whether `forward` also takes the program's seed, and how many keys it has used so far."""
    fresh: bool = False
    """Whether the results are always new arrays, so that no call need check them for shared memory."""


Planner = Callable[[Attrs, Sequence[Form], Sequence[bool]], Route | None]
"""Takes the attributes, the inputs' forms, and for each input whether its gradient is needed."""
Declared = TypeVar("Declared", bound=Planner)
ROUTES: dict[str, Planner] = {}


def route(*names: str) -> Callable[[Declared], Declared]:
    """Enter the decorated planner in the table, for the operators of these names."""

    def register(planner: Declared) -> Declared:
        ROUTES.update(dict.fromkeys(names, planner))
        return planner

    return register
