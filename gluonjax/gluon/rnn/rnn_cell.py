"""Recurrent cells, under MXNet's module path."""

from gluonjax.gluon.rnn._base import HybridRecurrentCell, RecurrentCell
from gluonjax.gluon.rnn._composite import BidirectionalCell, HybridSequentialRNNCell, SequentialRNNCell
from gluonjax.gluon.rnn._gated import GRUCell, LSTMCell, LSTMPCell, RNNCell
from gluonjax.gluon.rnn._modifiers import (
    DropoutCell,
    ModifierCell,
    ResidualCell,
    VariationalDropoutCell,
    ZoneoutCell,
)

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "GRUCell",
    "HybridRecurrentCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "LSTMPCell",
    "ModifierCell",
    "RNNCell",
    "RecurrentCell",
    "ResidualCell",
    "SequentialRNNCell",
    "VariationalDropoutCell",
    "ZoneoutCell",
]
