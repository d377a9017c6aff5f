"""Every public operator, on NDArrays."""

from gluonjax._frontend.functions import install
from gluonjax.ndarray._generated import FUNCTIONS
from gluonjax.ndarray._wrappers import OPERATORS as _WRAPPED

install(globals(), FUNCTIONS["op"] | _WRAPPED)
