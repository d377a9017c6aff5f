"""JAX's primitives in NumPy, with a file for each family."""

from gluonjax._execution.numpy.primitives import (  # noqa: F401
    casting,
    convolution,
    elementwise,
    fourier,
    indexing,
    layout,
    linalg,
    ordering,
    products,
    random,
    reductions,
    selection,
    special,
    windows,
)
from gluonjax._execution.numpy.primitives.table import PRIMITIVES, Equation, Form

__all__ = ["PRIMITIVES", "Equation", "Form"]
