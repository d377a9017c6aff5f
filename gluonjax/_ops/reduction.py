"""Sums, extremes and norms over axes. What would have no axes left has shape (1,)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import accumulator, is_float
from gluonjax._ops.attributes import DType, Ints
from gluonjax._ops.elementwise import absolute
from gluonjax._ops.facts import Attrs, Facts, axis_of, tie_dtypes
from gluonjax._ops.table import operator


def reduced_axes(axis: Ints | None, rank: int, exclude: bool = False) -> Ints:
    """The axes to reduce. None and () both mean all of them."""
    if not axis:
        return tuple(range(rank))
    listed = [axis_of(each, rank) for each in axis]
    if len(set(listed)) < len(listed):
        raise ValueError(f"axis {axis} names an axis twice")
    return tuple(each for each in range(rank) if (each in listed) != exclude)


def _extreme(reduce: Callable[..., Array]) -> Callable[..., Array]:
    """`max` or `min` with MXNet's gradient, which every tied element receives in full."""

    @partial(jax.custom_jvp, nondiff_argnums=(1,))
    def extreme(data: Array, axes: Ints) -> Array:
        return reduce(data, axes, keepdims=True)

    @extreme.defjvp
    def derivative(axes: Ints, primals: Any, tangents: Any) -> tuple[Array, Array]:
        result = extreme(primals[0], axes)
        return result, jnp.where(primals[0] == result, tangents[0], 0).sum(axes, keepdims=True)

    return lambda data, axes, keepdims: extreme(data, axes) if keepdims else extreme(data, axes).squeeze(axes)


maximum, minimum = _extreme(jnp.max), _extreme(jnp.min)


def _declare(names: tuple[str, ...], reduce: Callable[..., Array], summary: str) -> None:
    def reduction(
        data: Array, *, axis: Ints | None = None, keepdims: bool = False, exclude: bool = False
    ) -> Array:
        axes = reduced_axes(axis, data.ndim, exclude)
        return jnp.atleast_1d(reduce(data, axes, keepdims=keepdims))

    reduction.__doc__ = f"{summary} over `axis`, or with `exclude` over the other axes."
    operator(*names)(reduction)


_declare(("sum", "sum_axis"), jnp.sum, "The sum")
_declare(("mean",), jnp.mean, "The mean")
_declare(("prod",), jnp.prod, "The product")
_declare(("nansum",), jnp.nansum, "The sum, taking NaN as 0,")
_declare(("nanprod",), jnp.nanprod, "The product, taking NaN as 1,")
_declare(("max", "max_axis"), maximum, "The largest value")
_declare(("min", "min_axis"), minimum, "The smallest value")


def safe_root(squares: Array) -> Array:
    """The square root, with a gradient of 0 at 0."""
    zero = squares == 0
    return jnp.where(zero, 0, jnp.sqrt(jnp.where(zero, 1, squares)))


def _norm_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if attrs["out_dtype"] is None:
        tie_dtypes([*inputs, *outputs])
    else:
        outputs[0].has_dtype(attrs["out_dtype"])


@operator("norm", dtype=_norm_dtype)
def norm(
    data: Array,
    *,
    ord: int = 2,
    axis: Ints | None = None,
    out_dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """The L1 or L2 norm over `axis`. The gradient of a zero norm is zero."""
    if ord not in (1, 2):
        raise ValueError(f"ord must be 1 or 2, not {ord}")
    axes = reduced_axes(axis, data.ndim)
    wide = data.astype(accumulator(data.dtype))
    if ord == 1:
        return jnp.atleast_1d(absolute(wide).sum(axes, keepdims=keepdims))
    return jnp.atleast_1d(safe_root(jnp.square(wide).sum(axes, keepdims=keepdims)))


@operator("moments", outputs=lambda attrs: 2)
def moments(data: Array, *, axes: Ints | None = None, keepdims: bool = False) -> list[Array]:
    """The mean and the biased variance over `axes`."""
    over = reduced_axes(axes, data.ndim)
    data = data if is_float(data.dtype) else data.astype("float32")
    return [jnp.atleast_1d(f(data, over, keepdims=keepdims)) for f in (jnp.mean, jnp.var)]


def _position(find: Callable[..., Array], data: Array, axis: int | None, keepdims: bool) -> Array:
    along = None if axis is None else axis_of(axis, data.ndim)
    return jnp.atleast_1d(find(data, along, keepdims=keepdims))


@operator("argmax", differentiable=False)
def argmax(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The position of the first largest value along `axis`, in the input's dtype."""
    return _position(jnp.argmax, data, axis, keepdims)


@operator("argmin", differentiable=False)
def argmin(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The position of the first smallest value along `axis`, in the input's dtype."""
    return _position(jnp.argmin, data, axis, keepdims)


@operator("argmax_channel", differentiable=False)
def argmax_channel(data: Array) -> Array:
    """`argmax` along the second axis."""
    return _position(jnp.argmax, data, 1, keepdims=False)
