"""Operators of one array, applied to each element."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy import special

from gluonjax._ops.attributes import DType, Real
from gluonjax._ops.facts import same_shape
from gluonjax._ops.table import operator

POINTWISE = {"shape": same_shape, "elementwise": True}


@jax.custom_jvp
def relu(data: Array) -> Array:
    return jnp.maximum(data, jnp.zeros((), data.dtype))


# The mask comes from the output, which the next layer saves anyway.
relu.defjvps(lambda tangent, output, data: jnp.where(output > 0, tangent, 0))


@jax.custom_jvp
def absolute(data: Array) -> Array:
    return jnp.abs(data)


absolute.defjvps(lambda tangent, output, data: tangent * jnp.sign(data))


def sigmoid(data: Array) -> Array:
    return jax.nn.sigmoid(data.astype(jnp.result_type(data, float)))


def _round_half_away(data: Array) -> Array:
    return lax.round(data) if jnp.issubdtype(data.dtype, jnp.floating) else data


def _round_half_down(data: Array) -> Array:
    below = jnp.floor(data)
    return jnp.where(data - below <= 0.5, below, below + 1)


_MATHEMATICS: dict[str, tuple[Callable[[Array], Array], str]] = {
    "abs": (absolute, "The absolute value. Its gradient at 0 is 0."),
    "arccos": (jnp.arccos, "The inverse cosine."),
    "arccosh": (jnp.arccosh, "The inverse hyperbolic cosine."),
    "arcsin": (jnp.arcsin, "The inverse sine."),
    "arcsinh": (jnp.arcsinh, "The inverse hyperbolic sine."),
    "arctan": (jnp.arctan, "The inverse tangent."),
    "arctanh": (jnp.arctanh, "The inverse hyperbolic tangent."),
    "cbrt": (jnp.cbrt, "The cube root."),
    "cos": (jnp.cos, "The cosine."),
    "cosh": (jnp.cosh, "The hyperbolic cosine."),
    "degrees": (lambda x: x * (180 / math.pi), "Radians to degrees."),
    "erf": (special.erf, "The error function."),
    "erfinv": (special.erfinv, "The inverse error function."),
    "exp": (jnp.exp, "e to the power of x."),
    "expm1": (jnp.expm1, "exp(x) - 1, accurate near 0."),
    "gamma": (special.gamma, "The gamma function."),
    "gammaln": (special.gammaln, "The logarithm of the gamma function's absolute value."),
    "log": (jnp.log, "The natural logarithm."),
    "log10": (jnp.log10, "The logarithm to base 10."),
    "log1p": (jnp.log1p, "log(1 + x), accurate near 0."),
    "log2": (jnp.log2, "The logarithm to base 2."),
    "negative": (jnp.negative, "-x."),
    "radians": (lambda x: x * (math.pi / 180), "Degrees to radians."),
    "rcbrt": (lambda x: 1 / jnp.cbrt(x), "One over the cube root."),
    "reciprocal": (lambda x: 1 / x, "1 / x."),
    "relu": (relu, "max(x, 0). Its gradient at 0 is 0."),
    "rsqrt": (lambda x: 1 / jnp.sqrt(x), "One over the square root."),
    "sigmoid": (sigmoid, "1 / (1 + exp(-x))."),
    "sin": (jnp.sin, "The sine."),
    "sinh": (jnp.sinh, "The hyperbolic sine."),
    "softsign": (lambda x: x / (1 + jnp.abs(x)), "x / (1 + abs(x))."),
    "sqrt": (jnp.sqrt, "The square root."),
    "square": (jnp.square, "x * x."),
    "tan": (jnp.tan, "The tangent."),
    "tanh": (jnp.tanh, "The hyperbolic tangent."),
}
_STEPS: dict[str, tuple[Callable[[Array], Array], str]] = {
    "ceil": (jnp.ceil, "Round up."),
    "fix": (jnp.trunc, "Round towards zero."),
    "floor": (jnp.floor, "Round down."),
    "logical_not": (lambda x: x == 0, "1 where x is 0, and 0 elsewhere."),
    "ones_like": (jnp.ones_like, "Ones of the input's shape and dtype."),
    "rint": (_round_half_down, "Round to the nearest whole number, and halves down."),
    "round": (_round_half_away, "Round to the nearest whole number, and halves away from zero."),
    "sign": (lambda x: jnp.where(jnp.isnan(x), 0, jnp.sign(x)), "-1, 0 or 1."),
    "trunc": (jnp.trunc, "Round towards zero."),
    "zeros_like": (jnp.zeros_like, "Zeros of the input's shape and dtype."),
}


def _declare(name: str, function: Callable[[Array], Array], summary: str) -> None:
    def unary(data: Array) -> Array:
        return function(data)

    unary.__doc__ = summary
    operator(name, differentiable=name not in _STEPS, **POINTWISE)(unary)


for _name, _entry in (_MATHEMATICS | _STEPS).items():
    _declare(_name, *_entry)


@operator("_copy", "identity", "_copyto", host=True, **POINTWISE)
def copy(data: Array) -> Array:
    """A copy of the input."""
    return data


@operator("BlockGrad", "stop_gradient", differentiable=False, **POINTWISE)
def stop_gradient(data: Array) -> Array:
    """A copy through which no gradient flows."""
    return data


@operator("Cast", "cast", host=True, **POINTWISE)
def cast(data: Array, *, dtype: DType) -> Array:
    """Convert to another dtype. Floats become integers by truncation."""
    if dtype.kind in "iu" and dtype.itemsize < 4 and data.dtype.kind not in "iub":
        data = data.astype("int32")  # so that values out of range wrap, where XLA would clamp
    return data.astype(dtype)


@operator("clip", **POINTWISE)
def clip(data: Array, *, a_min: Real, a_max: Real) -> Array:
    """Limit values to [a_min, a_max]. The gradient at the bounds is 1."""
    # The bounds are compared as floats, since an integer dtype may be unable to hold them.
    bounds = jnp.stack([a_min, a_max]).astype(data.dtype)
    return jnp.where(data > a_max, bounds[1], jnp.where(data < a_min, bounds[0], data))


@operator("hard_sigmoid", **POINTWISE)
def hard_sigmoid(data: Array, *, alpha: float = 0.2, beta: float = 0.5) -> Array:
    """alpha * x + beta, limited to [0, 1]."""
    line = alpha * data + beta
    return jnp.where(line <= 0, 0, jnp.where(line >= 1, 1, line))


@operator("smooth_l1", **POINTWISE)
def smooth_l1(data: Array, *, scalar: float = 1.0) -> Array:
    """Quadratic where |data| < 1 / scalar**2, linear elsewhere."""
    knee = 1 / scalar**2
    size = jnp.abs(data)
    return jnp.where(size < knee, data**2 / (2 * knee), size - knee / 2)


@operator("_contrib_quadratic", keeps_zeros=lambda attrs: attrs["c"] == 0, **POINTWISE)
def quadratic(data: Array, *, a: float = 0.0, b: float = 0.0, c: float = 0.0) -> Array:
    """a * x**2 + b * x + c."""
    return (a * data + b) * data + c


@operator("digamma", "_npx_digamma", **POINTWISE)
def digamma(data: Array) -> Array:
    """The derivative of the logarithm of the gamma function."""
    return special.digamma(data)
