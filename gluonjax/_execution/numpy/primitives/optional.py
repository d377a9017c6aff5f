"""SciPy is slow to import, so that waits until a rule needs it."""

from typing import Any


def scipy_module(name: str) -> Any:
    import scipy  # it imports a module of its own when that is asked for

    return getattr(scipy, name)
