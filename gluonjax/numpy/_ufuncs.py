"""Functions of one or two operands that apply to each element."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax._core.errors import located
from gluonjax._core.public import with_arguments
from gluonjax._frontend.functions import named
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._frontend.shared import unsupported_operand
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.numpy.elementwise import BINARIES, UNARY
from gluonjax._ops.numpy.rules import promote
from gluonjax._runtime.handle import Handle
from gluonjax.numpy._calls import apply, as_array, as_arrays, call, dtype_of, into, only

Function = Callable[..., Any]

_NAMES: dict[str, tuple[str, ...]] = {
    name: (f"_npi_{name}", f"_npi_{name}_scalar", f"_npi_{entry.mirror or 'r' + name}_scalar")
    for name, entry in BINARIES.items()
}
_NAMES |= {name: (f"broadcast_{name}", *[f"_{name}_scalar"] * 2) for name in ("maximum", "minimum")}
_NAMES["hypot"] = ("_npi_hypot", "_hypot_scalar", "_hypot_scalar")
_FORMS: dict[str, list[Operator]] = {name: [OPERATORS[n] for n in names] for name, names in _NAMES.items()}
"""The operators for two arrays, for a number on the right and for one on the left."""
_IN_NUMPY = {"bitwise_left_shift": "left_shift", "bitwise_right_shift": "right_shift", "fix": "trunc"}
_ALIASES = {
    "absolute": "abs fabs",
    "bitwise_not": "invert bitwise_invert",
    "degrees": "rad2deg",
    "radians": "deg2rad",
    "true_divide": "divide",
    "mod": "remainder",
    "power": "pow",
    **{f"bitwise_{side}_shift": f"{side}_shift" for side in ("left", "right")},
    **{f"arc{name}": f"a{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh", "tan2")},
}

_OPTIONS = (
    "out: an array to write the result into, which is then returned.",
    "**kwargs: `dtype`, to which the operands are converted first. NumPy's `where`, `casting`, `order`\n"
    "and `subok` are accepted with their default values only.",
)
_FORMULAS = {
    "absolute": "The absolute value. Its gradient at 0 is 0.",
    "bitwise_not": "~x: each bit of an integer flipped, or the opposite of a bool.",
    "isfinite": "Whether each element is neither infinite nor NaN.",
    "isinf": "Whether each element is infinite, with either sign.",
    "isnan": "Whether each element is NaN.",
    "isneginf": "Whether each element is minus infinity.",
    "isposinf": "Whether each element is plus infinity.",
    "logical_not": "Whether each element is 0.",
    "add": "x1 + x2.",
    "subtract": "x1 - x2.",
    "multiply": "x1 * x2.",
    "true_divide": "x1 / x2. Integers give floats.",
    "floor_divide": "x1 // x2: the quotient, rounded down.",
    "mod": "x1 % x2: the remainder, with the sign of x2. It is 0 where x2 is.",
    "fmod": "The remainder of x1 / x2, with the sign of x1.",
    "power": "x1 ** x2.",
    "arctan2": "The angle of the point whose y is x1 and whose x is x2, in radians from -pi to pi.",
    "copysign": "The size of x1 with the sign of x2. -0 counts as positive.",
    "ldexp": "x1 * 2 ** x2.",
    "hypot": "sqrt(x1**2 + x2**2), without overflow.",
    "logaddexp": "log(exp(x1) + exp(x2)), without overflow.",
    "maximum": "The larger of each pair. NaN wins.",
    "minimum": "The smaller of each pair. NaN wins.",
    "fmax": "The larger of each pair. A number wins over NaN.",
    "fmin": "The smaller of each pair. A number wins over NaN.",
    "equal": "x1 == x2, as bools.",
    "not_equal": "x1 != x2, as bools.",
    "greater": "x1 > x2, as bools.",
    "greater_equal": "x1 >= x2, as bools.",
    "less": "x1 < x2, as bools.",
    "less_equal": "x1 <= x2, as bools.",
    "logical_and": "Whether neither x1 nor x2 is 0.",
    "logical_or": "Whether x1 or x2, or both, is not 0.",
    "logical_xor": "Whether exactly one of x1 and x2 is not 0.",
    "bitwise_and": "x1 & x2, of integers or bools.",
    "bitwise_or": "x1 | x2, of integers or bools.",
    "bitwise_xor": "x1 ^ x2, of integers or bools.",
    "bitwise_left_shift": "x1 << x2, of integers.",
    "bitwise_right_shift": "x1 >> x2, of integers.",
    "gcd": "The greatest common divisor of each pair of integers.",
    "lcm": "The least common multiple of each pair of integers.",
}
"""The first line of each docstring. The other functions of one operand have that of their twin in `nd`."""


def binary(name: str, lhs: Any, rhs: Any, in_place: bool = False) -> Any:
    """`name` of two operands, each an array or a number. With `in_place` the left one gets the result."""
    form, inputs, attrs = 0, (lhs, rhs), {}
    if not isinstance(rhs, Handle):
        if not isinstance(rhs, NUMBER_TYPES):
            raise unsupported_operand(rhs, "mx.np.array")
        form, inputs, attrs = 1, (lhs,), {"scalar": rhs}  # type: ignore[assignment]
    if not isinstance(lhs, Handle):
        if not isinstance(lhs, NUMBER_TYPES):
            raise unsupported_operand(lhs, "mx.np.array")
        if form:
            return getattr(np, _IN_NUMPY.get(name, name))(lhs, rhs)
        form, inputs, attrs = 2, (rhs,), {"scalar": lhs}  # type: ignore[assignment]
    results = apply(_FORMS[name][form], inputs, attrs, in_place=in_place)
    return lhs if in_place else results[0]


def in_one_dtype(*operands: Any) -> list[Any]:
    """For the operators that `mx.np` shares with `nd`, which promote nothing."""
    dtypes = [dtype_of(each) if isinstance(each, Handle) else None for each in operands]
    if any(dtype is None for dtype in dtypes):
        return list(operands)
    common = promote(*(dtype for dtype in dtypes if dtype is not None))
    return [each.astype(common, copy=False) for each in operands]


def _prepared(name: str, operands: list[Any], options: dict[str, Any]) -> list[Any]:
    """The operands in the `dtype` that was asked for. NumPy's other options must have their defaults."""
    dtype = options.pop("dtype", None)
    defaults: dict[str, list[Any]] = {
        "where": [True],
        "casting": ["same_kind"],
        "order": ["K", "C"],
        "subok": [True],
    }
    if unknown := set(options).difference(defaults):
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
    only(name, **{key: (value, *defaults[key]) for key, value in options.items()})
    return operands if dtype is None else [as_array(each).astype(dtype) for each in operands]


def _unary_function(name: str) -> Function:
    def function(x: Any, out: Any = None, **kwargs: Any) -> Any:
        if kwargs:
            (x,) = _prepared(name, [x], kwargs)
        if isinstance(x, NUMBER_TYPES) and out is None:
            return getattr(np, _IN_NUMPY.get(name, name))(x)
        return call(f"_npi_{name}", x, out=out)

    summary = _FORMULAS.get(name) or (OPERATORS[name].function.__doc__ or "").partition("\n")[0]
    operand = "x: an array or a number. The result has its shape, and its dtype unless it is a test's bool."
    return named(function, name, with_arguments(summary, operand, *_OPTIONS))


def _binary_function(name: str) -> Function:
    def function(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
        operands = _prepared(name, [x1, x2], kwargs) if kwargs else [x1, x2]
        return into(out, binary(name, *(in_one_dtype(*operands) if name.endswith("imum") else operands)))

    operands = "x1, x2: arrays whose shapes broadcast together, or numbers."
    return named(function, name, with_arguments(_FORMULAS[name], operands, *_OPTIONS))


UFUNCS: dict[str, Function] = {name: _unary_function(name) for name in UNARY}
UFUNCS |= {name: _binary_function(name) for name in _FORMS}
UFUNCS |= {alias: UFUNCS[name] for name, aliases in _ALIASES.items() for alias in aliases.split()}


def around(x: Any, decimals: int = 0, out: Any = None) -> Any:
    """Round to a number of decimals, and halves to even.

    Args:
        x: an array or a number.
        decimals: how many digits are kept after the point. -1 rounds to tens.
        out: an array to write the result into, which is then returned.
    """
    if isinstance(x, NUMBER_TYPES):
        return np.around(x, decimals)
    return call("_npi_around", x, decimals=decimals, out=out)


def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None) -> Any:
    """Limit values to [a_min, a_max]. A bound is a number, an array or None.

    Args:
        a: an array or a number.
        a_min, a_max: the bounds. An array broadcasts with `a`. At least one must be given.
        out: an array to write the result into, which is then returned.
    """
    if a_min is None and a_max is None:
        raise ValueError(located("clip needs a_min or a_max."))
    low, high = -np.inf if a_min is None else a_min, np.inf if a_max is None else a_max
    if isinstance(low, NUMBER_TYPES) and isinstance(high, NUMBER_TYPES):
        if isinstance(a, NUMBER_TYPES):
            return np.clip(a, low, high)
        return call("clip", a, a_min=low, a_max=high, out=out)
    for name, bound in (("maximum", a_min), ("minimum", a_max)):
        if bound is not None:
            a = UFUNCS[name](a, bound if isinstance(bound, NUMBER_TYPES) else as_arrays(a, bound)[1])
    return into(out, a)


def nan_to_num(
    x: Any, copy: bool = True, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Any:
    """Finite numbers in place of NaN and infinities. With `copy=False`, in the array itself.

    Args:
        x: an array or a number.
        copy: if false, `x` is overwritten and returned.
        nan: what NaN becomes.
        posinf, neginf: what the two infinities become. By default the dtype's largest and lowest number.
    """
    if isinstance(x, NUMBER_TYPES):
        return np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)
    return call("_npi_nan_to_num", x, nan=nan, posinf=posinf, neginf=neginf, out=None if copy else x)


def positive(x: Any, out: Any = None) -> Any:
    """A copy.

    Args:
        x: an array or a number.
        out: an array to write the result into, which is then returned.
    """
    return +x if isinstance(x, NUMBER_TYPES) else call("_np_copy", x, out=out)


UFUNCS |= {"around": around, "round": around, "round_": around}
UFUNCS |= {"clip": clip, "nan_to_num": nan_to_num, "positive": positive}
