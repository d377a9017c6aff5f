"""Optimizers."""

from gluonjax.optimizer import contrib, optimizer
from gluonjax.optimizer.optimizer import *  # noqa: F403

__all__ = ["contrib"]
__all__ += optimizer.__all__
