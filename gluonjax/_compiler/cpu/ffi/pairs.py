"""A 1x1 convolution and the depthwise one after it in one pass, by `pairs.h`. It has no gradient."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._compiler.cpu.ffi.calls import Limits, call
from gluonjax._compiler.cpu.ffi.filters import Geometry
from gluonjax._compiler.cpu.ffi.sums import FOR_A_THREAD, Kind
from gluonjax._compiler.cpu.windows import Axis, in_three_dimensions, tap_count

_CACHED = 10 << 10
"""A band's input and its panel between the layers stay in the cache, if they have so many vectors."""
_SPARED = 16
"""Keeping a value in the cache saves as much as this many products cost."""
_TASKS = 16
_PIXELS_IN_TILE = 7


class Layer(NamedTuple):
    panels: Array
    bias: Array | None
    limits: Limits


def _line(across: Axis) -> int:
    """The pixels of a line between the layers, which holds its padding and what its last tile reads."""
    return across.padded.size + -across.outputs % _PIXELS_IN_TILE * across.stride


def _bands(first: Geometry, second: Geometry) -> tuple[int, int]:
    """The fewest that fit the cache, and the most for which repeating the lines that they share pays."""
    _, down, across = in_three_dimensions(second.axes)
    line = across.size * first.channels + _line(across) * second.lanes**2 // 4
    shared = max(down.span - down.stride, 0)
    outputs = (_CACHED * second.lanes // line - shared) // down.stride
    most = 1 + _SPARED * down.size // (shared * first.channels) if shared else down.outputs
    return math.ceil(down.outputs / outputs) if outputs > 0 else down.outputs + 1, min(most, down.outputs)


def suits(first: Geometry, second: Geometry) -> bool:
    is_pointwise = first.groups == 1 and all(axis[1:] == (1, 1, 1, 0, 0) for axis in first.axes)
    if not (is_pointwise and first.columns.kind is Kind.DENSE and second.is_depthwise):
        return False
    fewest, most = _bands(first, second)
    return len(second.axes) < 3 and second.axes[-1].stride <= 2 and fewest <= most


def predict(x: Array, layers: tuple[Layer, Layer], first: Geometry, second: Geometry) -> Array:
    _, down, across = in_three_dimensions(second.axes)
    columns, (fewest, most) = second.columns, _bands(first, second)
    bands = min(max(fewest, math.ceil(_TASKS / (len(x) * columns.panels))), most)
    shape = (len(x), *second.sizes("outputs"), columns.size)
    products = x.size * columns.size + math.prod(shape) * tap_count(second.axes)
    plan = [max(products // (columns.lanes * FOR_A_THREAD), 1), len(x), bands]
    plan += [first.channels, columns.size, columns.width, _line(across)]
    for axis in (down, across):
        plan += [*axis[:5], axis.outputs]
    row, column = np.indices((down.kernel, across.kernel)).reshape(2, -1)
    plan += list(row * down.dilate * _line(across) + column * across.dilate)
    operands, reals = [x], []
    for panels, bias, limits in layers:
        operands += [panels, jnp.zeros(columns.size, x.dtype) if bias is None else bias]
        reals += [limits.low, limits.high]
    return call("pair", [shape], operands, plan, reals)[0]
