"""A quantized value is integers and a range, whose larger end stands for the largest integer."""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import FLOAT32, INT32
from gluonjax._ops.facts import Attrs, Facts

INT8, UINT8 = np.dtype("int8"), np.dtype("uint8")
LEVELS = {INT8: 127.5, UINT8: 255.5, INT32: 2.0**31}
"""What the end of a range is multiplied up to. The half makes the last integer as wide as the others."""
Quantized = tuple[Array, Array, Array]
WITH_RANGE = ("output", "min_output", "max_output")


def bound(low: Any, high: Any) -> Array:
    return jnp.maximum(jnp.abs(jnp.float32(low)), jnp.abs(jnp.float32(high))).reshape(())


def levels_of(dtype: np.dtype) -> float:
    if dtype not in LEVELS:
        raise ValueError(f"a quantized value must be int8, uint8 or int32, and not {dtype}")
    return LEVELS[dtype]


def scale_of(levels: float, limit: Array) -> Array:
    """How many integers there are to one unit."""
    return jnp.where(limit > 0, levels / jnp.where(limit > 0, limit, 1), LEVELS[INT32])


def scale_for(dtype: np.dtype, low: Any, high: Any) -> Array:
    return scale_of(levels_of(dtype), bound(low, high))


def rounded(values: Array, dtype: np.dtype) -> Array:
    """The nearest integers that `dtype` has."""
    limits = np.iinfo(dtype)
    return jnp.clip(jnp.round(values), float(limits.min), min(limits.max, 2.0**31 - 128)).astype(dtype)


def real_values(data: Array, low: Any, high: Any) -> Array:
    return data.astype(FLOAT32) * (bound(low, high) / levels_of(data.dtype))


def with_range(data: Array, low: Any, high: Any) -> Quantized:
    return data, jnp.float32(low).reshape(1), jnp.float32(high).reshape(1)


def as_totals(totals: Array, scale: Array) -> Quantized:
    """Sums of products as int32, with the range that gives them this scale."""
    limit = LEVELS[INT32] / scale
    return with_range(rounded(totals, INT32), -limit, limit)


def calibration(attrs: Attrs) -> tuple[float, float] | None:
    ends = attrs.get("min_calib_range"), attrs.get("max_calib_range")
    return None if None in ends else ends  # type: ignore[return-value]


def chosen_dtype(out_type: str, calibrated_low: float | None) -> np.dtype:
    if out_type != "auto":
        return np.dtype(out_type)
    return UINT8 if calibrated_low is not None and calibrated_low >= 0 else INT8


def dtype_rule(result: Callable[[Attrs, Facts], np.dtype | None], ranges: int | Callable[..., int]) -> Any:
    """The last `ranges` inputs and the outputs' ranges are float32, and `result` gives the first output's."""

    def rule(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        count = ranges if isinstance(ranges, int) else ranges(attrs, inputs)
        for fact in (*inputs[len(inputs) - count :], *outputs[1:]):
            fact.has_dtype(FLOAT32)
        outputs[0].has_dtype(result(attrs, inputs))

    return rule


def one_number_each(facts: Sequence[Any]) -> None:
    for fact in facts:
        fact.has_shape(fact.shape if fact.shape == () else (1,))
