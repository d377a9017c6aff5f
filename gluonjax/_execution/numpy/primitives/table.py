"""The table that says how NumPy does each of JAX's primitives.

A rule is given an equation whose sizes are all known, and does what planning it can. It returns the function
that is called with the operands, or None if NumPy cannot do this equation. That function gives one value,
or a sequence if the primitive has several results, in exactly the equation's shapes and dtypes.

A value is an array in any memory order, or a NumPy scalar if it has no axes. It may be read-only, or
broadcast with strides of 0. A random key is one uint64, whose high half is its first word.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.work import Work


class Form(NamedTuple):
    """The shape and the dtype of a dense value."""

    shape: Shape
    dtype: np.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Equation(NamedTuple):
    inputs: Sequence[Form]
    outputs: Sequence[Form]
    params: Mapping[str, Any]


Plan = Callable[[Equation], Callable[..., Any] | None]
Declared = TypeVar("Declared", bound=Plan)


class Primitive(NamedTuple):
    plan: Plan
    cost: float | Callable[[Equation], Work] = 1
    """The time for each element of its largest value, where an addition takes 1. Or else all its work."""
    any_shape: bool = False
    """Whether the function serves any sizes, so that the rule need not be asked again for others."""
    fresh: bool = False
    """Whether the results are always new, writable arrays, which share no memory with an operand."""
    overwrites: bool = False
    """Whether the function writes into its first operand, and returns that. The caller makes any copy."""


PRIMITIVES: dict[str, Primitive] = {}


def primitive(*names: str, **traits: Any) -> Callable[[Declared], Declared]:
    """Enter the decorated rule in the table. `traits` are the fields of `Primitive`."""

    def register(plan: Declared) -> Declared:
        PRIMITIVES.update(dict.fromkeys(names, Primitive(plan, **traits)))
        return plan

    return register
