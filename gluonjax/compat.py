"""Making `import mxnet` give gluonjax."""

import copyreg
import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gluonjax._core.context import Context

__all__ = ["install"]

_ALIAS, _REAL = "mxnet", "gluonjax"
_MXNET_VERSION = "1.9.1"
_SHIM = str(Path(__file__).parent / "_shim")

# What NumPy has removed since MXNet's last release, and what each name stood for.
_NUMPY_ALIASES: dict[str, Any] = {
    **{kind.__name__: kind for kind in (int, float, complex, object, str)},
    **dict.fromkeys(["Inf", "Infinity", "infty", "PINF"], np.inf),
    **dict.fromkeys(["NaN", "NAN"], np.nan),
    **dict.fromkeys(["complex_", "cfloat"], np.complex128),
    "NINF": -np.inf,
    "PZERO": 0.0,
    "NZERO": -0.0,
    "float_": np.float64,
    "string_": np.bytes_,
    "unicode": str,
    "unicode_": np.str_,
    "alltrue": np.all,
    "sometrue": np.any,
    "product": np.prod,
    "cumproduct": np.cumprod,
    "round_": np.round,
    "row_stack": np.vstack,
    "trapz": np.trapezoid,
    "mat": np.asmatrix,
    "asscalar": lambda a: a.item(),
    "in1d": lambda ar1, *args, **kwargs: np.isin(np.ravel(ar1), *args, **kwargs),
}


class _AliasFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Gives `mxnet.x` the very module that `gluonjax.x` is, so that no class exists twice."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] != _ALIAS:
            return None
        real = importlib.util.find_spec(_REAL + fullname.removeprefix(_ALIAS))
        if real is None:
            raise ModuleNotFoundError(f"{fullname} is not supported by gluonjax.", name=fullname)
        return ModuleSpec(fullname, self, is_package=real.submodule_search_locations is not None)

    def exec_module(self, module: ModuleType) -> None:
        real = importlib.import_module(_REAL + module.__name__.removeprefix(_ALIAS))
        if module.__name__ != _ALIAS:
            sys.modules[module.__name__] = real
            return

        # The top module is its own, to report MXNet's version to the clients that check it.
        def missing(name: str) -> Any:
            if not hasattr(real, name):
                raise AttributeError(f"mxnet.{name} is not supported by gluonjax.")
            return getattr(real, name)

        vars(module).update({name: getattr(real, name) for name in real.__all__})
        vars(module).update(
            __all__=real.__all__,
            __doc__=real.__doc__,
            __file__=real.__file__,
            __getattr__=missing,
            __version__=_MXNET_VERSION,
        )


def _context(device_type: str, device_id: int) -> Context:
    return Context(device_type, device_id)


def _rename_context() -> None:
    """gluonts saves a context under its class's name, and loads only MXNet's. Pickles need no alias."""
    Context.__module__ = f"{_ALIAS}.context"
    copyreg.pickle(Context, lambda ctx: (_context, (ctx.device_type, ctx.device_id)))


def install() -> None:
    """From now on `import mxnet` gives gluonjax, here and in processes that this one spawns.

    NumPy also gets back the aliases that old programs use, such as `np.int` and `np.Inf`.
    """
    if any(isinstance(finder, _AliasFinder) for finder in sys.meta_path):
        return
    if _ALIAS in sys.modules:
        raise RuntimeError("MXNet is already imported. Call gluonjax.compat.install() before that.")
    vars(np).update({name: value for name, value in _NUMPY_ALIASES.items() if name not in vars(np)})
    _rename_context()
    sys.meta_path.insert(0, _AliasFinder())
    if _SHIM not in sys.path:  # `multiprocessing` hands `sys.path` on, but not the finder
        sys.path.insert(1, _SHIM)
