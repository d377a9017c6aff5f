"""NumPy's own functions on arrays of `mx.np`: they run the function of the same name here."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from gluonjax._runtime.handle import Handle
from gluonjax.numpy._calls import as_arrays, into
from gluonjax.numpy._general import without_gradient

COUNTERPARTS: dict[str | None, ModuleType] = {}
"""For the name of a module of NumPy, ours. The package fills it in."""


def _own(module: str | None, name: str) -> Any:
    return vars(COUNTERPARTS[module]).get(name) if module in COUNTERPARTS else None


def array_function(self: Any, func: Any, types: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    own = _own(func.__module__, func.__name__)
    if own is not None and "method" in kwargs and func.__name__ in ("percentile", "quantile"):
        kwargs = {"interpolation" if key == "method" else key: value for key, value in kwargs.items()}
    return without_gradient(func, args, kwargs) if own is None else own(*args, **kwargs)


def array_ufunc(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    own = _own("numpy", ufunc.__name__) if method == "__call__" else None
    out = kwargs.pop("out", ())
    if not all(isinstance(each, Handle) for each in out):  # as in `numpy_array += x`
        host = (each.asnumpy() if isinstance(each, Handle) else each for each in inputs)  # type: ignore[attr-defined]
        return getattr(ufunc, method)(*host, out=out, **kwargs)
    if own is None:
        result = without_gradient(getattr(ufunc, method), inputs, kwargs)
    else:  # NumPy turns a scalar of its own into an array before it asks
        operands = [each[()] if isinstance(each, np.ndarray) else each for each in inputs]
        result = own(*(as_arrays(self, x)[1] if isinstance(x, np.ndarray) else x for x in operands), **kwargs)
    return tuple(map(into, out, result)) if len(out) > 1 else into(out or None, result)
