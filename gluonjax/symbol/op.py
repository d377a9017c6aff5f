"""Every public operator, on Symbols."""

from gluonjax._frontend.functions import install
from gluonjax.symbol._generated import FUNCTIONS

__all__ = install(globals(), FUNCTIONS["op"])
