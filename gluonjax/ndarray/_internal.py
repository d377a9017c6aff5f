"""The operators whose names start with an underscore, on NDArrays."""

from gluonjax._frontend.functions import install
from gluonjax.ndarray._generated import FUNCTIONS
from gluonjax.ndarray._opencv import INTERNAL

install(globals(), FUNCTIONS["_internal"] | INTERNAL)
