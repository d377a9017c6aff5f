"""Convolutions with the channels last, and filters in MXNet's layout.

A convolution, its transpose and its filter's gradient are each other's gradients, so all three have
gradients of any order.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
from jax import Array

from gluonjax._compiler.cpu.ffi import sums
from gluonjax._compiler.cpu.ffi.moves import Index, Spacing, every, moved
from gluonjax._compiler.cpu.ffi.sums import NO_LIMITS, Columns, Limits, Sweep
from gluonjax._compiler.cpu.windows import Axes, Axis, padded, tap_count
from gluonjax._ops.elementwise import through_relu
from gluonjax._ops.storing import stored

RELU = (0.0, math.inf)
_PART = 32 << 10
"""A filter's gradient is summed in parts of this many inputs and outputs, which stay in the cache."""


class Geometry(NamedTuple):
    axes: Axes
    channels: int
    filters: int
    groups: int
    lanes: int

    @property
    def is_depthwise(self) -> bool:
        return self.channels == self.filters == self.groups > 1

    def columns(self, count: int) -> Columns:
        """For a result that has `count` channels."""
        groups = 1 if self.is_depthwise else self.groups
        return Columns(groups, count // groups, self.lanes, self.is_depthwise)

    def sizes(self, field: str) -> list[int]:
        return [getattr(axis, field) for axis in self.axes]


def _strides(sizes: Sequence[int], inner: int) -> list[int]:
    """Those of axes of these sizes, which have `inner` elements within them."""
    return [inner * math.prod(sizes[at + 1 :]) for at in range(len(sizes))]


def _along(sweep: Callable[[Axis], Sweep], axes: Axes, *strides: Sequence[int]) -> list[Sweep]:
    """`strides` are those of the data, the weights and the result."""
    return [sweep(axis).spaced(*own) for axis, *own in zip(axes, *strides, strict=True)]


def in_panels(weight: Any, geometry: Geometry) -> Any:
    """A filter, in NumPy or JAX, with the axes (group, panel, tap, input, output)."""
    columns, xp = geometry.columns(geometry.filters), weight.__array_namespace__()
    grouped = weight.reshape(columns.groups, columns.size, weight.shape[1], -1)
    if spare := columns.panels * columns.width - columns.size:
        grouped = xp.pad(grouped, [(0, 0), (0, spare), (0, 0), (0, 0)])
    return grouped.reshape(columns.groups, columns.panels, columns.width, *grouped.shape[2:]).swapaxes(2, 4)


def _moved_to_panels(weight: Array, geometry: Geometry) -> Array:
    """`in_panels`, several times faster, and with no gradient."""
    columns, inputs, taps = geometry.columns(geometry.filters), weight.shape[1], tap_count(geometry.axes)
    width, length = columns.width, inputs * taps
    return moved(
        weight,
        (columns.groups, columns.panels, taps, inputs, width),
        Index(columns.groups, every(columns.size * length), every(columns.panels * length * width)),
        Index(columns.size, every(length), Spacing(width, length * width, 1)),
        Index(length, every(1), Spacing(taps, width, inputs * width)),
        transposes=True,
    )


def _rows_in_panels(rows: Array, columns: Columns, is_group_first: bool) -> Array:
    """A matrix for each group, with the axes (group, panel, row, column)."""
    count, width = rows.size // (columns.groups * columns.size), columns.width
    by_group, by_row = (count, 1) if is_group_first else (1, columns.groups)
    return moved(
        rows,
        (columns.groups, columns.panels, count, width),
        Index(columns.groups, every(by_group * columns.size), every(columns.panels * count * width)),
        Index(count, every(by_row * columns.size), every(width)),
        Index(columns.size, every(1), Spacing(width, count * width, 1)),
        transposes=False,
    )


def _transposed_panels(weight: Array, geometry: Geometry) -> Array:
    """The filter with the axes (group, panel, tap, output, input)."""
    if geometry.is_depthwise:
        return _moved_to_panels(weight, geometry)
    columns, taps = geometry.columns(geometry.channels), tap_count(geometry.axes)
    outputs, width = geometry.filters // geometry.groups, columns.width
    shape, panel = (columns.groups, columns.panels, taps, outputs, width), taps * outputs * width
    if taps == 1:
        return _rows_in_panels(weight, columns, is_group_first=True).reshape(shape)
    return moved(
        weight,
        shape,
        Index(geometry.filters, every(columns.size * taps), Spacing(outputs, columns.panels * panel, width)),
        Index(columns.size, every(taps), Spacing(width, panel, 1)),
        Index(taps, every(1), every(outputs * width)),
        transposes=True,
    )


def _through_panels(
    x: Array, panels: Array, geometry: Geometry, sweep: Callable[[Axis], Sweep], shape: Sequence[int], **rest: Any
) -> Array:
    inputs, width = panels.shape[-2:]
    data, result = _strides(x.shape[:-1], x.shape[-1]), _strides(shape[:-1], shape[-1])
    window = _along(sweep, geometry.axes, data[1:], _strides(geometry.sizes("kernel"), inputs * width), result[1:])
    sweeps = [sums.rows(len(x), data[0], result[0]), *window, sums.terms(inputs, 1, width)]
    return sums.summed(x, panels, shape, sweeps, geometry.columns(shape[-1]), **rest)


def predict(
    x: Array, panels: Array, bias: Array | None, residual: Array | None, geometry: Geometry, limits: Limits
) -> Array:
    """A convolution by a filter `in_panels`, plus `bias` and `residual`, and clipped. It has no gradient."""
    shape = (len(x), *geometry.sizes("outputs"), geometry.filters)
    return _through_panels(
        x, panels, geometry, sums.over_outputs, shape, bias=bias, residual=residual, limits=limits
    )


@partial(jax.custom_vjp, nondiff_argnums=(3, 4))
def convolve(x: Array, weight: Array, bias: Array | None, geometry: Geometry, relu: bool = False) -> Array:
    return predict(x, _moved_to_panels(weight, geometry), bias, None, geometry, RELU if relu else NO_LIMITS)


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def transposed(y: Array, weight: Array, bias: Array | None, geometry: Geometry) -> Array:
    """From the outputs of the convolution to its inputs."""
    shape = (len(y), *geometry.sizes("size"), geometry.channels)
    return _through_panels(y, _transposed_panels(weight, geometry), geometry, sums.over_inputs, shape, bias=bias)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def filter_gradient(x: Array, dy: Array, geometry: Geometry) -> Array:
    axes, channels, filters, groups, _ = geometry
    inputs, taps, columns = channels // groups, tap_count(axes), geometry.columns(filters)
    if inputs < 8:  # taps that meet the same outputs share tiles, which so few channels would not fill
        x, axes = padded(x, axes), tuple(axis.padded for axis in axes)
    size, by_pixel, weights, by_panel = taps * inputs * filters, filters, dy, columns.width
    if not columns.is_depthwise and (columns.size % columns.width or filters > 256):
        by_pixel, weights, by_panel = columns.width, _rows_in_panels(dy, columns, is_group_first=False), None

    data, heads = _strides(x.shape[:-1], channels), _strides(dy.shape[:-1], by_pixel)
    first, *others = _along(sums.over_taps, axes, data[1:], heads[1:], _strides(geometry.sizes("kernel"), inputs * filters))
    parts = max((x.size + dy.size) // max(_PART, 8 * size), 1)
    by_batch = min(parts, len(x))
    by_band = min(parts // by_batch, axes[0].outputs)
    batch, window = sums.terms(len(x), data[0], heads[0]).split(by_batch, by_band * size), [first.split(by_band, size), *others]
    # The last axis that has terms is the inner loop, which should be long.
    sweeps = [*window, batch] if len(x) // by_batch > axes[-1].outputs else [batch, *window]
    found = sums.summed(
        x, weights, (by_batch * by_band, size), [*sweeps, sums.rows(inputs, 1, filters)], columns, weights_by_panel=by_panel
    )
    return moved(
        found.sum(0),
        (filters, inputs, *geometry.sizes("kernel")),
        Index(1, every(0), every(0)),
        Index(inputs * taps, Spacing(taps, filters, inputs * filters), every(1)),
        Index(filters, every(1), every(inputs * taps)),
        transposes=True,
    )


def _bias_gradient(bias: Array | None, dy: Array) -> Array | None:
    return None if bias is None else dy.reshape(-1, dy.shape[-1]).sum(0)


def _convolve_forward(x: Array, weight: Array, bias: Array | None, geometry: Geometry, relu: bool) -> Any:
    y = convolve(x, weight, bias, geometry, relu)
    return y, (x, weight, bias, y if relu else None)


def _convolve_backward(geometry: Geometry, relu: bool, saved: Any, dy: Array) -> Any:
    x, weight, bias, y = saved
    dy = stored(through_relu(dy, y)) if relu else dy
    return transposed(dy, weight, None, geometry), filter_gradient(x, dy, geometry), _bias_gradient(bias, dy)


def _transposed_backward(geometry: Geometry, saved: Any, dx: Array) -> Any:
    y, weight, bias = saved
    return convolve(dx, weight, None, geometry), filter_gradient(dx, y, geometry), _bias_gradient(bias, dx)


def _filter_gradient_backward(geometry: Geometry, saved: Any, weight: Array) -> Any:
    x, dy = saved
    return transposed(dy, weight, None, geometry), convolve(x, weight, None, geometry)


convolve.defvjp(_convolve_forward, _convolve_backward)
transposed.defvjp(lambda *given: (transposed(*given), given[:3]), _transposed_backward)
filter_gradient.defvjp(lambda *given: (filter_gradient(*given), given[:2]), _filter_gradient_backward)
