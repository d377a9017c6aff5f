"""Image operators, on NDArrays."""

from gluonjax._frontend.functions import install
from gluonjax.ndarray._generated import FUNCTIONS

install(globals(), FUNCTIONS["image"])
