"""Models in NumPy mode that cross between gluonjax and real MXNet. This file runs on both, as `mxnet`."""

import numpy
from mxnet import gluon, np
from mxnet.gluon import nn


def labelled(names):
    """The names that a block gives its inputs, each with the one that it has in the table."""
    return zip(["data"] if len(names) == 1 else [f"data{at}" for at in range(len(names))], names, strict=True)


class Expression(gluon.HybridBlock):
    """One row of ops/numpy/rows.py."""

    def __init__(self, evaluate, text, names):
        super().__init__()
        self._evaluate = lambda np, arrays: evaluate(text, np, dict(zip(names, arrays, strict=True)))

    def hybrid_forward(self, F, *arrays):
        return self._evaluate(F.np, arrays)


class Attention(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.project = nn.Dense(12, flatten=False, in_units=5)
            self.norm = nn.LayerNorm(in_channels=4)
            self.head = nn.Dense(3, in_units=4)

    def hybrid_forward(self, F, x):
        queries, keys, values = F.np.split(self.project(x), 3, axis=-1)
        scores = F.np.einsum("bqd,bkd->bqk", queries, keys) / 2
        scores = F.np.where(F.np.tril(F.np.ones_like(scores)) > 0, scores, -1e4)
        weights = F.np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = self.norm(F.np.matmul(weights / weights.sum(axis=-1, keepdims=True), values))
        return self.head(F.np.tanh(mixed).mean(axis=1) + mixed[:, 0]) * F.np.linalg.norm(x[0, 1])


def sample(batch):
    return numpy.random.RandomState(batch).uniform(-1, 1, (batch, 6, 5)).astype("float32")


def ready():
    """With the same weights on both sides, traced for a batch of 2."""
    net, rng = Attention(), numpy.random.RandomState(0)
    net.initialize()
    for param in net.collect_params().values():
        param.set_data(np.array(rng.uniform(-1, 1, param.shape), dtype="float32"))
    net.hybridize()
    net(np.array(sample(2)))
    return net
