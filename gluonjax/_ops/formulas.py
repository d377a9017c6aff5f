"""Functions of single numbers whose plain JAX form, or its gradient, is wrong at the ends of their range."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy import special

from gluonjax._core.dtypes import accumulator

Unary = Callable[[Array], Array]


def with_slope(function: Unary, slope: Callable[[Array, Array], Array]) -> Unary:
    """`function`, whose derivative is `slope(input, output)`."""
    result = jax.custom_jvp(lambda data: function(data))
    result.defjvps(lambda tangent, output, data: (tangent * slope(data, output)).astype(output.dtype))
    return result


def real(data: Array) -> Array:
    """`data` as floats of at least 32 bits."""
    return data.astype(accumulator(data.dtype))


def sign(data: Array) -> Array:
    """-1, 0 or 1. As in MXNet, NaN gives 0."""
    return jnp.where(jnp.isnan(data), 0, jnp.sign(data))


def rescaling(squares: Array) -> Array:
    """A power of two that brings values into range if this sum of their squares is out of it, or else 1."""
    factor = squares.dtype.type(2.0 ** (np.finfo(squares.dtype).maxexp * 5 // 8))
    return jnp.where(squares == jnp.inf, 1 / factor, jnp.where(squares < 1 / factor, factor, 1))


def nonzero(length: Array) -> Array:
    """A divisor that leaves the elements of a zero vector at 0."""
    return jnp.where(length == 0, 1, length)


@jax.custom_jvp
def _hypot(x: Array, y: Array) -> Array:
    scale = rescaling(x * x + y * y)
    length = jnp.sqrt(jnp.square(x * scale) + jnp.square(y * scale)) / scale
    return jnp.where(jnp.isinf(x) | jnp.isinf(y), jnp.inf, length)


_hypot.defjvps(
    lambda tangent, length, x, y: tangent * (x / nonzero(length)),
    lambda tangent, length, x, y: tangent * (y / nonzero(length)),
)


def hypot(x: Any, y: Any) -> Array:
    """sqrt(x**2 + y**2), without overflow. Its gradient at (0, 0) is 0."""
    dtype = accumulator(jnp.result_type(x, y))
    return _hypot(*jnp.broadcast_arrays(jnp.asarray(x, dtype), jnp.asarray(y, dtype)))


def logarithm(base: int) -> Unary:
    """The logarithm to a base, which is exact at its powers, so that `floor` of it is right."""

    def function(data: Array) -> Array:
        data = real(data)
        most = int(-math.log(np.finfo(data.dtype).tiny, base)) - 1
        powers = np.array([base**each for each in range(-most, most + 1)], data.dtype)
        nearest = jnp.round(jnp.log(data) * (1 / math.log(base))).clip(-most, most)
        power = jnp.take(powers, nearest.astype("int32") + most, mode="clip")
        return nearest + jnp.log(data / power) * (1 / math.log(base))

    return with_slope(function, lambda data, _: 1 / (real(data) * math.log(base)))


def _exp(data: Array) -> Array:
    """XLA's overflows only in its last product, which would stay finite if it were fused with a sum."""
    power = jnp.exp(data)
    return jnp.where(data > np.log(float(jnp.finfo(power.dtype).max)), jnp.inf, power)


def _gamma(data: Array) -> Array:
    """At whole numbers it is a factorial, which the exponential of `gammaln` would miss."""
    data = real(data)
    count = 171 if data.dtype.itemsize == 8 else 35
    factorials = np.array([float(math.factorial(each)) for each in range(count)], data.dtype)
    listed = (data >= 1) & (data <= count) & (data == jnp.floor(data))
    return jnp.where(listed, jnp.take(factorials, data.astype("int32") - 1, mode="clip"), special.gamma(data))


gamma = with_slope(_gamma, lambda data, output: output * special.digamma(data))
gammaln = with_slope(
    lambda data: jnp.where((data == 1) | (data == 2), 0, special.gammaln(data)),
    lambda data, _: special.digamma(data),
)
arcsinh = with_slope(jnp.arcsinh, lambda data, _: 1 / hypot(data, 1))
exp = with_slope(_exp, lambda _, output: output)
expm1 = with_slope(jnp.expm1, lambda data, _: jnp.exp(data))
tanh = with_slope(jnp.tanh, lambda _, output: (1 - output) * (1 + output))
"""In some releases, JAX's own derivative makes NaN of an infinite gradient."""
softsign = with_slope(
    lambda data: data / (1 + jnp.abs(data)), lambda data, _: jnp.square(1 / (1 + jnp.abs(data)))
)


# Releases of JAX disagree about this slope outside the function's domain. This is MXNet's.
arccosh = with_slope(jnp.arccosh, lambda data, output: jax.lax.rsqrt(jnp.square(data) - 1))
