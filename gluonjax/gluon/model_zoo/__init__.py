"""Well-known models."""

from gluonjax.gluon.model_zoo import model_store, vision

__all__ = ["model_store", "vision"]
