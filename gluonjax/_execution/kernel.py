"""What an engine is asked for, and what it gives."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, Protocol, TypeAlias, TypeVar

import jax
import numpy as np
from jax.sharding import NamedSharding

from gluonjax._compiler.watch import Check
from gluonjax._core.context import Context
from gluonjax._core.settings import Engine, Settings
from gluonjax._core.sparse import Sparse
from gluonjax._core.spec import Spec
from gluonjax._ops.differentiation import Head

Value: TypeAlias = jax.Array | np.ndarray | Sparse
Seed: TypeAlias = np.ndarray
"""The two words of a random key."""
Result = TypeVar("Result")


class Place(enum.IntEnum):
    """Where a value is."""

    DEVICE = 0
    HOST = 1
    MESH = 2
    LOST = 3
    """Nowhere: a call took its memory, and failed."""


DEVICE, HOST, MESH, LOST = Place


class MeshLayout(NamedTuple):
    """How a call's arrays lie on a mesh. An input that is written keeps its sharding."""

    shardings: tuple[NamedSharding, ...]
    batch: NamedSharding
    batch_size: int
    uneven: tuple[int, ...]
    """The inputs that are parts of the batch but arrive replicated, because its length does not divide."""
    returned: int
    """Of this many first outputs, those as long as the batch are split as it is."""
    arguments: frozenset[int]
    """The inputs that serve this call only, and so do not stay on the mesh."""


class Signature(NamedTuple):
    """Everything that a kernel depends on besides its program, and so the only key that it is kept by."""

    specs: tuple[Spec, ...]
    ctx: Context | None
    """Where to run, if there are no inputs to say so."""
    training: bool
    wrt: tuple[int, ...]
    """The inputs whose gradients will be wanted."""
    settings: Settings
    numbers: int = 0
    """How many runtime numbers each call has."""
    guarded: bool = False
    """Whether writes depend on the checks of earlier calls, whose flag is then the last value."""
    mesh: MeshLayout | None = None


class Derived(Protocol):
    """Values that a kernel takes in place of some of its inputs, and that change only when those do."""

    positions: Sequence[int]
    """The inputs that they come from."""
    still_read: Sequence[int]
    """The inputs that the kernel takes before them."""
    place: Place

    def known(self, versions: Sequence[int]) -> Sequence[Value] | None:
        """The values, if they have been derived from these versions of the inputs."""

    def derive(self, values: Sequence[Value], versions: Sequence[int]) -> Sequence[Value]: ...


class Report(NamedTuple):
    """A call's flag, which holds the number of the check that failed, counted from 1, and the bad value."""

    flag: jax.Array | np.ndarray
    checks: Sequence[Check]
    on_host: jax.Array | None = None
    """A copy of the flag that is quicker to read."""


class Listener(Protocol):
    """A profiler that is running. It makes the calls that it is handed."""

    def call(self, kernel: Kernel, run: Callable[[], Result]) -> Result: ...

    def layer(self, name: str, run: Callable[..., Result], *arguments: object) -> Result: ...


class Kernel:
    """A program that is ready to run on inputs of one signature.

    `run` gives the outputs, then the new values of the inputs in `written`. If it `checks` values, what
    `report` needs comes last.
    """

    listener: ClassVar[Listener | None] = None
    engine = Engine.XLA
    label: str
    """What a profile calls it."""
    is_operator = False
    place = DEVICE
    """Where it wants its inputs, and leaves its results."""
    ctx: Context
    results: Sequence[Spec] = ()
    output_count: int
    written: Sequence[int] = ()
    tracked: Sequence[int] = ()
    """The written inputs through whose new values gradients flow."""
    donated: Sequence[int] = ()
    """The written inputs whose memory it takes."""
    draws = False
    guarded = False
    checks = False
    derived: Derived | None = None
    compacts = False
    """Whether sparse results are worth cutting down to their size, at the price of waiting for them."""

    def run(self, values: Sequence[Value], numbers: Sequence[float], seed: Seed | None) -> Sequence[Value]:
        raise NotImplementedError

    def report(self, last: Value) -> Report | None:
        """How a call's checks come out, from its last result. None says that all have passed."""
        raise NotImplementedError

    def residuals(self, values: Sequence[Value], results: Sequence[Value]) -> list[Value]:
        """What the backward pass needs of a call. Only a kernel whose signature has `wrt` has one."""
        raise NotImplementedError

    def backward(self, heads: tuple[Head, ...]) -> Kernel:
        """The kernel that takes the given head gradients, then the residuals, and gives those of `wrt`."""
        raise NotImplementedError
