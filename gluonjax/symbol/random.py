"""Random samples, on Symbols."""

from gluonjax._frontend.functions import install
from gluonjax._frontend.samplers import samplers
from gluonjax.symbol._generated import FUNCTIONS

_SAMPLERS = FUNCTIONS["random"] | samplers(FUNCTIONS["_internal"], symbolic=True)
__all__ = install(globals(), _SAMPLERS)
