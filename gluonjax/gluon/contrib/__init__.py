"""MXNet's contributed blocks."""

from gluonjax.gluon.contrib import cnn, nn, rnn

__all__ = ["cnn", "nn", "rnn"]
