"""Lowerings that are written in C, and that XLA calls through its foreign function interface.

They take float32 alone. `lanes` is, wherever it is an argument, the number of floats in the processor's
vectors, as the compiled library reports it.
"""

from pathlib import Path

SOURCE = Path(__file__).with_name("library.c")
TARGETS = (
    "gluonjax_lstm",
    "gluonjax_lstm_gradient",
    "gluonjax_maxima",
    "gluonjax_moves",
    "gluonjax_norm",
    "gluonjax_norm_gradient",
    "gluonjax_padding",
    "gluonjax_sums",
)
