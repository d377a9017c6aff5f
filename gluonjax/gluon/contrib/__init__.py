"""MXNet's contributed blocks."""

from gluonjax.gluon.contrib import nn, rnn

__all__ = ["nn", "rnn"]
