"""Whether what Gluon makes is an array of `nd` or of `mx.np`."""

from collections.abc import Iterable
from typing import Any

from gluonjax._core.numpy_mode import switches
from gluonjax._runtime.handle import NUMPY, Handle, in_flavour


def mode_flavour() -> str | None:
    return NUMPY if switches.array else None


def flavour_of(arrays: Iterable[Handle]) -> str | None:
    """That of `mx.np` if any of the arrays has it. If there are none, the mode decides."""
    flavours = [each._flavour for each in arrays]
    return (NUMPY if NUMPY in flavours else None) if flavours else mode_flavour()


def for_mode(value: Any, beside: Any = None) -> Any:
    """`value`, as `mx.np`'s in NumPy mode or if `beside` is."""
    return in_flavour(value, getattr(beside, "_flavour", None) or mode_flavour())
