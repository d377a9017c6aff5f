"""Lowerings that are written in C, and that XLA calls through its foreign function interface.

They take float32 alone. `lanes` is, wherever it is an argument, the number of floats in the processor's
vectors, as the compiled library reports it.
"""

from pathlib import Path
from typing import NamedTuple


class Unit(NamedTuple):
    """A file that is compiled on its own, and the functions that XLA calls in it."""

    source: Path
    targets: tuple[str, ...]


LAYERS = Unit(
    Path(__file__).with_name("layers.c"),
    (
        "gluonjax_gru",
        "gluonjax_gru_gradient",
        "gluonjax_lstm",
        "gluonjax_lstm_gradient",
        "gluonjax_maxima",
        "gluonjax_moves",
        "gluonjax_norm",
        "gluonjax_norm_gradient",
        "gluonjax_padding",
        "gluonjax_pair",
        "gluonjax_planes_few_terms",
        "gluonjax_planes_maxima",
        "gluonjax_planes_response",
        "gluonjax_sums",
    ),
)
ROWS = Unit(
    Path(__file__).with_name("tables.c"),
    (
        "gluonjax_lazy_update",
        "gluonjax_rows_merge",
        "gluonjax_rows_put",
        "gluonjax_rows_take",
        "gluonjax_sparse_product",
    ),
)
BLANKS = Unit(Path(__file__).with_name("blanks.c"), ("gluonjax_blanks",))
TARGETS = (*LAYERS.targets, *ROWS.targets)
