"""MXNet's contributed operators and control flow, on NDArrays."""

from typing import TYPE_CHECKING, Any

from gluonjax._frontend.contributed import contributed
from gluonjax._frontend.control_flow import cond, foreach, while_loop
from gluonjax._frontend.functions import install
from gluonjax.ndarray._generated import FUNCTIONS

__all__ = ["cond", "foreach", "while_loop"]
__all__ += install(globals(), FUNCTIONS["contrib"] | contributed(FUNCTIONS["_internal"]))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
