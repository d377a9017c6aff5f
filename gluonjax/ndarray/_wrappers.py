"""The `nd` functions that choose how to call an operator, or that write into their arguments."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax.ndarray._creation import array
from gluonjax.ndarray._generated import FUNCTIONS
from gluonjax.ndarray.ndarray import NDArray

_op, _internal = FUNCTIONS["op"], FUNCTIONS["_internal"]


def reset_arrays(*arrays: Any, num_arrays: int, name: str | None = None) -> list[Any]:
    """Fill each array with zeros."""
    if len(arrays) != num_arrays:
        raise MXNetError(located(f"reset_arrays: num_arrays is {num_arrays}, but there are {len(arrays)}."))
    for each in arrays:
        each[:] = 0
    return []


def onehot_encode(indices: Any, out: Any) -> Any:
    """Fill the matrix `out` with 1 at column `indices[i]` of each row, and 0 elsewhere."""
    return _internal["_onehot_encode"](indices, out, out=out)


def histogram(a: NDArray, bins: Any = 10, range: Any = None) -> Any:
    """The counts and the edges of bins: those that an array gives, or a number of them over `range`.

    Without either, the bins span the data, and as in MXNet both results are float32.
    """
    if isinstance(bins, NDArray):
        return _internal["_histogram"](a, bins)
    if range is None:
        return tuple(array(each, a.context) for each in np.histogram(a.asnumpy(), bins))
    return _internal["_histogram"](a, bin_cnt=bins, range=range)


def _keeping_zero(check: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(check)
    def function(*args: Any, init_output: bool = True, out: Any = None, **kwargs: Any) -> Any:
        if init_output or out is None:
            return check(*args, init_output=init_output, out=out, **kwargs)
        return _op["elemwise_mul"](out, check(*args, **kwargs), out=out)

    return function


OPERATORS = {name: _keeping_zero(_op[name]) for name in ("all_finite", "multi_all_finite")}
OPERATORS["reset_arrays"] = reset_arrays
