"""Sizes that an export leaves open. Inside gluonjax they are JAX's symbols, and for the user `OpenSize`s."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import jax

from gluonjax._core.errors import MXNetError, located


def is_open(value: Any) -> bool:
    """Whether a size, or anything in nested tuples, is a symbol."""
    if type(value) is tuple:
        return any(map(is_open, value))
    return type(value) is not int and jax.export.is_symbolic_dim(value)


def for_the_user(size: Any) -> Any:
    return OpenSize(size) if is_open(size) else size


def _refuse(problem: str) -> NoReturn:
    advice = "Use reshape's codes 0 and -1 or the *_like operators in its place, or export for a fixed size"
    raise MXNetError(located(f"The block reads a shape, and {problem}. {advice}."))


def _operand(other: Any) -> Any:
    if type(other) is OpenSize:
        return other.symbol
    if isinstance(other, float) or (hasattr(other, "as_integer_ratio") and not hasattr(other, "__index__")):
        _refuse("an open size cannot be combined with a float in Python")
    return operator.index(other) if hasattr(other, "numerator") else None


def _arithmetic(function: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: "OpenSize", other: Any) -> Any:
        if (operand := _operand(other)) is None:
            return NotImplemented
        if function is operator.truediv or (function is operator.pow and (reflected or is_open(operand))):
            self._needs_a_number()
        return for_the_user(function(operand, self.symbol) if reflected else function(self.symbol, operand))

    return method


def _comparison(sign: str, decide: Callable[[Any], bool]) -> Callable[..., Any]:
    def method(self: "OpenSize", other: Any) -> Any:
        if (operand := _operand(other)) is None:
            return NotImplemented
        try:
            return decide(self.symbol - operand)
        except jax.errors.InconclusiveDimensionOperation:
            _refuse(f"whether {self} {sign} {other} depends on a size that is left open")

    return method


def _is_zero(difference: Any) -> bool:
    """JAX's own `==` answers False where it does not know. Its `>=` raises."""
    return bool(difference >= 0 and difference <= 0)


class OpenSize:
    """It does an integer's arithmetic, and raises where Python would have to know its value."""

    __slots__ = ("symbol",)

    def __init__(self, symbol: Any) -> None:
        self.symbol = symbol

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int  # so that `isinstance(size, int)` takes the branch that it takes for a number

    def __repr__(self) -> str:
        return str(self.symbol)

    def _needs_a_number(self, *_: Any) -> NoReturn:
        _refuse(f"Python needs a number for the size {self}, which is left open")

    __index__ = __int__ = __float__ = __hash__ = _needs_a_number
    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, True)
    __pow__, __rpow__ = _arithmetic(operator.pow), _arithmetic(operator.pow, True)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv), _arithmetic(operator.floordiv, True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, True)
    __eq__, __ne__ = _comparison("==", _is_zero), _comparison("!=", lambda d: not _is_zero(d))
    __lt__, __le__ = _comparison("<", lambda d: d < 0), _comparison("<=", lambda d: d <= 0)
    __gt__, __ge__ = _comparison(">", lambda d: d > 0), _comparison(">=", lambda d: d >= 0)

    def __neg__(self) -> Any:
        return 0 - self

    def __bool__(self) -> bool:
        return bool(self != 0)
