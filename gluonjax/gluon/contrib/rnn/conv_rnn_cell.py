"""Convolutional cells, under MXNet 1's module path."""

from gluonjax.gluon.rnn.conv_rnn_cell import *  # noqa: F403
from gluonjax.gluon.rnn.conv_rnn_cell import __all__  # noqa: F401
