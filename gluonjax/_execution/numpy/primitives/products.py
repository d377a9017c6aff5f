"""Products of matrices, through BLAS."""

import math
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.casting import conversion
from gluonjax._execution.numpy.primitives.table import Equation, Form, primitive
from gluonjax._execution.numpy.primitives.values import Function, same, working_dtype
from gluonjax._execution.numpy.work import Work


def product_dtype(equation: Equation) -> np.dtype:
    """The dtype in which the products are added up."""
    result = working_dtype(equation.outputs[0].dtype)
    operands = [working_dtype(each.dtype) for each in equation.inputs]
    return np.result_type(result, *(each for each in operands if each.kind in "fc"))


def product_work(equation: Equation, length: int, calls: float, elements: float) -> Work:
    """The work of adding up `length` products for each element of the result."""
    count = equation.outputs[0].size * length
    if product_dtype(equation).kind in "fc":
        return Work(calls, elements, flops=2 * count, loops=1)
    return Work(calls, elements + 3 * count, loops=1)  # BLAS has no integers.


def _for_blas(x: Any) -> Any:
    """Before NumPy 2.3, `matmul` uses plain loops unless the rows or the columns are contiguous."""
    strides = x.strides[-2:]
    return x if x.itemsize in strides and min(strides) > 0 else np.ascontiguousarray(x)


def stacked_product(left: Any, right: Any) -> Any:
    if left.shape[-1] == 1:
        return left * right
    return np.matmul(_for_blas(left), _for_blas(right))


def _as_matrices(operand: Form, groups: list[list[int]], dtype: np.dtype) -> Function:
    """Gives the operand one axis for each group of its axes."""
    order = [axis for group in groups for axis in group]
    shape = tuple(math.prod([operand.shape[axis] for axis in group]) for group in groups)
    if operand.dtype != dtype:
        return lambda x: x.astype(dtype).transpose(order).reshape(shape)
    if order == sorted(order):
        return same if shape == operand.shape else lambda x: x.reshape(shape)
    return lambda x: x.transpose(order).reshape(shape)


def _work(equation: Equation) -> Work:
    (summed, _), _ = equation.params["dimension_numbers"]
    length = math.prod([equation.inputs[0].shape[axis] for axis in summed])
    return product_work(equation, length, 3, sum(each.size for each in (*equation.inputs, *equation.outputs)))


@primitive("dot_general", cost=_work, fresh=True)
def _dot_general(equation: Equation) -> Function:
    (left, right), (result,) = equation.inputs, equation.outputs
    summed, batch = equation.params["dimension_numbers"]
    # The larger operand keeps its axes in their order, so that only the smaller one may need a copy.
    pairs = sorted(zip(*summed, strict=True), key=lambda pair: pair[right.size > left.size])
    left_summed, right_summed = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    rows = [axis for axis in range(len(left.shape)) if axis not in (*left_summed, *batch[0])]
    columns = [axis for axis in range(len(right.shape)) if axis not in (*right_summed, *batch[1])]
    dtype = product_dtype(equation)
    as_left = _as_matrices(left, [*([axis] for axis in batch[0]), rows, left_summed], dtype)
    as_right = _as_matrices(right, [*([axis] for axis in batch[1]), right_summed, columns], dtype)
    # `dot` is the quickest call, but it takes a single 0 times NaN for 0.
    is_plain = not batch[0] and math.prod([left.shape[axis] for axis in left_summed]) != 1
    multiply: Function = np.ndarray.dot if is_plain else stacked_product
    shape, convert = result.shape, conversion(dtype, result.dtype)
    if convert is not same or len(rows) != 1 or len(columns) != 1:
        return lambda x, y: convert(multiply(as_left(x), as_right(y)).reshape(shape))
    return multiply if as_left is as_right is same else lambda x, y: multiply(as_left(x), as_right(y))
