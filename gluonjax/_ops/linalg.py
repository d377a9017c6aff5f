"""Linear algebra on the last two axes, under LAPACK's names."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.dtypes import accumulator, is_float
from gluonjax._ops.decompositions import symmetric_eigen
from gluonjax._ops.facts import Attrs, Facts, axis_of, same_shape, tie_shapes
from gluonjax._ops.layout import namespace_for
from gluonjax._ops.requirements import Requirement, require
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


@jax.custom_jvp
def _symmetric(array: Array) -> Array:
    """The symmetric matrix with this lower triangle. Its gradient is symmetric too."""
    return jnp.where(jnp.tri(_square(array).shape[-1], dtype=bool), array, array.mT)


_symmetric.defjvps(lambda tangent, *_: (tangent + tangent.mT) / 2)


def solved(result: Array, matrices: Array, problem: str = "is singular") -> Array:
    """The result of factoring or inverting `matrices`, which must have succeeded. NaN is only passed on."""
    finite = [jnp.isfinite(each).all((-2, -1)).reshape(-1) for each in (matrices, result)]
    which = "the matrix" if matrices.ndim == 2 else "matrix {} of the batch"
    require(Requirement(f"{which} {problem}."), finite[0] & ~finite[1], jnp.arange(finite[0].shape[0]))
    return result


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
    """`alpha * A @ B`. The matrices' rows are on `axis`, and their columns on the last.

    Args:
        A, B: (..., m, k) and (..., k, n) after any transposing, with the same leading sizes.
        transpose_a, transpose_b: whether `A`, or `B`, is transposed first.
        alpha: the factor of the product.
        axis: the axis that holds the rows. The columns are always on the last.

    >>> from gluonjax import nd
    >>> nd.linalg.gemm2(nd.ones((5, 2, 3)), nd.ones((5, 4, 3)), transpose_b=True).shape
    (5, 2, 4)
    """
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
    """`alpha * A @ B + beta * C`.

    Args:
        A, B: (..., m, k) and (..., k, n) after any transposing, with the same leading sizes.
        C: (..., m, n).
        transpose_a, transpose_b: whether `A`, or `B`, is transposed first.
        alpha: the factor of the product.
        beta: the factor of `C`.
        axis: the axis that holds the rows. The columns are always on the last.
    """
    product = gemm2(A, B, transpose_a=transpose_a, transpose_b=transpose_b, alpha=alpha, axis=axis)
    if C.shape != product.shape:
        raise ValueError(f"C must have the product's shape, {product.shape}")
    return product + beta * C


@_linalg("syrk")
def syrk(A: Array, *, transpose: bool = False, alpha: float = 1.0) -> Array:
    """`alpha * A @ A.T`, or with `transpose` `alpha * A.T @ A`.

    Args:
        A: matrices, (..., m, n).
        transpose: if true the result is (..., n, n), and otherwise (..., m, m).
        alpha: the factor of the product.
    """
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
    """`alpha * A @ B`, or with `rightside` `alpha * B @ A`, where only a triangle of `A` is read.

    Args:
        A: square matrices, (..., n, n).
        B: (..., n, m), or with `rightside` (..., m, n).
        transpose: whether the triangle is transposed first.
        rightside: whether `A` stands on the right of `B`.
        lower: whether the lower triangle of `A` is read, or the upper.
        alpha: the factor of the product.
    """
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
    """Solve `A @ X = alpha * B`, or with `rightside` `X @ A = alpha * B`, for a triangular `A`.

    Args:
        A: square matrices, (..., n, n), with no zero on their diagonals.
        B: (..., n, m), or with `rightside` (..., m, n). The result X has its shape.
        transpose: whether the triangle is transposed first.
        rightside: whether `A` stands on the right of `B`.
        lower: whether the lower triangle of `A` is read, or the upper.
        alpha: the factor of `B`.
    """
    return lax.linalg.triangular_solve(
        _working(A), alpha * _working(B), left_side=not rightside, lower=lower, transpose_a=transpose
    )


@_linalg("potrf", shape=same_shape, checks=True)
def potrf(A: Array, *, lower: bool = True) -> Array:
    """The lower, or upper, Cholesky factor of a positive definite matrix. That triangle is read.

    Args:
        A: symmetric positive definite matrices, (..., n, n).
        lower: if true the result is the L of `A = L @ L.T`, and otherwise `L.T`.
    """
    full = _symmetric(_matrices(_working(A), not lower))
    factor = lax.linalg.cholesky(full, symmetrize_input=False)
    problem = "is not positive definite. If it only lost that to rounding, add a little to its diagonal"
    return _matrices(solved(factor, full, problem), not lower)


@_linalg("potri", shape=same_shape, checks=True)
def potri(A: Array, *, lower: bool = True) -> Array:
    """The inverse of the matrix whose lower, or upper, Cholesky factor is `A`.

    Args:
        A: triangular matrices, (..., n, n), as `potrf` gives them.
        lower: if true the result is the inverse of `A @ A.T`, and otherwise that of `A.T @ A`.
    """
    identity = jnp.broadcast_to(jnp.eye(_square(A).shape[-1], dtype=A.dtype), A.shape)
    factor = _matrices(A, not lower)
    return syrk(
        solved(trsm(factor, identity), jnp.tril(factor), "has a zero on its diagonal"), transpose=True
    )


@_linalg("inverse", shape=same_shape, checks=True)
def inverse(A: Array) -> Array:
    """The inverse matrix.

    Args:
        A: square matrices, (..., n, n). A singular one is an error.
    """
    return solved(jnp.linalg.inv(_square(_working(A))), A)


@_linalg("det", outputs=lambda attrs: ["output0"])
def det(A: Array) -> Array:
    """The determinant.

    Args:
        A: square matrices, (..., n, n).

    Returns:
        An array of the leading shape, or of shape (1,) for one matrix.
    """
    matrices = _square(_working(A) if is_float(A.dtype) else A.astype(float))
    if A.shape[-1] > 3:
        found = jnp.atleast_1d(jnp.linalg.det(matrices))
    else:  # JAX's formula for these subtracts products, which must not overflow
        exponents = jnp.frexp(lax.stop_gradient(jnp.abs(matrices)).max(-1, initial=0))[1].clip(-100, 100)
        scales = lax.stop_gradient(jnp.ldexp(jnp.ones((), matrices.dtype), exponents))
        found = jnp.linalg.det(matrices / scales[..., None])
        found = jnp.atleast_1d(reduce(jnp.multiply, jnp.moveaxis(scales, -1, 0), found))
    return found if is_float(A.dtype) else found.round()


@jax.custom_jvp
def _sign_and_log(matrices: Array) -> tuple[Array, Array]:
    sign, logarithm = jnp.linalg.slogdet(matrices)
    return sign, logarithm


@_sign_and_log.defjvp
def _sign_and_log_change(primals: Any, tangents: Any) -> Any:
    """As in MXNet, a singular matrix gets no gradient."""
    sign, logarithm = _sign_and_log(*primals)
    slopes = jnp.where(sign[..., None, None] == 0, 0, jnp.linalg.inv(*primals).mT)
    return (sign, logarithm), (jnp.zeros_like(sign), (slopes * tangents[0]).sum((-2, -1)))


@_linalg("slogdet", outputs=lambda attrs: 2)
def slogdet(A: Array) -> list[Array]:
    """The sign of the determinant, and the logarithm of its size.

    Args:
        A: square matrices, (..., n, n).

    Returns:
        The signs and the logarithms, each of the leading shape, or of shape (1,) for one matrix.
    """
    return [jnp.atleast_1d(each) for each in _sign_and_log(_square(_working(A)))]


@_linalg("gelqf", outputs=lambda attrs: 2)
def gelqf(A: Array) -> list[Array]:
    """Q with orthonormal rows and a lower triangular L, such that `A = L @ Q`.

    Args:
        A: matrices, (..., m, n), with no more rows than columns.

    Returns:
        Q, (..., m, n), and L, (..., m, m).
    """
    if _matrices(A).shape[-2] > A.shape[-1]:
        raise ValueError("A cannot have more rows than columns")
    return [each.mT for each in jnp.linalg.qr(_working(A).mT)]


def largest_signs(vectors: Array, axis: int) -> Array:
    """The sign of each vector's largest entry, which LAPACK leaves to chance."""
    largest = jnp.argmax(jnp.abs(vectors), axis, keepdims=True)
    return jnp.where(jnp.take_along_axis(vectors, largest, axis, mode="clip") < 0, -1, 1)


@_linalg("syevd", outputs=lambda attrs: 2)
def syevd(A: Array) -> list[Array]:
    """A symmetric matrix's eigenvectors as rows, whose largest elements are positive, and its eigenvalues.

    Args:
        A: symmetric matrices, (..., n, n). The lower triangle is read.

    Returns:
        U, (..., n, n), and the rising eigenvalues L, (..., n), such that `A = U.T @ diag(L) @ U`.
    """
    values, columns = symmetric_eigen(_symmetric(_working(A)))
    return [(columns * largest_signs(columns, -2)).mT, values]


@_linalg("sumlogdiag")
def sumlogdiag(A: Array) -> Array:
    """The sum of the logarithms of the diagonal.

    Args:
        A: square matrices, (..., n, n).

    Returns:
        An array of the leading shape, or of shape (1,) for one matrix.
    """
    return jnp.atleast_1d(jnp.log(extractdiag(A)).sum(-1))


def _check_offset(offset: int, array: Array) -> None:
    if abs(offset) >= _square(array).shape[-1]:
        raise ValueError(f"offset {offset} lies outside a matrix of size {array.shape[-1]}")


@_linalg("extractdiag")
def extractdiag(A: Array, *, offset: int = 0) -> Array:
    """The diagonal, or the one `offset` above it.

    Args:
        A: square matrices, (..., n, n).
        offset: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """
    _check_offset(offset, A)
    return jnp.diagonal(A, offset, -2, -1)


def _filled(values: Array, size: int, rows: np.ndarray, columns: np.ndarray) -> Array:
    return jnp.zeros((*values.shape[:-1], size, size), values.dtype).at[..., rows, columns].set(values)


@_linalg("makediag")
def makediag(A: Array, *, offset: int = 0) -> Array:
    """A square matrix with `A` on its diagonal, or on the one `offset` above it.

    Args:
        A: the diagonals, (..., n). The matrices have `n + abs(offset)` rows.
        offset: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """
    at = namespace_for(A.shape[-1]).arange(A.shape[-1])
    return _filled(A, A.shape[-1] + abs(offset), at + max(-offset, 0), at + max(offset, 0))


def _triangle(size: int, offset: int, lower: bool) -> Any:
    rows, columns = np.tril_indices(size, -abs(offset))
    return (rows, columns) if offset < 0 or (offset == 0 and lower) else (columns, rows)


@_linalg("extracttrian")
def extracttrian(A: Array, *, offset: int = 0, lower: bool = True) -> Array:
    """A lower triangle row by row, or an upper one column by column. An `offset` also chooses the side.

    Args:
        A: square matrices, (..., n, n).
        offset: the diagonal at which the triangle starts. A positive one means an upper triangle, and a
            negative one a lower.
        lower: with an offset of 0, whether the triangle is the lower one.

    Returns:
        (..., m * (m + 1) / 2), where m is `n - abs(offset)`.
    """
    _check_offset(offset, A)
    return A[..., *_triangle(A.shape[-1], offset, lower)]


@_linalg("maketrian")
def maketrian(A: Array, *, offset: int = 0, lower: bool = True) -> Array:
    """The triangular matrix of which `extracttrian` would give `A`.

    Args:
        A: the packed triangles, (..., m * (m + 1) / 2). The matrices have `m + abs(offset)` rows.
        offset: the diagonal at which the triangle starts. A positive one means an upper triangle, and a
            negative one a lower.
        lower: with an offset of 0, whether the triangle is the lower one.
    """
    side = math.isqrt(2 * A.shape[-1])
    if side * (side + 1) != 2 * A.shape[-1]:
        raise ValueError(f"{A.shape[-1]} elements do not fill a triangle")
    return _filled(A, side + abs(offset), *_triangle(side + abs(offset), offset, lower))


@operator("khatri_rao")
def khatri_rao(*matrices: Array) -> Array:
    """The Kronecker product of the matrices' columns, column by column.

    Args:
        *arrays: matrices with the same number of columns. The result has the product of their numbers of
            rows.
    """
    if any(each.ndim != 2 or each.shape[1] != matrices[0].shape[1] for each in matrices):
        raise ValueError("the inputs must be matrices with the same number of columns")
    return reduce(lambda lhs, rhs: (lhs[:, None] * rhs).reshape(-1, rhs.shape[1]), matrices)
