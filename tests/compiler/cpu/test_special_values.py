"""On each side of every threshold of the CPU's lowerings, an output depends on its own inputs alone.

The references are sums over windows in NumPy. They multiply nothing by zero, so NaN, infinity, huge values
and exact zeros are where the formula puts them.
"""

import itertools

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, nd, sym
from gluonjax._compiler.cpu import operators
from gluonjax._compiler.cpu.convolution import Method
from gluonjax._compiler.lowering import specialize
from gluonjax.gluon import nn

pytestmark = pytest.mark.default_settings
SPECIALS = [np.nan, np.inf, -np.inf, 1e30]


def layer(name, shape, filters, kernel, stride=1, dilate=1, pad=0, groups=1, alone=False):
    """`alone` leaves a convolution as the whole graph, which has lowerings of its own."""
    window = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad}
    attrs = {key: tuple(np.broadcast_to(value, len(shape) - 2).tolist()) for key, value in window.items()}
    attrs |= {"num_filter": filters, "num_group": groups, "no_bias": True}
    label = f"{name}-{shape}-{filters}x{kernel}-s{stride}-d{dilate}-g{groups}".replace(" ", "")
    return pytest.param(name, shape, attrs, alone, id=label)


def conv(*sizes, **options):
    return layer("Convolution", *sizes, **options)


def deconv(*sizes, **options):
    return layer("Deconvolution", *sizes, **options)


LAYERS = [
    conv((2, 64, 16, 17), 64, 3, pad=1),  # Winograd
    conv((2, 64, 15, 16), 64, 3, pad=1),  # too few pixels for it
    conv((8, 16, 17, 16), 16, 3, pad=1),  # too narrow for Winograd
    conv((2, 20, 8, 9), 8, 3),
    conv((2, 3, 9, 9), 8, 3, stride=2, pad=1),
    conv((2, 3, 24, 25), 8, 7, stride=2, pad=3),  # a window that is not whole cells
    conv((2, 32, 16, 17), 8, 4, stride=2, pad=1),  # one that is
    conv((2, 48, 15, 16), 8, 3, stride=2, pad=1),
    conv((1, 8, 5, 5), 16, 3),
    conv((2, 8, 7, 7), 4, 1, stride=2),
    conv((2, 33, 9, 10), 2, 3, pad=1),
    conv((2, 5, 8, 9), 3, 3, dilate=6, pad=6),
    conv((2, 4, 5, 8, 9), 4, 3, stride=(2, 1, 1), pad=1),
    conv((2, 6, 9, 10), 6, 3, stride=2, pad=1, groups=6),
    conv((2, 6, 9, 10), 6, 2, stride=3, groups=6),  # some inputs are in no window
    conv((2, 3, 16, 17), 3, 8, groups=3),  # the largest unrolled window
    conv((2, 3, 24, 17), 3, (11, 7), pad=1, groups=3),  # a loop over bands, with rows left over
    conv((2, 32, 7, 8), 32, 3, pad=1, groups=8),
    conv((2, 32, 7, 8), 32, 3, pad=1, groups=4),
    conv((2, 64, 7, 8), 8, 3, stride=2, pad=1, groups=2),
    conv((2, 4, 40), 9, 3, dilate=2, pad=2, alone=True),
    conv((2, 4, 14, 15), 4, 3, pad=1, groups=2, alone=True),
    conv((2, 3, 14, 15), 10, 3, pad=1, alone=True),
    deconv((2, 8, 6, 7), 4, 4, stride=2, pad=1),
    deconv((2, 8, 6, 7), 4, 3, stride=2, pad=1),  # the phases differ in their taps
    deconv((2, 6, 6, 7), 4, 2, stride=(3, 2), dilate=(1, 3), groups=2),
    deconv((2, 3, 9), 3, 5, stride=3, pad=1, groups=3),
    deconv((4, 8, 1, 1), 4, 3, dilate=2),
]


def taps(small, attrs):
    """For each place in the window, what the outputs of size `small` meet of the padded input."""
    for tap in itertools.product(*map(range, attrs["kernel"])):
        rows = zip(tap, small, attrs["stride"], attrs["dilate"], strict=True)
        yield tap, (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, n, s, d in rows))


def grouped(x, attrs):
    return x.reshape(len(x), attrs["num_group"], -1, *x.shape[2:])


def padded(x, attrs):
    return np.pad(x, [(0, 0), (0, 0), *((pad, pad) for pad in attrs["pad"])])


def convolved(x, w, small, attrs):
    wide, w = grouped(padded(x, attrs), attrs), w.reshape(attrs["num_group"], -1, *w.shape[1:])
    terms = (np.einsum("ngi...,goi->ngo...", wide[met], w[..., *tap]) for tap, met in taps(small, attrs))
    return sum(terms).reshape(len(x), -1, *small)


def spread(y, w, large, attrs):
    """The transpose of `convolved`."""
    w = w.reshape(attrs["num_group"], -1, *w.shape[1:])
    wide = padded(np.zeros((len(y), w.shape[0] * w.shape[2], *large)), attrs)
    for tap, met in taps(y.shape[2:], attrs):
        grouped(wide, attrs)[met] += np.einsum("ngo...,goi->ngi...", grouped(y, attrs), w[..., *tap])
    return wide[..., *(slice(pad, pad + size) for pad, size in zip(attrs["pad"], large, strict=True))]


def samples(rng, shape):
    """Small integers with a patch of zeros, and then the same with each special value in one place."""
    values = rng.randint(-3, 4, shape).astype("float64")
    values[-1, ..., : shape[-1] // 2 + 1] = 0
    yield values
    for special in SPECIALS:
        spoiled = values.copy()
        spoiled[0, rng.randint(shape[1]), *rng.randint(0, shape[2:])] = special
        yield spoiled


def assert_local(actual, expected):
    """Sums of small integers are exact. A sum with a special value in it is at least special too."""
    actual, tame = np.asarray(actual), np.abs(expected) < 1e20
    np.testing.assert_array_equal(actual[tame], expected[tame])
    np.testing.assert_array_equal(np.isfinite(actual), np.isfinite(expected))
    huge = np.isfinite(expected) & ~tame
    np.testing.assert_allclose(actual[huge], expected[huge], rtol=1e-5)


class Filtered(nn.HybridBlock):
    def __init__(self, name, shape, attrs, alone):
        super().__init__()
        self.apply_to = lambda F, x, weight: getattr(F, name)(x, weight, **attrs)
        self.alone = alone
        (_, size), (self.output,), _ = self.apply_to(sym, sym.var("x"), sym.var("w")).infer_shape(x=shape)
        values = np.random.RandomState(0).choice([-2, -1, 1, 2], size)
        self.weight = self.params.get("weight", shape=size, init=mx.init.Constant(nd.array(values)))
        self.initialize()
        self.hybridize()

    def hybrid_forward(self, F, x, weight):
        result = self.apply_to(F, x, weight)
        return result if self.alone else F.identity(result)


@pytest.mark.parametrize("name, shape, attrs, alone", LAYERS)
def test_a_convolution_and_its_gradient_keep_to_their_windows(name, shape, attrs, alone, rng, lanes):
    block = Filtered(name, shape, attrs, alone)
    forward, backward = (convolved, spread) if name == "Convolution" else (spread, convolved)
    weight = block.weight.data().asnumpy()
    apply, params, state = mx.functional(block)
    plain = jax.jit(lambda x: apply(params, state, x)[0])
    for values, head in zip(samples(rng, shape), samples(rng, block.output), strict=True):
        x = nd.array(values)
        x.attach_grad()
        with autograd.record():
            recorded = block(x)
        recorded.backward(nd.array(head))
        with np.errstate(invalid="ignore"):
            expected, gradient = (
                forward(values, weight, block.output[2:], attrs),
                backward(head, weight, shape[2:], attrs),
            )
        for result in (block(x), recorded, plain(x.to_jax())):
            assert_local(result, expected)
        assert_local(x.grad, gradient)


def test_those_layers_reach_every_method():
    reached = set()
    for (name, shape, attrs, alone), for_gradient, lanes in itertools.product(
        (each.values for each in LAYERS), (0, 1), (0, 16)
    ):
        block = Filtered(name, shape, attrs, alone)
        graph = block.hybrid_forward(sym, sym.var("x"), sym.var("w"))._graph()
        inputs = [jax.ShapeDtypeStruct(each, "float32") for each in (shape, block.weight.shape)]
        nodes = specialize(graph, inputs, True, [] if for_gradient else [1], for_gradient, lanes=lanes).nodes
        reached |= {node.attrs["method"] if node.op is operators.CONVOLVE else node.op for node in nodes}
    layers = {op for op in vars(operators).values() if getattr(op, "name", "").endswith("onvolution")}
    assert reached >= set(Method) | layers - {
        operators.CONVOLVE,
        operators.PREDICT_PAIR,
    }  # a pair is two layers


def hybrid(function):
    block = nn.HybridLambda(function)
    block.hybridize()
    return block


@pytest.mark.parametrize("kind", ["max", "avg"])
@pytest.mark.parametrize(
    "shape, kernel, stride",
    [
        ((2, 3, 9, 15), 3, 2),  # channels last, in one stage
        ((2, 3, 9, 16), 3, 2),  # by planes
        ((2, 3, 14, 14), 7, 1),  # axis by axis
        ((2, 24, 200), 64, 41),
        ((2, 24, 200), 82, 41),  # too long to unroll
        ((2, 60, 41, 1), None, 1),  # global
    ],
)
def test_pooling_keeps_to_its_windows(kind, shape, kernel, stride, rng, lanes):
    rank = len(shape) - 2
    window = {"kernel": (kernel,) * rank if kernel else shape[2:], "stride": (stride,) * rank}

    def pool(F, x):
        # After a convolution, a global average has a lowering of its own.
        x = (
            x
            if kernel
            else F.Convolution(
                x, F.ones((60, 1, 1, 1)), kernel=(1, 1), num_filter=60, num_group=60, no_bias=True
            )
        )
        return F.Pooling(x, pool_type=kind, global_pool=not kernel, **window)

    block = hybrid(pool)
    for values in [np.ones(shape), *samples(rng, shape)]:
        result = block(nd.array(values)).asnumpy()
        met = [values[met] for _, met in taps(result.shape[2:], {**window, "dilate": (1,) * rank})]
        expected = np.max(met, 0) if kind == "max" else np.sum(met, 0).astype("float32") / len(met)
        assert_local(result, expected)
        np.testing.assert_array_equal(np.isinf(result), np.isinf(expected))


def rows(rng, width):
    """One row each with ties, NaN, both infinities, and saturating values. The others are tame."""
    values = rng.randint(-3, 4, (72, width)).astype("float32")
    for row, special in enumerate([*SPECIALS, -1e30, 200]):
        values[row, rng.randint(width)] = special
    return values


def log_softmax(x):
    shifted = x - x.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


@pytest.mark.parametrize("width", [8, 63, 64])  # `argmax` changes at 64, and reductions at 4,096 elements
def test_rows_do_not_mix(width, rng):
    def results(F, x):
        picked = F.pick(F.log_softmax(x), F.zeros(72))
        return F.softmax(x), picked, F.argmax(x, axis=1), F.argmin(x, axis=1), F.sort(x), F.max(x, axis=1)

    values = rows(rng, width)
    with np.errstate(all="ignore"):
        logs = log_softmax(values.astype("float64"))
        expected = (
            np.exp(logs),
            logs[:, 0],
            values.argmax(1),
            values.argmin(1),
            np.sort(values),
            values.max(1),
        )
    for actual, wanted in zip(hybrid(results)(nd.array(values)), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-30)


@pytest.mark.parametrize("batch", [4, 4096])
def test_batch_norm_keeps_channels_apart_and_a_constant_one_at_zero(batch, rng):
    values = rng.randint(-3, 4, (batch, 4)).astype("float32")
    values[:, 0], values[1, 1] = 1000, np.nan
    values[:, 2] += 1024
    block = nn.BatchNorm(in_channels=4)
    block.initialize()
    block.hybridize()
    with autograd.train_mode():
        result = block(nd.array(values)).asnumpy()
    wide = values.astype("float64")
    np.testing.assert_allclose(result, (wide - wide.mean(0)) / np.sqrt(wide.var(0) + 1e-5), rtol=2e-5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@pytest.mark.parametrize("groups", [2, 8])
def test_groups_of_other_dtypes_do_not_mix(dtype, groups):
    values = np.ones((2, 8, 5, 5))
    values[0, 0, 2, 2] = np.nan
    x, weight = nd.array(values, dtype=dtype), nd.ones((8, 8 // groups, 3, 3), dtype=dtype)
    for array in (x, weight):
        array.attach_grad()
    with autograd.record():
        y = nd.Convolution(x, weight, kernel=(3, 3), pad=(1, 1), num_filter=8, num_group=groups, no_bias=True)
    y.backward(x)
    for result in (y[0], x.grad[0], weight.grad):
        spoiled = np.isnan(result.asnumpy().astype("float32")).reshape(8, -1).any(1)
        assert spoiled.tolist() == [channel < 8 // groups for channel in range(8)]


@pytest.mark.parametrize("shape", [(2, 3, 4, 4), (8, 16, 16, 16)])
def test_a_maximum_of_computed_values_keeps_its_gradient(shape, rng):
    """Computed a second time, a value may differ from its own maximum in the last bit."""
    x, scale, shift = (nd.array(rng.uniform(0.1, 1, shape)) for _ in range(3))
    block = hybrid(
        lambda F, x, a, b: F.Pooling(x * a + b, global_pool=True).flatten() + F.max(x * a + b, axis=(2, 3))
    )
    x.attach_grad()
    with autograd.record():
        result = block(x, scale, shift)
    result.backward()
    np.testing.assert_allclose((x.grad / scale).sum((2, 3)), np.full(shape[:2], 2), rtol=1e-6)


def test_a_cached_filter_that_is_infinite_gives_nan_where_it_meets_the_padding(lanes):
    layer = nn.Conv1D(2, 3, padding=1, in_channels=2, weight_initializer="ones")
    layer.initialize()
    layer.hybridize()
    assert layer(nd.ones((1, 2, 3))).asnumpy().tolist() == [[[4, 6, 4]] * 2]
    layer.weight.data()[1, 1, 0] = -np.inf
    np.testing.assert_array_equal(layer(nd.ones((1, 2, 3))), [[[4, 6, 4], [np.nan, -np.inf, -np.inf]]])
