"""Stochastic variance-reduced gradients."""

from gluonjax.contrib.svrg_optimization import svrg_module

__all__ = ["svrg_module"]
