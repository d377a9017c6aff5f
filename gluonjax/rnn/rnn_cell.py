"""The cells, under the path that MXNet gives them."""

from gluonjax.rnn._base import BaseRNNCell, RNNParams, _normalize_sequence  # noqa: F401
from gluonjax.rnn._composite import BidirectionalCell, SequentialRNNCell
from gluonjax.rnn._convolutional import BaseConvRNNCell, ConvGRUCell, ConvLSTMCell, ConvRNNCell
from gluonjax.rnn._fused import FusedRNNCell
from gluonjax.rnn._gated import GRUCell, LSTMCell, RNNCell
from gluonjax.rnn._modifiers import DropoutCell, ModifierCell, ResidualCell, ZoneoutCell

__all__ = [
    "BaseConvRNNCell",
    "BaseRNNCell",
    "BidirectionalCell",
    "ConvGRUCell",
    "ConvLSTMCell",
    "ConvRNNCell",
    "DropoutCell",
    "FusedRNNCell",
    "GRUCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RNNParams",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]
