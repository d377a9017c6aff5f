# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any, SupportsFloat, SupportsIndex
from gluonjax.symbol.symbol import Symbol
def det(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The determinant."""
def extractdiag(A: Symbol | None = None, offset: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The diagonal, or the one `offset` above it."""
def extracttrian(A: Symbol | None = None, offset: SupportsIndex = 0, lower: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A lower triangle row by row, or an upper one column by column. An `offset` also chooses the side."""
def gelqf(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """Q with orthonormal rows and a lower triangular L, such that `A = L @ Q`."""
def gemm(A: Symbol | None = None, B: Symbol | None = None, C: Symbol | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0, axis: SupportsIndex = -2, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`alpha * A @ B + beta * C`."""
def gemm2(A: Symbol | None = None, B: Symbol | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: SupportsFloat = 1.0, axis: SupportsIndex = -2, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`alpha * A @ B`. The matrices' rows are on `axis`, and their columns on the last."""
def inverse(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse matrix."""
def makediag(A: Symbol | None = None, offset: SupportsIndex = 0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """A square matrix with `A` on its diagonal, or on the one `offset` above it."""
def maketrian(A: Symbol | None = None, offset: SupportsIndex = 0, lower: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The triangular matrix of which `extracttrian` would give `A`."""
def potrf(A: Symbol | None = None, lower: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The lower, or upper, Cholesky factor of a positive definite matrix. That triangle is read."""
def potri(A: Symbol | None = None, lower: bool = True, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The inverse of the matrix whose lower, or upper, Cholesky factor is `A`."""
def slogdet(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """The sign of the determinant, and the logarithm of its size."""
def sumlogdiag(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The sum of the logarithms of the diagonal."""
def syevd(A: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Any:
    """A symmetric matrix's eigenvectors as rows, whose largest elements are positive, and its eigenvalues."""
def syrk(A: Symbol | None = None, transpose: bool = False, alpha: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`alpha * A @ A.T`, or with `transpose` `alpha * A.T @ A`."""
def trmm(A: Symbol | None = None, B: Symbol | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`alpha * A @ B`, or with `rightside` `alpha * B @ A`, where only a triangle of `A` is read."""
def trsm(A: Symbol | None = None, B: Symbol | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Solve `A @ X = alpha * B`, or with `rightside` `X @ A = alpha * B`, for a triangular `A`."""
