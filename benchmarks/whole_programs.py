"""Small whole programs, written as people write MXNet: eager code, and shapes that follow the data.

    python whole_programs.py NAME
    python -m gluonjax run whole_programs.py NAME

Each prints a number that does not depend on the engine's random stream, so the two can be compared.
whole_compare.py times them from the start of the process to its end.
"""

import json
import sys
import time

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn, rnn
from mxnet.gluon.model_zoo import vision

rng = np.random.RandomState(0)


class Seeded(mx.init.Initializer):
    """The same weights on every engine, whatever the order in which they are asked for."""

    def _init_weight(self, _, array):
        draw = np.random.default_rng(array.shape).standard_normal(array.shape, dtype=np.float32)
        array[:] = draw * float(np.prod(array.shape[1:])) ** -0.5


def sequential(*blocks):
    net = nn.HybridSequential()
    net.add(*blocks)
    return net


def ready(net, optimizer="adam", rate=1e-3):
    net.initialize(Seeded())
    return gluon.Trainer(net.collect_params(), optimizer, {"learning_rate": rate})


def normal(*shape):
    return nd.array(rng.standard_normal(shape))


def scratchpad():
    """An afternoon in a notebook: every line meets a new shape."""
    total = 0.0
    for rows in range(3, 43):
        x, w = normal(rows, 8), normal(8, rows % 5 + 2)
        w.attach_grad()
        with autograd.record():
            scores = nd.softmax(nd.dot(x - x.mean(axis=0), w))
            loss = -nd.log(scores.max(axis=1)).sum()
        loss.backward()
        total += (w.grad.norm() + nd.sort(x[:, 0])[-1] + (x > 0).sum() / x.size).asscalar()
    return total


def predict_once():
    """Build a ResNet-50, classify one image, and exit."""
    net = vision.resnet50_v2()
    net.initialize(Seeded())
    net.hybridize()
    return nd.softmax(net(normal(1, 3, 224, 224))).max().asscalar()


def tagger():
    """A bidirectional LSTM, trained on batches that are padded to their longest sentence."""
    net = nn.Sequential()
    net.add(nn.Embedding(2000, 64), rnn.LSTM(64, bidirectional=True), nn.Dense(12, flatten=False))
    trainer, loss_fn = ready(net), gluon.loss.SoftmaxCrossEntropyLoss()
    for _ in range(200):
        lengths = rng.randint(3, rng.randint(8, 60), 16)
        words = rng.randint(0, 2000, (lengths.max(), 16))
        mask = nd.SequenceMask(nd.ones((*words.shape, 1)), nd.array(lengths), use_sequence_length=True)
        with autograd.record():
            loss = loss_fn(net(nd.array(words)), nd.array(words % 12), mask)
        loss.backward()
        trainer.step(len(words))
    return loss.mean().asscalar()


class Attention(gluon.HybridBlock):
    def __init__(self, width):
        super().__init__()
        self.width = width
        self.qkv, self.norm1, self.norm2 = nn.Dense(3 * width, flatten=False), nn.LayerNorm(), nn.LayerNorm()
        self.ffn = sequential(nn.Dense(4 * width, "relu", flatten=False), nn.Dense(width, flatten=False))

    def hybrid_forward(self, F, x):
        q, k, v = F.split(self.qkv(x), num_outputs=3, axis=2)
        weights = F.softmax(F.batch_dot(q, k, transpose_b=True) * self.width**-0.5)
        x = self.norm1(x + F.batch_dot(weights, v))
        return self.norm2(x + self.ffn(x))


def encoder(width, layers, vocabulary):
    layers = [Attention(width) for _ in range(layers)]
    return sequential(nn.Embedding(vocabulary, width), *layers, nn.Dense(vocabulary, flatten=False))


def serve_text():
    """A hybridized Transformer answers requests of any length."""
    net = encoder(256, 4, 1000)
    net.initialize(Seeded())
    net.hybridize()
    requests = [rng.randint(0, 1000, (1, rng.randint(4, 100))) for _ in range(300)]
    return sum(net(nd.array(ids))[0, 0].max().asscalar() for ids in requests)


def beam_search():
    """Decoding: the prefix grows by one token at each step."""
    net, beam, total = encoder(64, 2, 500), 4, 0.0
    net.initialize(Seeded())
    for _ in range(8):
        prefixes, scores = nd.array(rng.randint(0, 500, (beam, rng.randint(2, 12)))), nd.zeros((beam, 1))
        for _ in range(30):
            candidates = (scores + nd.log_softmax(net(prefixes)[:, -1])).reshape(-1)
            best, at = nd.topk(candidates, k=beam, ret_typ="both")
            prefixes = nd.concat(prefixes.take((at / 500).floor()), (at % 500).reshape(-1, 1), dim=1)
            scores = best.reshape(-1, 1)
        total += scores.max().asscalar()
    return total


def photos():
    """A small hybridized detector on photographs of many sizes, with boxes filtered in `nd`."""
    stages = [
        layer
        for width in (16, 32, 64, 128)
        for layer in (nn.Conv2D(width, 3, 2, 1), nn.BatchNorm(), nn.Activation("relu"))
    ]
    net, total = sequential(*stages, nn.Conv2D(5, 1)), 0.0
    net.initialize(Seeded())
    net.hybridize()
    for _ in range(40):
        cells = net(normal(1, 3, rng.randint(200, 400), rng.randint(200, 400)))[0].reshape(5, -1).T
        corner, size = nd.sigmoid(cells[:, 1:3]), nd.sigmoid(cells[:, 3:]) / 4
        boxes = nd.concat(nd.sigmoid(cells[:, :1]), corner, corner + size, dim=1)
        kept = nd.contrib.box_nms(boxes, overlap_thresh=0.5, topk=100, coord_start=1, score_index=0)
        total += kept[0, 0].asscalar()
    return total


def policy_gradient():
    """Reinforcement learning: one tiny call for each action, and episodes of any length."""
    net = nn.Sequential()
    net.add(nn.Dense(64, "tanh"), nn.Dense(3))
    trainer = ready(net)
    for _ in range(100):
        chosen = []
        with autograd.record():
            for _ in range(rng.randint(10, 80)):
                log_odds = nd.log_softmax(net(normal(1, 4)))
                action = int(log_odds.argmax(axis=1).asscalar() + rng.randint(3)) % 3
                chosen.append(log_odds[0, action])
            loss = -(nd.concat(*chosen, dim=0) * normal(len(chosen))).mean()
        loss.backward()
        trainer.step(1)
    return net[1].weight.data().norm().asscalar()


def trees():
    """A recursive net: each sample is a graph of its own."""
    net = nn.Sequential()
    net.add(nn.Embedding(500, 64), nn.Dense(128, in_units=64), nn.Dense(2, in_units=64))
    (embed, merge, classify), trainer = net, ready(net, "sgd", 0.01)

    def encode(depth):
        if depth == 0 or rng.rand() < 0.2:
            return embed(nd.array([rng.randint(500)]))
        children = nd.concat(*[encode(depth - 1) for _ in range(rng.randint(1, 4))], dim=0)
        gate, value = merge(children).split(2, axis=1)
        return (nd.sigmoid(gate) * nd.tanh(value)).sum(axis=0, keepdims=True)

    for _ in range(150):
        with autograd.record():
            loss = -nd.log_softmax(classify(encode(4)))[0, rng.randint(2)]
        loss.backward()
        trainer.step(1, ignore_stale_grad=True)
    return merge.weight.data().norm().asscalar()


def sampled_graphs():
    """A graph net on sampled neighbourhoods, with a sparse table and sparse adjacency matrices."""
    net = nn.Sequential()
    net.add(nn.Embedding(50_000, 32, sparse_grad=True), nn.Dense(32, "relu"), nn.Dense(5))
    (embed, hidden, classify), trainer = net, ready(net, "adagrad", 0.05)
    loss_fn = gluon.loss.SoftmaxCrossEntropyLoss()
    for _ in range(100):
        count = rng.randint(200, 600)
        nodes = rng.choice(50_000, count, replace=False)
        columns = (np.arange(count)[:, None] + [0, 1, 7, 30]) % count
        edges = (np.full(4 * count, 0.25, "float32"), np.sort(columns).ravel(), np.arange(count + 1) * 4)
        adjacency = nd.sparse.csr_matrix(edges, shape=(count, count))
        with autograd.record():
            mixed = nd.dot(adjacency, hidden(embed(nd.array(nodes))))
            loss = loss_fn(classify(mixed), nd.array(nodes % 5))
        loss.backward()
        trainer.step(count)
    return loss.mean().asscalar()


def textbook_cnn():
    """A residual net that is never hybridized, trained for a short while and then tested."""
    net = vision.get_resnet(1, 18, classes=10, thumbnail=True)
    trainer, loss_fn, metric = ready(net, "sgd", 1e-3), gluon.loss.SoftmaxCrossEntropyLoss(), mx.metric.Loss()
    for size in [16] * 20 + [7]:
        with autograd.record():
            loss = loss_fn(net(normal(size, 3, 16, 16)), nd.arange(size) % 10)
        loss.backward()
        trainer.step(size)
    for size in (16, 16, 5):
        metric.update(None, loss_fn(net(normal(size, 3, 16, 16)), nd.arange(size) % 10))
    return metric.get()[1]


def short_training():
    """A hybridized MobileNet for two short epochs, each with a smaller last batch, and a test after each."""
    net, loss_fn = vision.mobilenet_v2_0_5(classes=10), gluon.loss.SoftmaxCrossEntropyLoss()
    trainer = ready(net, "sgd", 1e-5)
    net.hybridize()
    for _ in range(2):
        for size in [16] * 25 + [9]:
            with autograd.record():
                loss = loss_fn(net(normal(size, 3, 64, 64)), nd.arange(size) % 10)
            loss.backward()
            trainer.step(size)
        tested = [loss_fn(net(normal(size, 3, 64, 64)), nd.arange(size) % 10) for size in (32, 32, 11)]
    return nd.concat(*tested, dim=0).mean().asscalar()


def main(*programs):
    """Run the program that the command line names, or list them."""
    if len(sys.argv) < 2:
        print(*(each.__name__ for each in programs))
        return
    start = time.perf_counter()
    result = float({each.__name__: each for each in programs}[sys.argv[1]]())
    print(json.dumps({"name": sys.argv[1], "result": result, "work_s": time.perf_counter() - start}))


if __name__ == "__main__":
    main(
        scratchpad,
        predict_once,
        tagger,
        serve_text,
        beam_search,
        photos,
        policy_gradient,
        trees,
        sampled_graphs,
        textbook_cnn,
        short_training,
    )
