"""Helpers for testing MXNet programs. The checks raise AssertionError."""

import pkgutil as _pkgutil
import sys as _sys
from typing import Any as _Any

from gluonjax._core.public import publish as _publish
from gluonjax.test_utils._comparing import *  # noqa: F403
from gluonjax.test_utils._downloads import *  # noqa: F403
from gluonjax.test_utils._graphs import *  # noqa: F403
from gluonjax.test_utils._samples import *  # noqa: F403
from gluonjax.test_utils._setting import *  # noqa: F403
from gluonjax.test_utils._statistics import *  # noqa: F403
from gluonjax.test_utils._training import *  # noqa: F403

_HANDED_ON = {
    **{name: name for name in ("bz2", "errno", "gzip", "json", "logging", "numbers", "os", "platform")},
    **{name: name for name in ("requests", "struct", "sys", "time", "traceback", "zipfile")},
    "np": "numpy",
    "npt": "numpy.testing",
    "rnd": "numpy.random",
    "contextmanager": "contextlib:contextmanager",
    "OrderedDict": "collections:OrderedDict",
    **{name: f"gluonjax:{name}" for name in ("Context", "current_context", "use_np")},
    **{name: f"gluonjax.ndarray:{name}" for name in ("NDArray", "array")},
    **{name: f"gluonjax.util:{name}" for name in ("get_cuda_compute_capability", "getenv", "setenv")},
    "Symbol": "gluonjax.symbol:Symbol",
    "Features": "gluonjax.runtime:Features",
}
"""MXNet's module imports these, and programs count on `import *` to hand them on."""
_publish(globals())
_OWN = [name for name in globals() if not name.startswith("_")]


def __getattr__(name: str) -> _Any:
    if name == "__all__":
        return [*_OWN, *_HANDED_ON, "mx"]
    if name == "mx":  # the alias, where the program has imported that
        alias, real = _sys.modules.get("mxnet"), _sys.modules["gluonjax"]
        return alias if getattr(alias, "__file__", None) == real.__file__ else real
    if name not in _HANDED_ON:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _pkgutil.resolve_name(_HANDED_ON[name])
