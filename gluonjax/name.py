"""Scopes that name new symbols and blocks."""

from gluonjax._graph.naming import NameManager, Prefix

__all__ = ["NameManager", "Prefix"]
