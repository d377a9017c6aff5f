"""JAX's other primitives, written in JAX with those that ONNX has. Each takes its equation's parameters.

One that returns NotImplemented leaves the case to the primitive's own rule.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._onnx.direct import direct

_CLIP, _TRUSTED = lax.GatherScatterMode.CLIP, lax.GatherScatterMode.PROMISE_IN_BOUNDS


def _rounded(x: Array, *, rounding_method: Any) -> Array:
    if rounding_method == lax.RoundingMethod.TO_NEAREST_EVEN:
        return direct("Round", x, x)
    whole = jnp.floor(jnp.abs(x))
    return jnp.sign(x) * (whole + (jnp.abs(x) - whole >= 0.5))


def _log1p(x: Array, **params: Any) -> Array:
    """The quotient undoes the rounding of the sum."""
    total = 1 + x
    return jnp.where((total == 1) | (x == np.inf), x, jnp.log(total) * (x / (total - 1)))


def _power(x: Array, *, y: int) -> Array:
    result = functools.reduce(lax.mul, [x] * abs(y)) if y else jnp.ones_like(x)
    return 1 / result if y < 0 else result


def _atan2(y: Array, x: Array) -> Array:
    turn = jnp.where(y < 0, -np.pi, np.pi).astype(y.dtype)
    angle = jnp.where(x == 0, jnp.sign(y) * (np.pi / 2), jnp.arctan(y / x))
    return jnp.where(x < 0, angle + turn, angle)


def _shifted(direction: str, x: Array, by: Array) -> Array:
    unsigned = [each.astype(f"uint{8 * x.dtype.itemsize}") for each in jnp.broadcast_arrays(x, by)]
    return direct("BitShift", unsigned[0], *unsigned, direction=direction).astype(x.dtype)


def _shifted_with_sign(x: Array, by: Array) -> Array:
    return jnp.where(x < 0, ~_shifted("RIGHT", ~x, by), _shifted("RIGHT", x, by))


def _pad(x: Array, filler: Array, *, padding_config: Any) -> Any:
    if not any(between for _, _, between in padding_config):
        return NotImplemented
    for axis, (_, _, between) in enumerate(padding_config):
        if between:
            after = [(0, between * (at == axis + 1), 0) for at in range(x.ndim + 1)]
            spaced = lax.pad(jnp.expand_dims(x, axis + 1), filler, after)
            x = spaced.reshape(*x.shape[:axis], x.shape[axis] * (between + 1), *x.shape[axis + 1 :])
    return lax.pad(x, filler, [(before, after - between, 0) for before, after, between in padding_config])


def _convolution(lhs: Array, rhs: Array, **params: Any) -> Any:
    if set(params["lhs_dilation"]) <= {1}:
        return NotImplemented
    gaps = dict(zip(params["dimension_numbers"].lhs_spec[2:], params["lhs_dilation"], strict=True))
    spaced = lax.pad(
        lhs, jnp.zeros((), lhs.dtype), [(0, 0, gaps.get(axis, 1) - 1) for axis in range(lhs.ndim)]
    )
    return lax.conv_general_dilated_p.bind(spaced, rhs, **params | {"lhs_dilation": (1,) * len(gaps)})


def _windows(combine: Any, neutral: float, x: Array, **params: Any) -> Array:
    """A slice for each position in the window."""
    if x.dtype.kind != "f" and neutral:
        neutral = np.iinfo(x.dtype).min if neutral < 0 else np.iinfo(x.dtype).max
    edges = [(*pair, gap - 1) for pair, gap in zip(params["padding"], params["base_dilation"], strict=True)]
    x, strides = lax.pad(x, jnp.array(neutral, x.dtype), edges), params["window_strides"]
    pairs = zip(params["window_dimensions"], params["window_dilation"], strict=True)
    offsets = [range(0, (size - 1) * gap + 1, gap) for size, gap in pairs]
    parts = (
        lax.slice(
            x,
            start,
            [size - own[-1] + at for size, own, at in zip(x.shape, offsets, start, strict=True)],
            strides,
        )
        for start in itertools.product(*offsets)
    )
    return functools.reduce(combine, parts)


def _running(combine: Any, x: Array, *, axis: int, reverse: bool) -> Array:
    return lax.associative_scan(combine, x, reverse, axis)


def _flat(x: Array) -> Array:
    """JAX's own reshape needs to prove that a product of open sizes is not negative."""
    return direct("Reshape", jax.ShapeDtypeStruct((x.size,), x.dtype), x)


def _places(shape: Sequence[Any], coordinates: Sequence[Any], like: Sequence[Any]) -> Array:
    """Flat positions in an array of `shape`."""
    terms = (each * math.prod(shape[axis + 1 :]) for axis, each in enumerate(coordinates))
    return jnp.broadcast_to(jnp.asarray(sum(terms), "int32"), like)


def _counted(shape: Sequence[Any], axis: int) -> Array:
    return lax.broadcasted_iota("int32", [size if at == axis else 1 for at, size in enumerate(shape)], axis)


def _coordinates(
    shape: Sequence[Any], indices: Array, sizes: Sequence[Any], other: Sequence[Any], axes: Any
) -> tuple[list[Any], Any]:
    """For each element of a gather's result or a scatter's updates, its clipped place, and if it was inside.

    `sizes` are those of a window, and `axes` the five dimension numbers, which both kinds have in one order.
    """
    in_window, collapsed, indexed, batched, in_indices = axes
    outer = [axis for axis in range(len(other)) if axis not in in_window]
    coordinates: list[Any] = [0] * len(shape)
    inside: Any = True
    for column, axis in enumerate(indexed):
        start, last = jnp.expand_dims(indices[..., column], in_window), shape[axis] - sizes[axis]
        inside &= (start >= 0) & (start <= last)
        coordinates[axis] = jnp.clip(start, 0, last).astype("int32")
    for axis, position in zip(batched, in_indices, strict=True):
        coordinates[axis] = _counted(other, outer[position])
    kept = [axis for axis in range(len(shape)) if axis not in (*collapsed, *batched)]
    for axis, position in zip(kept, in_window, strict=True):
        coordinates[axis] = coordinates[axis] + _counted(other, position)
    return coordinates, inside


def _gather(x: Array, indices: Array, **params: Any) -> Array:
    like = jax.eval_shape(partial(lax.gather_p.bind, **params), x, indices)
    axes, sizes = params["dimension_numbers"], params["slice_sizes"]
    indices = indices if indices.dtype.itemsize == 8 else indices.astype("int32")
    coordinates, inside = _coordinates(x.shape, indices, sizes, like.shape, tuple(axes))
    axis, rank = next(iter(axes.start_index_map), 0), indices.ndim - 1
    takes_slices = (
        axes.start_index_map == axes.collapsed_slice_dims == (axis,)
        and axes.offset_dims == (*range(axis), *range(axis + rank, like.ndim))
        and tuple(sizes) == (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    )
    if takes_slices and not axes.operand_batching_dims:
        found = direct("Gather", like, x, jnp.clip(indices[..., 0], 0, x.shape[axis] - 1), axis=axis)
    else:
        found = direct("Gather", like, _flat(x), _places(x.shape, coordinates, like.shape))
    if params["mode"] in (_CLIP, _TRUSTED):
        return found
    return jnp.where(inside, found, jnp.array(params["fill_value"], x.dtype))


def _scattered(x: Array, places: Array, updates: Array, reduction: str) -> Array:
    """The place just past the end takes what is dropped."""
    dtype = "int32" if x.dtype.itemsize == 1 else x.dtype
    flat, longer = _flat(x.astype(dtype)), jax.ShapeDtypeStruct((x.size + 1,), dtype)
    padded = direct("Concat", longer, flat, jnp.zeros(1, dtype), axis=0)
    changes = _flat(places), _flat(updates.astype(dtype))
    result = direct("ScatterElements", longer, padded, *changes, reduction=reduction)
    kept = direct("Slice", flat, result, jnp.array([0], "int32"), jnp.array([-1], "int32"))
    return direct("Reshape", jax.ShapeDtypeStruct(x.shape, dtype), kept).astype(x.dtype)


def _scatter(reduction: str, x: Array, indices: Array, updates: Array, **params: Any) -> Array:
    axes = params["dimension_numbers"]
    window = iter([updates.shape[axis] for axis in axes.update_window_dims])
    single = (*axes.inserted_window_dims, *axes.operand_batching_dims)
    sizes = [1 if axis in single else next(window) for axis in range(x.ndim)]
    indices = indices if indices.dtype.itemsize == 8 else indices.astype("int32")
    coordinates, inside = _coordinates(x.shape, indices, sizes, updates.shape, tuple(axes))
    places = _places(x.shape, coordinates, updates.shape)
    return _scattered(
        x, places if params["mode"] == _CLIP else jnp.where(inside, places, x.size), updates, reduction
    )


def _corner(shape: Sequence[Any], sizes: Sequence[Any], starts: Sequence[Array]) -> list[Array]:
    pairs = zip(starts, shape, sizes, strict=True)
    return [jnp.clip(start, 0, whole - size).astype("int32") for start, whole, size in pairs]


def _dynamic_slice(x: Array, *starts: Array, slice_sizes: Any) -> Array:
    corner = _corner(x.shape, slice_sizes, starts)
    ends = [start + size for start, size in zip(corner, slice_sizes, strict=True)]
    return direct("Slice", jax.ShapeDtypeStruct(slice_sizes, x.dtype), x, jnp.stack(corner), jnp.stack(ends))


def _dynamic_update(x: Array, update: Array, *starts: Array) -> Array:
    corner = _corner(x.shape, update.shape, starts)
    coordinates = [start + _counted(update.shape, axis) for axis, start in enumerate(corner)]
    return _scattered(x, _places(x.shape, coordinates, update.shape), update, "none")


DECOMPOSITIONS: dict[str, Callable[..., Any]] = {
    "atan2": _atan2,
    "cbrt": lambda x, **params: jnp.sign(x) * jnp.abs(x) ** (1 / 3),
    "clamp": lambda low, x, high: jnp.minimum(jnp.maximum(x, low), high),
    "conv_general_dilated": _convolution,
    "cumlogsumexp": partial(_running, jnp.logaddexp),
    "cummax": partial(_running, lax.max),
    "cummin": partial(_running, lax.min),
    "cumprod": partial(_running, lax.mul),
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update,
    "erfc": lambda x, **params: 1 - lax.erf(x),
    "exp2": lambda x, **params: jnp.exp(x * math.log(2)),
    "expm1": lambda x, **params: jnp.tanh(x / 2) * (jnp.exp(x) + 1),
    "gather": _gather,
    "integer_pow": _power,
    "is_finite": lambda x: jnp.abs(x) < np.inf,
    "log1p": _log1p,
    "log2": lambda x, **params: jnp.log(x) / math.log(2),
    "ne": lambda x, y: ~(x == y),
    "one_minus_square": lambda x, **params: (1 - x) * (1 + x),
    "pad": _pad,
    "reduce_window_max": partial(_windows, lax.max, -np.inf),
    "reduce_window_min": partial(_windows, lax.min, np.inf),
    "reduce_window_sum": partial(_windows, lax.add, 0),
    "round": _rounded,
    "rsqrt": lambda x, **params: 1 / jnp.sqrt(x),
    "scatter": partial(_scatter, "none"),
    **{f"scatter-{name}": partial(_scatter, name) for name in ("add", "max", "min", "mul")},
    "scatter-sub": lambda x, indices, updates, **params: _scatter("add", x, indices, -updates, **params),
    "shift_left": partial(_shifted, "LEFT"),
    "shift_right_arithmetic": _shifted_with_sign,
    "shift_right_logical": partial(_shifted, "RIGHT"),
    "square": lambda x, **params: x * x,
    "stack": lambda *parts, axis: lax.concatenate([jnp.expand_dims(each, axis) for each in parts], axis),
    "unstack": lambda x, *, axis: [
        lax.index_in_dim(x, at, axis, keepdims=False) for at in range(x.shape[axis])
    ],
}
