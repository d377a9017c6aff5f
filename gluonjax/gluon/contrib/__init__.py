"""MXNet's contributed blocks."""

from gluonjax.gluon.contrib import rnn  # noqa: F401
