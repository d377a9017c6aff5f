"""What several families of rules need to know about dtypes and memory."""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

Function = Callable[..., Any]

BLOCK = 2**15
"""A few arrays of this many elements stay in the cache."""
CHAIN = 256
"""No more numbers than this are added one after another, since the error grows with their count."""

FLOAT32 = np.dtype("float32")
_BFLOAT16 = np.dtype(jnp.bfloat16)
SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def is_float(dtype: np.dtype) -> bool:
    return dtype.kind == "f" or dtype == _BFLOAT16


def working_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype to compute in, so that a 16-bit float is rounded only once."""
    return FLOAT32 if dtype.itemsize == 2 and is_float(dtype) else dtype


def widened(function: Function, dtype: np.dtype) -> Function:
    """`function`, computed in the working dtype. Its operands and its result all have `dtype`."""
    if working_dtype(dtype) == dtype:
        return function
    return lambda *operands: function(*[x.astype(FLOAT32) for x in operands]).astype(dtype)


def lowest(dtype: np.dtype) -> Any:
    """The value with which a maximum starts."""
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype).min)
    return dtype.type(False if dtype.kind == "b" else -np.inf)


def highest(dtype: np.dtype) -> Any:
    """The value with which a minimum starts."""
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype).max)
    return dtype.type(True if dtype.kind == "b" else np.inf)


def same(x: Any) -> Any:
    return x


def unbroadcast(x: Any) -> Any:
    """A view in which each axis with a stride of 0 has one element."""
    if 0 not in x.strides:
        return x
    return x[tuple([slice(None if stride else 1) for stride in x.strides])]


def inverse(permutation: Sequence[int]) -> list[int]:
    return sorted(range(len(permutation)), key=permutation.__getitem__)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The index that applies `index` to one axis."""
    return (*[slice(None)] * axis, index)
