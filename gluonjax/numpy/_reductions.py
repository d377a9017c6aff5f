"""Sums, extremes and statistics."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax._core.errors import located
from gluonjax._core.public import with_arguments
from gluonjax._frontend.functions import named
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._runtime.dispatch import is_traced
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
    """The sum over some axes, by default all. That of bools is int64.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        dtype: the dtype of the result. By default it follows from that of the array.
        keepdims: whether the reduced axes stay in the result, with size 1.
        initial: a number that is added to each sum.
        out: an array to write the result into, which is then returned.
    """
    if isinstance(keepdims, Handle) or (keepdims is None and isinstance(initial, bool)):
        out, keepdims, initial = keepdims, initial, out  # they came by position, in NumPy's order
    return call(
        "_np_sum", a, keepdims=bool(keepdims), out=out, **_given(axis=axis, dtype=dtype, initial=initial)
    )


def prod(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None
) -> Any:
    """The product over some axes, by default all.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        dtype: the dtype of the result. By default it follows from that of the array.
        out: an array to write the result into, which is then returned.
        keepdims: whether the reduced axes stay in the result, with size 1.
        initial: a number by which each product is multiplied.
    """
    return call("_np_prod", a, keepdims=keepdims, out=out, **_given(axis=axis, dtype=dtype, initial=initial))


def mean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The mean over some axes, by default all. That of integers is float32.

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        dtype: the dtype of the result. By default it follows from that of the array.
        out: an array to write the result into, which is then returned.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """
    return call("_npi_mean", a, keepdims=keepdims, out=out, **_given(axis=axis, dtype=dtype))


_ARRAY = "a: an array of any shape."
_RESULT = (
    "keepdims: whether the reduced axes stay in the result, with size 1.",
    "out: an array to write the result into, which is then returned.",
)
_ARGUMENTS = (_ARRAY, "axis: an axis or a tuple of them, by default all.", *_RESULT)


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

    text = with_arguments(
        f"The {summary} over some axes. The variance is `sum((a - mean) ** 2) / (count - ddof)`.",
        *_ARGUMENTS,
        "dtype: the dtype of the result. By default that of `a`, or float32 for integers.",
        "ddof: what is taken off the count. 1 gives the unbiased estimate of the variance.",
        "correction: another name for `ddof`, which wins if both are given.",
    )
    return named(spread, name, text)


def _extreme(name: str, summary: str) -> Callable[..., Any]:
    def extreme(a: Any, axis: Any = None, keepdims: Any = False, out: Any = None) -> Any:
        keepdims, out = _flag_and_out(keepdims, out)
        return call(f"_np_{name}", a, keepdims=keepdims, out=out, **_given(axis=axis))

    return named(extreme, name, with_arguments(f"{summary} over some axes, by default all.", *_ARGUMENTS))


def _position(name: str, summary: str) -> Callable[..., Any]:
    def position(a: Any, axis: int | None = None, out: Any = None, keepdims: bool = False) -> Any:
        return call(f"_npi_{name}", a, axis=axis, keepdims=keepdims, out=out)

    along = "axis: the axis to search along. With None, the position is in the flattened array."
    text = with_arguments(f"The position of the first {summary} value, as int64.", _ARRAY, along, *_RESULT)
    return named(position, name, text)


std, var = _spread("std", "standard deviation"), _spread("var", "variance")
max, min = _extreme("max", "The largest value"), _extreme("min", "The smallest value")
all, any = _extreme("all", "Whether no element is 0,"), _extreme("any", "Whether some element is not 0,")
argmax, argmin = _position("argmax", "largest"), _position("argmin", "smallest")
amax, amin, alltrue, sometrue, product = max, min, all, any, prod


def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    """Running sums along an axis, or through the flattened array.

    Args:
        a: an array of any shape.
        axis: the axis to sum along. With None, the result is a vector.
        dtype: the dtype of the result. By default it follows from that of the array.
        out: an array to write the result into, which is then returned.
    """
    return call("_np_cumsum", a, out=out, **_given(axis=axis, dtype=dtype))


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None) -> Any:
    """The sum along a diagonal.

    Args:
        a: an array of at least two axes. The result has the other axes.
        offset: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
        axis1, axis2: the axes of the rows and of the columns.
        out: an array to write the result into, which is then returned.
    """
    return call("_np_trace", a, offset=offset, axis1=axis1, axis2=axis2, out=out)


def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, out: Any = None) -> Any:
    """The weighted mean and, with `returned`, the sum of the weights.

        sum(a * weights) / sum(weights)

    Args:
        a: an array of any shape.
        axis: an axis or a tuple of them, by default all.
        weights: an array of the shape of `a`, or a vector as long as the one axis. By default all are 1.
        returned: whether to give the pair of the mean and the sum of the weights.
        out: an array to write the result into, which is then returned.
    """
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
    """The values below which `q` percent of the elements lie.

    Args:
        a: an array of any shape.
        q: a number from 0 to 100, or a vector of them, which becomes the first axis of the result.
        axis: an axis or a tuple of them, by default all.
        out: an array to write the result into, which is then returned.
        overwrite_input: must be None or false.
        interpolation: what a position between two elements gives: "linear", "lower", "higher", "midpoint" or
            "nearest".
        keepdims: whether the reduced axes stay in the result, with size 1.
    """
    only("percentile", overwrite_input=(overwrite_input, None, False))
    is_known = not (isinstance(q, Handle) and is_traced(q))
    if is_known and not (((percent := np.asarray(q)) >= 0) & (percent <= 100)).all():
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
    """`percentile`, for fractions from 0 to 1.

    Args:
        a: an array of any shape.
        q: a number from 0 to 1, or a vector of them, which becomes the first axis of the result.
        axis: an axis or a tuple of them, by default all.
        out: an array to write the result into, which is then returned.
        overwrite_input: must be None or false.
        interpolation: what a position between two elements gives: "linear", "lower", "higher", "midpoint" or
            "nearest".
        keepdims: whether the reduced axes stay in the result, with size 1.
    """
    percent = [each * 100 for each in q] if isinstance(q, list | tuple) else q * 100
    return percentile(a, percent, axis, out, overwrite_input, interpolation, keepdims)
