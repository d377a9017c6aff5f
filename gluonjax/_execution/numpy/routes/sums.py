"""The sum of many arrays. A program may have another number of them each time, which no symbol covers."""

from collections.abc import Sequence
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs


@route("add_n")
def add_n(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if len(inputs) < 2 or not are_plain(inputs):
        return None

    def forward(first: np.ndarray, second: np.ndarray, *rest: np.ndarray) -> tuple[list[np.ndarray], Any]:
        return [reduce(iadd, rest, first + second)], None

    def backward(_: None, gradient: np.ndarray) -> list[np.ndarray | None]:
        return [gradient if needs else None for needs in needed]

    return Route([inputs[0].shape], forward, backward, Work(len(inputs), len(inputs) * inputs[0].size, 0, 1))
