"""Every public operator, on NDArrays."""

from gluonjax._frontend.functions import install
from gluonjax.ndarray._generated import FUNCTIONS
from gluonjax.ndarray._wrappers import WRAPPED as _WRAPPED
from gluonjax.ndarray._wrappers import CachedOp  # noqa: F401

__all__ = install(globals(), FUNCTIONS["op"] | _WRAPPED)
