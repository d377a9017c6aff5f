"""Optimizers."""

from gluonjax.optimizer._standard import SGD, AdaGrad, Adam
from gluonjax.optimizer.optimizer import Optimizer, create, register

__all__ = ["SGD", "AdaGrad", "Adam", "Optimizer", "create", "register"]
