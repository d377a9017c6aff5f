"""Sums, extremes and norms over axes. What would have no axes left has shape (1,)."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.dtypes import is_float
from gluonjax._core.platforms import for_accelerator
from gluonjax._core.public import with_arguments, with_example
from gluonjax._core.sparse import (
    CSR,
    Sparse,
)
from gluonjax._ops.attributes import DType, Ints
from gluonjax._ops.casting import widened
from gluonjax._ops.elementwise import absolute
from gluonjax._ops.facts import Attrs, Facts, axis_of, tie_dtypes
from gluonjax._ops.formulas import nonzero, real, rescaling
from gluonjax._ops.storing import can_be_stored, stored
from gluonjax._ops.table import operator


def reduced_axes(axis: Ints | None, rank: int, exclude: bool = False) -> Ints:
    """The axes to reduce. None and () both mean all of them."""
    if not axis:
        return tuple(range(rank))
    listed = [axis_of(each, rank) for each in axis]
    if len(set(listed)) < len(listed):
        raise ValueError(f"axis {axis} names an axis twice")
    return tuple(each for each in range(rank) if (each in listed) != exclude)


def _first_extreme(find: Callable[..., Array], data: Array, axes: Ints) -> Array:
    """A mask of the element that `argmax` or `argmin` finds over `axes`."""
    leading = range(len(axes))
    moved = jnp.moveaxis(data, axes, leading)
    flat = moved.reshape(-1, *moved.shape[len(axes) :])
    mask = jax.nn.one_hot(find(flat, 0), len(flat), dtype=bool, axis=0)
    return jnp.moveaxis(mask.reshape(moved.shape), leading, axes)


def _extreme(function: Callable[..., Array], find: Callable[..., Array]) -> Callable[..., Array]:
    """`max` or `min` with MXNet's gradient, which every tied element receives in full."""

    @partial(jax.custom_jvp, nondiff_argnums=(1,))
    def extreme(data: Array, axes: Ints) -> Array:
        return function(data, axes, keepdims=True)

    @extreme.defjvp
    def derivative(axes: Ints, primals: Any, tangents: Any) -> tuple[Array, Array]:
        data = stored(primals[0])
        result = extreme(data, axes)
        wins = data == result
        if data.size and not can_be_stored(data):  # computed again, a value may not equal its own maximum
            wins |= _first_extreme(find, data, axes) & ~jnp.isnan(result)
        return result, jnp.where(wins, tangents[0], 0).sum(axes, keepdims=True)

    return lambda data, axes, keepdims: extreme(data, axes) if keepdims else extreme(data, axes).squeeze(axes)


maximum, minimum = _extreme(jnp.max, jnp.argmax), _extreme(jnp.min, jnp.argmin)


def _mean(data: Array, axes: Ints, keepdims: bool) -> Array:
    """Of integers it is exact, and truncated, even where their sum would overflow."""
    estimate = jnp.mean(data, axes, keepdims=keepdims)
    if not jnp.issubdtype(data.dtype, jnp.integer) or not data.size:
        return estimate
    whole, count = np.promote_types(data.dtype, "int32"), data.size // estimate.size
    guess = estimate.astype(whole)
    # The sum and the product may wrap, but their difference is small, and so right.
    excess = data.sum(axes, whole, keepdims=keepdims) - guess * count
    below = guess + excess // count
    return below + ((below < 0) & (excess % count != 0))


def sparse_total(data: Sparse, axis: Ints | None, keepdims: bool, exclude: bool = False) -> Array:
    """The sum of a sparse array over `axis`, as a dense one."""
    axes = reduced_axes(axis, data.ndim, exclude)
    if len(axes) == data.ndim:
        sums = data.values.sum()
    elif not axes:
        sums = data.todense()
    elif isinstance(data, CSR):
        sums = jax.ops.segment_sum(data.values, (data.columns, data.rows)[axes[0]], data.shape[1 - axes[0]])
    else:
        sums = data.values.sum(axes) if 0 in axes else data.masked(data.values.sum(axes)).todense()
    sizes = [
        1 if each in axes else size for each, size in enumerate(data.shape) if keepdims or each not in axes
    ]
    return sums.reshape(sizes or [1])


def _sparse_mean(data: Sparse, *, axis: Ints | None, keepdims: bool, exclude: bool) -> Array:
    count = math.prod(data.shape[each] for each in reduced_axes(axis, data.ndim, exclude))
    return sparse_total(data, axis, keepdims, exclude) / count


@jax.custom_jvp
def _row_products(rows: Array) -> Array:
    return rows.prod(-1)


@_row_products.defjvp
def _row_products_derivative(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """Each factor's slope is the product of those before it and those after it."""
    (rows,), ones = primals, jnp.ones_like(primals[0][..., :1])
    before = lax.cumprod(jnp.concatenate([ones, rows[..., :-1]], -1), rows.ndim - 1)
    after = lax.cumprod(jnp.concatenate([rows[..., 1:], ones], -1), rows.ndim - 1, reverse=True)
    return _row_products(rows), (tangents[0] * (before * after)).sum(-1)


def product(data: Array, axes: Ints, keepdims: bool) -> Array:
    """`jnp.prod`, whose own derivative takes no sizes that are symbols."""
    if isinstance(data.size, int) or not is_float(data.dtype):
        return jnp.prod(data, axes, keepdims=keepdims)
    last = jnp.moveaxis(widened(data), axes, range(data.ndim - len(axes), data.ndim))
    found = _row_products(lax.collapse(last, data.ndim - len(axes))).astype(data.dtype)
    return jnp.expand_dims(found, axes) if keepdims else found


_ARGUMENTS = (
    "data: an array of any shape. The result has its dtype, and shape (1,) if no axis is left.",
    "axis: an axis or a tuple of them. Negative ones count from the last. None and () mean all.",
    "keepdims: whether the reduced axes stay in the result, with size 1.",
    "exclude: whether `axis` names the axes to keep instead.",
)
_EXAMPLES = {
    "sum": "nd.sum(nd.array([[1, 2], [3, 4]]), axis=1).asnumpy().tolist()\n[3.0, 7.0]",
    "mean": "nd.mean(nd.ones((2, 3, 4)), axis=0, exclude=True).shape\n(2,)",
    "max": "nd.max(nd.array([[1, 2], [3, 4]])).asnumpy().tolist()\n[4.0]",
}


def _declare(names: tuple[str, ...], function: Callable[..., Array], summary: str, **traits: Any) -> None:
    def reduction(
        data: Array, *, axis: Ints | None = None, keepdims: bool = False, exclude: bool = False
    ) -> Array:
        axes = reduced_axes(axis, data.ndim, exclude)
        return jnp.atleast_1d(function(data, axes, keepdims=keepdims))

    text = with_arguments(f"{summary} over `axis`, or with `exclude` over the other axes.", *_ARGUMENTS)
    reduction.__doc__ = with_example(text, "nd", _EXAMPLES.get(names[0]))
    operator(*names, **traits)(reduction)


_declare(("sum", "sum_axis"), jnp.sum, "The sum", sparse=sparse_total)
_declare(("mean",), _mean, "The mean", sparse=_sparse_mean)
_declare(("prod",), product, "The product")
_declare(("nansum",), jnp.nansum, "The sum, taking NaN as 0,")
_declare(("nanprod",), jnp.nanprod, "The product, taking NaN as 1,")
_declare(("max", "max_axis"), maximum, "The largest value")
_declare(("min", "min_axis"), minimum, "The smallest value")


def safe_root(squares: Array) -> Array:
    """The square root, with a gradient of 0 at 0."""
    zero = squares == 0
    return jnp.where(zero, 0, jnp.sqrt(jnp.where(zero, 1, squares)))


def _squares(parts: Sequence[Array], axes: Ints | None, scale: Array | None = None) -> Array:
    scaled = (real(part) if scale is None else real(part) * scale for part in parts)
    return reduce(jnp.add, (jnp.square(part).sum(axes, keepdims=axes is not None) for part in scaled))


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def l2_norm(parts: Sequence[Array], axes: Ints | None) -> Array:
    """The joint norm of arrays over `axes`, which are kept, or with None over all, as a scalar.

    It has at least 32 bits, and a gradient of 0 at 0. Only if squares leave the range of floats are the
    arrays read a second time.
    """
    squares = _squares(parts, axes)
    scale = rescaling(squares)
    if for_accelerator():  # a second pass costs less there than a branch
        return jnp.sqrt(_squares(parts, axes, scale)) / scale
    return (
        jnp.sqrt(lax.cond((scale == 1).all(), lambda: squares, lambda: _squares(parts, axes, scale))) / scale
    )


@l2_norm.defjvp
def _l2_norm_derivative(axes: Ints | None, primals: Any, tangents: Any) -> tuple[Array, Array]:
    length = l2_norm(primals[0], axes)
    terms = (part / nonzero(length) * tangent for part, tangent in zip(primals[0], tangents[0], strict=True))
    return length, reduce(jnp.add, (term.sum(axes, keepdims=axes is not None) for term in terms))


def _norm_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if attrs["out_dtype"] is None:
        tie_dtypes([*inputs, *outputs])
    else:
        outputs[0].has_dtype(attrs["out_dtype"])


def _sparse_norm(data: Sparse, *, ord: int, axis: Ints | None, keepdims: bool, **attrs: Any) -> Any:
    if ord not in (1, 2):
        return NotImplemented
    sums = sparse_total(data.with_values(jnp.abs(data.values) ** ord), axis, keepdims)
    return sums if ord == 1 else jnp.sqrt(sums)


@operator("norm", dtype=_norm_dtype, sparse=_sparse_norm)
def norm(
    data: Array,
    *,
    ord: int = 2,
    axis: Ints | None = None,
    out_dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """The L1 or L2 norm over `axis`. The gradient of a zero norm is zero.

    Args:
        data: an array of any shape.
        ord: 1 for `sum(abs(x))`, or 2 for `sqrt(sum(x ** 2))`.
        axis: an axis or a tuple of them, by default all. Several axes count as one vector.
        out_dtype: the dtype of the result. By default it is that of `data`.
        keepdims: whether the reduced axes stay in the result, with size 1.

    >>> from gluonjax import nd
    >>> nd.norm(nd.array([3, 4])).asnumpy().tolist()
    [5.0]
    """
    if ord not in (1, 2):
        raise ValueError(f"ord must be 1 or 2, not {ord}")
    axes = reduced_axes(axis, data.ndim)
    lengths = absolute(real(data)).sum(axes, keepdims=True) if ord == 1 else l2_norm([real(data)], axes)
    return jnp.atleast_1d(lengths if keepdims else lengths.squeeze(axes))


@operator("moments", outputs=lambda attrs: 2)
def moments(data: Array, *, axes: Ints | None = None, keepdims: bool = False) -> list[Array]:
    """The mean and the biased variance over `axes`.

    Args:
        data: an array of any shape.
        axes: an axis or a tuple of them, by default all.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """
    over = reduced_axes(axes, data.ndim)
    data = data if is_float(data.dtype) else data.astype("float32")
    return [jnp.atleast_1d(f(data, over, keepdims=keepdims)) for f in (jnp.mean, jnp.var)]


def _position(find: Callable[..., Array], data: Array, axis: int | None, keepdims: bool) -> Array:
    along = None if axis is None else axis_of(axis, data.ndim)
    return jnp.atleast_1d(find(data, along, keepdims=keepdims))


@operator("argmax", differentiable=False)
def argmax(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The position of the first largest value along `axis`, in the input's dtype.

    Args:
        data: an array of any shape.
        axis: the axis to search along. With None, the position is in the flattened array.
        keepdims: whether the reduced axes stay in the result, with size 1.

    >>> from gluonjax import nd
    >>> nd.argmax(nd.array([[1, 5, 2], [7, 0, 7]]), axis=1).asnumpy().tolist()
    [1.0, 0.0]
    """
    return _position(jnp.argmax, data, axis, keepdims)


@operator("argmin", differentiable=False)
def argmin(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The position of the first smallest value along `axis`, in the input's dtype.

    Args:
        data: an array of any shape.
        axis: the axis to search along. With None, the position is in the flattened array.
        keepdims: whether the reduced axes stay in the result, with size 1.
    """
    return _position(jnp.argmin, data, axis, keepdims)


@operator("argmax_channel", differentiable=False)
def argmax_channel(data: Array) -> Array:
    """`argmax` along the second axis.

    Args:
        data: (batch, channels, ...).
    """
    return _position(jnp.argmax, data, 1, keepdims=False)
