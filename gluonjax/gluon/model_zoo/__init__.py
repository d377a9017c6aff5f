"""Well-known models."""

from gluonjax.gluon.model_zoo import vision

__all__ = ["vision"]
