"""MXNet's contributed modules."""

import importlib as _importlib
import sys as _sys
from typing import Any as _Any

from gluonjax import amp

__all__ = ["amp"]

_sys.modules.update({f"{__name__}.amp": amp, f"{__name__}.amp.amp": amp.amp})

_ON_DEMAND = {name: name for name in ("autograd", "io", "onnx", "svrg_optimization", "tensorboard", "text")}
_ON_DEMAND |= dict.fromkeys(("nd", "ndarray"), "ndarray") | dict.fromkeys(("sym", "symbol"), "symbol")
_ON_DEMAND |= dict.fromkeys(("quant", "quantization"), "quantization")


def __getattr__(name: str) -> _Any:
    """The others are loaded on first use, to keep `import gluonjax` quick."""
    if name not in _ON_DEMAND:
        raise AttributeError(f"mxnet.contrib.{name} is not supported by gluonjax.")
    return _importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_ON_DEMAND})
