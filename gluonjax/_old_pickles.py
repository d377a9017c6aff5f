"""Lets `pickle.load` find the classes and functions that stored pickles name by a module that is gone."""

import importlib.abc
import pkgutil
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Record(tuple[Any, ...]):
    """Stands for a named tuple, which pickles now hold as a plain one."""

    def __new__(cls, *fields: Any) -> Any:
        return fields


def _same(place: str, *names: str) -> dict[str, str]:
    return {name: f"{place}:{name}" for name in names}


_RECORD, _FIELDS = f"{__name__}:_Record", "types:SimpleNamespace"

# For each module of the package that is gone, what stands for each of its names. A class's `__setstate__`
# reads the fields that it had then.
MOVED: dict[str, dict[str, str]] = {
    "_runtime.trace_cache": {"Constant": _RECORD},
    "gluon._backend_chain": {"Step": _RECORD},
    "gluon._block": _same("gluonjax.gluon._blocks.block", "Block", "_NameScope"),
    "gluon._download": _same(
        "gluonjax._formats.download", "DownloadError", "WrongHash", "check_sha1", "download", "replace_file"
    ),
    "gluon._functional": _same("gluonjax.gluon._exporting.functional", "functional", "_Apply"),
    "gluon._history": _same("gluonjax.profiler", "Compilation"),
    "gluon._hooks": _same("gluonjax.gluon.utils", "HookHandle"),
    "gluon._hybrid_block": _same("gluonjax.gluon", "HybridBlock"),
    "gluon._loss_scaler": {"LossScaler": _FIELDS},
    "gluon._parameter": {
        **_same("gluonjax.gluon.parameter", "Constant", "DeferredInitializationError", "Parameter"),
        **_same("gluonjax.gluon.parameter", "shape_is_known", "_OwnValue"),
        "_Deferred": _RECORD,
    },
    "gluon._parameter_dict": _same("gluonjax.gluon", "ParameterDict"),
    "gluon._symbol_block": _same("gluonjax.gluon", "SymbolBlock"),
    "gluon._tracing": {"Cache": "gluonjax._tracing.function:TracedFunction"},
    "gluon._workers": {"Workers": _FIELDS},
    "gluon.data.vision._steps": {"Step": _RECORD},
    "module._updates": {"Updates": "gluonjax.module._updater:ModuleUpdater"},
}


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes up a module of `MOVED`. It stands last among the finders, so it hides no real module."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, rest = fullname.partition(".")
        return ModuleSpec(fullname, self) if package == "gluonjax" and rest in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for name, place in MOVED[module.__name__.partition(".")[2]].items():
            setattr(module, name, pkgutil.resolve_name(place))


sys.meta_path.append(_Finder())
