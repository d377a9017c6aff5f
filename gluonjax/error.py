"""The exception types."""

from gluonjax._core.errors import MXNetError

__all__ = ["InternalError", "MXNetError"]


class InternalError(MXNetError):
    """Programs catch this for faults of MXNet's own. Nothing here raises it."""
