"""The parameters and docstrings of the functions of `mx.np.linalg` that NumPy computes.

Nothing calls these. `_general.py` makes the real functions, and describes each by its namesake here.
"""

from typing import Any


def cond(x: Any, p: Any = None) -> Any:
    """The condition number: the norm of a matrix times that of its inverse.

    Args:
        x: matrices, (..., m, n).
        p: the order of the norm, as `norm` takes it. By default 2, which alone allows matrices that are not
            square.
    """


def cross(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    """The cross products of vectors of 3 elements.

    Args:
        x1, x2: arrays of vectors, whose other axes broadcast.
        axis: the axis that holds the vectors.
    """


def diagonal(x: Any, /, *, offset: Any = 0) -> Any:
    """A diagonal of each matrix on the last two axes.

    Args:
        x: matrices, (..., m, n).
        offset: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
    """


def trace(x: Any, /, *, offset: Any = 0, dtype: Any = None) -> Any:
    """The sum along a diagonal of each matrix on the last two axes.

    Args:
        x: matrices, (..., m, n).
        offset: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
        dtype: the dtype in which it is summed, and that of the result.
    """


def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    """The x that makes `a @ x - b` shortest, the squared residuals, the rank and the singular values.

    Args:
        a: a matrix, (m, n).
        b: (m,), or (m, k) for several problems.
        rcond: singular values below this share of the largest count as 0.
    """


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: str = "fro") -> Any:
    """A norm of each matrix on the last two axes.

    Args:
        x: matrices, (..., m, n).
        keepdims: whether the reduced axes stay in the result, with size 1.
        ord: "fro", "nuc", 1, 2, `inf` or a negative of those numbers, as `norm` takes them.
    """


def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    """A norm of vectors: `sum(abs(x) ** ord) ** (1 / ord)`.

    Args:
        x: an array of any shape.
        axis: an axis, or a tuple of axes that count as one vector. By default all.
        keepdims: whether the reduced axes stay in the result, with size 1.
        ord: the power. `inf` gives the largest size, `-inf` the smallest, and 0 counts what is not 0.
    """


def matrix_power(a: Any, n: Any) -> Any:
    """A matrix multiplied by itself `n` times.

    Args:
        a: square matrices, (..., m, m).
        n: a whole number. 0 gives the identity, and a negative one a power of the inverse.
    """


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False) -> Any:
    """The number of singular values that are not negligible.

    Args:
        A: matrices, (..., m, n).
        tol: singular values up to this count as 0. By default it follows from the largest, and from the
            dtype.
        hermitian: a promise that the matrices are symmetric, which saves work.
    """


def matrix_transpose(x: Any, /) -> Any:
    """The array with its last two axes exchanged.

    Args:
        x: matrices, (..., m, n).
    """


def multi_dot(arrays: Any) -> Any:
    """The product of several matrices, multiplied in the cheapest order.

    Args:
        arrays: a list of at least two matrices. The first and the last may be vectors.
    """


def qr(a: Any, mode: str = "reduced") -> Any:
    """Q with orthonormal columns and an upper triangular R, such that a is `Q @ R`.

    Args:
        a: matrices, (..., m, n).
        mode: with "reduced", Q has `min(m, n)` columns, and with "complete" m. "r" gives R alone.
    """


def svdvals(x: Any, /) -> Any:
    """The singular values of each matrix, in falling order.

    Args:
        x: matrices, (..., m, n).
    """


def vecdot(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    """The dot products of vectors along one axis.

    Args:
        x1, x2: arrays of vectors, whose other axes broadcast.
        axis: the axis that holds the vectors.
    """
