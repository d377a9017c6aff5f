"""Convolutional cells, the projected LSTM cell and variational dropout."""

from gluonjax.gluon.contrib.rnn import conv_rnn_cell, rnn_cell  # noqa: F401
from gluonjax.gluon.contrib.rnn.conv_rnn_cell import *  # noqa: F403
from gluonjax.gluon.contrib.rnn.rnn_cell import *  # noqa: F403
