"""Pooling with the channels last."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import jax
import numpy as np
from jax import Array

from gluonjax._compiler.cpu import pooling
from gluonjax._compiler.cpu.ffi import sums
from gluonjax._compiler.cpu.ffi.calls import call, with_gradient_of
from gluonjax._compiler.cpu.ffi.sums import Columns, Kind, Sweep
from gluonjax._compiler.cpu.windows import Axes, Axis, in_three_dimensions

_FOR_A_THREAD = 32 << 10
_TASKS = 8


def max_pool(x: Array, axes: Axes, lanes: int) -> Array:
    """The gradient goes to the first maximum of each window."""
    return reduce(lambda x, stage: _max_pool(x, stage, lanes), pooling.stages(axes), x)


def sum_pool(x: Array, axes: Axes, lanes: int) -> Array:
    return reduce(lambda x, stage: _sum_pool(x, stage, lanes), pooling.stages(axes), x)


def sum_of_parts(x: Array, lanes: int) -> Array:
    """`x.sum(0)`, for three axes. XLA's own is several times slower where the parts are long."""
    if len(x) == 1:
        return x[0]
    return _sum_pool(x[None], (Axis(len(x), len(x), 1, 1, 0, 0), Axis(x.shape[1], 1, 1, 1, 0, 0)), lanes)[
        0, 0
    ]


def _pooled(
    x: Array, axes: Axes, sweep: Callable[[Axis], Sweep], sizes: list[int], kind: Kind, lanes: int
) -> Array:
    shape, columns = (len(x), *sizes, x.shape[-1]), Columns(kind, 1, x.shape[-1], lanes)
    sweeps = sums.over_images(sweep, axes, x.shape, [0] * len(axes), shape)
    return sums.summed(x, np.ones(columns.width, x.dtype), shape, sweeps, columns, weights_by_panel=0)


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _sum_pool(x: Array, axes: Axes, lanes: int) -> Array:
    return _pooled(x, axes, sums.over_outputs, [axis.outputs for axis in axes], Kind.DEPTHWISE, lanes)


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _spread(dy: Array, axes: Axes, lanes: int) -> Array:
    return _pooled(dy, axes, sums.over_inputs, [axis.size for axis in axes], Kind.DEPTHWISE, lanes)


_sum_pool.defvjp(
    lambda *given: (_sum_pool(*given), None), lambda axes, lanes, _, dy: (_spread(dy, axes, lanes),)
)
_spread.defvjp(lambda *given: (_spread(*given), None), lambda axes, lanes, _, x: (_sum_pool(x, axes, lanes),))


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _max_pool(x: Array, axes: Axes, lanes: int) -> Array:
    return _pooled(x, axes, sums.over_outputs, [axis.outputs for axis in axes], Kind.MAXIMUM, lanes)


def _max_forward(x: Array, axes: Axes, lanes: int) -> Any:
    y = _max_pool(x, axes, lanes)
    return y, (x, y)


def _max_backward(axes: Axes, lanes: int, saved: Any, dy: Array) -> tuple[Array]:
    def in_c(x: Array, y: Array, dy: Array) -> Array:
        width = math.ceil(x.shape[-1] / math.ceil(_TASKS / len(x)) / 16) * 16  # whole lines of the cache
        plan = [max(x.size // _FOR_A_THREAD, 1), len(x), x.shape[-1], width]
        for axis in in_three_dimensions(axes):
            plan += [axis.size, axis.kernel, axis.stride, axis.before, axis.outputs]
        return call("maxima", [x.shape], [x, y, dy], plan)[0]

    def plain(x: Array, y: Array, dy: Array) -> Array:
        return jax.vjp(partial(pooling.max_pool, axes=axes), x)[1](dy)[0]

    return (with_gradient_of(plain, in_c)(*saved, dy),)


_max_pool.defvjp(_max_forward, _max_backward)
