"""The switches of NumPy mode, questions about the machine, and small helpers."""

from gluonjax._core.numpy_mode import *  # noqa: F403
from gluonjax.util._system import *  # noqa: F403
