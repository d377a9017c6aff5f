"""Dynamic loss scaling: the largest power of two at which gradients do not overflow."""

from collections.abc import Sequence

import numpy as np

from gluonjax._core.modes import off_the_record
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import invoke
from gluonjax.ndarray import NDArray

_LARGEST, _PATIENCE = 2.0**24, 2000
_SMALLEST = 2.0**-14
"""The least normal float16. NaNs in the data would otherwise halve the scale until gradients are zero."""


class LossScaler:
    _progress = ("loss_scale", "in_gradients", "_good_steps")

    def __init__(self) -> None:
        self.loss_scale = 2.0**16
        self.in_gradients = 1.0
        """The factor that the gradient buffers hold."""
        self._good_steps = 0

    def has_overflow(self, gradients: Sequence[NDArray]) -> bool:
        with off_the_record():
            local = [each.as_in_context(gradients[0].context) for each in gradients]
            return self.skips(
                not np.asarray(invoke(OPERATORS["multi_all_finite"], local, {}, NDArray)[0]).all()
            )

    def skips(self, overflow: bool) -> bool:
        """Whether to skip this step. The scale halves if so, and doubles after a long run without."""
        self._good_steps = 0 if overflow else self._good_steps + 1
        if overflow:
            self.loss_scale = max(self.loss_scale / 2, _SMALLEST)
        elif self._good_steps % _PATIENCE == 0:
            self.loss_scale = min(2 * self.loss_scale, _LARGEST)
        return overflow
