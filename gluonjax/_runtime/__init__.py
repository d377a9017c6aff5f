"""Storage cells, handles, `invoke` and the tape. Only this layer reads values."""

from gluonjax._runtime import forks, running  # noqa: F401  They install the fork hooks, and the mode.
