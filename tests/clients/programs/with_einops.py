"""einops, as functions on arrays and as layers."""

import numpy as np
from einops import rearrange, reduce, repeat
from einops.layers.gluon import Rearrange, Reduce
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn

from tests.clients.kit import randomize
from tests.clients.programs.staging import run_stage


class Attention(gluon.Block):
    def __init__(self):
        super().__init__()
        self.project = nn.Dense(3 * 64, flatten=False)

    def forward(self, x):
        query, key, value = rearrange(self.project(x), "b n (part h d) -> part (b h) n d", part=3, h=4)
        mixed = nd.batch_dot(nd.softmax(nd.batch_dot(query, key, transpose_b=True) / 4), value)
        mean = repeat(reduce(x, "b n d -> b d", "mean"), "b d -> b n d", n=x.shape[1])
        return x - mean + rearrange(mixed, "(b h) n d -> b n (h d)", h=4)


def run(shared, own):
    patches, head, net = nn.HybridSequential(), nn.HybridSequential(), nn.Sequential()
    patches.add(Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=4, q=4), nn.Dense(64, flatten=False))
    head.add(Reduce("b n d -> b d", "max"), nn.Dense(10))
    net.add(patches, Attention(), Attention(), head)
    net.initialize()
    labels = np.random.randint(10, size=640)
    data = np.random.normal(size=(640, 3, 24, 24)) + np.random.normal(size=(10, 3, 1, 1))[labels]
    batches = gluon.data.DataLoader(gluon.data.ArrayDataset(data.astype("float32"), labels), 32)
    net(nd.array(data[:2]))
    randomize(net)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.01})
    loss_fn, losses = gluon.loss.SoftmaxCrossEntropyLoss(), []
    for _ in range(8):
        for x, y in batches:
            with autograd.record():
                loss = loss_fn(net(x), y)
            loss.backward()
            trainer.step(len(x))
            losses.append(loss.mean().asscalar())
    return {"output losses": np.array(losses), "output scores": net(nd.array(data[:50])).asnumpy()}


if __name__ == "__main__":
    run_stage(run)
