"""Operators of one array, applied to each element."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy import special

from gluonjax._core.public import with_arguments, with_example
from gluonjax._core.sparse import FORMATS, Sparse
from gluonjax._ops import formulas
from gluonjax._ops.attributes import DType, Real
from gluonjax._ops.casting import converted
from gluonjax._ops.facts import same_shape
from gluonjax._ops.table import Precision, operator

POINTWISE = {"shape": same_shape, "elementwise": True}


@jax.custom_jvp
def relu(data: Array) -> Array:
    return jnp.maximum(data, jnp.zeros((), data.dtype))


def through_relu(tangent: Array, output: Array) -> Array:
    """The mask comes from the output, which the next layer saves anyway. A NaN there is its own slope."""
    return jnp.where(output <= 0, 0, tangent * lax.sign(output))


relu.defjvps(lambda tangent, output, data: through_relu(tangent, output))


@jax.custom_jvp
def absolute(data: Array) -> Array:
    return jnp.abs(data)


absolute.defjvps(lambda tangent, output, data: tangent * formulas.sign(data))


def sigmoid(data: Array) -> Array:
    return jax.nn.sigmoid(data.astype(jnp.result_type(data, float)))


def _round_half_away(data: Array) -> Array:
    return lax.round(data) if jnp.issubdtype(data.dtype, jnp.floating) else data


def _round_half_down(data: Array) -> Array:
    below = jnp.floor(data)
    return jnp.where(data - below <= 0.5, below, jnp.ceil(data))


def _sparse_zeros_like(data: Sparse) -> Sparse:
    return jax.tree.map(jnp.asarray, FORMATS[data.stype].empty(data.shape, data.dtype))


_EXAMPLES = {
    "relu": "nd.relu(nd.array([-1, 2])).asnumpy().tolist()\n[0.0, 2.0]",
    "sigmoid": "nd.sigmoid(nd.array([0])).asnumpy().tolist()\n[0.5]",
}


def _declare(name: str, function: Callable[[Array], Array], summary: str, **traits: Any) -> None:
    def unary(data: Array) -> Array:
        return function(data)

    text = with_arguments(summary, "data: an array of any shape. The result has its shape and dtype.")
    unary.__doc__ = with_example(text, "nd", _EXAMPLES.get(name))
    operator(name, **POINTWISE, **traits)(unary)


_declare(
    "abs",
    absolute,
    "The absolute value. Its gradient at 0 is 0.",
    keeps_zeros=True,
    precision=Precision.OF_INPUTS,
)
_declare("arccos", jnp.arccos, "The inverse cosine, in radians from 0 to pi.")
_declare("arccosh", formulas.arccosh, "The inverse hyperbolic cosine.")
_declare("arcsin", jnp.arcsin, "The inverse sine, in radians from -pi/2 to pi/2.", keeps_zeros=True)
_declare("arcsinh", formulas.arcsinh, "The inverse hyperbolic sine.", keeps_zeros=True)
_declare("arctan", jnp.arctan, "The inverse tangent, in radians from -pi/2 to pi/2.", keeps_zeros=True)
_declare("arctanh", jnp.arctanh, "The inverse hyperbolic tangent.", keeps_zeros=True)
_declare("cbrt", jnp.cbrt, "The cube root.", keeps_zeros=True)
_declare("cos", jnp.cos, "The cosine of angles in radians.")
_declare("cosh", jnp.cosh, "The hyperbolic cosine.")
_declare("degrees", lambda x: x * (180 / math.pi), "Radians to degrees.", keeps_zeros=True)
_declare("erf", special.erf, "The error function.")
_declare("erfinv", special.erfinv, "The inverse error function.")
_declare("exp", formulas.exp, "e to the power of x.")
_declare("expm1", formulas.expm1, "exp(x) - 1, accurate near 0.", keeps_zeros=True)
_declare("gamma", formulas.gamma, "The gamma function.")
_declare("gammaln", formulas.gammaln, "The logarithm of the gamma function's absolute value.")
_declare("log", jnp.log, "The natural logarithm.")
_declare("log10", formulas.logarithm(10), "The logarithm to base 10.")
_declare("log1p", jnp.log1p, "log(1 + x), accurate near 0.", keeps_zeros=True)
_declare("log2", formulas.logarithm(2), "The logarithm to base 2.")
_declare("negative", jnp.negative, "-x.", keeps_zeros=True, precision=Precision.OF_INPUTS)
_declare("radians", lambda x: x * (math.pi / 180), "Degrees to radians.", keeps_zeros=True)
_declare("rcbrt", lambda x: 1 / jnp.cbrt(x), "One over the cube root.")
_declare("reciprocal", lambda x: 1 / x, "1 / x.")
_declare("relu", relu, "max(x, 0). Its gradient at 0 is 0.", keeps_zeros=True, precision=Precision.OF_INPUTS)
_declare("rsqrt", lambda x: 1 / jnp.sqrt(x), "One over the square root.")
_declare("sigmoid", sigmoid, "1 / (1 + exp(-x)).", precision=Precision.OF_INPUTS)
_declare("sin", jnp.sin, "The sine of angles in radians.", keeps_zeros=True)
_declare("sinh", jnp.sinh, "The hyperbolic sine.", keeps_zeros=True)
_declare("softsign", formulas.softsign, "x / (1 + abs(x)).")
_declare("sqrt", jnp.sqrt, "The square root.", keeps_zeros=True)
_declare("square", jnp.square, "x * x.", keeps_zeros=True)
_declare("tan", jnp.tan, "The tangent of angles in radians.", keeps_zeros=True)
_declare("tanh", formulas.tanh, "The hyperbolic tangent.", keeps_zeros=True, precision=Precision.OF_INPUTS)

_declare_step = partial(_declare, differentiable=False)
_declare_step("ceil", jnp.ceil, "Round up.", keeps_zeros=True)
_declare_step("fix", jnp.trunc, "Round towards zero.", keeps_zeros=True)
_declare_step("floor", jnp.floor, "Round down.", keeps_zeros=True)
_declare_step("logical_not", lambda x: x == 0, "1 where x is 0, and 0 elsewhere.")
_declare_step("ones_like", jnp.ones_like, "Ones of the input's shape and dtype.")
_declare_step(
    "rint", _round_half_down, "Round to the nearest whole number, and halves down.", keeps_zeros=True
)
_declare_step(
    "round",
    _round_half_away,
    "Round to the nearest whole number, and halves away from zero.",
    keeps_zeros=True,
)
_declare_step(
    "sign", formulas.sign, "-1 for a negative number, 1 for a positive one, and else 0.", keeps_zeros=True
)
_declare_step("trunc", jnp.trunc, "Round towards zero.", keeps_zeros=True)
_declare_step(
    "zeros_like", jnp.zeros_like, "Zeros of the input's shape and dtype.", sparse=_sparse_zeros_like
)


@operator("_copy", "identity", "_copyto", host=True, sparse=True, precision=Precision.OF_INPUTS, **POINTWISE)
def copy(data: Array) -> Array:
    """A copy of the input.

    Args:
        data: an array of any shape.
    """
    return data


@operator(
    "BlockGrad",
    "stop_gradient",
    differentiable=False,
    sparse=True,
    precision=Precision.OF_INPUTS,
    **POINTWISE,
)
def stop_gradient(data: Array) -> Array:
    """A copy through which no gradient flows.

    Args:
        data: an array of any shape.
    """
    return data


@operator("Cast", "cast", host=True, keeps_zeros=True, **POINTWISE)
def cast(data: Array, *, dtype: DType) -> Array:
    """Convert to another dtype. Floats become integers by truncation.

    NaN, and a float that int32 or int64 cannot hold, become its lowest value. Bytes are cut from an int32.

    Args:
        data: an array of any shape.
        dtype: the dtype of the result, such as "float16" or `numpy.int32`.

    >>> from gluonjax import nd
    >>> nd.cast(nd.array([1.9, -1.9]), dtype="int32").asnumpy().tolist()
    [1, -1]
    """
    return converted(data, dtype)


@operator(
    "clip",
    keeps_zeros=lambda attrs: attrs["a_min"] <= 0 <= attrs["a_max"],
    precision=Precision.OF_INPUTS,
    **POINTWISE,
)
def clip(data: Array, *, a_min: Real, a_max: Real) -> Array:
    """Limit values to [a_min, a_max]. The gradient at the bounds is 1.

    Args:
        data: an array of any shape.
        a_min, a_max: the smallest and the largest value of the result, as numbers.

    >>> from gluonjax import nd
    >>> nd.clip(nd.array([-5, 0.5, 5]), 0, 1).asnumpy().tolist()
    [0.0, 0.5, 1.0]
    """
    # The bounds are compared as floats, since an integer dtype may be unable to hold them.
    bounds = jnp.stack([a_min, a_max]).astype(data.dtype)
    return jnp.where(data > a_max, bounds[1], jnp.where(data < a_min, bounds[0], data))


@operator("hard_sigmoid", **POINTWISE)
def hard_sigmoid(data: Array, *, alpha: float = 0.2, beta: float = 0.5) -> Array:
    """alpha * x + beta, limited to [0, 1].

    Args:
        data: an array of any shape.
        alpha: the slope of the line.
        beta: its value at 0.
    """
    line = alpha * data + beta
    return jnp.where((line > 0) & (line < 1), line, lax.stop_gradient(line).clip(0, 1))


@operator("smooth_l1", **POINTWISE)
def smooth_l1(data: Array, *, scalar: float = 1.0) -> Array:
    """Quadratic where |data| < 1 / scalar**2, linear elsewhere.

        (scalar * x) ** 2 / 2       if |x| < 1 / scalar**2
        |x| - 0.5 / scalar**2       otherwise

    Args:
        data: an array of any shape.
        scalar: the larger it is, the narrower the quadratic part.
    """
    knee = 1 / scalar**2
    size = jnp.abs(data)
    near = jnp.where(size >= knee, 0, data)  # an infinite square would make the gradient NaN
    return jnp.where(size >= knee, size - knee / 2, near**2 / (2 * knee))


@operator("_contrib_quadratic", keeps_zeros=lambda attrs: attrs["c"] == 0, **POINTWISE)
def quadratic(data: Array, *, a: float = 0.0, b: float = 0.0, c: float = 0.0) -> Array:
    """a * x**2 + b * x + c.

    Args:
        data: an array of any shape.
        a, b, c: the coefficients of the square, of the linear term and of the constant.
    """
    return (a * data + b) * data + c


@operator("digamma", "_npx_digamma", **POINTWISE)
def digamma(data: Array) -> Array:
    """The derivative of the logarithm of the gamma function.

    Args:
        data: an array of any shape.
    """
    return special.digamma(data)
