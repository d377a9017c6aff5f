"""Norms, decompositions and linear systems. Leading axes are batches."""

import math as _math
from typing import Any

from gluonjax._core.dtypes import is_float as _is_float
from gluonjax._core.errors import located as _located
from gluonjax._frontend.methods import NUMBER_TYPES as _NUMBERS
from gluonjax._ops.numpy import linalg as _flags
from gluonjax.numpy._calls import as_array as _as_array
from gluonjax.numpy._calls import call as _call
from gluonjax.numpy._calls import dtype_of as _dtype_of
from gluonjax.numpy._general import general as _general
from gluonjax.numpy._products import matmul, outer, tensordot  # noqa: F401

__all__ = """
    cholesky cond cross det diagonal eig eigh eigvals eigvalsh inv lstsq matmul matrix_norm matrix_power
    matrix_rank matrix_transpose multi_dot norm outer pinv qr slogdet solve svd svdvals tensordot tensorinv
    tensorsolve trace vecdot vector_norm
""".split()  # noqa: SIM905

_NAMED_NORMS = {"fro": _flags.FROBENIUS, "nuc": _flags.NUCLEAR}


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A norm of vectors along one axis, or of matrices along two. By default, the root of all squares.

    Args:
        x: an array of any shape.
        ord: for vectors, p gives `sum(abs(x) ** p) ** (1 / p)`, and `inf` and `-inf` the largest and the
            smallest size. For matrices, "fro" is the root of all squares, "nuc" the sum of the singular
            values, 2 the largest of those, 1 the largest column sum of sizes, and `inf` the largest row sum.
            Their negatives give the smallest.
        axis: one axis for vectors, or a pair for matrices. By default all of them.
        keepdims: whether those axes stay in the result, with size 1.

    >>> from gluonjax import np
    >>> np.linalg.norm(np.array([3, 4]))
    array(5.)
    """
    array = _as_array(x)
    if ord is None:
        flag = _flags.ANY_SHAPE if axis is None else _flags.VECTOR if _count(axis) == 1 else _flags.FROBENIUS
        return _call("_npi_norm", array, ord=2, axis=axis, keepdims=keepdims, flag=flag)
    if ord in _NAMED_NORMS:
        axes = tuple(range(array.ndim)) if axis is None else axis
        if _count(axes) != 2:
            raise ValueError(_located(f"norm: {ord!r} is a norm of matrices, and needs two axes."))
        return _call("_npi_norm", array, ord=2, axis=axes, keepdims=keepdims, flag=_NAMED_NORMS[ord])
    if isinstance(ord, str) and ord not in ("inf", "-inf"):
        raise ValueError(_located(f"norm: {ord!r} is no order. Give a number, 'fro' or 'nuc'."))
    order = float(ord)
    axes = (
        tuple(range(array.ndim)) if axis is None else (axis,) if isinstance(axis, _NUMBERS) else tuple(axis)
    )
    # MXNet's operator lacks the norms that are a largest or a smallest sum.
    if _math.isinf(order) and len(axes) == 1:
        return (abs(array).max if order > 0 else abs(array).min)(axes, keepdims=keepdims)
    if abs(order) in (1, _math.inf) and len(axes) == 2:
        sums = abs(array).sum(axes[abs(order) != 1], keepdims=True)
        return (sums.max if order > 0 else sums.min)(axes, keepdims=keepdims)
    flag = _flags.SPECTRAL if len(axes) == 2 else _flags.VECTOR
    return _call("_npi_norm", array, ord=order, axis=axes, keepdims=keepdims, flag=flag)


def _count(axis: Any) -> int:
    return 1 if isinstance(axis, _NUMBERS) else len(axis)


def svd(a: Any) -> tuple[Any, ...]:
    """`(ut, s, v)` such that a is `ut @ diag(s) @ v`: NumPy's result for `full_matrices=False`.

    Args:
        a: matrices, (..., m, n).

    Returns:
        `ut`, (..., m, k), the falling singular values, (..., k), and `v`, (..., k, n), where k is
        `min(m, n)`.
    """
    return tuple(_call("_npi_svd", a))


def cholesky(a: Any, upper: bool = False) -> Any:
    """The lower triangular L for which `L @ L.T` is a, or its transpose.

    Args:
        a: symmetric positive definite matrices, (..., n, n). The lower triangle is read.
        upper: whether to give `L.T`.
    """
    factor = _call("_npi_cholesky", a)
    return factor.mT if upper else factor


def eig(a: Any) -> tuple[Any, ...]:
    """The eigenvalues, and the eigenvectors as columns. They must be real, as in MXNet.

    Args:
        a: square matrices, (..., n, n).
    """
    return tuple(_call("_npi_eig", a))


def eigvals(a: Any) -> Any:
    """The eigenvalues, which must be real, as in MXNet.

    Args:
        a: square matrices, (..., n, n).
    """
    return _call("_npi_eigvals", a)


def eigh(a: Any, UPLO: str = "L", upper: bool = False) -> tuple[Any, ...]:
    """The rising eigenvalues of a symmetric matrix, and its eigenvectors. One triangle is read.

    Args:
        a: square matrices, (..., n, n).
        UPLO: "L" reads the lower triangle, and "U" the upper.
        upper: if true, the upper triangle is read whatever `UPLO` says.
    """
    return tuple(_call("_npi_eigh", a, UPLO="U" if upper else UPLO))


def eigvalsh(a: Any, UPLO: str = "L", upper: bool = False) -> Any:
    """The rising eigenvalues of a symmetric matrix.

    Args:
        a: square matrices, (..., n, n).
        UPLO: "L" reads the lower triangle, and "U" the upper.
        upper: if true, the upper triangle is read whatever `UPLO` says.
    """
    return _call("_npi_eigvalsh", a, UPLO="U" if upper else UPLO)


def solve(a: Any, b: Any) -> Any:
    """The x for which `a @ x` is b.

    Args:
        a: square matrices, (..., n, n).
        b: vectors, (..., n), if it has one axis or one fewer than `a`. Otherwise matrices, (..., n, k).
    """
    return _call("_npi_solve", a, b)


def pinv(a: Any, rcond: Any = 1e-15, hermitian: bool = False) -> Any:
    """The pseudo-inverse, without the singular values below `rcond` times the largest.

    Args:
        a: matrices, (..., m, n). The result is (..., n, m).
        rcond: the cutoff, as a number or as an array with one for each matrix.
        hermitian: a promise that the matrices are symmetric, which saves work.
    """
    if isinstance(rcond, _NUMBERS):
        return _call("_npi_pinv_scalar_rcond", a, rcond=rcond, hermitian=hermitian)
    return _call("_npi_pinv", a, rcond, hermitian=hermitian)


def tensorinv(a: Any, ind: int = 2) -> Any:
    """The inverse under `tensordot` over `ind` axes.

    Args:
        a: an array whose first `ind` sizes have the same product as the others.
        ind: the number of leading axes. In the result they come last.
    """
    return _call("_npi_tensorinv", a, ind=ind)


def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    """The x for which `tensordot(a, x, x.ndim)` is b, once `axes` have moved to the end of a.

    Args:
        a: an array of shape `(*b.shape, *x.shape)`, where both parts have as many elements.
        b: the right-hand side.
        axes: axes of `a` that are moved to its end first.
    """
    return _call("_npi_tensorsolve", a, b, a_axes=axes)


def _as_floats(a: Any) -> Any:
    """The operators that are shared with `nd` refuse integers."""
    array = _as_array(a)
    dtype = _dtype_of(array)
    return array if dtype is None or _is_float(dtype) else array.astype("float32")


def inv(a: Any) -> Any:
    """The inverse.

    Args:
        a: square matrices, (..., n, n).
    """
    return _call("_linalg_inverse", _as_floats(a))


def _per_matrix(result: Any, a: Any) -> Any:
    """The operators that are shared with `nd` give shape (1,) for a single matrix."""
    return result.reshape(()) if _as_array(a).ndim == 2 else result


def det(a: Any) -> Any:
    """The determinant.

    Args:
        a: square matrices, (..., n, n).
    """
    return _per_matrix(_call("_linalg_det", _as_floats(a)), a)


def slogdet(a: Any) -> tuple[Any, ...]:
    """The determinant's sign, and the logarithm of its absolute value.

    Args:
        a: square matrices, (..., n, n).
    """
    return tuple(_per_matrix(each, a) for each in _call("_linalg_slogdet", _as_floats(a)))


globals().update({name: _general("linalg", name) for name in __all__ if name not in globals()})
