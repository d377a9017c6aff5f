"""MXNet's contributed blocks."""

from gluonjax.gluon.contrib import cnn, data, nn, rnn

__all__ = ["cnn", "data", "nn", "rnn"]
