"""Operator attributes: their types, and how Python values and MXNet's strings are parsed."""

import enum
import numbers
import re
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np

from gluonjax._core.dtypes import as_dtype
from gluonjax._core.sizes import OpenSize, for_the_user, is_open


class Runtime(enum.Enum):
    """Kinds of attribute whose value can change without a new compilation."""

    SCALAR = "cast to the dtype of the first input, or of the output if there is none"
    REAL = "float32, or float64 beside 64-bit data"
    INDEX = "int32"
    OPERAND = "cast to the dtype of the output"


class Slot(NamedTuple):
    """Stands in a node for the number at this position among a program's runtime numbers."""

    position: int


Scalar = Annotated[Any, Runtime.SCALAR]
Real = Annotated[Any, Runtime.REAL]
Operand = Annotated[Any, Runtime.OPERAND]
Reals = Annotated[tuple[Any, ...], Runtime.REAL]
Index = Annotated[Any, Runtime.INDEX]
Indices = Annotated[tuple[Any, ...], Runtime.INDEX]
Ints = tuple[int, ...]
IntPairs = Annotated[tuple[Ints, ...], "pairs"]
OptionalInts = tuple[int | None, ...]
Floats = tuple[float, ...]
DType = np.dtype
Opaque = Annotated[Any, "any hashable value, taken as it is"]

REQUIRED: Any = type("Required", (), {"__repr__": lambda _: "<required>"})()
Parser = Callable[[Any], Any]


@dataclass(frozen=True)
class Attribute:
    """One typed attribute of an operator."""

    parse: Parser
    default: Any
    runtime: Runtime | None
    optional: bool
    """Whether None is one of its values."""


def _number(value: Any) -> int | float | Slot:
    if type(value) in (int, float, Slot):
        return value
    if type(value) is OpenSize or is_open(value):
        return getattr(value, "symbol", value)
    if isinstance(value, str):
        text = value.strip().removesuffix("L")
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise ValueError("expected a number")


def _integer(value: Any) -> int | Slot:
    number = _number(value)
    if isinstance(number, float):
        if not number.is_integer():
            raise ValueError("expected a whole number")
        return int(number)
    return number


def _real(value: Any) -> float | Slot:
    number = _number(value)
    return number if isinstance(number, Slot) else float(for_the_user(number))


def _boolean(value: Any) -> bool:
    text = str(value).strip().lower()
    if text not in ("true", "1", "false", "0"):
        raise ValueError("expected True or False")
    return text in ("true", "1")


def _is_none(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip() == "None")


def _optional(parse: Parser) -> Parser:
    return lambda value: None if _is_none(value) else parse(value)


def _sequence(parse: Parser) -> Parser:
    def parse_all(value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = [item for item in value.strip().strip("()[]").split(",") if item.strip()]
        elif isinstance(value, np.ndarray):
            value = value.ravel().tolist()
        elif not isinstance(value, tuple | list | range) or isinstance(value, Slot):
            value = [value]
        return tuple(parse(item) for item in value)

    return parse_all


def _pairs(value: Any) -> tuple[Any, ...]:
    flat = _sequence(_integer)(
        re.findall(r"[^\s(),\[\]]+", value) if isinstance(value, str) else np.array(value)
    )
    return tuple(zip(flat[::2], flat[1::2], strict=True))


def _choice(options: tuple[str, ...]) -> Parser:
    def parse(value: Any) -> str:
        if not isinstance(value, str) or value not in options:
            raise ValueError(f"expected one of {', '.join(map(repr, options))}")
        return value

    return parse


_PARSERS: dict[Any, Parser] = {
    int: _integer,
    float: _real,
    bool: _boolean,
    str: str,
    DType: as_dtype,
    Scalar: _number,
    Operand: _number,
    IntPairs: _pairs,
    Real: _real,
    Reals: _sequence(_number),
    Index: _integer,
    Indices: _sequence(_integer),
    Opaque: lambda value: value,
}


def _parser(annotation: Any) -> Parser:
    if parse := _PARSERS.get(annotation):
        return parse
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType):
        return _optional(_parser(arguments[0]))
    if origin is Literal:
        return _choice(arguments)
    if origin is tuple:
        return _sequence(_parser(arguments[0]))
    raise TypeError(f"{annotation} is not an attribute type")


def declare(annotation: Any, default: Any) -> Attribute:
    """The attribute that a keyword parameter with this annotation and default stands for."""
    if type(annotation) is type:  # most are plain, and importing declares over a thousand
        return Attribute(_parser(annotation), default, None, default is None)
    core = get_args(annotation)[0] if get_origin(annotation) is Union else annotation
    marks = getattr(core, "__metadata__", ())
    runtime = next((mark for mark in marks if isinstance(mark, Runtime)), None)
    optional = default is None or types.NoneType in get_args(annotation)
    return Attribute(_parser(annotation), default, runtime, optional)


def to_text(value: Any) -> str:
    """A parsed attribute as MXNet writes it."""
    return value.name if isinstance(value, np.dtype) else str(value)
