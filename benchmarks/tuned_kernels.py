"""Lowerings that XLA's CPU back end runs fast. They are the benchmark's yardstick.

Everything is float32 and uses only JAX's public API. Images are NHWC and filters HWIO;
windows, strides and padding are square.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial, reduce
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

COMPILER_OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    # Convolutions are left out, so that Eigen runs them.
    "xla_cpu_experimental_ynn_fusion_type": ("LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"),
}
EIGEN_DOTS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE"}
"""Overrides `COMPILER_OPTIONS` for a program whose dots are all narrow."""
EPS = 1e-5
Arrays = tuple[Array, ...]
Pair = tuple[Array, Array]
Triple = tuple[Array, Array, Array]


# Matrix products


def _outer_sum(a: Array, b: Array) -> Array:
    """`a.T @ b` over all leading axes. XLA is fastest with the narrower one on the left."""
    a, b = a.reshape(-1, a.shape[-1]), b.reshape(-1, b.shape[-1])
    if a.shape[1] > b.shape[1] and len(a) >= 4 * b.shape[1]:
        return lax.optimization_barrier(_outer_sum(b, a)).T
    return lax.dot_general(a, b, (((0,), (0,)), ((), ())))


@jax.custom_vjp
def dense(x: Array, w: Array) -> Array:
    """`x @ w.T`, for a weight in Gluon's shape, (outputs, inputs)."""
    return lax.dot_general(x, w, (((x.ndim - 1,), (1,)), ((), ())))  # `w.T` can be a real copy


def _dense_backward(saved: Arrays, dy: Array) -> Arrays:
    x, w = saved
    return dy @ w, _outer_sum(dy, x)


dense.defvjp(lambda x, w: (dense(x, w), (x, w)), _dense_backward)


@jax.custom_vjp
def _patch_dot(patches: Array, w: Array) -> Array:
    return patches @ w.reshape(-1, w.shape[-1])


def _patch_dot_backward(saved: Arrays, dy: Array) -> Arrays:
    patches, w = saved
    return dense(dy, w.reshape(-1, w.shape[-1])), _outer_sum(patches, dy).reshape(w.shape)


_patch_dot.defvjp(lambda patches, w: (_patch_dot(patches, w), (patches, w)), _patch_dot_backward)


# Windows


def _total(terms: Iterable[Array]) -> Array:
    return reduce(jnp.add, terms)


def _pad(x: Array, before: int, rows_after: int, columns_after: int, fill: ArrayLike = 0) -> Array:
    edges = [(0, 0, 0), (before, rows_after, 0), (before, columns_after, 0), (0, 0, 0)]
    return lax.pad(x, jnp.asarray(fill, x.dtype), edges)


def _shifts(x: Array, axis: int, size: int, stride: int) -> list[Array]:
    """For each position in a window sliding along `axis`, the values that it meets."""
    span = x.shape[axis] - size + 1
    return [lax.slice_in_dim(x, start, start + span, stride, axis) for start in range(size)]


def _taps(x: Array, size: int, stride: int) -> list[Array]:
    """`_shifts` over height and width, in row-major order."""
    return [tap for row in _shifts(x, -3, size, stride) for tap in _shifts(row, -2, size, stride)]


def _readers(size: int, stride: int, pad: int) -> tuple[int, int, np.ndarray]:
    """Say which windows read each input pixel, so that a gradient can gather, not scatter.

    Inputs are cut into stride x stride cells, and `reach` x `reach` windows touch a cell,
    the first of them `before` places ahead of it. `table[window, row, 0, column, 0]` is
    the tap by which that window reads that pixel of the cell, or size**2 for none.
    """
    before, after = (size - 1 - pad) // stride, (stride - 1 + pad) // stride
    taps = [np.arange(stride) + pad - shift * stride for shift in range(-before, after + 1)]
    table = [
        [[i * size + j if 0 <= i < size and 0 <= j < size else size**2 for j in js] for i in is_]
        for is_, js in product(taps, repeat=2)
    ]
    return before, len(taps), np.array(table, np.int32)[:, :, None, :, None]


def _by_cell(y: Array, shape: tuple[int, ...], stride: int, before: int, reach: int) -> list[Array]:
    """Line an output up with the cells of `_readers`, once for each touching window."""
    rows, columns = (-(-shape[a] // stride) + reach - 1 - before - y.shape[a] for a in (1, 2))
    return [tap[:, :, None, :, None] for tap in _taps(_pad(y, before, rows, columns), reach, 1)]


def _join_cells(cells: Array, shape: tuple[int, ...]) -> Array:
    """Turn (batch, cell row, row, cell column, column, channel) into an image."""
    batch, rows, height, columns, width, channels = cells.shape
    image = cells.reshape(batch, rows * height, columns * width, channels)
    return image[:, : shape[1], : shape[2]]


# Convolution


def conv(x: Array, w: Array, stride: int, pad: int) -> Array:
    """Convolve by whichever method is fastest for these shapes."""
    size, _, cin, cout = w.shape
    if suits_winograd(x.shape, size, stride, pad):
        return _winograd_conv(x, w)
    # On a map smaller than its filter, XLA's own convolution is 100 times slower.
    if size == 1 or min(x.shape[1:3]) // stride <= size + 1 or size * size * cin <= 32:
        rows = _unfold(_pad(x, pad, pad, pad), 2, size, stride)
        return _patch_dot(_unfold(rows, 1, size, stride), w)
    if cin > 16 and cin % 16:
        rows = _unfold(_pad(x, pad, pad, pad), 2, size, stride)
        return _native_conv(rows, w.reshape(size, 1, -1, cout), (stride, 1), 0)
    return _native_conv(x, w, (stride, stride), pad)


def _unfold(x: Array, axis: int, size: int, stride: int) -> Array:
    """Move a window that slides along `axis` into the channels."""
    return jnp.concatenate(_shifts(x, axis, size, stride), -1)


def _native_conv(x: Array, w: Array, strides: tuple[int, int], pad: int) -> Array:
    layouts = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, w, strides, [(pad, pad)] * 2, dimension_numbers=layouts)


# Winograd's F(4x4, 3x3), from the interpolation points 0, 1, -1, 2, -2 and infinity.
_POWERS = np.vander([0, 1, -1, 2, -2], 6, increasing=True)
_EVALUATE = {n: np.vstack([_POWERS[:, :n], np.eye(n)[-1]]) for n in (3, 4, 6)}
_INPUT = np.linalg.inv(_EVALUATE[6]).T.astype(np.float32)
_FILTER = np.kron(_EVALUATE[3], _EVALUATE[3]).astype(np.float32)
_OUTPUT = np.kron(_EVALUATE[4], _EVALUATE[4]).T.astype(np.float32)


def suits_winograd(shape: tuple[int, ...], size: int, stride: int, pad: int) -> bool:
    batch, height, width, channels = shape
    roomy = min(height, width) >= 8 and batch * height * width >= 512 and channels >= 64
    return roomy and (size, stride, pad) == (3, 1, 1)


def winograd_filter(w: Any) -> Any:
    """Transform a 3x3 filter, in NumPy or JAX, into (36, inputs, outputs)."""
    return (_FILTER @ w.reshape(9, -1)).reshape(36, *w.shape[2:])


def _winograd_tiles(x: Array) -> Array:
    """Transform the overlapping 6x6 tiles of `x` into (36, tiles, channels)."""
    rows = jnp.stack(_shifts(_pad(x, 1, 1 + -x.shape[1] % 4, 1 + -x.shape[2] % 4), 1, 6, 4))
    rows = jnp.dot(_INPUT, rows.reshape(6, -1)).reshape(rows.shape)
    columns = zip(_INPUT.T, _shifts(rows, 3, 6, 4), strict=True)
    tiles = _total(mix.reshape(6, 1, 1, 1, 1) * column[:, None] for mix, column in columns)
    return tiles.reshape(36, -1, x.shape[3])


def _winograd_image(products: Array, shape: tuple[int, ...]) -> Array:
    cells = jnp.dot(_OUTPUT, products.reshape(36, -1))
    cells = cells.reshape(4, 4, shape[0], -(-shape[1] // 4), -(-shape[2] // 4), -1)
    return _join_cells(cells.transpose(2, 3, 0, 4, 1, 5), shape)


def winograd(x: Array, transformed: Array) -> Array:
    """Convolve with the result of `winograd_filter`, in a quarter of the multiplications."""
    return _winograd_image(_winograd_tiles(x) @ transformed, x.shape)


@jax.custom_vjp
def _winograd_conv(x: Array, w: Array) -> Array:
    return winograd(x, winograd_filter(w))


def _winograd_forward(x: Array, w: Array) -> tuple[Array, Arrays]:
    tiles = _winograd_tiles(x)
    return _winograd_image(tiles @ winograd_filter(w), x.shape), (tiles, w)


def _winograd_backward(saved: Arrays, dy: Array) -> Arrays:
    tiles, w = saved
    _, pullback = jax.vjp(lambda w: _winograd_image(tiles @ winograd_filter(w), dy.shape), w)
    return _winograd_conv(dy, w[::-1, ::-1].swapaxes(2, 3)), *pullback(dy)


_winograd_conv.defvjp(_winograd_forward, _winograd_backward)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def depthwise(x: Array, w: Array, stride: int) -> Array:
    """Depthwise convolution, padded by half the filter, as a sum of shifted products."""
    return _depthwise_forward(x, w, stride)[0]


def _depthwise_forward(x: Array, w: Array, stride: int) -> tuple[Array, Arrays]:
    size, pad = len(w), len(w) // 2
    padded = _pad(x, pad, pad, pad)
    y = _total(map(jnp.multiply, _taps(padded, size, stride), w.reshape(size**2, -1)))
    return y, (padded, w)


def _depthwise_backward(stride: int, saved: Arrays, dy: Array) -> Arrays:
    padded, w = saved
    size, pad = len(w), len(w) // 2
    shape = (len(dy), padded.shape[1] - 2 * pad, padded.shape[2] - 2 * pad)
    before, reach, table = _readers(size, stride, pad)
    weights = jnp.pad(w.reshape(size**2, -1), [(0, 1), (0, 0)])[table[..., 0]]
    dx = _total(map(jnp.multiply, _by_cell(dy, shape, stride, before, reach), weights))

    # A loop over the batch; one reduction per tap would first copy out each shifted input.
    def accumulate(sums: list[Array], sample: Arrays) -> tuple[list[Array], None]:
        image, grad = sample
        return [s + t * grad for s, t in zip(sums, _taps(image, size, stride), strict=True)], None

    sums, _ = lax.scan(accumulate, [jnp.zeros(dy.shape[1:])] * size**2, (padded, dy))
    return _join_cells(dx, shape), jnp.stack([s.sum((0, 1)) for s in sums]).reshape(w.shape)


depthwise.defvjp(_depthwise_forward, _depthwise_backward)


# Pooling, normalisation and loss


def max_pool(x: Array, size: int, stride: int, pad: int) -> Array:
    """Max pooling whose gradient goes to the first maximum of each window, as MXNet's does."""
    shape = x.shape

    def forward(x: Array) -> tuple[Array, Array]:
        taps = _taps(_pad(x, pad, pad, pad, -jnp.inf), size, stride)
        y = reduce(jnp.maximum, taps)
        marks = (jnp.where(tap == y, float(index), size**2) for index, tap in enumerate(taps))
        return y, reduce(jnp.minimum, marks)

    def backward(winner: Array, dy: Array) -> Arrays:
        before, reach, table = _readers(size, stride, pad)
        winners, grads = (_by_cell(a, shape, stride, before, reach) for a in (winner, dy))
        parts = (jnp.where(w == t, g, 0) for w, t, g in zip(winners, table, grads, strict=True))
        return (_join_cells(_total(parts), shape),)

    pool = jax.custom_vjp(lambda x: forward(x)[0])
    pool.defvjp(forward, backward)
    return pool(x)


def global_average_pool(x: Array) -> Array:
    """A dot, because a reduction would pull the layers before it into one slow fusion."""
    batch, height, width, channels = x.shape
    share = jnp.full((batch, 1, height * width), 1 / (height * width))
    return (share @ x.reshape(batch, -1, channels))[:, 0]


@jax.custom_vjp
def batch_norm(x: Array, gamma: Array, beta: Array) -> Arrays:
    """Training-mode BatchNorm. Also returns the mean and variance, which take no gradient."""
    return _batch_norm_forward(x, gamma, beta)[0]


def _batch_norm_forward(x: Array, gamma: Array, beta: Array) -> tuple[Arrays, Arrays]:
    mean = x.mean((0, 1, 2))
    variance = jnp.square(x - mean).mean((0, 1, 2))
    inverse = lax.rsqrt(variance + EPS)
    scale = gamma * inverse
    return (x * scale + (beta - mean * scale), mean, variance), (x, mean, inverse, scale)


def _batch_norm_backward(saved: Arrays, cotangents: Arrays) -> Arrays:
    x, mean, inverse, scale = saved
    dy, count = cotangents[0], x.size // x.shape[-1]
    dbeta = dy.sum((0, 1, 2))
    dgamma = (dy * (x - mean)).sum((0, 1, 2)) * inverse
    dx = (dy - dbeta / count - (x - mean) * (inverse * dgamma / count)) * scale
    return dx, dgamma, dbeta


batch_norm.defvjp(_batch_norm_forward, _batch_norm_backward)


@jax.custom_vjp
def cross_entropy(logits: Array, labels: Array) -> Array:
    """Mean softmax cross-entropy, with a gradient that is one pass over the logits."""
    return _cross_entropy_forward(logits, labels)[0]


def _cross_entropy_forward(logits: Array, labels: Array) -> tuple[Array, Arrays]:
    top = logits.max(1, keepdims=True)
    log_total = top + jnp.log(jnp.exp(logits - top).sum(1, keepdims=True))
    picked = jnp.take_along_axis(logits, labels[:, None], 1, mode="clip")
    return (log_total - picked).mean(), (logits, log_total, labels)


def _cross_entropy_backward(saved: Arrays, dloss: Array) -> tuple[Array, None]:
    logits, log_total, labels = saved
    is_label = labels[:, None] == jnp.arange(logits.shape[1])
    return (jnp.exp(logits - log_total) - is_label) * (dloss / len(labels)), None


cross_entropy.defvjp(_cross_entropy_forward, _cross_entropy_backward)


# Recurrent layers


def _lstm_cell(gates: Array, cell: Array) -> Arrays:
    enter, forget, candidate, leave = jnp.split(gates, 4, -1)
    cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(enter) * jnp.tanh(candidate)
    return jax.nn.sigmoid(leave) * jnp.tanh(cell), cell


@jax.custom_vjp
def lstm(projected: Array, w: Array) -> Array:
    """Run an LSTM from a zero state over (time, batch, 4 * width) projected inputs.

    The loops hold one dot each: the weight's gradient is a single product afterwards.
    """
    return _lstm_forward(projected, w)[0]


def _lstm_forward(projected: Array, w: Array) -> tuple[Array, Arrays]:
    transposed = w.T

    def step(state: Pair, inputs: Array) -> tuple[Pair, Triple]:
        gates = inputs + state[0] @ transposed
        hidden, cell = _lstm_cell(gates, state[1])
        return (hidden, cell), (hidden, gates, state[1])

    zeros = jnp.zeros((projected.shape[1], w.shape[1]))
    _, saved = lax.scan(step, (zeros, zeros), projected)
    return saved[0], (*saved, w)


def _lstm_backward(saved: Arrays, dhidden: Array) -> Arrays:
    hidden, gates, cells, w = saved

    def step(dstate: Pair, inputs: Triple) -> tuple[Pair, Array]:
        dout, *primals = inputs
        dgates, dcell = jax.vjp(_lstm_cell, *primals)[1]((dstate[0] + dout, dstate[1]))
        return (dgates @ w, dcell), dgates

    zeros = jnp.zeros(hidden.shape[1:])
    _, dgates = lax.scan(step, (zeros, zeros), (dhidden, gates, cells), reverse=True)
    previous = jnp.concatenate([zeros[None], hidden[:-1]])
    return dgates, _outer_sum(dgates, previous)


lstm.defvjp(_lstm_forward, _lstm_backward)


# Row-sparse updates


def merge_rows(ids: Array, rows: Array, num_rows: int) -> Arrays:
    """Sum the rows of equal ids. The ids come back sorted, and padded with `num_rows`."""
    ordered = lax.sort(ids, is_stable=False)  # XLA has a fast sort for a lone array only
    ranks = jnp.cumsum(ordered != jnp.concatenate([ordered[:1], ordered[:-1]]))
    unique = jnp.full_like(ids, num_rows).at[ranks].set(ordered)
    return unique, jax.ops.segment_sum(rows, jnp.searchsorted(unique, ids), len(ids))


def sparse_adagrad(table: Array, history: Array, ids: Array, rows: Array, rate: float, eps: float) -> Arrays:
    """Update the rows named by unique `ids`; in place, if `table` and `history` are donated."""
    history = history.at[ids].add(rows * rows, mode="drop")
    # Read the new history: a read of the old one, unordered with the write, copies all of it.
    change = -rate * rows * lax.rsqrt(history.at[ids].get(mode="clip") + eps)
    return table.at[ids].add(change, mode="drop"), history
