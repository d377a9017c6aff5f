"""Exception types, the tuples of types that MXNet code tests against, and small helpers."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, NotImplementedForSymbol, NotSupportedForSparseNDArray

__all__ = [
    "MXNetError",
    "NDArrayHandle",
    "NotImplementedForSymbol",
    "NotSupportedForSparseNDArray",
    "SymbolHandle",
    "classproperty",
    "data_dir",
    "data_dir_default",
    "integer_types",
    "mx_real_t",
    "numeric_types",
    "py_str",
    "string_types",
    "with_metaclass",
]

string_types = (str,)
integer_types = (int, np.int32, np.int64)
numeric_types = (float, int, np.generic)
mx_real_t = np.float32
basestring, long = str, int

# Clients import these types. No value has one, since there is no C library.
NDArrayHandle = SymbolHandle = ctypes.c_void_p


def py_str(x: bytes) -> str:
    """The text in the UTF-8 bytes `x`."""
    return x.decode()


def data_dir_default() -> str:
    """Where MXNet keeps models and data sets."""
    if os.name == "nt":
        return os.path.join(os.environ["APPDATA"], "mxnet")
    return os.path.expanduser(os.path.join("~", ".mxnet"))


def data_dir() -> str:
    """The folder that `MXNET_HOME` names, or the default."""
    return os.environ.get("MXNET_HOME", data_dir_default())


def _as_list(obj: Any) -> Any:
    """A list or tuple as it is, and anything else in a list."""
    return obj if isinstance(obj, list | tuple) else [obj]


def with_metaclass(meta: type, *bases: type) -> type:
    """A subclass of `bases` that gives its own subclasses the metaclass `meta`."""
    return meta("Base", bases, {})


class classproperty:
    """A decorator that makes `func(cls)` a read-only property of a class."""

    def __init__(self, func: Callable[[Any], Any]) -> None:
        self._getter = getattr(func, "__func__", func)

    def __get__(self, instance: object, owner: type) -> Any:
        return self._getter(owner)


def __getattr__(name: str) -> Any:
    reason = ": there is no C library to call" if name in ("_LIB", "check_call") else ""
    raise AttributeError(f"mxnet.base.{name} is not supported by gluonjax{reason}.")
