"""Norms, decompositions and linear systems."""

import math
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import accumulator
from gluonjax._ops import reduction as legacy
from gluonjax._ops.attributes import Ints, Real
from gluonjax._ops.decompositions import eigen, singular, symmetric_eigen
from gluonjax._ops.elementwise import absolute
from gluonjax._ops.facts import axis_of
from gluonjax._ops.linalg import largest_signs, potrf, solved
from gluonjax._ops.numpy.rules import FLOATING, floating, from_inputs, promoted
from gluonjax._ops.table import operator

ANY_SHAPE, VECTOR, SPECTRAL, FROBENIUS, NUCLEAR = -2, -1, 0, 1, 2
"""The values of the norm's `flag`."""
Triangle = Literal["L", "U"]


def _working(*arrays: Array) -> list[Array]:
    """LAPACK has no routines for integers or for 16 bits."""
    return promoted(*arrays, by=lambda *dtypes: accumulator(floating(*dtypes)))


@partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def _root_of_powers(data: Array, order: float, axes: Ints) -> Array:
    """The sizes are divided by the one that counts most, so that their powers stay in range."""
    sizes = jnp.abs(data)
    extreme, neutral = (jnp.max, 0) if order > 0 else (jnp.min, jnp.inf)
    leading = extreme(sizes, axes, keepdims=True, initial=neutral)
    scale = jnp.where(jnp.isfinite(leading) & (leading > 0), leading, 1)
    return scale * ((sizes / scale) ** order).sum(axes, keepdims=True) ** (1 / order)


@_root_of_powers.defjvp
def _root_of_powers_change(order: float, axes: Ints, primals: Any, tangents: Any) -> tuple[Array, Array]:
    (data,), result = primals, _root_of_powers(primals[0], order, axes)
    is_flat = (data == 0) | (result == 0)
    shares = jnp.where(is_flat, 1, jnp.abs(data) / jnp.where(result == 0, 1, result))
    slopes = jnp.where(is_flat, 0, jnp.sign(data) * shares ** (order - 1))
    return result, (slopes * tangents[0]).sum(axes, keepdims=True)


def _vector_norm(data: Array, order: float, axes: Ints) -> Array:
    if order == 0:
        return (data != 0).sum(axes, keepdims=True)
    if order == 2:
        return legacy.l2_norm([data], axes)
    if order == 1:
        return absolute(data).sum(axes, keepdims=True)
    if math.isinf(order):
        return (legacy.maximum if order > 0 else legacy.minimum)(absolute(data), axes, True)
    return _root_of_powers(data, order, axes)


def _matrix_norm(data: Array, order: float, axes: Ints, flag: int) -> Array:
    extreme = legacy.maximum if order > 0 else legacy.minimum
    if flag == NUCLEAR or abs(order) == 2:
        values = jnp.linalg.svd(jnp.moveaxis(data, axes, (-2, -1)), compute_uv=False)
        return jnp.expand_dims(values.sum(-1) if flag == NUCLEAR else extreme(values, (-1,), False), axes)
    if abs(order) not in (1, math.inf):
        raise ValueError(f"a matrix has no norm of order {order}")
    summed, compared = axes if abs(order) == 1 else axes[::-1]
    return extreme(absolute(data).sum(summed, keepdims=True), (compared,), True)


@operator("_npi_norm", dtype=FLOATING)
def norm(
    data: Array, *, ord: float = 2.0, axis: Ints | None = None, keepdims: bool = False, flag: int = VECTOR
) -> Array:
    """A norm of vectors along one axis, or of matrices along two. The gradient of a zero norm is 0."""
    (data,) = _working(data)
    axes = tuple(range(data.ndim)) if axis is None else tuple(axis_of(each, data.ndim) for each in axis)
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis {axis} names an axis twice")
    if flag == NUCLEAR and len(axes) != 2:
        raise ValueError("this norm is one of matrices, and needs two axes")
    if flag in (ANY_SHAPE, FROBENIUS) or len(axes) == 1:
        result = _vector_norm(data, ord, axes)
    elif len(axes) == 2:
        result = _matrix_norm(data, ord, axes, flag)
    else:
        raise ValueError(f"a norm of order {ord} is over one axis or two, not {len(axes)}")
    return result if keepdims else result.squeeze(axes)


def _symmetric(A: Array, triangle: Triangle) -> Array:
    if A.ndim < 2 or A.shape[-2] != A.shape[-1]:
        raise ValueError(f"it takes square matrices, not an array of shape {A.shape}")
    (A,) = _working(A if triangle == "L" else A.mT)
    return jnp.where(jnp.tri(A.shape[-1], dtype=bool), A, A.mT)


@operator("_npi_cholesky", dtype=FLOATING, checks=True)
def cholesky(A: Array, *, lower: bool = True) -> Array:
    """The triangular L for which `L @ L.T` is A. Only A's lower triangle is read.

    The gradient is symmetric, so that a step along it keeps A symmetric.
    """
    factor = potrf(*_working(A))
    return factor if lower else factor.swapaxes(-1, -2)


@operator("_npi_svd", outputs=lambda attrs: 3, dtype=FLOATING)
def svd(A: Array) -> list[Array]:
    """UT, L and V such that A is `UT @ diag(L) @ V`. Each row of V has its largest entry positive."""
    left, values, right = singular(*_working(A))
    signs = largest_signs(right, -1)
    return [left * signs.swapaxes(-1, -2), values, right * signs]


@operator("_npi_eigh", outputs=lambda attrs: 2, dtype=FLOATING)
def eigh(A: Array, *, UPLO: Triangle = "L") -> list[Array]:
    """The rising eigenvalues of a symmetric matrix, and its eigenvectors as columns."""
    values, vectors = symmetric_eigen(_symmetric(A, UPLO))
    return [values, vectors * largest_signs(vectors, -2)]


@operator("_npi_eigvalsh", dtype=FLOATING)
def eigvalsh(A: Array, *, UPLO: Triangle = "L") -> Array:
    """The rising eigenvalues of a symmetric matrix."""
    return symmetric_eigen(_symmetric(A, UPLO))[0]


def _real_eigen(A: Array) -> tuple[Array, Array]:
    values, vectors = eigen(*_working(A))
    problem = "has eigenvalues that are not real. NumPy can find those, from asnumpy()"
    return solved(values[..., None], A, problem)[..., 0], vectors


@operator("_npi_eig", outputs=lambda attrs: 2, dtype=FLOATING, checks=True)
def eig(A: Array) -> list[Array]:
    """A matrix's eigenvalues, and its eigenvectors as columns. They must be real."""
    return list(_real_eigen(A))


@operator("_npi_eigvals", dtype=FLOATING, checks=True)
def eigvals(A: Array) -> Array:
    """A matrix's eigenvalues, which must be real."""
    return _real_eigen(A)[0]


def _require_regular(A: Array) -> None:
    """A solution also overflows for a large right side, so it is the pivots that tell."""
    pivots = jnp.diagonal(lax.linalg.lu(lax.stop_gradient(A))[0], 0, -2, -1)
    solved(jnp.where(pivots == 0, jnp.nan, 0)[..., None], A)


@operator("_npi_solve", dtype=FLOATING, checks=True)
def solve(A: Array, B: Array) -> Array:
    """The X for which `A @ X` is B. With one axis fewer than A, B holds vectors."""
    A, B = _working(A, B)
    holds_vectors = B.ndim in (1, A.ndim - 1)
    X = jnp.linalg.solve(A, B[..., None])[..., 0] if holds_vectors else jnp.linalg.solve(A, B)
    _require_regular(A)
    return X


def _pseudo_inverse(A: Array, rcond: Any, hermitian: bool) -> Array:
    (A,) = _working(A)
    return jnp.linalg.pinv(A, rtol=jnp.asarray(rcond, A.dtype), hermitian=hermitian)


@operator("_npi_pinv", dtype=from_inputs(floating, slice(1)))
def pinv(A: Array, rcond: Array, *, hermitian: bool = False) -> Array:
    """The pseudo-inverse, without the singular values below `rcond` times the largest."""
    return _pseudo_inverse(A, rcond, hermitian)


@operator("_npi_pinv_scalar_rcond", dtype=FLOATING)
def pinv_scalar_rcond(A: Array, *, rcond: Real = 1e-15, hermitian: bool = False) -> Array:
    """`_npi_pinv`, with one number for `rcond`."""
    return _pseudo_inverse(A, rcond, hermitian)


@operator("_npi_tensorinv", dtype=FLOATING, checks=True)
def tensorinv(a: Array, *, ind: int = 2) -> Array:
    """The inverse under `tensordot` over `ind` axes."""
    (a,) = _working(a)
    inverse, size = jnp.linalg.tensorinv(a, ind), math.prod(a.shape[:ind])
    _require_regular(a.reshape(size, size))
    return inverse


@operator("_npi_tensorsolve", dtype=FLOATING, checks=True)
def tensorsolve(a: Array, b: Array, *, a_axes: Ints = ()) -> Array:
    """The x for which `tensordot(a, x, x.ndim)` is b, once `a_axes` have moved to the end."""
    a, b = _working(a, b)
    a = jnp.moveaxis(a, a_axes, tuple(range(-len(a_axes), 0)))
    x = jnp.linalg.tensorsolve(a, b)
    _require_regular(a.reshape(b.size, x.size))
    return x
