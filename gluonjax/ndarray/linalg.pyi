# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any, SupportsFloat, SupportsIndex
from gluonjax.ndarray.ndarray import NDArray
def det(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """The determinant."""
def extractdiag(A: NDArray | None = None, offset: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """The diagonal, or the one `offset` above it."""
def extracttrian(A: NDArray | None = None, offset: SupportsIndex = 0, lower: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """A lower triangle row by row, or an upper one column by column. An `offset` also chooses the side."""
def gelqf(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """Q with orthonormal rows and a lower triangular L, such that `A = L @ Q`."""
def gemm(A: NDArray | None = None, B: NDArray | None = None, C: NDArray | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0, axis: SupportsIndex = -2, *, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B + beta * C`."""
def gemm2(A: NDArray | None = None, B: NDArray | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: SupportsFloat = 1.0, axis: SupportsIndex = -2, *, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B`. The matrices' rows are on `axis`, and their columns on the last."""
def inverse(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse matrix."""
def makediag(A: NDArray | None = None, offset: SupportsIndex = 0, *, out: Any = None, name: Any = None) -> NDArray:
    """A square matrix with `A` on its diagonal, or on the one `offset` above it."""
def maketrian(A: NDArray | None = None, offset: SupportsIndex = 0, lower: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """The triangular matrix of which `extracttrian` would give `A`."""
def potrf(A: NDArray | None = None, lower: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """The lower, or upper, Cholesky factor of a positive definite matrix. That triangle is read."""
def potri(A: NDArray | None = None, lower: bool = True, *, out: Any = None, name: Any = None) -> NDArray:
    """The inverse of the matrix whose lower, or upper, Cholesky factor is `A`."""
def slogdet(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """The sign of the determinant, and the logarithm of its size."""
def sumlogdiag(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The sum of the logarithms of the diagonal."""
def syevd(A: NDArray | None = None, *, out: Any = None, name: Any = None) -> Any:
    """A symmetric matrix's eigenvectors as rows, whose largest elements are positive, and its eigenvalues."""
def syrk(A: NDArray | None = None, transpose: bool = False, alpha: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ A.T`, or with `transpose` `alpha * A.T @ A`."""
def trmm(A: NDArray | None = None, B: NDArray | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B`, or with `rightside` `alpha * B @ A`, where only a triangle of `A` is read."""
def trsm(A: NDArray | None = None, B: NDArray | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Solve `A @ X = alpha * B`, or with `rightside` `X @ A = alpha * B`, for a triangular `A`."""
