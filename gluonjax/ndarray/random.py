"""Random samples, on NDArrays."""

from gluonjax._frontend.functions import install
from gluonjax._frontend.samplers import samplers
from gluonjax.ndarray._generated import FUNCTIONS

_SAMPLERS = FUNCTIONS["random"] | samplers(FUNCTIONS["_internal"])
__all__ = install(globals(), _SAMPLERS)
