"""The operators, under the name that MXNet gives those with sparse forms."""

from gluonjax._frontend.functions import install
from gluonjax.symbol._generated import FUNCTIONS

__all__ = install(globals(), FUNCTIONS["op"] | FUNCTIONS["sparse"])
