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
    """The sum over the last axis of `a` and the last but one, or the only one, of `b`."""
    return call("_np_dot", a, b, out=out)


def matmul(a: Any, b: Any, out: Any = None) -> Any:
    """Products of matrices on the last two axes, with the others broadcast."""
    return call("_npi_matmul", a, b, out=out)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """The sum over two lists of axes, or over the last `axes` of `a` and the first of `b`."""
    if isinstance(axes, NUMBER_TYPES):
        return call("_npi_tensordot_int_axes", a, b, axes=axes)
    if len(axes) != 2 or np.size(axes[0]) != np.size(axes[1]):
        raise ValueError(located("tensordot: axes must be a number, or two lists of one length."))
    return call("_npi_tensordot", a, b, a_axes_summed=axes[0], b_axes_summed=axes[1])


def inner(a: Any, b: Any) -> Any:
    """The sum over the last axis of both."""
    return tensordot(a, b, (-1, -1))


def outer(a: Any, b: Any) -> Any:
    """The product of each element of `a` with each of `b`."""
    return tensordot(ravel(a), ravel(b), 0)


def vdot(a: Any, b: Any) -> Any:
    """The dot product of the flattened arrays."""
    return tensordot(ravel(a), ravel(b), 1)


def einsum(*operands: Any, out: Any = None, optimize: Any = False) -> Any:
    """Einstein's summation: the subscripts, then the arrays. `optimize` is a hint."""
    if not operands or not isinstance(operands[0], str):
        raise NotImplementedError(located("einsum takes its subscripts as a string, before the arrays."))
    return call("_npi_einsum", *operands[1:], subscripts=operands[0], optimize=optimize, out=out)


def polyval(p: Any, x: Any) -> Any:
    """The polynomial with coefficients `p`, highest power first, at each of `x`."""
    return call("_npi_polyval", p, x)
