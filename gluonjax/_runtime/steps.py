"""The tape's records. There is no list of them: each is kept alive by the arrays it produced."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from gluonjax._core.errors import Origin
from gluonjax._core.modes import modes
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import HOST, Kernel, Seed, Value
from gluonjax._execution.program import Program
from gluonjax._ops.differentiation import Head
from gluonjax._runtime.cell import Cell, is_on_host
from gluonjax._runtime.faults import Faults
from gluonjax._runtime.handle import Handle, Leaf

Gradient = Handle | Head
Pullback = Callable[[Sequence[Handle]], Sequence[Handle | None]]
"""Maps the gradients of a step's outputs to those of its inputs."""

_serials = itertools.count()


class Saved:
    """What a forward pass leaves for its backward pass."""

    __slots__ = (
        "faults",
        "inputs",
        "kernel",
        "leases",
        "numbers",
        "origin",
        "program",
        "residuals",
        "seed",
        "specs",
        "training",
        "wrt",
    )

    def __init__(
        self,
        program: Program,
        kernel: Kernel,
        specs: Sequence[Spec],
        wrt: tuple[int, ...],
        cells: Sequence[Cell],
        values: Sequence[Value],
        results: Sequence[Value],
        numbers: Sequence[float],
        seed: Seed | None,
    ) -> None:
        self.program, self.kernel, self.specs, self.wrt = program, kernel, specs, wrt
        self.inputs, self.numbers, self.seed = values[: len(cells)], numbers, seed
        self.residuals = kernel.residuals(self.inputs, results)
        self.leases = [cell.lease() for cell in cells]
        self.training = modes.training
        self.faults: Faults = ()
        self.origin: Origin | None = None
        """The line of the forward call, if NaNs are being looked for."""

    def input_cells(self, faults: Faults = ()) -> list[Cell]:
        """New cells with the values of the inputs. Compiled code may have been given NumPy's arrays."""
        return [
            Cell(value, spec, HOST if is_on_host(value) else self.kernel.place, False, faults)
            for value, spec in zip(self.inputs, self.specs, strict=True)
        ]


class Backward(NamedTuple):
    """A backward pass, to be called on the gradients that are `Head.GIVEN`."""

    saved: Saved
    heads: tuple[Head, ...]


class Step:
    """One recorded operation. Without a `rule`, its inputs get no gradient from it."""

    __slots__ = ("released", "rule", "serial", "sources", "specs")

    def __init__(
        self, sources: Sequence[Source], specs: Sequence[Spec], rule: Saved | Pullback | None
    ) -> None:
        self.sources, self.specs, self.rule = sources, specs, rule
        self.serial = next(_serials)
        self.released = False

    def release(self) -> None:
        self.sources, self.rule, self.released = (), None, True


Source: TypeAlias = Leaf | tuple[Step, int] | None
"""Where a value comes from: an array with its own gradient, one of a step's outputs, or nothing followed."""


def live_source(handle: Handle) -> Source:
    """The handle's source, unless a backward pass has used it up. Then the array is a constant."""
    source = handle._source
    return None if type(source) is tuple and source[0].released else source


def takes_gradient(source: Source) -> bool:
    return source is not None and (type(source) is not Leaf or source.req != "null")
