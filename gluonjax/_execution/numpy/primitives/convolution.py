"""Convolutions of any kind, as products of the kernel with patches of the input."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gluonjax._execution.numpy.primitives.casting import conversion
from gluonjax._execution.numpy.primitives.layout import padding
from gluonjax._execution.numpy.primitives.products import product_dtype, product_work, stacked_product
from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import Function, inverse
from gluonjax._execution.numpy.work import Work

# The patches of several samples are copied at once, up to this many elements.
_PATCHES = 2**20


def _work(equation: Equation) -> Work:
    kernel, result, params = equation.inputs[1], equation.outputs[0], equation.params
    filters = max(1, kernel.shape[params["dimension_numbers"].rhs_spec[0]])
    length, groups = kernel.size // filters, params["feature_group_count"] * params["batch_group_count"]
    patches = result.size // filters * groups * length
    return product_work(equation, length, 25, 3 * (patches + result.size + equation.inputs[0].size))


@primitive("conv_general_dilated", cost=_work, fresh=True)
def _convolve(equation: Equation) -> Function:
    params, (data, kernel), (output,) = equation.params, equation.inputs, equation.outputs
    if not (data.size and kernel.size and output.size):
        return lambda x, weights: np.zeros(*output)
    data_order, kernel_order, output_order = params["dimension_numbers"]
    filters, channels, *taps = (kernel.shape[axis] for axis in kernel_order)
    batch, _, *places = (output.shape[axis] for axis in output_order)
    groups, length = params["feature_group_count"] * params["batch_group_count"], kernel.size // filters
    edges = [(*ends, gap - 1) for ends, gap in zip(params["padding"], params["lhs_dilation"], strict=True)]
    pad = padding(tuple(data.shape[axis] for axis in data_order), [(0, 0, 0), (0, 0, 0), *edges])
    dtype = product_dtype(equation)
    convert, back = conversion(dtype, output.dtype), inverse(output_order)
    step = max(1, _PATCHES // (groups * length * math.prod(places)))
    # The copy of the patches is quick only if its innermost run is long.
    has_long_taps, rank = taps[-1:] > places[-1:], len(taps)

    def patches(x: Any) -> Any:
        """A view with the axes group, channel, taps, sample and places."""
        sample, channel, *spatial = x.strides
        group = sample * batch if params["batch_group_count"] > 1 else channel * channels
        strides = [group, channel, *(a * b for a, b in zip(spatial, params["rhs_dilation"], strict=True))]
        strides += [sample, *(a * b for a, b in zip(spatial, params["window_strides"], strict=True))]
        return as_strided(x, (groups, channels, *taps, batch, *places), strides)

    def as_matrices(view: Any) -> Any:
        if has_long_taps:
            moved = view.transpose(0, *range(rank + 2, view.ndim), *range(1, rank + 2))
            return moved.reshape(groups, -1, length).swapaxes(1, 2)
        return view.reshape(groups, length, -1)

    def convolve(x: Any, weights: Any) -> Any:
        x = x.astype(dtype, copy=False).transpose(data_order)
        view = patches(pad(x, 0) if any(map(any, edges)) else x)
        rows = weights.astype(dtype, copy=False).transpose(kernel_order).reshape(groups, -1, length)
        result = np.empty((batch, filters, *places), dtype)
        for first in range(0, batch, step):
            part = view[(..., slice(first, first + step), *[slice(None)] * rank)]
            products = stacked_product(rows, as_matrices(part))
            result[first : first + step] = products.reshape(filters, -1, *places).swapaxes(0, 1)
        return convert(result).transpose(back)

    return convolve
