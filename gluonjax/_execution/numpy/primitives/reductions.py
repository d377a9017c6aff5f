"""Reductions over whole axes, and their running forms."""

import math
from collections.abc import Callable
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import (
    CHAIN,
    FLOAT32,
    Function,
    along,
    highest,
    inverse,
    lowest,
    widened,
    working_dtype,
)
from gluonjax._execution.numpy.work import Work

# NumPy pays for each run of its inner loop about as much as for this many elements.
_SHORT = 48
_SMALL = 4096


def _reduce_middle(ufunc: np.ufunc, x: Any) -> Any:
    """Reduce the second of three axes, which lie in memory in that order."""
    before, length, after = x.shape
    if after == 1 and length >= _SHORT:
        return ufunc.reduce(x, 1, x.dtype)
    if length > CHAIN:
        rows = CHAIN // 4
        whole = length - length % rows
        partials = ufunc.reduce(x[:, :whole].reshape(before, rows, -1), 1, x.dtype)
        rest = np.concatenate([partials.reshape(before, -1, after), x[:, whole:]], 1)
        return _reduce_middle(ufunc, rest)
    if after == 1 and length > 6 and ufunc is np.add and x.dtype.kind == "f":
        return np.einsum("ijk->ik", x)
    if after < 8 and before > _SHORT:
        return ufunc.reduce(x.transpose(1, 2, 0).copy(), 0, x.dtype).T
    return ufunc.reduce(x, 1, x.dtype)


def _reduce_large(ufunc: np.ufunc, x: Any, axes: tuple[int, ...]) -> Any:
    """Reduce each run of neighbours in memory in turn, from the outermost."""
    order = sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))
    kept = [axis for axis in order if axis not in axes]
    result, before = x.transpose(order), 1
    for is_reduced, run in groupby((axis for axis in order if x.shape[axis] > 1), axes.__contains__):
        length = math.prod(x.shape[axis] for axis in run)
        if is_reduced:
            result = _reduce_middle(ufunc, result.reshape(before, length, -1))
        else:
            before *= length
    return result.reshape([x.shape[axis] for axis in kept]).transpose(inverse(kept))


def _reduction(ufunc: np.ufunc, identity: Callable[[np.dtype], Any], equation: Equation) -> Function:
    axes, dtype = tuple(equation.params["axes"]), working_dtype(equation.outputs[0].dtype)
    initial = identity(dtype)
    reduce: Function = ufunc.reduce
    is_rounded = ufunc is np.add and dtype.kind in "fc"

    def reduced(x: Any) -> Any:
        if x.size > CHAIN:
            length = math.prod([x.shape[axis] for axis in axes])
            is_pairwise = length == x.size and x.flags.forc
            if length > 1 and not is_pairwise and (x.size > _SMALL or (is_rounded and length > CHAIN)):
                return _reduce_large(ufunc, x, axes)
        return reduce(x, axes, dtype, None, False, initial)

    return widened(reduced, equation.outputs[0].dtype)


def _passes(cost: float, calls: float = 2) -> Callable[[Equation], Work]:
    return lambda equation: Work(calls, cost * equation.inputs[0].size, loops=1)


_REDUCTIONS: dict[str, tuple[np.ufunc, Callable[[np.dtype], Any]]] = {
    "reduce_sum": (np.add, lambda dtype: dtype.type(0)),
    "reduce_prod": (np.multiply, lambda dtype: dtype.type(1)),
    "reduce_max": (np.maximum, lowest),
    "reduce_min": (np.minimum, highest),
    "reduce_and": (np.bitwise_and, lambda dtype: ~dtype.type(0)),
    "reduce_or": (np.bitwise_or, lambda dtype: dtype.type(0)),
    "reduce_xor": (np.bitwise_xor, lambda dtype: dtype.type(0)),
}
for _name, _how in _REDUCTIONS.items():
    primitive(_name, cost=_passes(2), any_shape=True, fresh=True)(partial(_reduction, *_how))


def _position(find: Function, equation: Equation) -> Function:
    (axis,), dtype = equation.params["axes"], equation.outputs[0].dtype
    working = working_dtype(equation.inputs[0].dtype)
    return lambda x: find(x.astype(working, copy=False), axis).astype(dtype)


primitive("argmax", cost=_passes(10), any_shape=True, fresh=True)(partial(_position, np.ndarray.argmax))
primitive("argmin", cost=_passes(10), any_shape=True, fresh=True)(partial(_position, np.ndarray.argmin))


def _running(ufunc: np.ufunc, equation: Equation) -> Function:
    axis, dtype = equation.params["axis"], equation.outputs[0].dtype
    working = working_dtype(dtype)
    is_rounded = ufunc in (np.add, np.logaddexp) and working == FLOAT32
    direction = along(axis, slice(None, None, -1 if equation.params["reverse"] else 1))

    def running(x: Any) -> Any:
        total = np.float64 if is_rounded and x.shape[axis] > CHAIN else working
        result = x.astype(total, order="C")
        ordered = result[direction]
        if math.prod(x.shape[axis + 1 :]) < CHAIN:
            ufunc.accumulate(ordered, axis, total, ordered)
        else:
            # `accumulate` would walk down one column after another.
            for previous, row in pairwise(ordered.swapaxes(0, axis)):
                ufunc(previous, row, out=row)
        return result.astype(dtype, copy=False)

    return running


for _name, _ufunc, _cost in [
    ("cumsum", np.add, 20),
    ("cumprod", np.multiply, 20),
    ("cummax", np.maximum, 20),
    ("cummin", np.minimum, 20),
    ("cumlogsumexp", np.logaddexp, 80),
]:
    primitive(_name, cost=_passes(_cost), any_shape=True, fresh=True)(partial(_running, _ufunc))
