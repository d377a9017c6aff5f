"""MXNet's older recurrent cells, which build Symbols for a Module. Gluon's are in `gluon.rnn`."""

from gluonjax._core.public import publish as _publish
from gluonjax.rnn import io, rnn, rnn_cell  # noqa: F401
from gluonjax.rnn.io import *  # noqa: F403
from gluonjax.rnn.rnn import *  # noqa: F403
from gluonjax.rnn.rnn_cell import *  # noqa: F403

_publish(vars(rnn_cell))
