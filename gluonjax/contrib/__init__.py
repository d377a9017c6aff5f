"""MXNet's contributed modules."""

import sys as _sys

from gluonjax import amp
from gluonjax.ndarray import contrib as ndarray
from gluonjax.symbol import contrib as symbol

__all__ = ["amp", "nd", "ndarray", "sym", "symbol"]

nd, sym = ndarray, symbol
_sys.modules[f"{__name__}.amp"] = amp
_sys.modules[f"{__name__}.amp.amp"] = amp.amp
