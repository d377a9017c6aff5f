"""Reductions over sliding windows, and the derivatives of their maxima and minima."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.primitives.layout import padding
from gluonjax._execution.numpy.primitives.selection import select
from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import (
    CHAIN,
    Function,
    along,
    highest,
    lowest,
    widened,
    working_dtype,
)
from gluonjax._execution.numpy.work import Work


class _Slide(NamedTuple):
    """How the windows move along one axis of the padded operand."""

    places: int
    stride: int
    size: int
    dilation: int

    def taps(self) -> Iterator[slice]:
        """For each position in a window, the elements that all the windows have there."""
        for first in range(0, self.size * self.dilation, self.dilation):
            yield slice(first, first + self.places * self.stride, self.stride)


def _geometry(equation: Equation, places: Shape) -> tuple[Function, list[_Slide]]:
    """How to pad the last operand, and how the windows then move."""
    params, ones = equation.params, [1] * len(places)
    gaps, dilations = params.get("base_dilation", ones), params.get("window_dilation", ones)
    edges = [(*ends, gap - 1) for ends, gap in zip(params["padding"], gaps, strict=True)]
    pad = padding(equation.inputs[-1].shape, edges) if any(map(any, edges)) else lambda x, value: x
    return pad, list(map(_Slide, places, params["window_strides"], params["window_dimensions"], dilations))


def _reduce_windows(ufunc: np.ufunc, identity: Callable[[np.dtype], Any], equation: Equation) -> Function:
    shape, dtype = equation.outputs[0]
    if not equation.outputs[0].size:
        return lambda x: np.empty(shape, dtype)
    pad, slides = _geometry(equation, shape)
    working = working_dtype(dtype)
    is_long_sum = ufunc is np.add and working.kind == "f" and any(each.size > CHAIN for each in slides)
    total, fill = np.float64 if is_long_sum else working, identity(working)

    def reduce(x: Any) -> Any:
        x = pad(x.astype(total, copy=False), fill)
        # A box can be reduced one axis at a time.
        for axis, slide in enumerate(slides):
            first, *others = (x[along(axis, tap)] for tap in slide.taps())
            x = ufunc(first, others.pop()) if others else first
            for other in others:
                ufunc(x, other, out=x)
        return x.astype(dtype, copy=False)

    return reduce


def _reduction_work(equation: Equation) -> Work:
    taps, size = sum(equation.params["window_dimensions"]), equation.outputs[0].size
    return Work(4 + 2 * taps, 2 * equation.inputs[0].size + 3 * taps * size, loops=1)


primitive("reduce_window_sum", cost=_reduction_work)(partial(_reduce_windows, np.add, lambda dtype: 0))
primitive("reduce_window_max", cost=_reduction_work)(partial(_reduce_windows, np.maximum, lowest))
primitive("reduce_window_min", cost=_reduction_work)(partial(_reduce_windows, np.minimum, highest))


def _winners(equation: Equation, x: Any, pad: Function, slides: list[_Slide]) -> tuple[Any, Shape]:
    """The flat position of each window's choice in the padded operand, and the shape of that."""
    is_maximum = equation.params["select_prim"].name == "ge"
    stays = np.greater_equal if is_maximum else np.less_equal
    x = pad(x, (lowest if is_maximum else highest)(x.dtype))
    steps = [math.prod(x.shape[axis + 1 :]) for axis in range(x.ndim)]
    corner, *others = product(*(slide.taps() for slide in slides))
    best = x[corner]
    offsets = np.zeros(best.shape, np.min_scalar_type(x.size))
    for tap in others:
        candidate = x[tap].copy()
        is_kept = stays(best, candidate)
        best = select(is_kept, candidate, best)
        # The taps come in the order of their offsets, so the latest winner has the largest.
        offset = offsets.dtype.type(sum(part.start * step for part, step in zip(tap, steps, strict=True)))
        offsets = np.maximum(offsets, ~is_kept * offset)
    corners: Any = np.zeros((), np.intp)
    for slide, step in zip(slides, steps, strict=True):
        corners = corners[..., None] + np.arange(slide.places) * (slide.stride * step)
    return corners + offsets.astype(np.intp), x.shape


def _selection_work(equation: Equation) -> Work:
    taps = math.prod(equation.params["window_dimensions"])
    size = min(equation.inputs[0].size, equation.outputs[0].size)
    return Work(20 + 8 * taps, 3 * equation.inputs[1].size + (20 + 10 * taps) * size, loops=2)


@primitive("select_and_scatter_add", cost=_selection_work, fresh=True)
def _scatter_to_winners(equation: Equation) -> Function:
    shape, dtype = equation.outputs[0]
    pad, slides = _geometry(equation, equation.inputs[0].shape)
    edges = [(-before, -after, 0) for before, after in equation.params["padding"]]

    def scatter(values: Any, x: Any) -> Any:
        winners, padded = _winners(equation, x, pad, slides)
        result = np.zeros(padded, values.dtype)
        np.add.at(result.reshape(-1), winners.ravel(), values.ravel())
        return result if not any(map(any, edges)) else padding(padded, edges)(result, 0)

    return widened(scatter, dtype) if equation.inputs[0].size else lambda values, x: np.zeros(shape, dtype)


@primitive("select_and_gather_add", cost=_selection_work, fresh=True)
def _gather_from_winners(equation: Equation) -> Function:
    pad, slides = _geometry(equation, equation.outputs[0].shape)
    return lambda values, x: pad(values, 0).take(_winners(equation, x, pad, slides)[0])
