"""Optimizers."""

from gluonjax._core.public import publish as _publish
from gluonjax.optimizer import contrib, optimizer
from gluonjax.optimizer.optimizer import *  # noqa: F403

__all__ = ["contrib"]
__all__ += optimizer.__all__

_publish(vars(optimizer))
