"""Prediction with the channels first runs in C, and gives NumPy's values."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from gluonjax import autograd, gluon, nd
from tests.support import assert_close


def values(rng, *shape):
    """With an infinity and a NaN, which must reach their own windows alone."""
    found = rng.uniform(-2, 2, shape).astype("float32")
    found.flat[[found.size // 3, -1]] = np.inf, np.nan
    return found


@pytest.mark.parametrize("shape, size", [((2, 7, 5, 9), 5), ((1, 2, 4, 4), 7), ((3, 4, 1, 1), 1)])
def test_local_response(shape, size, targets, rng):
    x = values(rng, *shape)
    squares = np.pad(x**2, [(0, 0), (size // 2, size // 2), (0, 0), (0, 0)])
    with np.errstate(invalid="ignore"):
        expected = x * (1.5 + 0.3 / size * sliding_window_view(squares, size, 1).sum(-1)) ** -0.75
    assert_close(nd.LRN(nd.array(x), nsize=size, alpha=0.3, knorm=1.5), expected, equal_nan=True)
    assert "gluonjax_planes_response" in targets


@pytest.mark.parametrize(
    "sizes, kernel, stride, pad",
    [
        ((9, 17), (2, 2), (2, 2), (0, 0)),
        ((8, 56), (3, 3), (2, 2), (1, 1)),
        ((7, 50), (2, 7), (3, 3), (1, 3)),
        ((100,), (5,), (19,), (2,)),
        ((4000,), (3,), (2,), (1,)),
        ((5, 4, 33), (3, 2, 2), (2, 2, 5), (1, 0, 1)),
    ],
)
def test_max_pooling(sizes, kernel, stride, pad, targets, rng):
    x = values(rng, 3, 5, *sizes) - 2
    wide = np.pad(x, [(0, 0), (0, 0), *zip(pad, pad, strict=True)], constant_values=-np.inf)
    windows = sliding_window_view(wide, kernel, tuple(range(2, x.ndim)))
    expected = windows.max(tuple(range(-len(kernel), 0)))[..., *(slice(None, None, step) for step in stride)]
    found = nd.Pooling(nd.array(x), kernel=kernel, stride=stride, pad=pad)
    np.testing.assert_array_equal(found.asnumpy(), expected)
    assert "gluonjax_planes_maxima" in targets


def test_a_line_that_is_too_long_for_the_buffer_is_pooled_by_xla(targets, rng):
    x = values(rng, 1, 2, 5000)
    found = nd.Pooling(nd.array(x), kernel=(2,), stride=(2,))
    np.testing.assert_array_equal(found.asnumpy(), x.reshape(1, 2, -1, 2).max(-1))
    assert not targets


@pytest.mark.parametrize(
    "shape, filters, kernel, down, dilate, pad",
    [
        ((2, 3, 6, 64), 32, (3, 3), 1, (1, 1), (1, 1)),
        ((3, 1, 9, 17), 6, (5, 5), 1, (1, 1), (0, 0)),
        ((1, 4, 11, 41), 9, (2, 3), 3, (2, 4), (2, 3)),
    ],
)
@pytest.mark.parametrize("has_bias", [False, True])
def test_a_convolution_of_few_terms(shape, filters, kernel, down, dilate, pad, has_bias, targets, rng):
    x, weight, bias = values(rng, *shape), rng.randn(filters, shape[1], *kernel), rng.randn(filters)
    wide = np.pad(x, [(0, 0), (0, 0), *zip(pad, pad, strict=True)])
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilate, strict=True)]
    windows = sliding_window_view(wide, spans, (2, 3))[:, :, ::down, :, :: dilate[0], :: dilate[1]]
    expected = np.einsum("nchwij,fcij->nfhw", windows, weight) + has_bias * bias[:, None, None]
    attrs = {"kernel": kernel, "stride": (down, 1), "dilate": dilate, "pad": pad, "num_filter": filters}
    found = nd.Convolution(*map(nd.array, [x, weight, bias][: 2 + has_bias]), no_bias=not has_bias, **attrs)
    assert_close(found, expected, equal_nan=True)
    assert "gluonjax_planes_few_terms" in targets


def test_in_the_body_of_a_loop_they_have_the_plain_layers_gradients(lanes, change, rng):
    class Looped(gluon.HybridBlock):
        def hybrid_forward(self, F, frames, weight):
            def body(x, states):
                x = F.LRN(F.Pooling(x, kernel=(2, 2), stride=(2, 2)), nsize=3, alpha=0.5)
                return F.Convolution(x, weight, kernel=(2, 2), num_filter=3, no_bias=True), states

            return F.contrib.foreach(body, frames, [])[0]

    arrays = [nd.array(rng.randn(*shape)) for shape in [(2, 1, 2, 6, 32), (3, 2, 2, 2)]]
    for each in arrays:
        each.attach_grad()

    def gradients():
        net = Looped()
        net.hybridize()
        with autograd.record():
            loss = net(*arrays).square()
        loss.backward()
        return [each.grad.copy() for each in arrays]

    tuned = gradients()
    change(tuned=False)
    assert_close(tuned, gradients(), atol=1e-4)
