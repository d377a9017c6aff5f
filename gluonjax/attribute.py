"""A scope that gives attributes to new symbols."""

from gluonjax._graph.naming import AttrScope

__all__ = ["AttrScope"]
