"""Elementwise operators and reductions of sparse arrays."""

import math
import operator as python
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.sparse import CSR, RowSparse, Sparse, dense
from gluonjax._ops.attributes import Ints
from gluonjax._ops.binary import BINARY
from gluonjax._ops.facts import Attrs
from gluonjax._ops.reduction import reduced_axes
from gluonjax._ops.sparse.storage import sparse_form
from gluonjax._ops.table import OPERATORS, operator

_ZERO_AT_ZERO = """
    abs arcsin arcsinh arctan arctanh Cast cbrt ceil degrees expm1 fix floor log1p negative radians
    relu rint round sign sin sinh sqrt square tan tanh trunc _mul_scalar _div_scalar
""".split()  # noqa: SIM905
_COMPARISONS = {
    "equal": python.eq,
    "not_equal": python.ne,
    "greater": python.gt,
    "greater_equal": python.ge,
    "lesser": python.lt,
    "lesser_equal": python.le,
}


def _is_false_at_zero(compare: Any, attrs: Attrs) -> bool:
    return not compare(0, attrs["scalar"])


for _name in _ZERO_AT_ZERO:
    OPERATORS[_name].keeps_zeros = True
for _name, _compare in _COMPARISONS.items():
    OPERATORS[f"_{_name}_scalar"].keeps_zeros = partial(_is_false_at_zero, _compare)
OPERATORS["clip"].keeps_zeros = lambda attrs: attrs["a_min"] <= 0 <= attrs["a_max"]


def _sum_of(terms: Any) -> Any:
    """Sparse if all terms are sparse in one way. Otherwise they are added into a dense array."""
    if all(isinstance(term, RowSparse) for term in terms):
        return RowSparse.total(terms)
    if all(isinstance(term, CSR) for term in terms):
        parts = zip(*((term.rows, term.columns, term.values) for term in terms), strict=True)
        rows, columns, values = map(jnp.concatenate, parts)
        return CSR.from_entries(rows, columns, values, terms[0].shape)
    return sum(map(dense, terms[1:]), dense(terms[0]))


@sparse_form("add_n", grows=True)
def _add_n(*terms: Any) -> Any:
    return _sum_of(terms)


@sparse_form("elemwise_add", "broadcast_add", grows=True)
def _add(lhs: Any, rhs: Any, **attrs: Any) -> Any:
    return _sum_of([lhs, rhs]) if lhs.shape == rhs.shape else dense(lhs) + dense(rhs)


@sparse_form("elemwise_sub", "broadcast_sub", grows=True)
def _subtract(lhs: Any, rhs: Any, **attrs: Any) -> Any:
    return _add(lhs, rhs.with_values(-rhs.values) if isinstance(rhs, Sparse) else -rhs)


def _at_entries_of(sparse: Sparse, other: Any) -> Array | None:
    """The values of `other` where `sparse` stores something, if they can be had cheaply."""
    if isinstance(sparse, RowSparse):
        if other.shape != sparse.shape or isinstance(other, CSR):
            return None
        return (
            other.rows_at(sparse.ids)
            if isinstance(other, RowSparse)
            else other.at[sparse.ids].get(mode="clip")
        )
    if not isinstance(sparse, CSR) or isinstance(other, RowSparse):
        return None
    if isinstance(other, CSR):
        return _matching_entries(sparse, other) if other.shape == sparse.shape else None
    if jnp.broadcast_shapes(sparse.shape, other.shape) != sparse.shape:
        return None
    return jnp.atleast_2d(other).at[sparse.rows, sparse.columns].get(mode="clip")


def _matching_entries(at: CSR, of: CSR) -> Array:
    """Sorted together, an entry of `at` comes just after the entry of `of` in the same place."""
    rows, columns = jnp.append(of.rows, at.rows), jnp.append(of.columns, at.columns)
    rows, columns, order = jax.lax.sort((rows, columns, jnp.arange(rows.size)), num_keys=2)
    same = (rows[1:] == rows[:-1]) & (columns[1:] == columns[:-1])
    before = jnp.where(same, of.values.at[order[:-1]].get(mode="fill", fill_value=0), 0)
    return jnp.zeros(rows.size, of.dtype).at[order[1:]].set(before)[of.capacity :]


@sparse_form("broadcast_mul")
def _multiply_left(lhs: Any, rhs: Any) -> Any:
    factors = _at_entries_of(lhs, rhs) if isinstance(lhs, Sparse) else None
    return NotImplemented if factors is None else lhs.masked(lhs.values * factors)


@sparse_form("elemwise_mul")
def _multiply(lhs: Any, rhs: Any, **attrs: Any) -> Any:
    return _multiply_left(lhs, rhs) if isinstance(lhs, Sparse) else _multiply_left(rhs, lhs)


@sparse_form("broadcast_div")
def _divide(lhs: Any, rhs: Any) -> Any:
    divisors = _at_entries_of(lhs, rhs) if isinstance(lhs, CSR) and not isinstance(rhs, Sparse) else None
    return NotImplemented if divisors is None else lhs.masked(BINARY["divide"].function(lhs.values, divisors))


def _total(data: Sparse, axis: Ints | None, keepdims: bool, exclude: bool = False) -> Array:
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


@sparse_form("sum")
def _sum(data: Sparse, *, axis: Ints | None, keepdims: bool, exclude: bool) -> Array:
    return _total(data, axis, keepdims, exclude)


@sparse_form("mean")
def _mean(data: Sparse, *, axis: Ints | None, keepdims: bool, exclude: bool) -> Array:
    count = math.prod(data.shape[each] for each in reduced_axes(axis, data.ndim, exclude))
    return _total(data, axis, keepdims, exclude) / count


@sparse_form("norm")
def _norm(data: Sparse, *, ord: int, axis: Ints | None, keepdims: bool, **attrs: Any) -> Any:
    if ord not in (1, 2):
        return NotImplemented
    sums = _total(data.with_values(jnp.abs(data.values) ** ord), axis, keepdims)
    return sums if ord == 1 else jnp.sqrt(sums)


@operator("_square_sum", sparse=True)
def square_sum(data: Any, *, axis: Ints | None = None, keepdims: bool = False, exclude: bool = False) -> Any:
    """The sum of squares over `axis`. That of each row of a row-sparse array, with `keepdims`, is sparse."""
    axes = reduced_axes(axis, data.ndim, exclude)
    if not isinstance(data, Sparse):
        return jnp.atleast_1d(jnp.square(data).sum(axes, keepdims=keepdims))
    if isinstance(data, RowSparse) and keepdims and 0 not in axes:
        return data.masked(jnp.square(data.values).sum(axes, keepdims=True))
    return _total(data.with_values(jnp.square(data.values)), axis, keepdims, exclude)
