"""Arrays with NumPy's rules, and NumPy's functions on them. Also known as `np`."""

import sys as _sys
from typing import TYPE_CHECKING, Any

from gluonjax._core.public import publish as _publish
from gluonjax.numpy import (  # noqa: F401
    _constants,
    _general,
    _protocols,
    _symbol,
    _ufuncs,
    arrayprint,
    fallback,
    function_base,
    io,
    linalg,
    multiarray,
    random,
    stride_tricks,
    utils,
)
from gluonjax.numpy._array import _unpickle, ndarray  # noqa: F401
from gluonjax.numpy._creation import *  # noqa: F403
from gluonjax.numpy._editing import *  # noqa: F403
from gluonjax.numpy._products import *  # noqa: F403
from gluonjax.numpy._reductions import *  # noqa: F403
from gluonjax.numpy._retired import *  # noqa: F403
from gluonjax.numpy._searching import *  # noqa: F403
from gluonjax.numpy._shapes import *  # noqa: F403

fallback_linalg = _sys.modules[f"{__name__}.fallback_linalg"] = linalg
_protocols.COUNTERPARTS.update({"numpy": _sys.modules[__name__], "numpy.linalg": linalg})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...

else:
    from gluonjax._frontend.functions import install as _install

    _install(globals(), _constants.CONSTANTS | _general.GENERAL | _ufuncs.UFUNCS)
    del TYPE_CHECKING, Any

_publish(globals())
