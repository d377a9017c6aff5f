"""Changes of dtype, and primitives that change nothing."""

from operator import methodcaller
from typing import Any

import jax.numpy as jnp
import numpy as np

from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import UNSIGNED, Function, is_float, same, working_dtype


@primitive(
    *("copy", "name", "random_clone", "reshard", "sharding_constraint", "stage", "stop_gradient"),
    cost=0,
    any_shape=True,
)
def _unchanged(equation: Equation) -> Function:
    return same


@primitive("device_put", "optimization_barrier", cost=0, any_shape=True)
def _all_unchanged(equation: Equation) -> Function:
    return lambda *operands: operands


def _saturating(source: np.dtype, target: np.dtype) -> Function:
    """Floats as integers. NumPy leaves the result to the CPU for NaN and for what is out of range."""
    limits, working = np.iinfo(target), working_dtype(source)
    # These are 0 or powers of two, so every float holds them exactly.
    low, beyond = working.type(limits.min), working.type(limits.max + 1)
    least, most = target.type(limits.min), target.type(limits.max)

    def convert(x: Any) -> Any:
        x = x.astype(working, copy=False)
        if not x.size or (low <= np.minimum.reduce(x, None) and np.maximum.reduce(x, None) < beyond):
            return x.astype(target)
        inside = np.where((low <= x) & (x < beyond), x, 0).astype(target)
        return np.where(x < low, least, np.where(x >= beyond, most, inside))

    return convert


def conversion(source: np.dtype, target: np.dtype) -> Function:
    if source == target:
        return same
    if source.kind == "c" and target.kind != "c":
        from_real = conversion(np.finfo(source).dtype, target)
        return lambda x: from_real(x.real)
    if is_float(source) and target.kind in "iu":
        return _saturating(source, target)
    return methodcaller("astype", target)


@primitive("convert_element_type", cost=1.5, any_shape=True)
def _convert(equation: Equation) -> Function | None:
    source, target = equation.inputs[0].dtype, equation.outputs[0].dtype
    if not all(each.kind in "biuc" or is_float(each) for each in (source, target)):
        return None
    return conversion(source, target)


@primitive("bitcast_convert_type", cost=0, any_shape=True)
def _bitcast(equation: Equation) -> Function:
    source, target = equation.inputs[0].dtype, equation.outputs[0].dtype
    if source.itemsize == target.itemsize:
        return methodcaller("view", target)
    if source.itemsize > target.itemsize:
        return lambda x: np.asarray(x)[..., None].view(target)
    return lambda x: np.ascontiguousarray(x).view(target)[..., 0]


@primitive("reduce_precision", cost=10, any_shape=True)
def _reduce_precision(equation: Equation) -> Function:
    dtype = equation.outputs[0].dtype
    exponent_bits, limits = equation.params["exponent_bits"], jnp.finfo(dtype)
    dropped = limits.nmant - equation.params["mantissa_bits"]

    def rounded(x: Any) -> Any:
        result = x
        if dropped > 0:
            bits = x.view(UNSIGNED[dtype.itemsize])
            to_even = (bits >> dropped & 1) + (2 ** (dropped - 1) - 1)
            result = ((bits + to_even) >> dropped << dropped).view(dtype)
        if exponent_bits < limits.nexp:
            size, bias = np.absolute(result), 2 ** (exponent_bits - 1) - 1
            size = np.where(size < 2.0 ** (1 - bias), dtype.type(0), size)
            result = np.copysign(np.where(size >= 2.0 ** (bias + 1), dtype.type(np.inf), size), x)
        return np.where(np.isnan(x), x, result)

    return rounded
