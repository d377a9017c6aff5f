"""What distributions and transformations share."""

from typing import Any

from gluonjax import numpy as np
from gluonjax import numpy_extension as npx

EPSILON = 2.0**-23


def as_arrays(*values: Any) -> list[Any]:
    """Numbers as arrays without axes, on the context of the first array among them."""
    ctx = next((each.ctx for each in values if isinstance(each, np.ndarray)), None)
    return [each if isinstance(each, np.ndarray) else np.array(each, "float32", ctx) for each in values]


def sum_of_last(value: Any, count: int) -> Any:
    return value.sum(tuple(range(-count, 0))) if count else value


def softplus(value: Any) -> Any:
    return npx.activation(value, act_type="softrelu")


def times_log(factor: Any, value: Any) -> Any:
    """factor * log(value), which is 0 where both are."""
    return factor * np.log(np.where(np.logical_and(factor == 0, value == 0), 1.0, value))


def prob2logit(prob: Any, binary: bool = True) -> Any:
    """The log-odds of `prob`, or without `binary` its logarithm. It is first kept away from 0 and 1."""
    prob = np.clip(as_arrays(prob)[0], EPSILON, 1 - EPSILON)
    return np.log(prob) - np.log1p(-prob) if binary else np.log(prob)


def logit2prob(logit: Any, binary: bool = True) -> Any:
    """The sigmoid of `logit`, or without `binary` its softmax along the last axis."""
    return (npx.sigmoid if binary else npx.softmax)(as_arrays(logit)[0])
