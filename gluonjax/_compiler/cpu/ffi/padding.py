"""The NaNs that a convolution's padding makes of infinite factors, as in MXNet, by `padding.h`."""

import math
from collections.abc import Sequence

from jax import Array

from gluonjax._compiler.cpu.ffi.calls import call
from gluonjax._compiler.cpu.windows import Axes, in_three_dimensions, tap_count


def has_padding(axes: Axes) -> bool:
    return any(axis.before > 0 or axis.after > 0 for axis in axes)


def _spatial(axes: Axes, field: str) -> list[int]:
    return [getattr(axis, field) for axis in in_three_dimensions(axes)]


def _of_filter(weight: Array, axes: Axes) -> list[int]:
    inputs, taps = weight.shape[1], tap_count(axes)
    return [inputs * taps, 1, inputs, taps, taps, *_spatial(axes, "kernel"), *_spatial(axes, "dilate")]


def _of_outputs(y: Array, axes: Axes) -> list[int]:
    filters, places = y.shape[-1], math.prod(y.shape[1:-1])
    return [
        1,
        filters,
        len(y),
        places * filters,
        places,
        *_spatial(axes, "outputs"),
        *_spatial(axes, "stride"),
    ]


def _spoiled(result: Array, factor: Array, filters: int, axes: Axes, sides: Sequence[int]) -> Array:
    plan = [filters, *_spatial(axes, "before"), *_spatial(axes, "size"), *sides]
    return (
        call("padding", [result.shape], [result, factor], plan, in_place=1)[0]
        if has_padding(axes)
        else result
    )


def in_outputs(y: Array, weight: Array, axes: Axes) -> Array:
    """`weight` may have any number of inputs, so the largest magnitude of each tap will do."""
    return _spoiled(y, weight, len(weight), axes, _of_outputs(y, axes) + _of_filter(weight, axes))


def in_filter_gradient(dweight: Array, dy: Array, axes: Axes) -> Array:
    return _spoiled(dweight, dy, len(dweight), axes, _of_filter(dweight, axes) + _of_outputs(dy, axes))
