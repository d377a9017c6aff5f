"""MXNet's contributed operators and control flow, on Symbols."""

from gluonjax._frontend.contributed import contributed
from gluonjax._frontend.control_flow import cond, foreach, while_loop
from gluonjax._frontend.functions import install
from gluonjax.symbol._generated import FUNCTIONS

__all__ = ["cond", "foreach", "while_loop"]
__all__ += install(globals(), FUNCTIONS["contrib"] | contributed(FUNCTIONS["_internal"]))
