"""Sums, extremes, statistics and products."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax._core.errors import located
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._runtime.handle import Handle
from gluonjax.numpy._calls import call, only
from gluonjax.numpy._shapes import ravel

__all__ = """
    all alltrue amax amin any argmax argmin average cumsum dot einsum inner matmul max mean min outer
    percentile polyval prod product quantile sometrue std sum tensordot trace var vdot
""".split()  # noqa: SIM905


def _given(**attrs: Any) -> dict[str, Any]:
    """MXNet's files cannot spell a `dtype` of None."""
    return {name: value for name, value in attrs.items() if value is not None}


def _flag_and_out(first: Any, second: Any) -> tuple[bool, Any]:
    """`keepdims` and `out`, which by position MXNet 1.9 takes in the other order than NumPy."""
    swapped = first is None or isinstance(first, Handle)
    return (bool(second), first) if swapped else (bool(first), second)


def sum(
    a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, initial: Any = None, out: Any = None
) -> Any:
    """The sum over some axes, by default all. That of bools is int64."""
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

    return _described(spread, name, f"The {summary} over some axes, with `ddof` taken off the count.")


def _extreme(name: str, summary: str) -> Callable[..., Any]:
    def extreme(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
        keepdims, out = _flag_and_out(keepdims, out)
        return call(f"_np_{name}", a, keepdims=keepdims, out=out, **_given(axis=axis))

    return _described(extreme, name, f"{summary} over some axes, by default all.")


def _position(name: str, summary: str) -> Callable[..., Any]:
    def position(a: Any, axis: int | None = None, out: Any = None, keepdims: bool = False) -> Any:
        return call(f"_npi_{name}", a, axis=axis, keepdims=keepdims, out=out)

    return _described(position, name, f"The position of the first {summary} value, as int64.")


def _described(function: Callable[..., Any], name: str, summary: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return function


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


def dot(a: Any, b: Any, out: Any = None) -> Any:
    """The sum over the last axis of `a` and the last but one, or the only one, of `b`."""
    return call("_np_dot", a, b, out=out)


def matmul(a: Any, b: Any, out: Any = None) -> Any:
    """Products of matrices on the last two axes, with the others broadcast."""
    return call("_npi_matmul", a, b, out=out)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """The sum over two lists of axes, or over the last `axes` of `a` and the first of `b`."""
    if isinstance(axes, NUMBER_TYPES):
        return call("_npi_tensordot_int_axes", a, b, axes=axes)
    if len(axes) != 2 or np.size(axes[0]) != np.size(axes[1]):
        raise ValueError(located("tensordot: axes must be a number, or two lists of one length."))
    return call("_npi_tensordot", a, b, a_axes_summed=axes[0], b_axes_summed=axes[1])


def inner(a: Any, b: Any) -> Any:
    """The sum over the last axis of both."""
    return tensordot(a, b, (-1, -1))


def outer(a: Any, b: Any) -> Any:
    """The product of each element of `a` with each of `b`."""
    return tensordot(ravel(a), ravel(b), 0)


def vdot(a: Any, b: Any) -> Any:
    """The dot product of the flattened arrays."""
    return tensordot(ravel(a), ravel(b), 1)


def einsum(*operands: Any, out: Any = None, optimize: Any = False) -> Any:
    """Einstein's summation: the subscripts, then the arrays. `optimize` is a hint."""
    if not operands or not isinstance(operands[0], str):
        raise NotImplementedError(located("einsum takes its subscripts as a string, before the arrays."))
    return call("_npi_einsum", *operands[1:], subscripts=operands[0], optimize=optimize, out=out)


def polyval(p: Any, x: Any) -> Any:
    """The polynomial with coefficients `p`, highest power first, at each of `x`."""
    return call("_npi_polyval", p, x)
