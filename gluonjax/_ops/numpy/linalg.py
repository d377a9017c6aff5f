"""Norms, decompositions and linear systems."""

import math
from typing import Any, Literal

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import accumulator
from gluonjax._ops import reduction as legacy
from gluonjax._ops.attributes import Ints, Real
from gluonjax._ops.elementwise import absolute
from gluonjax._ops.facts import axis_of
from gluonjax._ops.linalg import largest_signs
from gluonjax._ops.numpy.rules import FLOATING, floating, from_inputs, promoted
from gluonjax._ops.table import operator

ANY_SHAPE, VECTOR, SPECTRAL, FROBENIUS, NUCLEAR = -2, -1, 0, 1, 2
"""The values of the norm's `flag`."""
Triangle = Literal["L", "U"]


def _working(*arrays: Array) -> list[Array]:
    """LAPACK has no routines for integers or for 16 bits."""
    return promoted(*arrays, by=lambda *dtypes: accumulator(floating(*dtypes)))


def _vector_norm(data: Array, order: float, axes: Ints) -> Array:
    if order == 0:
        return (data != 0).sum(axes, keepdims=True)
    if order == 2:
        return legacy.safe_root(jnp.square(data).sum(axes, keepdims=True))
    if math.isinf(order):
        return (legacy.maximum if order > 0 else legacy.minimum)(absolute(data), axes, True)
    return (absolute(data) ** order).sum(axes, keepdims=True) ** (1 / order)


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


@operator("_npi_cholesky", dtype=FLOATING)
def cholesky(A: Array, *, lower: bool = True) -> Array:
    """The triangular L for which `L @ L.T` is A. Only A's lower triangle is read."""
    factor = jnp.linalg.cholesky(*_working(A), symmetrize_input=False)
    return factor if lower else factor.swapaxes(-1, -2)


@operator("_npi_svd", outputs=lambda attrs: 3, dtype=FLOATING)
def svd(A: Array) -> list[Array]:
    """UT, L and V such that A is `UT @ diag(L) @ V`. Each row of V has its largest entry positive."""
    left, values, right = jnp.linalg.svd(_working(A)[0], full_matrices=False)
    signs = largest_signs(right, -1)
    return [left * signs.swapaxes(-1, -2), values, right * signs]


def _symmetric(A: Array, triangle: Triangle) -> Array:
    (A,) = _working(A if triangle == "L" else A.swapaxes(-1, -2))
    return jnp.tril(A) + jnp.tril(A, -1).swapaxes(-1, -2)


@operator("_npi_eigh", outputs=lambda attrs: 2, dtype=FLOATING)
def eigh(A: Array, *, UPLO: Triangle = "L") -> list[Array]:
    """The rising eigenvalues of a symmetric matrix, and its eigenvectors as columns."""
    values, vectors = jnp.linalg.eigh(_symmetric(A, UPLO))
    return [values, vectors * largest_signs(vectors, -2)]


@operator("_npi_eigvalsh", dtype=FLOATING)
def eigvalsh(A: Array, *, UPLO: Triangle = "L") -> Array:
    """The rising eigenvalues of a symmetric matrix."""
    return jnp.linalg.eigvalsh(_symmetric(A, UPLO))


@operator("_npi_eig", outputs=lambda attrs: 2, dtype=FLOATING, differentiable=False)
def eig(A: Array) -> list[Array]:
    """The real parts of a matrix's eigenvalues, and of its eigenvectors as columns."""
    return [each.real for each in jnp.linalg.eig(*_working(A))]


@operator("_npi_eigvals", dtype=FLOATING)
def eigvals(A: Array) -> Array:
    """The real parts of a matrix's eigenvalues."""
    return jnp.linalg.eigvals(*_working(A)).real


@operator("_npi_solve", dtype=FLOATING)
def solve(A: Array, B: Array) -> Array:
    """The X for which `A @ X` is B. With one axis fewer than A, B holds vectors."""
    A, B = _working(A, B)
    if B.ndim in (1, A.ndim - 1):
        return jnp.linalg.solve(A, B[..., None])[..., 0]
    return jnp.linalg.solve(A, B)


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


@operator("_npi_tensorinv", dtype=FLOATING)
def tensorinv(a: Array, *, ind: int = 2) -> Array:
    """The inverse under `tensordot` over `ind` axes."""
    return jnp.linalg.tensorinv(_working(a)[0], ind)


@operator("_npi_tensorsolve", dtype=FLOATING)
def tensorsolve(a: Array, b: Array, *, a_axes: Ints = ()) -> Array:
    """The x for which `tensordot(a, x, x.ndim)` is b, once `a_axes` have moved to the end."""
    a, b = _working(a, b)
    return jnp.linalg.tensorsolve(a, b, a_axes or None)
