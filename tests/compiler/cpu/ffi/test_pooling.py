import itertools

import jax
import numpy as np
import pytest

from gluonjax._compiler.cpu.ffi import pooling
from gluonjax._compiler.cpu.windows import Axis


def by_windows(x, dy, axes):
    """The maxima, their gradient, the sums, and theirs."""
    largest, total, to_largest, to_total = map(np.zeros_like, (dy, dy, x, x))
    for place in itertools.product(*(range(axis.outputs) for axis in axes)):
        starts = [at * axis.stride - axis.before for at, axis in zip(place, axes, strict=True)]
        box = [slice(max(start, 0), start + axis.kernel) for start, axis in zip(starts, axes, strict=True)]
        window = x[:, *box].reshape(len(x), -1, x.shape[-1])
        largest[:, *place], total[:, *place] = window.max(1), window.sum(1)
        is_first = np.arange(window.shape[1])[:, None] == window.argmax(1)[:, None]
        to_largest[:, *box] += (is_first * dy[:, *place][:, None]).reshape(x[:, *box].shape)
        to_total[:, *box] += np.broadcast_to(dy[:, *place][:, None], window.shape).reshape(x[:, *box].shape)
    return largest, to_largest, total, to_total


@pytest.mark.parametrize("seed", range(12))
def test_pooling_and_its_gradient_are_numpys_with_many_ties(seed, lanes):
    rng, axes = np.random.RandomState(seed), []
    for _ in range(1 + seed % 3):
        kernel = int(rng.randint(1, [400, 7, 4][seed % 3]))
        stride, before, after, spare = map(int, rng.randint([1, 0, 0, 0], [4, kernel, kernel, 9]))
        axes.append(Axis(kernel + spare, kernel, stride, 1, before, after))
    batch, channels = rng.choice([1, 3, 9]), rng.choice([1, 5, 16, 70])
    x, dy = (
        rng.randint(-3, 4, (batch, *(getattr(axis, size) for axis in axes), channels)).astype("float32")
        for size in ("size", "outputs")
    )
    found = []
    for pool in (pooling.max_pool, pooling.sum_pool):
        y, pullback = jax.vjp(lambda x, pool=pool: pool(x, tuple(axes), lanes), x)
        found += [y, *pullback(dy)]
    for actual, expected in zip(found, by_windows(x, dy, axes), strict=True):
        np.testing.assert_array_equal(actual, expected, err_msg=str(axes))


def test_a_window_of_minus_infinity_that_starts_in_the_padding_has_no_gradient(lanes):
    """As in MXNet."""
    x, axis = np.array([-np.inf, 1, 2, 3], "float32").reshape(1, 2, 2, 1), Axis(2, 2, 2, 1, 1, 1)
    gradient = jax.grad(lambda x: pooling.max_pool(x, (axis, axis), lanes).sum())(x)
    assert gradient.ravel().tolist() == [0, 1, 1, 1]
