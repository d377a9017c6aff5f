"""Backends: Python functions from a graph to a graph, for `optimize_for` and `hybridize(backend=)`."""

from gluonjax.backends import _builtin, _precision  # noqa: F401  (which register them)
from gluonjax.backends._graph import Graph, Node, Part
from gluonjax.backends._registry import available, register

__all__ = ["Graph", "Node", "Part", "available", "register"]
