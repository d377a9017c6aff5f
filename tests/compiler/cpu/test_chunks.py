"""A large batch runs in chunks only where no sample's result depends on another's."""

import pytest

from gluonjax import autograd
from gluonjax._compiler.cpu import chunks
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack


@pytest.fixture
def sizes(monkeypatch):
    """Makes a batch of four count as large, and collects the sizes of the chunks that are run."""
    found, run = [], chunks.Chunks.run
    monkeypatch.setattr(chunks, "LARGE", 1023)
    monkeypatch.setattr(chunks.Chunks, "run", lambda self, *rest: found.append(self.size) or run(self, *rest))
    return found


def compare(rng, *layers, training=False):
    net, x = stack(nn.Conv2D(4, 1), *layers), rand(rng, 4, 1, 4, 4)
    net.initialize()
    with autograd.pause(train_mode=training):
        expected = net(x)
        net.hybridize()
        assert_close(net(x), expected)


def test_a_classifier_runs_in_chunks(sizes, rng, lanes):
    joined = nn.HybridLambda(lambda F, x: F.concat(x + x, x).reshape((0, -1)).softmax())
    compare(rng, nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), nn.Dropout(0.5), joined)
    assert sizes == [2 if lanes else 1]


MIXING = {
    "softmax": lambda F, x: F.softmax(x, axis=-4),
    "reverse": lambda F, x: F.reverse(x, axis=0),
    "broadcast": lambda F, x: F.broadcast_add(x, F.Pooling(x, global_pool=True).reshape((0, 4))),
    "a fixed batch size": lambda F, x: x.reshape((4, -1)),
    "the batch as a weight": lambda F, x: F.FullyConnected(x, F.flatten(x), num_hidden=4, no_bias=True),
}


@pytest.mark.parametrize("name", MIXING)
def test_operators_across_the_batch_keep_it_whole(name, sizes, rng):
    compare(rng, nn.HybridLambda(MIXING[name]))
    assert sizes == []


def test_batch_statistics_keep_it_whole(sizes, rng):
    compare(rng, nn.BatchNorm(), training=True)
    assert sizes == []


@pytest.mark.parametrize(("shape", "chunked"), [((4,), True), ((4, 4, 1, 1), False)])
def test_slopes_for_each_sample_keep_it_whole(shape, chunked, sizes, rng):
    class Sloped(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.gamma = self.params.get("gamma", shape=shape, init="uniform")

        def hybrid_forward(self, F, x, gamma):
            return F.LeakyReLU(x, gamma, act_type="prelu")

    compare(rng, Sloped())
    assert bool(sizes) == chunked
