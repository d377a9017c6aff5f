"""Primitives that move elements, and compute nothing."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np

from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.values import Function, along, inverse
from gluonjax._execution.numpy.work import Work


@primitive("broadcast_in_dim", cost=0)
def _broadcast(equation: Equation) -> Function | None:
    operand, (shape, dtype) = equation.inputs[0], equation.outputs[0]
    axes = equation.params["broadcast_dimensions"]
    if list(axes) != sorted(axes):
        order = inverse(axes)
        operand = operand._replace(shape=tuple(operand.shape[axis] for axis in order))
        ordered = Equation([operand], equation.outputs, {"broadcast_dimensions": sorted(axes)})
        broadcast: Any = _broadcast(ordered)
        return lambda x: broadcast(x.transpose(order))
    if operand.size == equation.outputs[0].size:
        return methodcaller("reshape", shape)
    aligned, strides, stride = [1] * len(shape), [0] * len(shape), dtype.itemsize
    for axis, size in zip(axes[::-1], operand.shape[::-1], strict=True):
        aligned[axis], strides[axis] = size, stride if size > 1 else 0
        stride *= size

    def view(x: Any) -> Any:
        x = np.asarray(x)
        if x.flags.c_contiguous:
            return np.ndarray(shape, dtype, x, 0, strides)  # This takes a tenth of the time of the next line.
        return np.broadcast_to(x.reshape(aligned), shape)

    return view


@primitive("reshape", cost=0)
def _reshape(equation: Equation) -> Function:
    shape, order = equation.outputs[0].shape, equation.params["dimensions"]
    if order is None:
        return methodcaller("reshape", shape)
    return lambda x: x.transpose(order).reshape(shape)


@primitive("squeeze", cost=0, any_shape=True)
def _squeeze(equation: Equation) -> Function:
    return methodcaller("squeeze", tuple(equation.params["dimensions"]))


@primitive("transpose", cost=0, any_shape=True)
def _transpose(equation: Equation) -> Function:
    return methodcaller("transpose", equation.params["permutation"])


@primitive("rev", cost=0, any_shape=True)
def _reverse(equation: Equation) -> Function:
    axes, rank = equation.params["dimensions"], len(equation.inputs[0].shape)
    return itemgetter(tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(rank)))


@primitive("slice", cost=0)
def _slice(equation: Equation) -> Function:
    starts, limits = equation.params["start_indices"], equation.params["limit_indices"]
    return itemgetter(tuple(map(slice, starts, limits, equation.params["strides"] or [1] * len(starts))))


def _clamped_window(starts: Sequence[Any], shape: Shape, sizes: Shape) -> tuple[slice, ...]:
    window = []
    for start, whole, size in zip(starts, shape, sizes, strict=True):
        first = min(max(int(start), 0), whole - size)
        window.append(slice(first, first + size))
    return tuple(window)


@primitive("dynamic_slice", cost=lambda equation: Work(calls=2))
def _dynamic_slice(equation: Equation) -> Function:
    sizes = equation.outputs[0].shape
    return lambda x, *starts: x[_clamped_window(starts, x.shape, sizes)]


@primitive(
    "dynamic_update_slice",
    cost=lambda equation: Work(calls=2, elements=equation.inputs[1].size, loops=1),
    any_shape=True,
    overwrites=True,
)
def _dynamic_update(equation: Equation) -> Function:
    def update(x: Any, part: Any, *starts: Any) -> Any:
        x = np.asarray(x)
        x[_clamped_window(starts, x.shape, part.shape)] = part
        return x

    return update


@primitive("concatenate", any_shape=True, fresh=True)
def _concatenate(equation: Equation) -> Function:
    axis = equation.params["dimension"]
    return lambda *parts: np.concatenate(parts, axis)


@primitive("stack", any_shape=True, fresh=True)
def _stack(equation: Equation) -> Function:
    axis = equation.params["axis"]
    if axis == 0:
        return lambda *parts: np.array(parts)
    new_axis = along(axis, None)
    return lambda *parts: np.concatenate([part[new_axis] for part in parts], axis)


@primitive("split", cost=0)
def _split(equation: Equation) -> Function:
    axis = equation.params["axis"]
    edges = accumulate((part.shape[axis] for part in equation.outputs), initial=0)
    parts = [along(axis, slice(*ends)) for ends in pairwise(edges)]
    return lambda x: [x[part] for part in parts]


@primitive("unstack", cost=0, any_shape=True)
def _unstack(equation: Equation) -> Function:
    axis = equation.params["axis"]
    order = sorted(range(len(equation.inputs[0].shape)), key=lambda each: each != axis)
    return lambda x: list(x.transpose(order))


@primitive("tile", cost=1.5, fresh=True)
def _tile(equation: Equation) -> Function:
    shape, dtype = equation.outputs[0]
    pairs = list(zip(equation.params["reps"], equation.inputs[0].shape, strict=True))
    apart = [size for pair in pairs for size in pair]
    once = [size for _, whole in pairs for size in (1, whole)]

    def tile(x: Any) -> Any:
        result = np.empty(shape, dtype)
        result.reshape(apart)[...] = x.reshape(once)
        return result

    return tile


def padding(shape: Shape, config: Sequence[tuple[int, int, int]]) -> Function:
    """Pads with a value before, after and between the elements of each axis. A negative amount crops."""
    padded, sources, targets = [], [], []
    for size, (before, after, between) in zip(shape, config, strict=True):
        step = between + 1
        padded.append(max(0, before + after + size + max(size - 1, 0) * between))
        first = max(0, -(before // step))
        count = max(0, size - first - max(0, -(after // step)))
        start = before + first * step
        sources.append(slice(first, first + count))
        targets.append(slice(start, start + count * step, step))
    source, target = tuple(sources), tuple(targets)

    def pad(x: Any, value: Any) -> Any:
        result = np.empty(padded, x.dtype)
        result[...] = value
        result[target] = x[source]
        return result

    return pad


@primitive("pad", cost=2, fresh=True)
def _pad(equation: Equation) -> Function:
    return padding(equation.inputs[0].shape, equation.params["padding_config"])


@primitive("iota", cost=lambda equation: Work(2, equation.outputs[0].shape[equation.params["dimension"]]))
def _iota(equation: Equation) -> Function:
    (shape, dtype), axis = equation.outputs[0], equation.params["dimension"]
    strides = [dtype.itemsize * (each == axis) for each in range(len(shape))]
    if len(shape) == 1:
        return lambda: np.arange(shape[0]).astype(dtype)
    return lambda: np.ndarray(shape, dtype, np.arange(shape[axis]).astype(dtype), 0, strides)


@primitive("empty", "empty2", fresh=True)
def _empty(equation: Equation) -> Function:
    shape, dtype = equation.outputs[0]
    return lambda: np.zeros(shape, dtype)
