"""Callbacks for training in a notebook."""

from gluonjax.notebook import callback

__all__ = ["callback"]
