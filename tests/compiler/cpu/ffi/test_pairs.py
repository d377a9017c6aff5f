"""A 1x1 convolution and the depthwise one after it give NumPy's sums, in one pass where that is allowed."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gluonjax as mx
from gluonjax import nd
from gluonjax._compiler.cpu.ffi import pairs
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack


def integers(rng, shape):
    return rng.randint(-2, 3, shape).astype("float32")


class Pair(nn.HybridBlock):
    """With small integers for weights, so that every sum is exact."""

    def __init__(self, rng, channels, columns, kernel, stride, dilate, pad, biases=(True, True)):
        super().__init__()
        layer = [nn.Conv1D, nn.Conv2D, nn.Conv3D][len(kernel) - 1]
        self.window = kernel, stride, dilate, pad
        self.first = layer(columns, 1, use_bias=biases[0], in_channels=channels)
        self.second = layer(
            columns, kernel, stride, pad, dilate, columns, use_bias=biases[1], in_channels=columns
        )
        for each in self.collect_params().values():
            each.init = mx.init.Constant(nd.array(integers(rng, each.shape)))
        self.initialize()
        self.hybridize()

    def hybrid_forward(self, F, x):
        return F.relu(self.second(F.clip(self.first(x), -4, 6)))

    def between(self, x):
        weight = self.first.weight.data().asnumpy().reshape(-1, x.shape[1])
        return self.biased(np.einsum("ni...,oi->no...", x, weight), self.first).clip(-4, 6)

    def expected(self, x):
        (kernel, stride, dilate, pad), axes = self.window, tuple(range(2, x.ndim))
        wide = np.pad(self.between(x), [(0, 0), (0, 0), *zip(pad, pad, strict=True)])
        spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilate, strict=True)]
        met = sliding_window_view(wide, spans, axes)[..., *(slice(None, None, n) for n in (*stride, *dilate))]
        weight = self.second.weight.data().asnumpy().reshape(-1, *[1] * len(axes), *kernel)
        with np.errstate(invalid="ignore"):
            return self.biased((met * weight).sum(tuple(range(-len(axes), 0))), self.second).clip(0)

    @staticmethod
    def biased(y, layer):
        return y if layer.bias is None else y + layer.bias.data().asnumpy().reshape(-1, *[1] * (y.ndim - 2))


@pytest.mark.parametrize("seed", range(24))
def test_random_windows(seed, targets, monkeypatch):
    rng = np.random.RandomState(seed)
    rank = rng.choice([1, 2, 2, 2])
    kernel, stride, dilate, pad = (
        tuple(map(int, rng.randint(low, high, rank))) for low, high in [(1, 6), (1, 3), (1, 3), (0, 5)]
    )
    channels, columns = int(rng.choice([1, 3, 16, 21])), int(rng.choice([8, 13, 16, 24, 70, 144]))
    block = Pair(rng, channels, columns, kernel, stride, dilate, pad, biases=rng.rand(2) < 0.7)
    x = integers(rng, (rng.choice([1, 3]), channels, *rng.randint(9, 30, rank)))
    x.flat[rng.randint(x.size)] = np.nan
    monkeypatch.setattr(pairs, "_SPARED", 1000)  # so that there are many bands, and some of padding alone
    np.testing.assert_array_equal(block(nd.array(x)), block.expected(x))
    assert "gluonjax_pair" in targets and "gluonjax_sums" not in targets


def test_an_infinite_weight_makes_nan_where_it_meets_the_padding(targets, rng):
    block, x = Pair(rng, 2, 16, (3, 3), (1, 1), (1, 1), (1, 1)), integers(rng, (1, 2, 5, 6))
    block.second.weight.data()[3, 0, 0, 2] = np.inf
    found = block(nd.array(x)).asnumpy()
    np.testing.assert_array_equal(found, block.expected(x))
    assert np.isnan(found[0, 3, 0]).all() and "gluonjax_pair" in targets


@pytest.mark.parametrize(
    "sizes, stride",
    [
        pytest.param((8, 9), (1, 3), id="a long stride"),
        pytest.param((4, 5, 6), (1, 1, 1), id="three axes"),
        pytest.param((3, 3000), (1, 1), id="lines that would not stay in the cache"),
    ],
)
def test_other_windows_take_two_passes(sizes, stride, targets, rng):
    ones = (1,) * len(sizes)
    block, x = Pair(rng, 4, 16, (3,) * len(sizes), stride, ones, ones), integers(rng, (1, 4, *sizes))
    np.testing.assert_array_equal(block(nd.array(x)), block.expected(x))
    assert "gluonjax_pair" not in targets


def test_a_value_between_the_layers_that_has_another_reader_is_kept(targets, rng):
    class Both(Pair):
        def hybrid_forward(self, F, x):
            between = F.clip(self.first(x), -4, 6)
            return F.relu(self.second(between)), between

    block, x = Both(rng, 4, 16, (3, 3), (1, 1), (1, 1), (1, 1)), integers(rng, (2, 4, 6, 7))
    for found, expected in zip(block(nd.array(x)), (block.expected(x), block.between(x)), strict=True):
        np.testing.assert_array_equal(found, expected)
    assert "gluonjax_pair" not in targets


def test_a_depthwise_layer_may_read_the_same_array_in_another_layout(targets, rng):
    net = stack(nn.Conv2D(16, 1), nn.Conv2D(16, 3, padding=1, groups=16, layout="NHWC"))
    x = rand(rng, 1, 2, 16, 16)
    net.initialize()
    expected = net(x)
    net.hybridize()
    assert_close(net(x), expected)
    assert "gluonjax_pair" not in targets
