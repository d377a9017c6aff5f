"""Vocabularies, and vectors for their tokens."""

from gluonjax.contrib.text import embedding, utils, vocab

__all__ = ["embedding", "utils", "vocab"]
