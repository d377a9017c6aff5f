"""Iterators that give batches to a Module or a training loop."""

from gluonjax._core.public import publish as _publish
from gluonjax.io import io, utils  # noqa: F401
from gluonjax.io.io import *  # noqa: F403

_publish(vars(io))
