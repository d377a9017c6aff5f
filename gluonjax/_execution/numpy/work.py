"""How much there is to do, counted from sizes alone. `tiers` turns it into times."""

from collections.abc import Iterable
from typing import NamedTuple


class Work(NamedTuple):
    calls: float = 0
    """How often NumPy is called."""
    elements: float = 0
    """The elements that those calls pass over. One that costs n times an addition's counts n times."""
    flops: float = 0
    """The operations in matrix products, two for each multiply-add."""
    loops: float = 0
    """About how many loops and products XLA would have to compile for the same work."""
    spared: float = 0
    """How many of those it need not, on a machine that has the lowerings in C."""

    def repeated(self, times: float) -> "Work":
        """The work of a loop that has this as its body."""
        return Work(self.calls * times, self.elements * times, self.flops * times, self.loops, self.spared)


def total(parts: Iterable[Work]) -> Work:
    return Work(*map(sum, zip(*parts, strict=True)))
