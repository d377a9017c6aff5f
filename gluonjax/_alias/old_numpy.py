"""What NumPy has removed, or has begun to refuse, since MXNet's last release."""

import functools
import math
import sys
import warnings
from collections.abc import Callable
from types import GeneratorType
from typing import Any

import numpy as np

from gluonjax._alias.c_types import set_methods

Function = Callable[..., Any]

_REMOVED: dict[str, Any] = {
    **{kind.__name__: kind for kind in (int, float, complex, object, str)},
    **dict.fromkeys(["Inf", "Infinity", "infty", "PINF"], np.inf),
    **dict.fromkeys(["NaN", "NAN"], np.nan),
    **dict.fromkeys(["complex_", "cfloat"], np.complex128),
    **dict.fromkeys(["string_", "bytes0"], np.bytes_),
    **dict.fromkeys(["unicode_", "str0"], np.str_),
    **{name: getattr(np.exceptions, name) for name in np.exceptions.__all__},
    "NINF": -np.inf,
    "PZERO": 0.0,
    "NZERO": -0.0,
    "bool8": np.bool_,
    "int0": np.intp,
    "uint0": np.uintp,
    "object0": np.object_,
    "float_": np.float64,
    "longfloat": np.longdouble,
    "singlecomplex": np.complex64,
    "unicode": str,
    "math": math,
    "warnings": warnings,
    "alltrue": np.all,
    "sometrue": np.any,
    "product": np.prod,
    "cumproduct": np.cumprod,
    "round_": np.round,
    "row_stack": np.vstack,
    "trapz": np.trapezoid,
    "mat": np.asmatrix,
    "alen": lambda a: len(np.atleast_1d(a)),
    "asscalar": lambda a: a.item(),
    "asfarray": lambda a, dtype=float: np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float),
    "issubsctype": lambda a, b: np.issubdtype(getattr(a, "dtype", a) if isinstance(a, np.ndarray) else a, b),
    "msort": lambda a: np.sort(a, 0),
    "in1d": lambda ar1, *args, **kwargs: np.isin(np.ravel(ar1), *args, **kwargs),
}

_UP_TO_DATE = {"gluonjax", "jax", "jaxlib", "optax", "orbax", "matplotlib", "pandas", "scipy", "sklearn"}
"""Packages that are written for today's NumPy, and may count on its errors."""


def _caller_is_up_to_date() -> bool:
    frame: Any = sys._getframe(2)
    while frame and (package := frame.f_globals.get("__name__", "").partition(".")[0]) == "numpy":
        frame = frame.f_back
    return frame is not None and package in _UP_TO_DATE


def _lenient_creation(create: Function) -> Function:
    """Lists of unequal length give an array of objects, and `copy=False` copies where it has to."""

    def lenient(*args: Any, **kwargs: Any) -> Any:
        try:
            return create(*args, **kwargs)
        except ValueError:
            if _caller_is_up_to_date():
                raise
        kwargs |= {"copy": None} if kwargs.get("copy") is False else {}
        try:
            return create(*args, **kwargs)
        except ValueError as error:
            if "inhomogeneous" not in str(error) or any(
                d is not None for d in (*args[1:2], kwargs.get("dtype"))
            ):
                raise
        return create(*args[:1], **kwargs | {"dtype": object})

    return lenient


def _reading_bytes(parse: Function) -> Function:
    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "", **kwargs: Any) -> Any:
        if sep:
            return parse(string, dtype, count, sep=sep, **kwargs)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()

    return fromstring


def _taking_interpolation(function: Function) -> Function:
    def renaming(*args: Any, **kwargs: Any) -> Any:
        if "interpolation" in kwargs:
            kwargs["method"] = kwargs.pop("interpolation")
        return function(*args, **kwargs)

    return renaming


def _taking_newshape(reshape: Function) -> Function:
    def positional(*args: Any, **kwargs: Any) -> Any:
        named = [kwargs.pop(name) for name in ("a", "newshape") if name in kwargs] if kwargs else ()
        return reshape(*args, *named, **kwargs)

    return positional


def _taking_iterators(join: Function) -> Function:
    def listing(*args: Any, **kwargs: Any) -> Any:
        if args and not hasattr(args[0], "__getitem__"):
            args = (list(args[0]), *args[1:])
        return join(*args, **kwargs)

    return listing


def _summing_generators(total: Function) -> Function:
    return lambda *args, **kwargs: (
        sum(args[0])
        if len(args) == 1 and type(args[0]) is GeneratorType and not kwargs
        else total(*args, **kwargs)
    )


class _StandIn:
    """A function in place of one of NumPy's. It equals that one, which `__array_function__` is given."""

    __wrapped__: Function
    __name__: str

    def __init__(self, original: Function, replacement: Function) -> None:
        functools.update_wrapper(self, original)
        self._replacement = replacement

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._replacement(*args, **kwargs)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> str:
        return self.__name__


_WRAPPERS: dict[str, Callable[[Function], Function]] = {
    **dict.fromkeys(["stack", "hstack", "vstack", "dstack", "column_stack"], _taking_iterators),
    **dict.fromkeys(["percentile", "quantile", "nanpercentile", "nanquantile"], _taking_interpolation),
    "fromstring": _reading_bytes,
    "reshape": _taking_newshape,
    "sum": _summing_generators,
}


def _of_the_only_element(convert: Function) -> Function:
    """A reduction of an NDArray has shape (1,), so `float(loss.asnumpy())` is how programs read a loss."""
    return lambda array: convert(np.asarray(array).reshape(()) if array.ndim and array.size == 1 else array)


def _itemset(array: np.ndarray, *args: Any) -> None:
    *place, value = args
    index = place[0] if len(place) == 1 else tuple(place) or 0
    (array if isinstance(index, tuple) else array.flat)[index] = value


def restore() -> None:
    vars(np).update({name: value for name, value in _REMOVED.items() if name not in vars(np)})
    vars(np.lib).setdefault("pad", np.pad)
    for name in ("array", "asarray", "asanyarray"):  # plain functions, which are quicker to call
        setattr(np, name, functools.wraps(getattr(np, name))(_lenient_creation(getattr(np, name))))
    for name, wrap in _WRAPPERS.items():
        setattr(np, name, _StandIn(getattr(np, name), wrap(getattr(np, name))))
    conversions = ("__float__", "__int__", "__complex__")
    set_methods(
        np.ndarray,
        {name: _of_the_only_element(getattr(np.ndarray, name)) for name in conversions}
        | {"tostring": np.ndarray.tobytes, "itemset": _itemset, "ptp": lambda a, *r, **k: np.ptp(a, *r, **k)},
    )
