"""The dtypes that arrays can have, and MXNet's codes for them."""

from typing import Any

import jax.numpy as jnp
import numpy as np

FLOAT32 = np.dtype("float32")
FLOAT64 = np.dtype("float64")
INT32 = np.dtype("int32")
INT64 = np.dtype("int64")
BFLOAT16 = np.dtype(jnp.bfloat16)
INT32_MAX = 2**31 - 1

CODES: dict[np.dtype, int] = {
    FLOAT32: 0,
    FLOAT64: 1,
    np.dtype("float16"): 2,
    np.dtype("uint8"): 3,
    INT32: 4,
    np.dtype("int8"): 5,
    INT64: 6,
    np.dtype("bool"): 7,
    BFLOAT16: 12,
}
_FLOATS = frozenset({FLOAT32, FLOAT64, np.dtype("float16"), BFLOAT16})


def as_dtype(value: Any) -> np.dtype:
    """The dtype that `value` names. `None` is float32."""
    if value is None:
        return FLOAT32
    if not isinstance(value, type):  # an array stands for its dtype
        value = getattr(value, "dtype", value)
    dtype = BFLOAT16 if isinstance(value, str) and value == "bfloat16" else np.dtype(value)
    if dtype not in CODES:
        raise TypeError(f"dtype {dtype} is not supported. Use one of: {', '.join(map(str, CODES))}")
    return dtype


def is_float(dtype: np.dtype) -> bool:
    return dtype in _FLOATS


def is_wide(dtype: np.dtype) -> bool:
    """Whether JAX needs its 64-bit mode for `dtype`."""
    return dtype.itemsize == 8


def accumulator(dtype: np.dtype) -> np.dtype:
    """The float dtype in which to sum or average values of `dtype`."""
    return FLOAT64 if is_wide(dtype) else FLOAT32
