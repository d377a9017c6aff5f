"""Numbers for tokens."""

from gluonjax._core.vocabulary import Vocabulary

__all__ = ["Vocabulary"]
