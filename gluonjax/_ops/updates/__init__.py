"""Optimizers' update operators. Each gives the new weight, and updates its states in place."""

from gluonjax._ops.updates import adagrad, adaptive, grouped, layerwise, momentum, release2  # noqa: F401
