"""MXNet's contributed blocks."""

import importlib as _importlib
from typing import Any as _Any

from gluonjax.gluon.contrib import cnn, nn, rnn

__all__ = ["cnn", "data", "estimator", "nn", "rnn"]


def __getattr__(name: str) -> _Any:
    """`data` and `estimator` are loaded on first use, to keep `import gluonjax` quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
