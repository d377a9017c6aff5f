"""Seeding, and the samplers of `nd.random`."""

import numbers
from typing import TYPE_CHECKING, Any

from gluonjax._core.context import Context
from gluonjax._runtime import rng as _rng
from gluonjax.device import _takes_device
from gluonjax.ndarray import random as _samplers

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


@_takes_device
def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Make what follows repeatable: on every context, or on one. The stream is not MXNet's.

    Args:
        seed_state: any whole number. The same one gives the same samples again.
        ctx: "all", or the one context to seed. `device` is another name for it.
    """
    if not isinstance(seed_state, numbers.Integral):
        raise ValueError(f"seed_state must be an int, not {type(seed_state).__name__}.")
    _rng.seed(int(seed_state), None if ctx == "all" else Context(ctx))


globals().update(_samplers._SAMPLERS)
