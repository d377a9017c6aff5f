"""Sorting, the largest few, and comparisons in the total order."""

import math
from functools import partial
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import SIGNED, Function, is_float, working_dtype
from gluonjax._execution.numpy.work import Work

_SMALL = 512


def _as_integers(x: Any) -> Any:
    """Integers in the total order of `x`, in which the sign counts even for 0 and NaN."""
    if not is_float(x.dtype):
        return x
    bits, last = x.view(SIGNED[x.itemsize]), 8 * x.itemsize - 1
    return bits ^ (bits >> last & 2**last - 1)


def _first_positions(keys: Any, count: int) -> Any:
    """The positions of the `count` least integers along the last axis, with ties in their order."""
    length = keys.shape[-1]
    if keys.size <= _SMALL or keys.itemsize > 4 or length >= 2**31:
        return keys.argsort(kind="stable")[..., :count]
    # With its position in its low bits no key is tied, so NumPy's far quicker unstable sort serves.
    packed = keys.astype(np.int64, order="C")
    packed <<= 31
    packed |= np.arange(length)
    if 0 < count < length:
        packed.partition(count - 1)
    first = packed[..., :count]
    first.sort()
    return first & 2**31 - 1


def _order(keys: list[Any]) -> Any:
    """As in NumPy, the two zeros tie and every NaN comes last."""
    keys = [key.astype(working_dtype(key.dtype), copy=False) for key in keys]
    if any(key.dtype.kind == "c" for key in keys):
        keys = [part for key in keys for part in (key.real, key.imag)]
    if len(keys) > 1:
        return np.lexsort(keys[::-1])
    (key,) = keys
    if key.dtype == np.float32 and key.size > _SMALL:
        key = _as_integers(np.where(np.isnan(key), np.nan, key + 0))
    return _first_positions(key, key.shape[-1])


def _take_along_rows(operands: list[Any], positions: Any) -> list[Any]:
    size, length = operands[0].size, operands[0].shape[-1]
    if size > length:
        positions = positions + np.arange(0, size, length).reshape(*positions.shape[:-1], 1)
    return [x.take(positions) for x in operands]


def _sorted_alone(x: Any) -> Any:
    result = x.copy()
    result.sort()
    if x.dtype.kind == "f" and np.count_nonzero(is_zero := x == 0):
        result[result == 0] = x[is_zero]  # Only their signs could show that the sort is unstable.
    return result


def _compare_totally(compare: np.ufunc, equation: Equation) -> Function | None:
    if equation.inputs[0].dtype.kind == "c":
        return None
    return lambda x, y: compare(_as_integers(x), _as_integers(y))


for _name, _compare in [("eq_to", np.equal), ("le_to", np.less_equal), ("lt_to", np.less)]:
    primitive(_name, cost=7, any_shape=True, fresh=True)(partial(_compare_totally, _compare))


def _sort_work(equation: Equation) -> Work:
    operand, count = equation.inputs[0], len(equation.inputs)
    depth = math.log2(operand.shape[equation.params["dimension"]] + 1)
    is_packed = equation.params["num_keys"] == 1 and operand.dtype.itemsize <= 4
    each = 1 if count == 1 else 10 if is_packed else 30 * equation.params["num_keys"]
    return Work(4 + 2 * count, operand.size * depth * each, loops=1)


@primitive("sort", cost=_sort_work, any_shape=True, fresh=True)
def _sort(equation: Equation) -> Function:
    axis, key_count = equation.params["dimension"], equation.params["num_keys"]
    dtype = equation.inputs[0].dtype
    if len(equation.inputs) == 1 and dtype.kind != "c" and working_dtype(dtype) == dtype:
        return lambda x: [_sorted_alone(x.swapaxes(axis, -1)).swapaxes(axis, -1)]

    def sort(*operands: Any) -> list[Any]:
        rows = [x.swapaxes(axis, -1) for x in operands]
        return [x.swapaxes(axis, -1) for x in _take_along_rows(rows, _order(rows[:key_count]))]

    return sort


def _top_work(equation: Equation) -> Work:
    operand = equation.inputs[0]
    each = 50 if operand.dtype.itemsize <= 4 else 300
    return Work(10, each * operand.size + 40 * equation.outputs[0].size, loops=1)


@primitive("top_k", cost=_top_work, fresh=True)
def _top_k(equation: Equation) -> Function:
    axis, (shape, dtype) = equation.params.get("axis", -1), equation.outputs[1]

    def top(x: Any) -> tuple[Any, Any]:
        rows = x.swapaxes(axis, -1)
        positions = _first_positions(~_as_integers(rows), shape[axis])
        (values,) = _take_along_rows([rows], positions)
        return values.swapaxes(axis, -1), positions.astype(dtype).swapaxes(axis, -1)

    return top
