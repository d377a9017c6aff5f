"""MXNet's contributed layers."""

from gluonjax.gluon.contrib import nn, rnn

__all__ = ["nn", "rnn"]
