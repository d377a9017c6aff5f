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


def call(target: str, shapes: Sequence[Sequence[int]], operands: Sequence[Array], plan: Sequence[Any], reals: Sequence[float] = ()) -> Sequence[Array]:
    """The results, which have these shapes. `plan` has the fields of the function's structure, in order."""
    results = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]
    attributes = {"plan": np.array(plan, np.int64)} | ({"reals": np.array(reals, np.float32)} if reals else {})
    return jax.ffi.ffi_call(f"gluonjax_{target}", results, vmap_method="sequential")(*operands, **attributes)


def with_gradient_of(plain: Callable[..., Any], fast: Callable[..., Any]) -> Callable[..., Any]:
    """`fast`, whose gradient is that of `plain`. It is for gradients of gradients, which are rare."""
    function = jax.custom_vjp(fast)
    function.defvjp(lambda *given: (function(*given), given), lambda given, head: jax.vjp(plain, *given)[1](head))
    return function
