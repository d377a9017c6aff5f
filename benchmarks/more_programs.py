"""More whole programs: some on operators that whole_programs.py does not use, and two very large graphs."""

from itertools import pairwise

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn, rnn
from whole_programs import Seeded, main, normal, ready, rng, sequential


def gaussian_process():
    """Bayesian optimization: the kernel matrix grows by one point at each step."""
    scale, total = nd.ones(1), 0.0
    scale.attach_grad()
    for count in range(5, 85):
        x, y = normal(count, 3), normal(count, 1)
        with autograd.record():
            distances = ((x.expand_dims(0) - x.expand_dims(1)) ** 2).sum(axis=2)
            factor = nd.linalg.potrf(nd.exp(-distances * scale) + 0.1 * nd.eye(count))
            loss = (nd.linalg.trsm(factor, y) ** 2).sum() / 2 + nd.linalg.sumlogdiag(factor)
        loss.backward()
        scale -= 1e-3 * scale.grad
        total += loss.asscalar()
    return total


def masks():
    """Cleaning tables in mx.np, where every mask gives another size."""
    mx.npx.set_np()
    total = 0.0
    for _ in range(150):
        table = mx.np.array(rng.standard_normal((rng.randint(50, 400), 6)))
        kept = table[table[:, 0] > -0.5]
        scores = (kept - kept.mean(axis=0)) / kept.std(axis=0)
        scores = mx.np.where(mx.np.abs(scores) > 2, mx.np.zeros_like(scores), scores)
        groups = mx.np.unique(mx.np.floor(scores[:, 1] * 2))
        total += float(mx.np.dot(scores.T, scores).max() + groups.sum() + mx.np.cumsum(scores[:, 2])[-1])
    return total


def translator():
    """A GRU decoder that attends to a source of any length, one cell step at a time."""
    net = nn.Sequential()
    net.add(nn.Embedding(800, 48), rnn.GRU(64), rnn.GRUCell(64), nn.Dense(64, flatten=False), nn.Dense(800))
    (embed, encode, cell, keys_of, output), trainer = net, ready(net)
    loss_fn = gluon.loss.SoftmaxCrossEntropyLoss()
    for _ in range(60):
        source, target = (nd.array(rng.randint(0, 800, (rng.randint(4, 25), 16))) for _ in range(2))
        with autograd.record():
            memory = encode(embed(source)).swapaxes(0, 1)
            keys, state, losses = keys_of(memory), [memory[:, -1]], []
            for before, word in pairwise(target):
                weights = nd.softmax(nd.tanh(keys + state[0].expand_dims(1)).sum(axis=2))
                context = nd.batch_dot(weights.expand_dims(1), memory).squeeze(axis=1)
                hidden, state = cell(nd.concat(embed(before), context, dim=1), state)
                losses.append(loss_fn(output(hidden), word))
            loss = nd.add_n(*losses)
        loss.backward()
        gluon.utils.clip_global_norm([each.grad() for each in net.collect_params().values()], 5)
        trainer.step(16)
    return loss.mean().asscalar()


def segmenter():
    """Pyramid pooling on images of any size, whose scores are resized to each image's own."""
    layers = [nn.Conv2D(16, 3, 2, 1, activation="relu"), nn.MaxPool2D(), nn.Conv2D(32, 3, padding=1)]
    net = nn.Sequential()
    net.add(sequential(*layers, nn.LeakyReLU(0.1)), nn.Conv2D(4, 1))
    (features, classify), trainer = net, ready(net, "sgd", 1e-2)
    loss_fn = gluon.loss.SoftmaxCrossEntropyLoss(axis=1)
    for _ in range(60):
        image = normal(2, 3, rng.randint(60, 140), rng.randint(60, 140))
        with autograd.record():
            maps = features(image)
            size = dict(zip(("height", "width"), maps.shape[2:], strict=True))
            pooled = [nd.contrib.AdaptiveAvgPooling2D(maps, output_size=bins) for bins in (2, 3)]
            scores = classify(nd.concat(maps, *[nd.contrib.BilinearResize2D(p, **size) for p in pooled]))
            scores = nd.contrib.BilinearResize2D(scores, height=image.shape[2], width=image.shape[3])
            loss = loss_fn(scores, image.argmax(axis=1))
        loss.backward()
        trainer.step(2)
    return loss.mean().asscalar()


def speech():
    """Hybridized 1-D convolutions with GELU on recordings of any length, trained by CTC."""
    stages = [
        [nn.Conv1D(48, 5, padding=2 * gap, dilation=gap), nn.InstanceNorm(), nn.GELU()] for gap in (1, 2, 4)
    ]
    net = sequential(*(layer for stage in stages for layer in stage), nn.AvgPool1D(), nn.Conv1D(12, 1))
    trainer, loss_fn = ready(net), gluon.loss.CTCLoss()
    net.hybridize()
    for _ in range(80):
        sound, text = normal(8, 20, rng.randint(60, 200)), rng.randint(0, 11, (8, rng.randint(3, 10)))
        with autograd.record():
            loss = loss_fn(net(sound).swapaxes(1, 2), nd.array(text))
        loss.backward()
        trainer.step(8)
    return loss.mean().asscalar()


def buckets():
    """A BucketingModule over unrolled Symbols, with a bucket for each length."""

    def unrolled(length):
        words = mx.sym.Embedding(mx.sym.var("data"), input_dim=300, output_dim=32, name="embed")
        weights = {name: mx.sym.var(f"step_{name}") for name in ("weight", "bias")}
        state = mx.sym.zeros((0, 32))
        for word in mx.sym.split(words, num_outputs=length, squeeze_axis=True):
            state = mx.sym.tanh(
                mx.sym.FullyConnected(mx.sym.elemwise_add(word, state), num_hidden=32, **weights)
            )
        scores = mx.sym.FullyConnected(state, num_hidden=5, name="scores")
        return mx.sym.SoftmaxOutput(scores, name="softmax"), ["data"], ["softmax_label"]

    module = mx.mod.BucketingModule(unrolled, default_bucket_key=40)
    module.bind([("data", (16, 40))], [("softmax_label", (16,))])
    module.init_params(Seeded())
    module.init_optimizer(optimizer="adam", optimizer_params={"learning_rate": 1e-4})
    for _ in range(300):
        words = rng.randint(0, 300, (16, length := rng.randint(2, 41)))
        shapes = {"provide_data": [("data", words.shape)], "provide_label": [("softmax_label", (16,))]}
        batch = mx.io.DataBatch([nd.array(words)], [nd.array(words[:, -1] % 5)], bucket_key=length, **shapes)
        module.forward_backward(batch)
        module.update()
    return module.get_outputs()[0].max(axis=1).mean().asscalar()


def many_parameters():
    """The first step of 1,000 tiny parameters."""
    net = sequential(*(nn.Dense(2 + at % 7, "tanh") for at in range(500)))
    trainer = ready(net)
    with autograd.record():
        loss = (net(normal(4, 3)) - 1) ** 2
    loss.backward()
    trainer.step(4)
    return sum(each.data().asnumpy().sum() for each in net[-1].collect_params().values())


class Unrolled(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.cells = rnn.HybridSequentialRNNCell()
        for _ in range(2):
            self.cells.add(rnn.LSTMCell(64, input_size=64))

    def hybrid_forward(self, F, x):
        return self.cells.unroll(80, x, merge_outputs=True)[0]


def long_unroll():
    """The first step of two hybridized LSTM cells that are unrolled 80 times."""
    net = Unrolled()
    trainer = ready(net)
    net.hybridize()
    with autograd.record():
        loss = (net(normal(16, 80, 64)) ** 2).sum()
    loss.backward()
    trainer.step(16)
    return loss.asscalar() + sum(
        np.abs(each.data().asnumpy()).mean() for each in net.collect_params().values()
    )


if __name__ == "__main__":
    main(gaussian_process, masks, translator, segmenter, speech, buckets, many_parameters, long_unroll)
