"""Forms of the primitives that XLA only approximates on NVIDIA's GPUs.

There a float32 quotient or root may be two units of the last place off, so that `floor(41 / 41)` is 0. No
option of a compilation changes that. A result in float64 rounds to the right float32 one.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array, lax

_BEYOND_FLOAT32 = 2.0**200
"""An exact scale. Without one, LLVM would turn a quotient or root of widened operands into the narrow one."""
_IN_FLOAT64: dict[str, Callable[..., Array]] = {
    "div": lambda dividend, divisor: dividend * (1 / _BEYOND_FLOAT32) * (_BEYOND_FLOAT32 / divisor),
    "sqrt": lambda square: lax.sqrt(square * _BEYOND_FLOAT32**2) * (1 / _BEYOND_FLOAT32),
}


def approximates(primitive: Any, dtype: np.dtype) -> bool:
    return primitive.name in _IN_FLOAT64 and dtype == np.float32


def rounded_correctly(name: str, plain: Callable[..., Array], platform: str, *operands: Array) -> Array:
    """What `plain`, a form of the primitive `name`, gives elsewhere. An export chooses for each platform."""

    def widened(*operands: Array) -> Array:
        with jax.enable_x64(True):
            return _IN_FLOAT64[name](*(each.astype("float64") for each in operands)).astype("float32")

    # Whoever differentiates a pure function may have 64 bits turned off.
    @jax.custom_jvp
    def function(*operands: Array) -> Array:
        if platform == "gpu":
            return widened(*operands)
        return lax.platform_dependent(*operands, cuda=widened, default=plain)

    function.defjvp(lambda primals, tangents: (function(*primals), jax.jvp(plain, primals, tangents)[1]))
    return function(*operands)
