"""Products that sum over axes, and polynomials."""

from typing import Any

import numpy as np

from gluonjax._core.errors import located
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax.numpy._calls import call
from gluonjax.numpy._shapes import ravel

__all__ = """
    dot einsum inner matmul outer polyval tensordot vdot
""".split()  # noqa: SIM905


def dot(a: Any, b: Any, out: Any = None) -> Any:
    """The sum over the last axis of `a` and the last but one, or the only one, of `b`.

    Args:
        a, b: (..., k) and (..., k, n), or a vector (k,) for `b`. The result has the other axes of `a`, and
            then those of `b`.
        out: an array to write the result into, which is then returned.

    >>> from gluonjax import np
    >>> np.dot(np.array([1, 2]), np.array([3, 4]))
    array(11.)
    """
    return call("_np_dot", a, b, out=out)


def matmul(a: Any, b: Any, out: Any = None) -> Any:
    """Products of matrices on the last two axes, with the others broadcast.

    Args:
        a, b: (..., m, k) and (..., k, n), which give (..., m, n). A vector counts as a row on the left and as
            a column on the right, and that axis is dropped again.
        out: an array to write the result into, which is then returned.
    """
    return call("_npi_matmul", a, b, out=out)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """The sum over two lists of axes, or over the last `axes` of `a` and the first of `b`.

    Args:
        a, b: arrays whose summed axes have the same sizes. The result has the other axes of `a`, and then
            those of `b`.
        axes: a number of axes, or a pair of a list of axes of `a` and a list of axes of `b`.
    """
    if isinstance(axes, NUMBER_TYPES):
        return call("_npi_tensordot_int_axes", a, b, axes=axes)
    if len(axes) != 2 or np.size(axes[0]) != np.size(axes[1]):
        raise ValueError(located("tensordot: axes must be a number, or two lists of one length."))
    return call("_npi_tensordot", a, b, a_axes_summed=axes[0], b_axes_summed=axes[1])


def inner(a: Any, b: Any) -> Any:
    """The sum over the last axis of both.

    Args:
        a, b: arrays with the same last size. The result has the other axes of `a`, and then those of `b`.
    """
    return tensordot(a, b, (-1, -1))


def outer(a: Any, b: Any) -> Any:
    """The product of each element of `a` with each of `b`.

    Args:
        a, b: arrays, which are flattened. The result is (a.size, b.size).
    """
    return tensordot(ravel(a), ravel(b), 0)


def vdot(a: Any, b: Any) -> Any:
    """The dot product of the flattened arrays.

    Args:
        a, b: arrays with the same number of elements.
    """
    return tensordot(ravel(a), ravel(b), 1)


def einsum(*operands: Any, out: Any = None, optimize: Any = False) -> Any:
    """Einstein's summation: the subscripts, then the arrays. `optimize` is a hint.

    Args:
        *operands: a string such as "ij,jk->ik" with a letter for each axis, and then the arrays. Their
            product is summed over the letters that do not follow the arrow.
        out: an array to write the result into, which is then returned.
        optimize: accepted as in NumPy. It does not change the result.

    >>> from gluonjax import np
    >>> np.einsum("bij,bjk->bik", np.ones((5, 2, 3)), np.ones((5, 3, 4))).shape
    (5, 2, 4)
    """
    if not operands or not isinstance(operands[0], str):
        raise NotImplementedError(located("einsum takes its subscripts as a string, before the arrays."))
    return call("_npi_einsum", *operands[1:], subscripts=operands[0], optimize=optimize, out=out)


def polyval(p: Any, x: Any) -> Any:
    """The polynomial with coefficients `p`, highest power first, at each of `x`.

    Args:
        p: a vector of coefficients.
        x: the points, in an array of any shape, which the result has too.
    """
    return call("_npi_polyval", p, x)
