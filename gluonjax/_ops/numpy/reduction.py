"""Sums, extremes and statistics over axes. `axis=None` means all of them, and `()` none."""

import math
from collections.abc import Callable
from typing import Any, Literal

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import accumulator, is_float
from gluonjax._core.errors import BadShape
from gluonjax._ops import reduction as legacy
from gluonjax._ops.attributes import DType, Ints, Operand, Real
from gluonjax._ops.facts import axis_of
from gluonjax._ops.numpy.rules import (
    COUNTING,
    FLOATING,
    GIVES_BOOL,
    GIVES_POSITIONS,
    OF_FIRST,
    floating,
    from_inputs,
    promoted,
)
from gluonjax._ops.requirements import Requirement, require
from gluonjax._ops.table import operator


def axes_of(axis: Ints | None, rank: int) -> Ints:
    return () if axis == () else legacy.reduced_axes(axis, rank)


def _declare_total(names: list[str], total: Callable[..., Array], combine: Callable[..., Array]) -> None:
    def reduction(
        a: Array,
        *,
        axis: Ints | None = None,
        dtype: DType | None = None,
        keepdims: bool = False,
        initial: Operand | None = None,
    ) -> Array:
        result = total(a if dtype is None else a.astype(dtype), axes_of(axis, a.ndim), keepdims=keepdims)
        return result if initial is None else combine(result, initial)

    operator(*names, dtype=COUNTING, widens=True)(reduction)


def _declare_extreme(names: list[str], extreme: Callable[..., Array], combine: Callable[..., Array]) -> None:
    def reduction(
        a: Array, *, axis: Ints | None = None, keepdims: bool = False, initial: Operand | None = None
    ) -> Array:
        result = extreme(a, axes_of(axis, a.ndim), keepdims)
        return result if initial is None else combine(result, initial)

    operator(*names)(reduction)


def _declare_test(names: list[str], test: Callable[..., Array]) -> None:
    def reduction(data: Array, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
        return test(data, axes_of(axis, data.ndim), keepdims=keepdims)

    operator(*names, **GIVES_BOOL)(reduction)


def _declare_position(name: str, find: Callable[..., Array]) -> None:
    def position(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
        return find(data, None if axis is None else axis_of(axis, data.ndim), keepdims=keepdims)

    operator(name, **GIVES_POSITIONS)(position)


def _declare_spread(name: str, finish: Callable[[Array], Array]) -> None:
    def spread(
        a: Array,
        *,
        axis: Ints | None = None,
        dtype: DType | None = None,
        ddof: int = 0,
        keepdims: bool = False,
    ) -> Array:
        return finish(jnp.var(_widened(a, dtype), axes_of(axis, a.ndim), ddof=ddof, keepdims=keepdims))

    operator(name, dtype=FLOATING)(spread)


def _widened(a: Array, dtype: DType | None) -> Array:
    return a.astype(accumulator(a.dtype if dtype is None or dtype.itemsize < 8 else dtype))


_declare_total(["_np_sum", "_npi_sum"], jnp.sum, jnp.add)
_declare_total(["_np_prod", "_np_product", "_npi_prod"], legacy.product, jnp.multiply)
_declare_extreme(["_np_max", "_np_amax", "_npi_max"], legacy.maximum, jnp.maximum)
_declare_extreme(["_np_min", "_np_amin", "_npi_min"], legacy.minimum, jnp.minimum)
_declare_test(["_np_all", "_npi_all"], jnp.all)
_declare_test(["_np_any", "_np_sometrue", "_npi_any"], jnp.any)
_declare_position("_npi_argmax", jnp.argmax)
_declare_position("_npi_argmin", jnp.argmin)
_declare_spread("_npi_var", lambda variance: variance)
_declare_spread("_npi_std", legacy.safe_root)


@operator("_npi_mean", dtype=FLOATING)
def mean(a: Array, *, axis: Ints | None = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    """The mean. That of integers is float32."""
    return jnp.mean(_widened(a, dtype), axes_of(axis, a.ndim), keepdims=keepdims)


@operator("_np_cumsum", "cumsum", "_npi_cumsum", dtype=COUNTING, widens=True)
def cumsum(a: Array, *, axis: int | None = None, dtype: DType | None = None) -> Array:
    """Running sums along an axis, or through the flattened array.

    Args:
        a: an array of any shape.
        axis: the axis to sum along. With None, the result is a vector.
        dtype: the dtype to which the terms are converted, and that of the result.
    """
    along = None if axis is None else axis_of(axis, max(a.ndim, 1))
    terms = jnp.atleast_1d(a if dtype is None else a.astype(dtype))
    return jnp.cumsum(_widened(terms, None) if is_float(terms.dtype) else terms, along)


@operator(
    "_npi_average",
    optional={"weights": lambda attrs: attrs["weighted"]},
    outputs=lambda attrs: 2,
    dtype=FLOATING,
)
def average(
    a: Array, weights: Any = None, *, axis: Ints | None = None, returned: bool = False, weighted: bool = True
) -> list[Array]:
    """The weighted mean, and the sum of the weights. The front end sees to `returned`."""
    axes = axes_of(axis, a.ndim)
    a, weights = promoted(a, jnp.ones_like(a) if weights is None else weights, by=floating)
    a, weights = _widened(a, None), _widened(weights, None)
    if weights.shape != a.shape:
        if len(axes) != 1 or weights.shape != (a.shape[axes[0]],):
            raise ValueError("the weights need the shape of the array, or the size of the one axis")
        weights = jnp.broadcast_to(weights.reshape(-1, *[1] * (a.ndim - axes[0] - 1)), a.shape)
    total = weights.sum(axes)
    return [(a * weights).sum(axes) / total, total]


@operator(
    "_npi_percentile",
    optional={"q": lambda attrs: attrs["q_scalar"] is None},
    dtype=from_inputs(floating, slice(1)),
    checks=lambda attrs: attrs["q_scalar"] is None,
)
def percentile(
    a: Array,
    q: Any = None,
    *,
    axis: Ints | None = None,
    interpolation: Literal["higher", "linear", "lower", "midpoint", "nearest"] = "linear",
    keepdims: bool = False,
    q_scalar: Real | None = None,
) -> Array:
    """The value below which `q` percent of the elements lie."""
    axes, wide = axes_of(axis, a.ndim), _widened(a, None)
    kept = [size for at, size in enumerate(a.shape) if at not in axes]
    count = math.prod(a.shape[at] for at in axes)
    rows = jnp.sort(jnp.moveaxis(wide, axes, tuple(range(len(axes)))).reshape(count, *kept), 0)
    percent = jnp.asarray(q_scalar if q is None else q, wide.dtype)
    if q is not None:
        in_range = (percent >= 0) & (percent <= 100)
        require(Requirement("percentiles must lie in [0, 100], but one is {}.", BadShape), ~in_range, percent)
    hundreds, rest = divmod(count - 1, 100)  # `percent * (count - 1)` would be rounded in a long row
    place = jnp.clip(percent * hundreds + percent * rest / 100, 0, count - 1)
    below, above = jnp.floor(place), jnp.ceil(place)
    place = {
        "linear": place,
        "lower": below,
        "higher": above,
        "midpoint": (below + above) / 2,
        "nearest": jnp.round(place),
    }[interpolation]
    low, high = (rows[each.astype("int32")] for each in (jnp.floor(place), jnp.ceil(place)))
    share = (place - jnp.floor(place)).reshape(place.shape + (1,) * len(kept))
    gap = high - low
    between = jnp.where(jnp.isfinite(gap), low + gap * share, low * (1 - share) + high * share)
    result = jnp.where(jnp.isnan(rows[-1]), jnp.nan, jnp.where(share == 0, low, between))
    return jnp.expand_dims(result, [place.ndim + at for at in axes]) if keepdims else result


@operator("_np_trace", "_npi_trace", dtype=OF_FIRST)
def trace(data: Array, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The sum along a diagonal."""
    return jnp.diagonal(data, offset, axis1, axis2).sum(-1)
