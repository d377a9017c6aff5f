"""What the engine runs for one node of a graph, and all that this depends on."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonjax._compiler.watch import Check
from gluonjax._core.settings import Settings
from gluonjax._execution.numpy.sizes import AnyForm
from gluonjax._execution.numpy.work import Work


class Use(NamedTuple):
    """How an operator is used, apart from its inputs' forms. Nodes of one use share their routines."""

    operation: Hashable
    """The operator, its static attributes and its subgraphs."""
    needs: tuple[bool, ...]
    """For each input, whether its gradient is needed."""
    donated: tuple[int, ...]
    """The inputs that it may overwrite."""
    wide: bool
    settings: Settings
    numbers: int
    """For a node with subgraphs, how many runtime numbers the whole program has."""


class Failure(NamedTuple):
    """A check that has failed, and the value at fault."""

    check: Check
    value: float


class Routine(NamedTuple):
    """`forward` and `backward` are as in a `Route`. If one checks values, a `Failure` or None comes last."""

    results: Sequence[AnyForm]
    forward: Callable[..., tuple[Sequence[Any], Any]]
    """After the inputs it takes the node's runtime numbers, in one flat list. A node with subgraphs takes
    the program's instead, as floats and as integers. One that draws takes the seed and the draws so far."""
    backward: Callable[..., Sequence[Any]] | None
    work: Work
    number_dtypes: Sequence[np.dtype] = ()
    gradients: Sequence[AnyForm | None] | None = None
    """Those of the inputs, if any that is needed is sparse, or None because it is always zero."""
    heads: Sequence[bool] | None = None
    """Which of the results `backward` takes a gradient for. By default, all the outputs."""
    fresh: bool = False
    """Whether the results are surely arrays that share no memory with anything else."""
    overwrites: Sequence[int] = ()
    takes_seed: bool = False
    draws: int = 0
    """How many keys it uses up."""
    checks: bool = False
    checks_backward: bool = False
    fallbacks: Mapping[str, str] = {}
