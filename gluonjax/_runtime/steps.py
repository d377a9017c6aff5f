"""The tape's records. There is no list of them: each is kept alive by the arrays it produced."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from gluonjax._compiler.recorded import RecordedExecutable
from gluonjax._core.spec import Spec
from gluonjax._ops.differentiation import Head
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.handle import Handle, Leaf

Gradient = Handle | Head
Rule = Callable[[Sequence[Gradient]], Sequence[Handle | None]]
"""Maps the gradients of a step's outputs to those of its inputs."""

_serials = itertools.count()


class Saved:
    """What a compiled forward pass leaves for its backward pass."""

    __slots__ = ("executable", "inputs", "leases", "numbers", "residuals", "seed")

    def __init__(
        self,
        executable: RecordedExecutable,
        cells: Sequence[Cell],
        inputs: Sequence[Any],
        results: Sequence[Any],
        numbers: Sequence[Any],
        seed: Any,
    ) -> None:
        self.executable, self.inputs, self.numbers, self.seed = executable, inputs, numbers, seed
        at_hand = jax.tree.leaves([*inputs, *results]) if executable.has_sparse else [*inputs, *results]
        self.residuals = [at_hand[place] for place in executable.saved_places]
        self.leases = [cell.lease() for cell in cells]


class Step:
    """One recorded operation. Without a `rule`, its inputs get no gradient from it."""

    __slots__ = ("released", "rule", "serial", "sources", "specs")

    def __init__(self, sources: Sequence[Any], specs: Sequence[Spec], rule: Saved | Rule | None) -> None:
        self.sources, self.specs, self.rule = sources, specs, rule
        self.serial = next(_serials)
        self.released = False

    def release(self) -> None:
        self.sources, self.rule, self.released = (), None, True


def live_source(handle: Handle) -> Any:
    """The handle's source, unless a backward pass has used it up. Then the array is a constant."""
    source = handle._source
    return None if type(source) is tuple and source[0].released else source


def takes_gradient(source: Any) -> bool:
    return source is not None and (type(source) is not Leaf or source.req != "null")
