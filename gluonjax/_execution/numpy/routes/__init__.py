"""Hot operators and their gradients, written for NumPy. Tests check each against its JAX function."""

from gluonjax._execution.numpy.routes import (  # noqa: F401
    activation,
    attention,
    bins,
    convolution,
    ctc,
    linear,
    normalization,
    pooling,
    resizing,
    rnn,
    softmax,
    sums,
)
from gluonjax._execution.numpy.routes.table import ROUTES, Route

__all__ = ["ROUTES", "Route"]
