"""Conditions on parameters and values."""

from collections.abc import Sequence
from typing import Any

from gluonjax import numpy as np
from gluonjax import numpy_extension as npx


class Constraint:
    """The base class. A subclass defines `check`, or says where it holds in `_holds`."""

    def _holds(self, value: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define check.")

    def check(self, value: Any) -> Any:
        """`value` itself, which raises an error when it is read unless all of it meets the condition."""
        holds = self._holds(value if isinstance(value, np.ndarray) else np.array(value))
        settings = ", ".join(str(each) for each in vars(self).values() if isinstance(each, int | float))
        return value * npx.constraint_check(holds, f"Constraint violated: {type(self).__name__}({settings})")


class Real(Constraint):
    """Anything but NaN."""

    def _holds(self, value: Any) -> Any:
        return np.logical_not(np.isnan(value))


class Boolean(Constraint):
    """0 or 1."""

    def _holds(self, value: Any) -> Any:
        return np.logical_or(value == 0, value == 1)


class Interval(Constraint):
    """From `lower_bound` to `upper_bound`, with both ends. Each is a number or an array."""

    _has_lower = _has_upper = True
    _is_whole = False

    def __init__(self, lower_bound: Any, upper_bound: Any) -> None:
        self._lower_bound, self._upper_bound = lower_bound, upper_bound

    def _holds(self, value: Any) -> Any:
        above = value >= self._lower_bound if self._has_lower else value > self._lower_bound
        below = value <= self._upper_bound if self._has_upper else value < self._upper_bound
        inside = np.logical_and(above, below)
        return np.logical_and(inside, value % 1 == 0) if self._is_whole else inside


class HalfOpenInterval(Interval):
    """From `lower_bound` up to, but without, `upper_bound`."""

    _has_upper = False


class OpenInterval(HalfOpenInterval):
    """Between `lower_bound` and `upper_bound`, without either end."""

    _has_lower = False


class IntegerInterval(Interval):
    """The whole numbers from `lower_bound` to `upper_bound`, with both ends."""

    _is_whole = True


class IntegerHalfOpenInterval(HalfOpenInterval):
    """The whole numbers from `lower_bound` up to, but without, `upper_bound`."""

    _is_whole = True


class IntegerOpenInterval(OpenInterval):
    """The whole numbers between `lower_bound` and `upper_bound`, without either end."""

    _is_whole = True


class UnitInterval(Interval):
    """From 0 to 1, with both ends."""

    def __init__(self) -> None:
        super().__init__(0, 1)


class GreaterThanEq(Interval):
    """From `lower_bound` up."""

    def __init__(self, lower_bound: Any = 0) -> None:
        super().__init__(lower_bound, np.inf)


class LessThanEq(Interval):
    """Up to and with `upper_bound`."""

    def __init__(self, upper_bound: Any) -> None:
        super().__init__(-np.inf, upper_bound)


class GreaterThan(GreaterThanEq):
    """Above `lower_bound`."""

    _has_lower = False


class LessThan(LessThanEq):
    """Below `upper_bound`."""

    _has_upper = False


class IntegerGreaterThan(GreaterThan):
    """The whole numbers above `lower_bound`."""

    _is_whole = True


class IntegerGreaterThanEq(GreaterThanEq):
    """The whole numbers from `lower_bound` up."""

    _is_whole = True


class IntegerLessThan(LessThan):
    """The whole numbers below `upper_bound`."""

    _is_whole = True


class IntegerLessThanEq(LessThanEq):
    """The whole numbers up to and with `upper_bound`."""

    _is_whole = True


class Positive(GreaterThan):
    """Above 0, which is the default of `lower_bound`."""


class NonNegative(GreaterThanEq):
    """From 0 up, which is the default of `lower_bound`."""


class PositiveInteger(IntegerGreaterThan):
    """1, 2, 3 and so on: the whole numbers above `lower_bound`, which is 0 by default."""


class NonNegativeInteger(IntegerGreaterThanEq):
    """0, 1, 2 and so on: the whole numbers from `lower_bound`, which is 0 by default."""


class Simplex(Constraint):
    """Probabilities that add up to 1 along the last axis."""

    def _holds(self, value: Any) -> Any:
        return np.logical_and(value >= 0, np.abs(value.sum(-1, keepdims=True) - 1) < 1e-5)


class LowerTriangular(Constraint):
    """Matrices on the last two axes that are zero above the diagonal."""

    def _holds(self, value: Any) -> Any:
        return np.tril(value) == value


class LowerCholesky(Constraint):
    """Lower triangular, with a positive diagonal."""

    def _holds(self, value: Any) -> Any:
        return np.logical_and(np.tril(value) == value, np.expand_dims(np.diagonal(value, 0, -2, -1) > 0, -1))


class PositiveDefinite(Constraint):
    """Symmetric matrices on the last two axes whose eigenvalues are all positive."""

    def _holds(self, value: Any) -> Any:
        is_symmetric = np.abs(value - np.swapaxes(value, -1, -2)) < 1e-5
        return np.logical_and(is_symmetric, np.expand_dims(np.linalg.eigvalsh(value) > 0, -1))


class Cat(Constraint):
    """A constraint for each of the consecutive parts of an array.

    Args:
        constraint_seq: the constraints, in order.
        axis: the axis along which the array is cut.
        lengths: the size of each part, by default 1.
    """

    def __init__(self, constraint_seq: Sequence[Constraint], axis: int = 0, lengths: Any = None) -> None:
        self._parts, self._axis = list(constraint_seq), axis
        self._lengths = list(lengths or [1] * len(self._parts))

    def check(self, value: Any) -> Any:
        ends = [sum(self._lengths[:count]) for count in range(1, len(self._lengths))]
        pairs = zip(self._parts, np.split(value, ends, self._axis), strict=True)
        return np.concatenate([each.check(part) for each, part in pairs], self._axis)


class Stack(Cat):
    """A constraint from the list `constraint_seq` for each position along `axis`."""

    def __init__(self, constraint_seq: Sequence[Constraint], axis: int = 0) -> None:
        super().__init__(constraint_seq, axis)


dependent_property = property
"""For a `support` that depends on the parameters."""
