"""Sums, extremes and statistics."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax._core.errors import located
from gluonjax._frontend.functions import named
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._runtime.handle import Handle
from gluonjax.numpy._calls import call, only

__all__ = """
    all alltrue amax amin any argmax argmin average cumsum max mean min percentile prod product quantile
    sometrue std sum trace var
""".split()  # noqa: SIM905


def _given(**attrs: Any) -> dict[str, Any]:
    """MXNet's files cannot spell a `dtype` of None."""
    return {name: value for name, value in attrs.items() if value is not None}


def _flag_and_out(first: Any, second: Any) -> tuple[bool, Any]:
    """`keepdims` and `out`, which by position MXNet 1.9 takes in the other order than NumPy."""
    swapped = isinstance(first, Handle) or (first is None and not isinstance(second, Handle))
    return (bool(second), first) if swapped else (bool(first), second)


def sum(
    a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, initial: Any = None, out: Any = None
) -> Any:
    """The sum over some axes, by default all. That of bools is int64."""
    if isinstance(keepdims, Handle) or (keepdims is None and isinstance(initial, bool)):
        out, keepdims, initial = keepdims, initial, out  # they came by position, in NumPy's order
    return call(
        "_np_sum", a, keepdims=bool(keepdims), out=out, **_given(axis=axis, dtype=dtype, initial=initial)
    )


def prod(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None
) -> Any:
    """The product over some axes, by default all."""
    return call("_np_prod", a, keepdims=keepdims, out=out, **_given(axis=axis, dtype=dtype, initial=initial))


def mean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The mean over some axes, by default all. That of integers is float32."""
    return call("_npi_mean", a, keepdims=keepdims, out=out, **_given(axis=axis, dtype=dtype))


def _spread(name: str, summary: str) -> Callable[..., Any]:
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: int = 0,
        keepdims: bool = False,
        correction: int | None = None,
    ) -> Any:
        attrs = _given(axis=axis, dtype=dtype, ddof=ddof if correction is None else correction)
        return call(f"_npi_{name}", a, keepdims=keepdims, out=out, **attrs)

    return named(spread, name, f"The {summary} over some axes, with `ddof` taken off the count.")


def _extreme(name: str, summary: str) -> Callable[..., Any]:
    def extreme(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
        keepdims, out = _flag_and_out(keepdims, out)
        return call(f"_np_{name}", a, keepdims=keepdims, out=out, **_given(axis=axis))

    return named(extreme, name, f"{summary} over some axes, by default all.")


def _position(name: str, summary: str) -> Callable[..., Any]:
    def position(a: Any, axis: int | None = None, out: Any = None, keepdims: bool = False) -> Any:
        return call(f"_npi_{name}", a, axis=axis, keepdims=keepdims, out=out)

    return named(position, name, f"The position of the first {summary} value, as int64.")


std, var = _spread("std", "standard deviation"), _spread("var", "variance")
max, min = _extreme("max", "The largest value"), _extreme("min", "The smallest value")
all, any = _extreme("all", "Whether no element is 0,"), _extreme("any", "Whether some element is not 0,")
argmax, argmin = _position("argmax", "largest"), _position("argmin", "smallest")
amax, amin, alltrue, sometrue, product = max, min, all, any, prod


def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    """Running sums along an axis, or through the flattened array."""
    return call("_np_cumsum", a, out=out, **_given(axis=axis, dtype=dtype))


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None) -> Any:
    """The sum along a diagonal."""
    return call("_np_trace", a, offset=offset, axis1=axis1, axis2=axis2, out=out)


def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, out: Any = None) -> Any:
    """The weighted mean and, with `returned`, the sum of the weights."""
    attrs = {"returned": returned, "weighted": weights is not None, **_given(axis=axis)}
    result, total = call("_npi_average", a, weights, **attrs)
    result = result if out is None else call("_np_copy", result, out=out)
    return (result, total) if returned else result


def percentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> Any:
    """The values below which `q` percent of the elements lie."""
    only("percentile", overwrite_input=(overwrite_input, None, False))
    if not isinstance(q, Handle) and not ((np.asarray(q) >= 0) & (np.asarray(q) <= 100)).all():
        raise ValueError(located("Percentiles must lie in [0, 100], and quantiles in [0, 1]."))
    array, number = (None, q) if isinstance(q, NUMBER_TYPES) else (q, None)
    attrs = {"interpolation": interpolation, "keepdims": keepdims, **_given(axis=axis, q_scalar=number)}
    return call("_npi_percentile", a, array, out=out, **attrs)


def quantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> Any:
    """`percentile`, for fractions from 0 to 1."""
    percent = [each * 100 for each in q] if isinstance(q, list | tuple) else q * 100
    return percentile(a, percent, axis, out, overwrite_input, interpolation, keepdims)
