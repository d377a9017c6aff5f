"""MXNet's contributed optimizers."""

from gluonjax.optimizer._adaptive import GroupAdaGrad

__all__ = ["GroupAdaGrad"]
