"""Image operators, on NDArrays."""

from gluonjax._frontend.functions import install
from gluonjax.ndarray._generated import FUNCTIONS

__all__ = install(globals(), FUNCTIONS["image"])
