"""Recurrent cells, under MXNet's module path."""

from gluonjax.gluon.rnn._base import HybridRecurrentCell, RecurrentCell
from gluonjax.gluon.rnn._composite import BidirectionalCell, HybridSequentialRNNCell, SequentialRNNCell
from gluonjax.gluon.rnn._gated import GRUCell, LSTMCell, RNNCell
from gluonjax.gluon.rnn._modifiers import DropoutCell, ModifierCell, ResidualCell, ZoneoutCell

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "GRUCell",
    "HybridRecurrentCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RecurrentCell",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]
