"""MXNet's contributed operators and control flow, on Symbols."""

from gluonjax._frontend.contributed import contributed
from gluonjax._frontend.control_flow import cond, foreach, while_loop  # noqa: F401
from gluonjax._frontend.functions import install
from gluonjax.symbol._generated import FUNCTIONS

install(globals(), FUNCTIONS["contrib"] | contributed(FUNCTIONS["_internal"]))
