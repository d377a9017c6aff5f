"""MXNet's contributed layers."""

from gluonjax.gluon.contrib import nn

__all__ = ["nn"]
