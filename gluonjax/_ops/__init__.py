"""The operator table, with a file for each family. Pure JAX: it knows no NDArray or Symbol."""

from gluonjax._ops import (  # noqa: F401  (importing a family enters it in the table)
    activation,
    binary,
    checkpoints,
    checks,
    control_flow,
    convolution,
    creation,
    differentiation,
    elementwise,
    gathering,
    layout,
    linear,
    losses,
    normalization,
    ordering,
    partition,
    pooling,
    reduction,
    reshaping,
    rnn,
    sampling,
    selection,
    sequence,
    slicing,
    sparse,
    updates,
)
from gluonjax._ops.table import OPERATORS, Operator, lookup

__all__ = ["OPERATORS", "Operator", "lookup"]
