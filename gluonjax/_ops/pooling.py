"""Pooling over one to three spatial axes."""

import math
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.dtypes import is_float
from gluonjax._core.sizes import is_open
from gluonjax._ops.attributes import Ints
from gluonjax._ops.casting import widened
from gluonjax._ops.convolution import Layout, Window, channels_last, join_layout, split_layout, window
from gluonjax._ops.patches import im2col
from gluonjax._ops.reduction import maximum
from gluonjax._ops.requirements import is_checked
from gluonjax._ops.table import Precision, operator

Edges = tuple[tuple[int, int], ...]


def pooling_edges(sizes: Ints, slide: Window, convention: str) -> Edges:
    """The padding before and after each spatial axis, with what a last partial window needs."""
    edges = []
    for size, kernel, stride, pad in zip(sizes, slide.kernel, slide.stride, slide.pad, strict=True):
        padded = size + 2 * pad
        if convention == "same":
            extra = jax.core.max_dim((-(-padded // stride) - 1) * stride + kernel - padded, 0)
        else:
            extra = -(padded - kernel) % stride if convention == "full" else 0
        if is_checked(padded) and padded + extra < kernel:
            raise ValueError(f"the kernel {slide.kernel} is larger than the padded input")
        edges.append((pad, pad + extra))
    return tuple(edges)


def _starts(xp: Any, size: Any, kernel: int, stride: int, edge: tuple[int, Any]) -> Any:
    """Where each window begins along one axis. The data begins at 0."""
    return xp.arange((size + sum(edge) - kernel) // stride + 1) * stride - edge[0]


def window_counts(sizes: Ints, slide: Window, edges: Edges, include_pad: bool) -> Any:
    """How many elements each average is over. What hangs over the padding never counts."""
    counts: Any = np.ones(())
    xp: Any = jnp if is_open(tuple(sizes)) else np
    for size, kernel, stride, edge in zip(sizes, slide.kernel, slide.stride, edges, strict=True):
        starts = _starts(xp, size, kernel, stride, edge)
        low, high = (-edge[0], size + edge[0]) if include_pad else (0, size)
        inside = xp.minimum(starts + kernel, high) - xp.maximum(starts, low)
        counts = counts[..., None] * xp.maximum(inside, 1)
    return counts


def empty_windows(sizes: Ints, slide: Window, edges: Edges) -> Any:
    """Which windows hold only padding, or None if none can."""
    rows = zip(edges, slide.kernel, slide.stride, strict=True)
    if all((pad + stride - 1 if is_open(after) else after) < kernel for (pad, after), kernel, stride in rows):
        return None
    empty: Any = np.zeros((), bool)
    xp: Any = jnp if is_open(tuple(sizes)) else np
    for size, kernel, stride, edge in zip(sizes, slide.kernel, slide.stride, edges, strict=True):
        starts = _starts(xp, size, kernel, stride, edge)
        empty = empty[..., None] | (starts + kernel <= 0) | (starts >= xp.asarray(size))
    return empty


def lowest(dtype: Any) -> Any:
    return np.array(-np.inf if is_float(dtype) else np.iinfo(dtype).min, dtype)


def _global_max(data: Array, layout: str | None) -> Array:
    """The maximum over all positions. Its gradient goes to the first of equals."""
    batch, channels, sizes = split_layout(data.shape, layout, data.ndim - 2)
    shape = join_layout(batch, channels, [math.prod(sizes)], layout)
    axis = join_layout(0, 0, [1], layout).index(1)
    flat = data.reshape(shape)
    best = jnp.take_along_axis(flat, jnp.argmax(flat, axis, keepdims=True), axis, mode="clip")
    return best.reshape(join_layout(batch, channels, [1] * len(sizes), layout))


def _root(sums: Array, degree: int) -> Array:
    """The real root, which keeps the sign. Its gradient at 0 is 0."""
    if degree == 1:
        return sums
    return jnp.sign(sums) * jnp.where(sums == 0, 1, jnp.abs(sums)) ** (1 / degree)


@operator("Pooling", hints=["cudnn_off"], precision=Precision.OF_INPUTS, keeps_samples_apart=True)
def pooling(
    data: Array,
    *,
    kernel: Ints = (),
    pool_type: Literal["avg", "lp", "max", "sum"] = "max",
    global_pool: bool = False,
    cudnn_off: bool = False,
    pooling_convention: Literal["full", "same", "valid"] = "valid",
    stride: Ints = (),
    pad: Ints = (),
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: Layout | None = None,
) -> Array:
    """The maximum, mean, sum or Lp norm of each window. `full` keeps a last partial window.

    Args:
        data: (batch, channels, *spatial), with one to three spatial axes.
        kernel: the size of a window on each spatial axis.
        pool_type: "max", "avg", "sum", or "lp" for `sum(x ** p_value) ** (1 / p_value)`.
        global_pool: if true, one window covers each channel, and `kernel`, `stride` and `pad` are not used.
        pooling_convention: "valid" gives `floor((size + 2 * pad - kernel) / stride) + 1` windows, "full" the
            same rounded up, and "same" `ceil((size + 2 * pad) / stride)`.
        stride: the step between windows on each spatial axis. By default 1, and not the kernel's size.
        pad: how much padding is added at both ends of each spatial axis. By default 0.
        p_value: the power of "lp", at least 1.
        count_include_pad: whether "avg" counts the padding among a window's elements. By default it does.
        layout: the order of the axes: "NCW", "NCHW" or "NCDHW", which is the default, or with the channels
            last "NWC", "NHWC" or "NDHWC".

    >>> from gluonjax import nd
    >>> nd.Pooling(nd.array([[[1, 4, 3, 2]]]), kernel=(2,), stride=(2,)).asnumpy().tolist()
    [[[4.0, 3.0]]]
    """
    if pool_type == "lp" and (p_value is None or p_value < 1):
        raise ValueError("pool_type='lp' needs a p_value of 1 or more")
    if global_pool:
        if not 3 <= data.ndim <= 5:
            raise ValueError("data needs a batch axis, a channel axis and one to three more")
        if pool_type == "max":
            return _global_max(data, layout)
        kernel, stride, pad = split_layout(data.shape, layout, data.ndim - 2)[2], (), ()
        if pool_type == "avg" and is_open(kernel):
            first = 1 if channels_last(layout) else 2
            return widened(data).mean(range(first, first + len(kernel)), keepdims=True)
    slide = window(kernel, stride, (), pad)
    sizes = split_layout(data.shape, layout, len(kernel))[2]
    edges = pooling_edges(sizes, slide, "valid" if global_pool else pooling_convention)
    geometry = (
        join_layout(1, 1, kernel, layout),
        join_layout(1, 1, slide.stride, layout),
        join_layout((0, 0), (0, 0), edges, layout),
    )

    def total(values: Array) -> Array:
        if global_pool:
            spatial = join_layout(False, False, [True] * len(sizes), layout)
            return values.sum([axis for axis, flag in enumerate(spatial) if flag], keepdims=True)
        return lax.reduce_window(values, np.zeros((), values.dtype), lax.add, *geometry)

    if pool_type == "max":
        maxima = lax.reduce_window(data, lowest(data.dtype), lax.max, *geometry)
        if not is_float(data.dtype) or (empty := empty_windows(sizes, slide, edges)) is None:
            return maxima
        # MXNet gives such a window the lowest finite number.
        return jnp.where(
            empty.reshape(join_layout(1, 1, empty.shape, layout)), jnp.finfo(data.dtype).min, maxima
        )
    data = widened(data)
    if pool_type == "sum":
        return total(data)
    if p_value is not None and pool_type == "lp":
        return _root(total(data**p_value), p_value)
    counts = window_counts(sizes, slide, edges, count_include_pad is not False)
    divisors = counts.reshape(join_layout(1, 1, counts.shape, layout))
    return total(data) / divisors.astype(data.dtype if is_float(data.dtype) else "float32")


@operator("Pooling_v1")
def pooling_v1(
    data: Array,
    *,
    kernel: Ints = (),
    pool_type: Literal["avg", "max", "sum"] = "max",
    global_pool: bool = False,
    pooling_convention: Literal["full", "valid"] = "valid",
    stride: Ints = (),
    pad: Ints = (),
) -> Array:
    """`Pooling` as it first was: the padding is zeros, and every mean is over the whole kernel.

    Each of several equal maxima gets the whole gradient.

    Args:
        data: (batch, channels, *spatial), with one to three spatial axes.
        kernel: the size of a window on each spatial axis.
        pool_type: "max", "avg" or "sum".
        global_pool: if true, one window covers each channel, and `kernel`, `stride` and `pad` are not used.
        pooling_convention: "valid" drops a last partial window, and "full" keeps it.
        stride: the step between windows on each spatial axis. By default 1, and not the kernel's size.
        pad: how much padding is added at both ends of each spatial axis. By default 0.
    """
    if global_pool and pool_type == "max":
        return maximum(data, tuple(range(2, data.ndim)), keepdims=True)
    if global_pool:
        return pooling(data, pool_type=pool_type, global_pool=True)
    data = jnp.pad(data, [(0, 0), (0, 0), *((each, each) for each in window(kernel, stride, (), pad).pad)])
    slide = window(kernel, stride, (), ())
    if pool_type == "max":
        edges = pooling_edges(split_layout(data.shape, None, len(kernel))[2], slide, pooling_convention)
        data = jnp.pad(data, [(0, 0), (0, 0), *edges], constant_values=lowest(data.dtype))
        sizes = [(n - k) // step + 1 for n, k, step in zip(data.shape[2:], kernel, slide.stride, strict=True)]
        windows = im2col(data, kernel=kernel, stride=stride).reshape(
            *data.shape[:2], math.prod(kernel), *sizes
        )
        return maximum(windows, (2,), keepdims=False)
    sums = pooling(data, kernel=kernel, pool_type="sum", pooling_convention=pooling_convention, stride=stride)
    return sums / math.prod(kernel) if pool_type == "avg" else sums
