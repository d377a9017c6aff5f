# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
def cholesky(a: Any, upper: bool = False) -> Any:
    """The lower triangular L for which `L @ L.T` is a, or its transpose."""
def cond(x: Any, p: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The condition number: the norm of a matrix times that of its inverse."""
def cross(x1: Any, x2: Any, /, *, axis: Any = -1, out: Any = None, **kwargs: Any) -> Any:
    """The cross products of vectors of 3 elements."""
def det(a: Any) -> Any:
    """The determinant."""
def diagonal(x: Any, /, *, offset: Any = 0, out: Any = None, **kwargs: Any) -> Any:
    """A diagonal of each matrix on the last two axes."""
def eig(a: Any) -> tuple[Any, ...]:
    """The eigenvalues, and the eigenvectors as columns. They must be real, as in MXNet."""
def eigh(a: Any, UPLO: str = 'L', upper: bool = False) -> tuple[Any, ...]:
    """The rising eigenvalues of a symmetric matrix, and its eigenvectors. One triangle is read."""
def eigvals(a: Any) -> Any:
    """The eigenvalues, which must be real, as in MXNet."""
def eigvalsh(a: Any, UPLO: str = 'L', upper: bool = False) -> Any:
    """The rising eigenvalues of a symmetric matrix."""
def inv(a: Any) -> Any:
    """The inverse."""
def lstsq(a: Any, b: Any, rcond: Any = None, *, out: Any = None, **kwargs: Any) -> Any:
    """The x that makes `a @ x - b` shortest, the squared residuals, the rank and the singular values."""
from gluonjax.numpy._products import matmul as matmul
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: str = 'fro', out: Any = None, **kwargs: Any) -> Any:
    """A norm of each matrix on the last two axes."""
def matrix_power(a: Any, n: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """A matrix multiplied by itself `n` times."""
def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, out: Any = None, **kwargs: Any) -> Any:
    """The number of singular values that are not negligible."""
def matrix_transpose(x: Any, /, *, out: Any = None, **kwargs: Any) -> Any:
    """The array with its last two axes exchanged."""
def multi_dot(arrays: Any, *, out: Any = None, **kwargs: Any) -> Any:
    """The product of several matrices, multiplied in the cheapest order."""
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A norm of vectors along one axis, or of matrices along two. By default, the root of all squares."""
from gluonjax.numpy._products import outer as outer
def pinv(a: Any, rcond: Any = 1e-15, hermitian: bool = False) -> Any:
    """The pseudo-inverse, without the singular values below `rcond` times the largest."""
def qr(a: Any, mode: str = 'reduced', *, out: Any = None, **kwargs: Any) -> Any:
    """Q with orthonormal columns and an upper triangular R, such that a is `Q @ R`."""
def slogdet(a: Any) -> tuple[Any, ...]:
    """The determinant's sign, and the logarithm of its absolute value."""
def solve(a: Any, b: Any) -> Any:
    """The x for which `a @ x` is b."""
def svd(a: Any) -> tuple[Any, ...]:
    """`(ut, s, v)` such that a is `ut @ diag(s) @ v`: NumPy's result for `full_matrices=False`."""
def svdvals(x: Any, /, *, out: Any = None, **kwargs: Any) -> Any:
    """The singular values of each matrix, in falling order."""
from gluonjax.numpy._products import tensordot as tensordot
def tensorinv(a: Any, ind: int = 2) -> Any:
    """The inverse under `tensordot` over `ind` axes."""
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    """The x for which `tensordot(a, x, x.ndim)` is b, once `axes` have moved to the end of a."""
def trace(x: Any, /, *, offset: Any = 0, dtype: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """The sum along a diagonal of each matrix on the last two axes."""
def vecdot(x1: Any, x2: Any, /, *, axis: Any = -1, out: Any = None, **kwargs: Any) -> Any:
    """The dot products of vectors along one axis."""
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2, out: Any = None, **kwargs: Any) -> Any:
    """A norm of vectors: `sum(abs(x) ** ord) ** (1 / ord)`."""
