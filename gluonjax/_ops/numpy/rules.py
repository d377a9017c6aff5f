"""The dtypes of results in `mx.np`."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from gluonjax._core.dtypes import CODES, FLOAT32, INT32, INT64, is_float
from gluonjax._ops.facts import Attrs, Facts, InferenceRule

BOOL = np.dtype("bool")


def _promote_pair(a: np.dtype, b: np.dtype) -> np.dtype:
    if a == b:
        return a
    if is_float(a) != is_float(b):
        return a if is_float(a) else b
    if is_float(a):
        return FLOAT32 if a.itemsize == b.itemsize else max(a, b, key=lambda each: each.itemsize)
    common = np.promote_types(a, b)
    return common if common in CODES else INT32


def promote(*dtypes: np.dtype) -> np.dtype:
    """The common dtype. Unlike in NumPy, a float never grows to hold an integer."""
    return reduce(_promote_pair, dtypes)


def floating(*dtypes: np.dtype) -> np.dtype:
    """The common dtype, or float32 if that is no float."""
    common = promote(*dtypes)
    return common if is_float(common) else FLOAT32


def counting(dtype: np.dtype) -> np.dtype:
    """The dtype of a sum."""
    return INT64 if dtype == BOOL else dtype


def promoted(*arrays: Any, by: Callable[..., np.dtype] = promote) -> list[Any]:
    """The arrays in their common dtype, before JAX can apply its own rules."""
    common = by(*(array.dtype for array in arrays))
    return [array.astype(common) for array in arrays]


def from_inputs(result: Callable[..., np.dtype], inputs_used: slice = slice(None)) -> InferenceRule:
    """The outputs have the `dtype` attribute, or else what `result` makes of the inputs' dtypes."""

    def rule(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        dtype, known = attrs.get("dtype"), [fact.dtype for fact in inputs[inputs_used]]
        if dtype is None and all(each is not None for each in known):
            dtype = result(*known)
        for output in outputs:
            output.has_dtype(dtype)

    return rule


def always(dtype: np.dtype) -> InferenceRule:
    return from_inputs(lambda: dtype, slice(0))


PROMOTED, FLOATING, COUNTING = from_inputs(promote), from_inputs(floating), from_inputs(counting)
OF_FIRST = from_inputs(promote, slice(1))
GIVES_BOOL: dict[str, Any] = {"dtype": always(BOOL), "differentiable": False}
GIVES_POSITIONS: dict[str, Any] = {"dtype": always(INT64), "differentiable": False, "widens": True}
