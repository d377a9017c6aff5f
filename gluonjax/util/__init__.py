"""Questions about the machine, and small helpers."""

from gluonjax.util._system import *  # noqa: F403
