"""Upsampling that moves channels into space."""

import math
from typing import Any, ClassVar

from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.nn._convolution import Size, per_axis


class _PixelShuffle(HybridBlock):
    _rank: ClassVar[int]

    def __init__(self, factor: Size) -> None:
        super().__init__()
        self._factors = per_axis(factor, self._rank, "factor")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        rank, factors = self._rank, self._factors
        x = F.reshape(x, (0, -4, -1, math.prod(factors), *[0] * rank))
        for at in range(rank - 1):  # each step splits off one factor
            x = F.reshape(x, (*[0] * (2 + at), -4, factors[at], math.prod(factors[at + 1 :]), *[0] * rank))
        paired = [axis for at in range(rank) for axis in (2 + rank + at, 2 + at)]
        return F.reshape(F.transpose(x, (0, 1, *paired)), (0, 0, *[-3] * rank))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors if self._rank > 1 else self._factors[0]})"


class PixelShuffle1D(_PixelShuffle):
    """Upsamples (N, C * f, W) to (N, C, W * f) by moving channels into the width.

    Args:
        factor: f, by which the width grows.
    """

    _rank = 1


class PixelShuffle2D(_PixelShuffle):
    """Upsamples (N, C * f1 * f2, H, W) to (N, C, H * f1, W * f2).

    Args:
        factor: (f1, f2), or one number for both.
    """

    _rank = 2


class PixelShuffle3D(_PixelShuffle):
    """Upsamples (N, C * f1 * f2 * f3, D, H, W) to (N, C, D * f1, H * f2, W * f3).

    Args:
        factor: (f1, f2, f3), or one number for all three.
    """

    _rank = 3
