"""Arithmetic, comparisons, logic and bit operations."""

from functools import partial
from typing import Any

import numpy as np
from jax import lax

from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import SIGNED, UNSIGNED, Function, is_float, widened

elementwise = partial(primitive, any_shape=True, fresh=True)

_UFUNCS_BY_COST: dict[float, dict[str, np.ufunc]] = {
    1: {
        "abs": np.absolute,
        "add": np.add,
        "add_any": np.add,
        "and": np.bitwise_and,
        "ceil": np.ceil,
        "eq": np.equal,
        "floor": np.floor,
        "ge": np.greater_equal,
        "gt": np.greater,
        "is_finite": np.isfinite,
        "le": np.less_equal,
        "lt": np.less,
        "max": np.maximum,
        "min": np.minimum,
        "ne": np.not_equal,
        "neg": np.negative,
        "not": np.invert,
        "or": np.bitwise_or,
        "shift_left": np.left_shift,
        "square": np.square,
        "sub": np.subtract,
        "xor": np.bitwise_xor,
    },
    3: {
        "cos": np.cos,
        "exp": np.exp,
        "exp2": np.exp2,
        "log": np.log,
        "log2": np.log2,
        "sin": np.sin,
        "sqrt": np.sqrt,
        "tanh": np.tanh,
    },
    # These are as quick as `exp` only on a CPU with AVX-512.
    10: {
        "acos": np.arccos,
        "acosh": np.arccosh,
        "asin": np.arcsin,
        "asinh": np.arcsinh,
        "atan": np.arctan,
        "atan2": np.arctan2,
        "atanh": np.arctanh,
        "cosh": np.cosh,
        "expm1": np.expm1,
        "log1p": np.log1p,
        "nextafter": np.nextafter,
        "sinh": np.sinh,
        "tan": np.tan,
    },
}


def _ufunc(ufunc: np.ufunc, equation: Equation) -> Function | None:
    return None if ufunc is np.arctan2 and equation.inputs[0].dtype.kind == "c" else ufunc


for _cost, _ufuncs in _UFUNCS_BY_COST.items():
    for _name, _function in _ufuncs.items():
        elementwise(_name, cost=_cost)(partial(_ufunc, _function))


@elementwise("mul")
def _multiply(equation: Equation) -> Function:
    dtype = equation.outputs[0].dtype
    if all(each.dtype == dtype for each in equation.inputs):
        return np.multiply
    return lambda x, y: np.multiply(x.astype(dtype), y.astype(dtype))


@elementwise("div", cost=1.5)
def _divide(equation: Equation) -> Function:
    dtype = equation.outputs[0].dtype
    if dtype.kind not in "iu":
        return np.divide
    all_ones = ~dtype.type(0)

    def truncated(x: Any, y: Any) -> Any:
        quotient = np.floor_divide(x, y)
        quotient += (quotient < 0) & (quotient * y != x)
        return quotient if np.count_nonzero(y) == y.size else np.where(y, quotient, all_ones)

    return truncated


@elementwise("rem", cost=100)
def _remainder(equation: Equation) -> Function:
    if equation.outputs[0].dtype.kind not in "iu":
        return np.fmod
    return lambda x, y: np.fmod(x, y) if np.count_nonzero(y) == y.size else np.where(y, np.fmod(x, y), x)


@elementwise("pow", cost=10)
def _power(equation: Equation) -> Function | None:
    base = equation.inputs[0]
    if base.dtype.kind in "iu":
        return None

    def power(x: Any, y: Any) -> Any:
        result = np.power(x, y.astype(base.dtype, copy=False))
        # NumPy takes a square root for a single exponent of one half, and so differs at -0 and -inf.
        if base.dtype.kind == "f" and y.size and y.flat[0] == 0.5:
            return np.where((y == 0.5) & ((x == 0) | np.isinf(x)), np.absolute(x), result)
        return result

    return power


def _by_squaring(x: Any, exponent: int) -> Any:
    if exponent == 1:
        return x
    even = np.square(_by_squaring(x, exponent // 2))
    return even * x if exponent % 2 else even


@elementwise("integer_pow", cost=2)
def _integer_power(equation: Equation) -> Function:
    exponent, dtype = equation.params["y"], equation.outputs[0].dtype
    if exponent in (0, 1, 2):
        return (np.ones_like, np.array, np.square)[exponent]
    if exponent > 0:
        return widened(lambda x: _by_squaring(x, exponent), dtype)
    return widened(lambda x: 1 / _by_squaring(x, -exponent), dtype)


@elementwise("one_minus_square", cost=3)
def _one_minus_square(equation: Equation) -> Function:
    return widened(lambda x: (1 + x) * (1 - x), equation.outputs[0].dtype)


def _horner(x: Any, *coefficients: Any) -> Any:
    """The constant term comes first."""
    total = np.ones_like(x) * coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


@elementwise("polynomial", cost=8)
def _polynomial(equation: Equation) -> Function:
    return widened(_horner, equation.outputs[0].dtype)


def _sine_of_half_turns(x: Any) -> Any:
    turns = np.rint(x)
    sine = np.sin(np.pi * (x - turns))
    return np.where(turns % 2 == 1, -sine, sine)


def _cosine_of_half_turns(x: Any) -> Any:
    return np.sin(np.pi * (0.5 - np.absolute(x - 2 * np.rint(x / 2))))


elementwise("sinpi", cost=100)(lambda equation: widened(_sine_of_half_turns, equation.outputs[0].dtype))
elementwise("cospi", cost=12)(lambda equation: widened(_cosine_of_half_turns, equation.outputs[0].dtype))


@elementwise("cbrt", cost=25)
def _cube_root(equation: Equation) -> Function:
    """In float32, NumPy's misses the roots of whole cubes."""
    dtype = equation.outputs[0].dtype
    return lambda x: np.cbrt(x.astype("float64")).astype(dtype)


@elementwise("rsqrt", cost=4)
def _reciprocal_root(equation: Equation) -> Function:
    return widened(lambda x: np.reciprocal(np.sqrt(x)), equation.outputs[0].dtype)


@elementwise("logistic", cost=6)
def _logistic(equation: Equation) -> Function:
    def logistic(x: Any) -> Any:
        denominator = np.exp(-x)
        denominator += 1
        return np.reciprocal(denominator)

    return widened(logistic, equation.outputs[0].dtype)


@elementwise("sign", cost=8)
def _sign(equation: Equation) -> Function:
    if is_float(equation.outputs[0].dtype):
        return lambda x: np.copysign(np.sign(x), x)  # NumPy's own sign of -0 is 0.
    return np.sign


def _round_away_from_zero(x: Any) -> Any:
    # Adding a whole half would carry the last number below one half up to 1.
    almost_half = 0.5 - np.finfo(x.dtype).epsneg / 2
    return np.trunc(x + np.copysign(almost_half, x))


@elementwise("round", cost=6)
def _round(equation: Equation) -> Function:
    if equation.params["rounding_method"] == lax.RoundingMethod.TO_NEAREST_EVEN:
        return np.rint
    return widened(_round_away_from_zero, equation.outputs[0].dtype)


@elementwise("clamp", cost=2)
def _clamp(equation: Equation) -> Function:
    return lambda low, x, high: np.minimum(np.maximum(x, low), high)


def _shift_right(integers: dict[int, np.dtype], equation: Equation) -> Function:
    """NumPy fills with the sign bit if the dtype has one, and with zeros otherwise."""
    dtype = equation.outputs[0].dtype
    shifted = integers[dtype.itemsize]
    if shifted == dtype:
        return np.right_shift
    return lambda x, y: np.right_shift(x.view(shifted), y.view(shifted)).view(dtype)


elementwise("shift_right_arithmetic")(partial(_shift_right, SIGNED))
elementwise("shift_right_logical")(partial(_shift_right, UNSIGNED))


@elementwise("population_count", cost=4)
def _count_ones(equation: Equation) -> Function:
    dtype = equation.outputs[0].dtype
    return lambda x: np.bitwise_count(x.view(UNSIGNED[dtype.itemsize])).astype(dtype)


@elementwise("clz", cost=15)
def _count_leading_zeros(equation: Equation) -> Function:
    dtype = equation.outputs[0].dtype
    width = 8 * dtype.itemsize

    def count(x: Any) -> Any:
        bits = x.view(UNSIGNED[dtype.itemsize])
        for doubling in range(width.bit_length() - 1):
            bits = bits | bits >> 2**doubling
        return np.bitwise_count(~bits).astype(dtype)

    return count


@elementwise("conj")
def _conjugate(equation: Equation) -> Function:
    return partial(np.conjugate, dtype=equation.outputs[0].dtype)


@elementwise("complex", cost=4)
def _complex(equation: Equation) -> Function:
    dtype = equation.outputs[0].dtype

    def join(real: Any, imaginary: Any) -> Any:
        result = np.empty(np.broadcast(real, imaginary).shape, dtype)
        result.real, result.imag = real, imaginary
        return result

    return join


primitive("real", cost=0, any_shape=True)(lambda equation: lambda x: x.real)
primitive("imag", cost=0, any_shape=True)(lambda equation: lambda x: x.imag)
