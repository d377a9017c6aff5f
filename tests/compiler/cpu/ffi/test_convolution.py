"""Over random shapes, the convolutions in C give NumPy's sums. The values are small integers, so exactly."""

import itertools

import jax
import numpy as np
import pytest

from gluonjax._compiler.cpu.ffi import convolution
from gluonjax._compiler.cpu.ffi.calls import Limits
from gluonjax._compiler.cpu.ffi.filters import Geometry, in_panels
from gluonjax._compiler.cpu.windows import Axis
from gluonjax._execution.xla.options import compile_program, options_for


def random_axis(rng, largest):
    kernel, stride, dilate, before, after = map(int, rng.randint([1, 1, 1, 0, 0], [6, 4, 4, 5, 5]))
    size = max((kernel - 1) * dilate + 1 - before - after, 1) + int(rng.randint(largest))
    return Axis(size, kernel, stride if rng.rand() < 0.6 else 1, dilate, before, after)


def random_geometry(rng, lanes):
    """With few and many channels, whole vectors and not, and one group, several or one for each channel."""
    rank = rng.choice([1, 2, 2, 2, 3])
    axes = tuple(random_axis(rng, [400, 24, 5][rank - 1]) for _ in range(rank))
    inputs, outputs = map(int, rng.choice([1, 2, 3, 7, 8, 16, 21, 32, 48, 64, 70], 2))
    kind = rng.randint(7)
    if kind in (0, 3):
        channels = 2 * inputs * (int(rng.choice([2, 4, 8])) if kind else 1)
        return Geometry(axes, channels, channels, 2 * inputs, lanes)
    if kind == 1:
        points = tuple(Axis(axis.size, 1, axis.stride, 1, 0, 0) for axis in axes)
        return Geometry(points, 5 * inputs, 5 * outputs, 1, lanes)
    groups = 3 if kind == 2 else 1
    return Geometry(axes, groups * inputs, groups * outputs, groups, lanes)


def by_taps(x, weight, dy, geometry):
    """The result, and the gradients of `x` and `weight`."""
    axes, groups = geometry.axes, geometry.groups
    wide = np.pad(x, [(0, 0), *((axis.before, axis.after) for axis in axes), (0, 0)])
    y, dwide, dweight = np.zeros_like(dy), np.zeros_like(wide), np.zeros_like(weight)

    def grouped(image):
        return image.reshape(-1, groups, image.shape[-1] // groups).swapaxes(0, 1)

    for tap in itertools.product(*(range(axis.kernel) for axis in axes)):
        pairs = [(at * axis.dilate, axis) for at, axis in zip(tap, axes, strict=True)]
        met = (slice(None), *(slice(at, at + (a.outputs - 1) * a.stride + 1, a.stride) for at, a in pairs))
        own = weight[..., *tap].reshape(groups, -1, weight.shape[1])
        y += (grouped(wide[met]) @ own.mT).swapaxes(0, 1).reshape(y.shape)
        dwide[met] += (grouped(dy) @ own).swapaxes(0, 1).reshape(wide[met].shape)
        dweight[..., *tap] = (grouped(dy).mT @ grouped(wide[met])).reshape(weight.shape[:2])
    return y, dwide[:, *(slice(axis.before, axis.before + axis.size) for axis in axes)], dweight


@pytest.mark.parametrize("seed", range(40))
def test_a_convolution_its_gradients_and_what_is_fused_into_it(seed, lanes):
    rng = np.random.RandomState(seed)
    geometry, batch = random_geometry(rng, lanes), rng.choice([1, 2, 9])
    x, weight, bias, dy = (
        rng.randint(-3, 4, shape).astype("float32")
        for shape in [
            (batch, *geometry.sizes("size"), geometry.channels),
            (geometry.filters, geometry.channels // geometry.groups, *geometry.sizes("kernel")),
            (geometry.filters,),
            (batch, *geometry.sizes("outputs"), geometry.filters),
        ]
    )

    @jax.jit
    def in_c(x, weight, panels, bias, dy):
        result, pullback = jax.vjp(lambda *given: convolution.convolve(*given, geometry), x, weight, bias)
        fused = convolution.predict(x, panels, bias, dy, geometry, Limits(-20, 6))
        planes = convolution.convolve(x, weight, bias, geometry, relu=True, in_planes=True)
        return result, *pullback(dy), fused, planes

    y, dx, dweight = by_taps(x, weight, dy, geometry)
    dbias = dy.reshape(-1, geometry.filters).sum(0)
    found = in_c(x, weight, in_panels(weight, geometry), bias, dy)
    wanted = y + bias, dx, dweight, dbias, (y + bias + dy).clip(-20, 6), np.moveaxis(y + bias, -1, 1).clip(0)
    for actual, expected in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(actual, expected, err_msg=str(geometry))


@pytest.mark.parametrize("seed", range(12))
def test_the_padding_makes_nan_of_an_infinite_factor(seed, lanes):
    rng = np.random.RandomState(seed)
    geometry = random_geometry(rng, lanes)
    x = np.ones((2, *geometry.sizes("size"), geometry.channels), "float32")
    weight = np.ones(
        (geometry.filters, geometry.channels // geometry.groups, *geometry.sizes("kernel")), "float32"
    )
    dy = np.ones((2, *geometry.sizes("outputs"), geometry.filters), "float32")
    for each in (weight, dy):
        each.flat[[0, -1, rng.randint(each.size)]] = np.inf
    result, pullback = jax.vjp(lambda weight: convolution.convolve(x, weight, None, geometry), weight)
    with np.errstate(invalid="ignore"):
        y, _, dweight = by_taps(x, weight, dy, geometry)
    np.testing.assert_array_equal(result, y)
    np.testing.assert_array_equal(pullback(dy)[0], dweight)


def test_the_scratch_memory_of_a_backward_pass_does_not_grow_with_the_depth(lanes):
    geometry = Geometry((Axis(32, 3, 1, 1, 1, 1),) * 2, 16, 16, 1, lanes)
    x, weight, bias = (np.ones(shape, "float32") for shape in [(8, 32, 32, 16), (16, 16, 3, 3), (16,)])

    def net(layers):
        y = x
        for layer in layers:
            y = convolution.convolve(y, *layer, geometry, True)
        return y

    def scratch(depth):
        y, pullback = jax.vjp(net, [(weight, bias)] * depth)
        lowered = jax.jit(lambda pullback, dy: pullback(dy)).lower(pullback, y)
        return compile_program(lowered, options_for(lowered, tiny=False)).memory_analysis().temp_size_in_bytes

    assert scratch(12) < scratch(4) + 2 * x.nbytes
