"""Linear algebra on the last two axes, under LAPACK's names. What LAPACK would refuse gives NaN."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.dtypes import accumulator, is_float
from gluonjax._ops.facts import Attrs, Facts, axis_of, same_shape, tie_shapes
from gluonjax._ops.table import Function, operator


def _linalg(name: str, **traits: Any) -> Callable[[Function], Function]:
    """Most are `linalg.name` and `linalg_name`."""
    return operator(f"_linalg_{name}", *([] if name == "syevd" else [f"linalg_{name}"]), **traits)


def _matrices(array: Array, transposed: bool = False) -> Array:
    if array.ndim < 2:
        raise ValueError("the inputs must be matrices, or batches of them")
    return array.mT if transposed else array


def _square(array: Array) -> Array:
    if _matrices(array).shape[-1] != array.shape[-2]:
        raise ValueError(f"A must be square, but is {array.shape[-2]} by {array.shape[-1]}")
    return array


def _working(array: Array) -> Array:
    """The input of a factorization or a solver. LAPACK has no routines for 16 bits."""
    if not is_float(array.dtype):
        raise ValueError(f"it takes floats, and the result would be truncated to {array.dtype}. Use astype()")
    return array.astype(accumulator(array.dtype))


def _product(lhs: Array, rhs: Array) -> Array:
    if lhs.shape[:-2] != rhs.shape[:-2]:
        raise ValueError("the inputs must have the same leading sizes")
    if lhs.shape[-1] != rhs.shape[-2]:
        raise ValueError(
            f"the axes to multiply over have different sizes, {lhs.shape[-1]} and {rhs.shape[-2]}"
        )
    return lhs @ rhs


def _symmetric(array: Array) -> Array:
    """The symmetric matrix with this lower triangle. Its gradient is symmetric too."""
    mean = (_square(array) + array.mT) / 2
    return lax.stop_gradient(jnp.tril(array) + jnp.tril(array, -1).mT) + (mean - lax.stop_gradient(mean))


@_linalg("gemm2")
def gemm2(
    A: Array,
    B: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1.0,
    axis: int = -2,
) -> Array:
    """`alpha * A @ B`. The matrices' rows are on `axis`, and their columns on the last."""
    if axis_of(axis, _matrices(A).ndim) == A.ndim - 1:
        raise ValueError("axis cannot be the last, which holds the columns")
    lhs, rhs = (jnp.moveaxis(_matrices(each), axis, -2) for each in (A, B))
    return jnp.moveaxis(alpha * _product(_matrices(lhs, transpose_a), _matrices(rhs, transpose_b)), -2, axis)


@_linalg("gemm")
def gemm(
    A: Array,
    B: Array,
    C: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1.0,
    beta: float = 1.0,
    axis: int = -2,
) -> Array:
    """`alpha * A @ B + beta * C`."""
    product = gemm2(A, B, transpose_a=transpose_a, transpose_b=transpose_b, alpha=alpha, axis=axis)
    if C.shape != product.shape:
        raise ValueError(f"C must have the product's shape, {product.shape}")
    return product + beta * C


@_linalg("syrk")
def syrk(A: Array, *, transpose: bool = False, alpha: float = 1.0) -> Array:
    """`alpha * A @ A.T`, or with `transpose` `alpha * A.T @ A`."""
    return gemm2(A, A, transpose_a=transpose, transpose_b=not transpose, alpha=alpha)


def _triangular_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([inputs[1], outputs[0]])
    if (shape := inputs[1].shape) is not None:
        if len(shape) < 2:
            raise ValueError("B must be a matrix, or a batch of them")
        size = shape[-1 if attrs["rightside"] else -2]
        inputs[0].has_shape((*shape[:-2], size, size))


@_linalg("trmm", shape=_triangular_shape)
def trmm(
    A: Array,
    B: Array,
    *,
    transpose: bool = False,
    rightside: bool = False,
    lower: bool = True,
    alpha: float = 1.0,
) -> Array:
    """`alpha * A @ B`, or with `rightside` `alpha * B @ A`, where only a triangle of `A` is read."""
    triangle = _matrices(jnp.tril(A) if lower else jnp.triu(A), transpose)
    return alpha * (B @ triangle if rightside else triangle @ B)


@_linalg("trsm", shape=_triangular_shape)
def trsm(
    A: Array,
    B: Array,
    *,
    transpose: bool = False,
    rightside: bool = False,
    lower: bool = True,
    alpha: float = 1.0,
) -> Array:
    """`trmm` with the inverse of the triangle."""
    return lax.linalg.triangular_solve(
        _working(A), alpha * _working(B), left_side=not rightside, lower=lower, transpose_a=transpose
    )


@_linalg("potrf", shape=same_shape)
def potrf(A: Array, *, lower: bool = True) -> Array:
    """The lower, or upper, Cholesky factor of a positive definite matrix. That triangle is read."""
    factor = lax.linalg.cholesky(_symmetric(_matrices(_working(A), not lower)), symmetrize_input=False)
    return _matrices(factor, not lower)


@_linalg("potri", shape=same_shape)
def potri(A: Array, *, lower: bool = True) -> Array:
    """The inverse of the matrix whose lower, or upper, Cholesky factor is `A`."""
    identity = jnp.broadcast_to(jnp.eye(_square(A).shape[-1], dtype=A.dtype), A.shape)
    return syrk(trsm(_matrices(A, not lower), identity), transpose=True)


@_linalg("inverse", shape=same_shape)
def inverse(A: Array) -> Array:
    """The inverse matrix."""
    return jnp.linalg.inv(_square(_working(A)))


@_linalg("det", outputs=lambda attrs: ["output0"])
def det(A: Array) -> Array:
    """The determinant."""
    found = jnp.atleast_1d(jnp.linalg.det(_square(_working(A) if is_float(A.dtype) else A.astype(float))))
    return found if is_float(A.dtype) else found.round()


@_linalg("slogdet", outputs=lambda attrs: 2)
def slogdet(A: Array) -> list[Array]:
    """The sign of the determinant, and the logarithm of its size."""
    return [jnp.atleast_1d(each) for each in jnp.linalg.slogdet(_square(_working(A)))]


@_linalg("gelqf", outputs=lambda attrs: 2)
def gelqf(A: Array) -> list[Array]:
    """Q with orthonormal rows and a lower triangular L, such that `A = L @ Q`."""
    if _matrices(A).shape[-2] > A.shape[-1]:
        raise ValueError("A cannot have more rows than columns")
    return [each.mT for each in jnp.linalg.qr(_working(A).mT)]


def largest_signs(vectors: Array, axis: int) -> Array:
    """The sign of each vector's largest entry, which LAPACK leaves to chance."""
    largest = jnp.argmax(jnp.abs(vectors), axis, keepdims=True)
    return jnp.where(jnp.take_along_axis(vectors, largest, axis, mode="clip") < 0, -1, 1)


@_linalg("syevd", outputs=lambda attrs: 2)
def syevd(A: Array) -> list[Array]:
    """A symmetric matrix's eigenvectors as rows, whose largest elements are positive, and its eigenvalues."""
    values, columns = jnp.linalg.eigh(_symmetric(_working(A)), symmetrize_input=False)
    return [(columns * largest_signs(columns, -2)).mT, values]


@_linalg("sumlogdiag")
def sumlogdiag(A: Array) -> Array:
    """The sum of the logarithms of the diagonal."""
    return jnp.atleast_1d(jnp.log(extractdiag(A)).sum(-1))


def _check_offset(offset: int, array: Array) -> None:
    if abs(offset) >= _square(array).shape[-1]:
        raise ValueError(f"offset {offset} lies outside a matrix of size {array.shape[-1]}")


@_linalg("extractdiag")
def extractdiag(A: Array, *, offset: int = 0) -> Array:
    """The diagonal, or the one `offset` above it."""
    _check_offset(offset, A)
    return jnp.diagonal(A, offset, -2, -1)


def _filled(values: Array, size: int, rows: np.ndarray, columns: np.ndarray) -> Array:
    return jnp.zeros((*values.shape[:-1], size, size), values.dtype).at[..., rows, columns].set(values)


@_linalg("makediag")
def makediag(A: Array, *, offset: int = 0) -> Array:
    """A square matrix with `A` on its diagonal, or on the one `offset` above it."""
    at = np.arange(A.shape[-1])
    return _filled(A, A.shape[-1] + abs(offset), at + max(-offset, 0), at + max(offset, 0))


def _triangle(size: int, offset: int, lower: bool) -> Any:
    rows, columns = np.tril_indices(size, -abs(offset))
    return (rows, columns) if offset < 0 or (offset == 0 and lower) else (columns, rows)


@_linalg("extracttrian")
def extracttrian(A: Array, *, offset: int = 0, lower: bool = True) -> Array:
    """A lower triangle row by row, or an upper one column by column. An `offset` also chooses the side."""
    _check_offset(offset, A)
    return A[..., *_triangle(A.shape[-1], offset, lower)]


@_linalg("maketrian")
def maketrian(A: Array, *, offset: int = 0, lower: bool = True) -> Array:
    """The triangular matrix of which `extracttrian` would give `A`."""
    side = math.isqrt(2 * A.shape[-1])
    if side * (side + 1) != 2 * A.shape[-1]:
        raise ValueError(f"{A.shape[-1]} elements do not fill a triangle")
    return _filled(A, side + abs(offset), *_triangle(side + abs(offset), offset, lower))


@operator("khatri_rao")
def khatri_rao(*matrices: Array) -> Array:
    """The Kronecker product of the matrices' columns, column by column."""
    if any(each.ndim != 2 or each.shape[1] != matrices[0].shape[1] for each in matrices):
        raise ValueError("the inputs must be matrices with the same number of columns")
    return reduce(lambda lhs, rhs: (lhs[:, None] * rhs).reshape(-1, rhs.shape[1]), matrices)
