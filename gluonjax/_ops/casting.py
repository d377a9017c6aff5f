"""Changes of dtype that give the same values in NumPy and in XLA."""

from typing import Any

import numpy as np

from gluonjax._core.dtypes import FLOAT32, INT32, INT64, accumulator, is_float
from gluonjax._ops.layout import namespace


def widened(data: Any) -> Any:
    """16-bit floats as float32, in which a total does not stall at 2,048. Other dtypes stay."""
    return data.astype(accumulator(data.dtype)) if is_float(data.dtype) else data


def converted(data: Any, dtype: np.dtype) -> Any:
    """`data` as `dtype`, with the results of MXNet on x86 where C leaves them open.

    NaN, and a float that int32 or int64 cannot hold, become its lowest value. Bytes are cut from an int32.
    """
    if not is_float(data.dtype) or data.dtype == dtype:
        return data.astype(dtype)
    if dtype.kind not in "iu":
        return (data.astype(FLOAT32) if dtype.itemsize == 2 else data).astype(dtype)
    whole, real = INT64 if dtype.itemsize == 8 else INT32, widened(data)
    lowest = real.dtype.type(np.iinfo(whole).min)
    fitting = namespace(data).where(abs(real) < -lowest, real, lowest)
    return fitting.astype(whole).astype(dtype)
