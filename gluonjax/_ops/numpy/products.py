"""Products that sum over axes, and polynomials."""

import jax.numpy as jnp
from jax import Array

from gluonjax._ops.attributes import Ints
from gluonjax._ops.numpy.rules import PROMOTED, promoted
from gluonjax._ops.table import Precision, operator


@operator("_np_dot", "_npi_dot", dtype=PROMOTED, precision=Precision.HALF)
def dot(a: Array, b: Array) -> Array:
    """The sum over the last axis of `a` and the last but one, or the only one, of `b`."""
    a, b = promoted(a, b)
    if a.ndim and b.ndim > 2:  # newer releases of `jnp.dot` deprecate this
        return jnp.tensordot(a, b, axes=(-1, -2))
    return jnp.dot(a, b)


@operator("_npi_matmul", dtype=PROMOTED, precision=Precision.HALF)
def matmul(a: Array, b: Array) -> Array:
    """Products of matrices on the last two axes, with the others broadcast."""
    return jnp.matmul(*promoted(a, b))


@operator("_npi_tensordot", dtype=PROMOTED, precision=Precision.HALF)
def tensordot(a: Array, b: Array, *, a_axes_summed: Ints, b_axes_summed: Ints) -> Array:
    """The sum over pairs of axes."""
    left, right = promoted(a, b)
    return jnp.tensordot(left, right, (a_axes_summed, b_axes_summed)) if a.ndim and b.ndim else left * right


@operator("_npi_tensordot_int_axes", dtype=PROMOTED, precision=Precision.HALF)
def tensordot_int_axes(a: Array, b: Array, *, axes: int) -> Array:
    """The sum over the last axes of `a` and as many first ones of `b`."""
    left, right = promoted(a, b)
    return jnp.tensordot(left, right, axes)


@operator("_npi_einsum", dtype=PROMOTED, hints=["optimize"], precision=Precision.HALF)
def einsum(*data: Array, subscripts: str = "") -> Array:
    """Einstein's summation."""
    return jnp.einsum(subscripts, *promoted(*data))


@operator("_npi_polyval", dtype=PROMOTED)
def polyval(p: Array, x: Array) -> Array:
    """The polynomial with coefficients `p`, highest power first, at each of `x`."""
    coefficients, points = promoted(p, x)
    result = jnp.zeros_like(points)
    for coefficient in coefficients:
        result = result * points + coefficient
    return result
