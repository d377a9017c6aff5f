"""Gives gluonjax's modules their second names, under `mxnet`."""

import importlib
import importlib.abc
import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from gluonjax._alias import names, unsupported
from gluonjax._core.settings import Release

_ALIAS, _REAL = "mxnet", "gluonjax"
_VERSIONS = {1: "1.9.1", 2: "2.0.0"}
_IMPORTED_BY_MXNET = ("multiprocessing.pool", "urllib.request")
"""Programs name these after importing only their packages."""
_adopted: set[str] = set()


def _imported(module: str, name: str, own: Callable[[str], Any] | None, usual: str = _ALIAS) -> Any:
    """What a module does not hold: something that it loads on demand, or that MXNet's merely imports.

    A module may have several paths, and an error names the `usual` one.
    """
    if own is not None:
        with suppress(AttributeError):
            value = own(name)
            if isinstance(value, ModuleType):
                _adopt_modules()
            return value
    if (home := None if name.startswith("__") else names.home_of(module, name, Release.major)) is not None:
        with suppress(ImportError, AttributeError):
            return pkgutil.resolve_name(home)
    raise AttributeError(unsupported.refusal(f"{usual}.{name}", home))


def _adopt_modules() -> None:
    """Give the public modules that are loaded their paths under `mxnet`. Packages look for them there."""
    for path in [each for each in list(sys.modules) if each.startswith(f"{_REAL}.") and each not in _adopted]:
        _adopted.add(path)
        if "._" not in path:
            alias, module = _ALIAS + path.removeprefix(_REAL), sys.modules[path]
            sys.modules.setdefault(alias, module)
            own, usual = vars(module).get("__getattr__"), _ALIAS + module.__name__.removeprefix(_REAL)
            vars(module)["__getattr__"] = partial(_imported, alias, own=own, usual=usual)


class AliasFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Gives `mxnet.x` the very module that `gluonjax.x` is, so that no class exists twice."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] != _ALIAS:
            return None
        try:
            real = importlib.import_module(name := _REAL + fullname.removeprefix(_ALIAS))
        except ModuleNotFoundError as error:
            if error.name != name:
                raise
            raise ModuleNotFoundError(unsupported.refusal(fullname), name=fullname) from None
        return ModuleSpec(fullname, self, is_package=hasattr(real, "__path__"))

    def exec_module(self, module: ModuleType) -> None:
        real = sys.modules[_REAL + module.__name__.removeprefix(_ALIAS)]
        if module.__name__ != _ALIAS:
            sys.modules[module.__name__] = real
        else:  # the top module is its own, to report MXNet's version to the clients that check it
            vars(module).update({name: getattr(real, name) for name in real.__all__})
            vars(module).update(
                __all__=real.__all__,
                __doc__=real.__doc__,
                __file__=real.__file__,
                __dir__=partial(dir, real),
                __getattr__=partial(_on_demand, module, real),
                __version__=_VERSIONS[Release.major],
            )
            for name in _IMPORTED_BY_MXNET:
                importlib.import_module(name)
        _adopt_modules()


def _on_demand(module: ModuleType, real: ModuleType, name: str) -> Any:
    vars(module)[name] = value = _imported(_ALIAS, name, partial(getattr, real))
    return value
