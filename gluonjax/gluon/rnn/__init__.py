"""Recurrent layers, which run over a whole sequence, and cells, which take one step."""

from gluonjax.gluon.rnn import conv_rnn_cell, rnn_cell, rnn_layer  # noqa: F401
from gluonjax.gluon.rnn.conv_rnn_cell import *  # noqa: F403
from gluonjax.gluon.rnn.rnn_cell import *  # noqa: F403
from gluonjax.gluon.rnn.rnn_layer import *  # noqa: F403
