"""Calling a function of the library, and giving it a gradient."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array


class Limits(NamedTuple):
    """The activation that a function applies as it writes its result."""

    low: float
    high: float
    is_relu: bool = False
    """A ReLU differs from a clip in its gradient at 0."""


NO_LIMITS, RELU = Limits(-math.inf, math.inf), Limits(0.0, math.inf, is_relu=True)


def call(
    target: str,
    shapes: Sequence[Sequence[int] | jax.ShapeDtypeStruct],
    operands: Sequence[Array],
    plan: Sequence[Any],
    reals: Sequence[float] = (),
    in_place: int = 0,
    ids_at: Sequence[int] = (),
) -> Sequence[Array]:
    """The results, which have these shapes. `plan` has the fields of the function's structure, in order.

    The first `in_place` results start as the first operands. The operands `ids_at` have int32. So does
    a result that is given with its dtype.
    """
    floats = [each for at, each in enumerate(operands) if at not in ids_at]
    if others := {str(each.dtype) for each in floats} - {"float32"}:  # C would read past their ends
        raise TypeError(f"the lowerings in C take float32, and not {', '.join(others)}")
    results = [
        jax.ShapeDtypeStruct(each, np.float32) if isinstance(each, Sequence) else each for each in shapes
    ]
    attributes = {"plan": np.array(plan, np.int64)}
    if reals:
        attributes["reals"] = np.array(reals, np.float32)
    aliases = {at: at for at in range(in_place)}
    function = jax.ffi.ffi_call(f"gluonjax_{target}", results, input_output_aliases=aliases)
    return function(*operands, **attributes)


def with_gradient_of(plain: Callable[..., Any], fast: Callable[..., Any]) -> Callable[..., Any]:
    """`fast`, whose gradient is that of `plain`. It is for gradients of gradients, which are rare."""

    def backward(given: Any, head: Any) -> Any:
        return jax.vjp(plain, *given)[1](head)

    function = jax.custom_vjp(fast)
    function.defvjp(lambda *given: (function(*given), given), backward)
    return function
