"""MXNet's contributed operators and control flow, on NDArrays."""

from gluonjax._frontend.contributed import contributed
from gluonjax._frontend.control_flow import cond, foreach, while_loop  # noqa: F401
from gluonjax._frontend.functions import install
from gluonjax.ndarray._generated import FUNCTIONS

install(globals(), FUNCTIONS["contrib"] | contributed(FUNCTIONS["_internal"]))
