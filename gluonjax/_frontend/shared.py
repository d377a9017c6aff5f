"""Module-level functions that `nd` and `sym` define alike, over their own operators."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax._core.errors import located
from gluonjax._core.public import with_arguments
from gluonjax._frontend.functions import named
from gluonjax._frontend.methods import NUMBER_TYPES, ArrayMethods
from gluonjax._ops.binary import BINARY

Function = Callable[..., Any]

ON_NUMBERS: dict[str, Function] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "modulo": operator.mod,
    "power": operator.pow,
    "maximum": max,
    "minimum": min,
    "hypot": np.hypot,
    "equal": lambda a, b: int(a == b),
    "not_equal": lambda a, b: int(a != b),
    "greater": lambda a, b: int(a > b),
    "greater_equal": lambda a, b: int(a >= b),
    "lesser": lambda a, b: int(a < b),
    "lesser_equal": lambda a, b: int(a <= b),
    "logical_and": lambda a, b: int(bool(a and b)),
    "logical_or": lambda a, b: int(bool(a or b)),
    "logical_xor": lambda a, b: int(bool(a) != bool(b)),
}
_MIRRORED = {"greater": "lesser", "greater_equal": "lesser_equal"}
_MIRRORED |= {value: key for key, value in _MIRRORED.items()}
_KEYWORDS = (("lhs", "left", "base"), ("rhs", "right", "exp"))
_OPERANDS = (
    "*operands: `lhs` and `rhs`. Two arrays have one dtype, which the result has too, and they broadcast.\n"
    "Symbols outside a hybridized block must have equal shapes. Two numbers give a number.",
    "**keywords: the operands by name: `lhs`, `left` or `base`, and `rhs`, `right` or `exp`.",
)


def binary_function(name: str) -> Function:
    """`name(lhs, rhs)`, where either operand may be a number."""

    def function(*operands: Any, **keywords: Any) -> Any:
        missing = _KEYWORDS[len(operands) :]
        given = [*operands, *(keywords.pop(key) for keys in missing for key in keys if key in keywords)]
        if len(given) != 2 or keywords:
            raise TypeError(f"{name}() takes two operands, lhs and rhs, each of them once.")
        lhs, rhs = given
        if isinstance(lhs, ArrayMethods):
            return lhs._binary(name, rhs)
        if isinstance(rhs, ArrayMethods):
            return rhs._binary(_MIRRORED.get(name, name), lhs, reflected=True)
        if isinstance(lhs, NUMBER_TYPES) and isinstance(rhs, NUMBER_TYPES):
            return ON_NUMBERS[name](lhs, rhs)
        raise TypeError(f"{name}: types {type(lhs)} and {type(rhs)} are not supported.")

    summary = f"{BINARY[name].formula.format('lhs', 'rhs')}, for two arrays, or an array and a number."
    return named(function, name, with_arguments(summary, *_OPERANDS))


def unsupported_operand(other: Any, converter: str = "nd.array") -> TypeError:
    advice = f" Convert it with {converter}()." if isinstance(other, np.ndarray | list | tuple) else ""
    return TypeError(located(f"type {type(other)} not supported as an operand.{advice}"))


def split_attributes(indices_or_sections: Any) -> dict[str, Any]:
    """The attributes of `_split_v2` for NumPy's way to say where to split."""
    if isinstance(indices_or_sections, int | np.integer):
        return {"indices": (), "sections": indices_or_sections}
    if isinstance(indices_or_sections, tuple | list):
        return {"indices": (0, *indices_or_sections)}
    raise ValueError("indices_or_sections must be an int or a tuple of ints.")
