"""Image operators, on Symbols."""

from gluonjax._frontend.functions import install
from gluonjax.symbol._generated import FUNCTIONS

install(globals(), FUNCTIONS["image"])
