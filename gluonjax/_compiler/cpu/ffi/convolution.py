"""Convolutions with the channels last, and filters in MXNet's layout.

A convolution, its transpose and its filter's gradient are each other's gradients, so all three have
gradients of any order.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._compiler.cpu.ffi import padding, sums
from gluonjax._compiler.cpu.ffi.calls import NO_LIMITS, RELU, Limits
from gluonjax._compiler.cpu.ffi.filters import Geometry, moved_to_panels, rows_in_panels, turned_panels
from gluonjax._compiler.cpu.ffi.moves import Index, Spacing, every, moved, rotated
from gluonjax._compiler.cpu.ffi.pooling import sum_of_parts
from gluonjax._compiler.cpu.ffi.sums import Columns, Kind, Sweep
from gluonjax._compiler.cpu.windows import Axis, padded, tap_count
from gluonjax._ops.elementwise import through_relu
from gluonjax._ops.storing import stored

_PART = 32 << 10
"""A filter's gradient is summed in parts of this many inputs and outputs, which stay in the cache."""
_FEW_INPUTS = 8
"""Fewer do not fill a tile. Their data is padded, so that all taps meet the same outputs and share tiles."""
_UNPACKED = 256
"""Rows that are further apart than this would push each other out of the cache."""


def _sweeps(
    x: Array, geometry: Geometry, sweep: Callable[[Axis], Sweep], result: Sequence[int]
) -> list[Sweep]:
    """Over the batch, the window and the channels of `x`, with a filter in panels."""
    columns, inputs = geometry.columns, geometry.channels // geometry.groups
    by_input = 1 if columns.kind is Kind.NARROW else columns.width
    taps = sums.strides(geometry.sizes("kernel"), inputs * by_input)
    channels = sums.terms(inputs // columns.lanes_in_group, 1, by_input)
    return [*sums.over_images(sweep, geometry.axes, x.shape, taps, result), channels]


def predict(
    x: Array, panels: Array, bias: Array | None, residual: Array | None, geometry: Geometry, limits: Limits
) -> Array:
    """A convolution by a filter `in_panels`, plus `bias` and `residual`, and clipped.

    It has no gradient, and lacks the NaNs of `padding.in_outputs`.
    """
    shape = (len(x), *geometry.sizes("outputs"), geometry.filters)
    sweeps = _sweeps(x, geometry, sums.over_outputs, shape)
    return sums.summed(
        x, panels, shape, sweeps, geometry.columns, bias=bias, residual=residual, limits=limits
    )


def predict_in_planes(
    x: Array, panels: Array, bias: Array | None, geometry: Geometry, limits: Limits
) -> Array:
    """`predict`, with the result's channels first. The data is padded, so that whole lines are written."""
    x, geometry = (
        padded(x, geometry.axes),
        geometry._replace(axes=tuple(axis.padded for axis in geometry.axes)),
    )
    sizes = geometry.sizes("outputs")
    images, *sweeps = _sweeps(x, geometry, sums.over_outputs, (len(x), *sizes, 1))
    sweeps.insert(0, images.spaced(1, 1, geometry.filters))
    shape, plane = (len(x), geometry.filters, *sizes), math.prod(sizes)
    return sums.summed(x, panels, shape, sweeps, geometry.columns, bias=bias, limits=limits, plane=plane)


@partial(jax.custom_vjp, nondiff_argnums=(3, 4, 5))
def convolve(
    x: Array,
    weight: Array,
    bias: Array | None,
    geometry: Geometry,
    relu: bool = False,
    in_planes: bool = False,
) -> Array:
    panels, limits = moved_to_panels(weight, geometry), RELU if relu else NO_LIMITS
    if in_planes:
        return predict_in_planes(x, panels, bias, geometry, limits)
    return padding.in_outputs(predict(x, panels, bias, None, geometry, limits), weight, geometry.axes)


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def transposed(y: Array, weight: Array, bias: Array | None, geometry: Geometry) -> Array:
    """From the outputs of the convolution to its inputs."""
    shape, turned = (len(y), *geometry.sizes("size"), geometry.channels), geometry.turned
    sweeps = _sweeps(y, turned, sums.over_inputs, shape)
    return sums.summed(y, turned_panels(weight, geometry), shape, sweeps, turned.columns, bias=bias)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def filter_gradient(x: Array, dy: Array, geometry: Geometry) -> Array:
    axes, channels, filters, groups, lanes = geometry
    inputs, taps = channels // groups, tap_count(axes)
    shape = (filters, inputs, *geometry.sizes("kernel"))
    if groups == 1 and all(axis[1:] == (1, 1, 1, 0, 0) for axis in axes) and channels >= min(filters, lanes):
        # With the two arrays in each other's places, the sums have the filter's own layout.
        points = (Axis(x.size // channels, 1, 1, 1, 0, 0),)
        turned = Geometry(points, filters, channels, 1, lanes)
        return _by_taps(dy.reshape(1, -1, filters), x.reshape(1, -1, channels), turned).reshape(shape)
    if geometry.columns.kind is Kind.GROUPED and channels % lanes == 0:
        # The groups that share a vector count as one, and what is found between them is dropped.
        merged = filter_gradient(x, dy, geometry._replace(groups=channels // lanes))
        blocks = merged.reshape(-1, lanes // inputs, inputs, lanes // inputs, inputs * taps)
        return jnp.stack([blocks[:, at, :, at] for at in range(lanes // inputs)], 1).reshape(shape)
    dweight = moved(
        _by_taps(x, dy, geometry),
        shape,
        Index(1, every(0), every(0)),
        Index(inputs * taps, Spacing(taps, filters, inputs * filters), every(1)),
        Index(filters, every(1), every(inputs * taps)),
        transposes=True,
    )
    return dweight if inputs < _FEW_INPUTS else padding.in_filter_gradient(dweight, dy, axes)


def _by_taps(x: Array, dy: Array, geometry: Geometry) -> Array:
    """The filter's gradient, with a row for each tap and input."""
    axes, channels, filters, groups, lanes = geometry
    inputs = channels // groups
    columns = (
        geometry.columns if geometry.is_depthwise else Columns(Kind.DENSE, groups, filters // groups, lanes)
    )
    if inputs < _FEW_INPUTS:
        x, axes = padded(x, axes), tuple(axis.padded for axis in axes)
    size, by_pixel, weights, by_panel = tap_count(axes) * inputs * filters, filters, dy, columns.width
    if not geometry.is_depthwise and (columns.size % columns.width or filters > _UNPACKED):
        weights = rows_in_panels(dy, columns, is_group_first=False)
        by_pixel, by_panel = columns.width, dy.size // filters * columns.width

    image, *pixels = sums.strides(x.shape[:-1], channels)
    head, *heads = sums.strides(dy.shape[:-1], by_pixel)
    places = sums.strides(geometry.sizes("kernel"), inputs * filters)
    window = [
        sums.over_taps(axis).spaced(*own) for axis, *own in zip(axes, pixels, heads, places, strict=True)
    ]
    parts = max((x.size + dy.size) // max(_PART, 8 * size), 1)
    by_batch = min(parts, len(x))
    by_band = min(parts // by_batch, axes[0].outputs)
    batch = sums.terms(len(x), image, head).split(by_batch, by_band * size)
    window[0] = window[0].split(by_band, size)
    # The last axis that has terms is the inner loop, which should be long.
    sweeps = [*window, batch] if len(x) // by_batch > axes[-1].outputs else [batch, *window]
    sweeps.append(sums.rows(inputs, 1, filters))
    shape = (by_batch * by_band, size // filters, filters)
    return sum_of_parts(sums.summed(x, weights, shape, sweeps, columns, weights_by_panel=by_panel), lanes)


def _bias_gradient(bias: Array | None, dy: Array) -> Array | None:
    return None if bias is None else dy.reshape(-1, dy.shape[-1]).sum(0)


def _together(*gradients: Array | None) -> Any:
    """Or XLA would leave the filters' gradients to the end, and hold every head gradient until then."""
    return stored(gradients)


def _convolve_forward(
    x: Array, weight: Array, bias: Array | None, geometry: Geometry, relu: bool, in_planes: bool
) -> Any:
    y = convolve(x, weight, bias, geometry, relu, in_planes)
    return y, (x, weight, bias, y if relu else None)


def _convolve_backward(geometry: Geometry, relu: bool, in_planes: bool, saved: Any, dy: Array) -> Any:
    x, weight, bias, y = saved
    dy = stored(through_relu(dy, y)) if relu else dy
    dy = rotated(dy, 1, 2) if in_planes else dy
    dx = transposed(dy, weight, None, geometry)
    return _together(dx, filter_gradient(x, dy, geometry), _bias_gradient(bias, dy))


def _transposed_backward(geometry: Geometry, saved: Any, dx: Array) -> Any:
    y, weight, bias = saved
    dy = convolve(dx, weight, None, geometry)
    return _together(dy, filter_gradient(dx, y, geometry), _bias_gradient(bias, dx))


def _filter_gradient_backward(geometry: Geometry, saved: Any, weight: Array) -> Any:
    x, dy = saved
    return transposed(dy, weight, None, geometry), convolve(x, weight, None, geometry)


convolve.defvjp(_convolve_forward, _convolve_backward)
transposed.defvjp(lambda *given: (transposed(*given), given[:3]), _transposed_backward)
filter_gradient.defvjp(lambda *given: (filter_gradient(*given), given[:2]), _filter_gradient_backward)
