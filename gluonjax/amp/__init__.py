"""Automatic mixed precision."""

from gluonjax.amp import amp  # noqa: F401
from gluonjax.amp.amp import *  # noqa: F403
