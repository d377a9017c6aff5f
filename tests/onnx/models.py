"""Models to export. Each gives a block, a maker of its arguments for two sizes, and its `input_shapes`."""

import runpy

import numpy as np

import gluonjax as mx
from gluonjax import gluon, nd, sym
from gluonjax.gluon import nn
from tests.support import ROOT, stack

GPT2 = runpy.run_path(str(ROOT / "examples" / "gpt2.py"))
TINY_GPT2 = {"n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 32, "vocab_size": 20}


def floats(*shape):
    return nd.array(np.random.RandomState(sum(shape)).uniform(-1, 1, shape))


def ids(count, *shape):
    return nd.array(np.random.RandomState(sum(shape)).randint(count, size=shape), dtype="int32")


def ready(net, *arguments):
    """The block with weights and statistics that are not the defaults."""
    net.initialize(
        mx.init.Uniform(0.3) if isinstance(net, gluon.SymbolBlock) else mx.init.Xavier("uniform", "in")
    )
    net(*arguments)
    rng = np.random.RandomState(0)
    for name, param in net.collect_params().items():
        if len(param.shape) == 1:
            param.set_data(rng.uniform(-0.2, 0.2, param.shape) + name.endswith(("gamma", "_var")))
    return net


class Traced(gluon.HybridBlock):
    def __init__(self, function, *children):
        super().__init__()
        self.function, self.parts = function, stack(*children)

    def forward(self, *arrays):
        return self.function(*self.parts, *arrays)


def convolutional():
    layers = nn.Conv2D(4, 3, 2, 1), nn.BatchNorm(), nn.PReLU(), nn.MaxPool2D(3, 2, ceil_mode=True)
    more = nn.Conv2DTranspose(4, 2, 2, groups=2), nn.AvgPool2D(3, 1, 1), nn.GlobalAvgPool2D(), nn.Dense(3)
    return (
        ready(stack(*layers, *more), floats(2, 3, 9, 9)),
        lambda b, t: [floats(b, 3, 15 + t, 12)],
        ["b, 3, h, 12"],
    )


def detector():
    def detect(conv, x):
        rows = conv(x).transpose((0, 2, 3, 1)).reshape((0, -1, 6)).sigmoid()
        boxes = nd.concat(rows[..., :1].round(), rows[..., 1:4], rows[..., 2:4] + rows[..., 4:], dim=2)
        return nd.contrib.box_nms(boxes, 0.7, valid_thresh=0.4, id_index=0)

    net = ready(Traced(detect, nn.Conv2D(12, 3)), floats(2, 3, 8, 8))
    return net, lambda b, t: [floats(b, 3, 14, t + 3) * 4], ["b, 3, 14, w"]


def recurrent(kind=gluon.rnn.LSTM):
    net = stack(kind(5, 2, bidirectional=True, layout="NTC"), nn.Dense(3, flatten=False))
    return ready(net, floats(2, 3, 4)), lambda b, t: [floats(b, t, 4)], ["b, t, 4"]


def gru():
    return recurrent(gluon.rnn.GRU)


def loops():
    def run(dense, x):
        rows, last = nd.contrib.foreach(lambda row, h: [nd.tanh(dense(row) + h)] * 2, x, x[0] * 0)
        _, (_, half) = nd.contrib.while_loop(
            lambda n, v: n < 3, lambda n, v: ([], [n + 1, v / 2]), [nd.zeros(1), last], 5
        )
        return rows, nd.contrib.cond(x.sum() > 0, lambda: half + 1, lambda: half - 1)

    return (
        ready(Traced(run, nn.Dense(3, in_units=3)), floats(2, 2, 3)),
        lambda b, t: [floats(t, b, 3)],
        ["t, b, 3"],
    )


def recommender():
    def score(users, bags, top, user, films, offsets):
        return top(nd.concat(users(user), bags(films, offsets), dim=1))

    tables = nn.Embedding(9, 4, sparse_grad=True), nn.EmbeddingBag(9, 4, sparse_grad=True, padding_idx=0)

    def sample(b, t):
        return [ids(9, b), ids(9, b + t), nd.arange(b, dtype="int32")]

    return ready(Traced(score, *tables, nn.Dense(1)), *sample(2, 3)), sample, ["b", "n", "b"]


def gpt2(net=None):
    net = net or ready(GPT2["GPT2"](TINY_GPT2), ids(20, 2, 3))

    def sample(b, t):
        caches = net.begin_cache(b, 2 * t + 4)
        net(ids(20, b, 2), caches)
        return [ids(20, b, t), caches]

    return net, sample, ["b, t", [["b, _, slots, _", "b, _, slots, _", "1"]] * len(net.layers)]


def old_checkpoint():
    x = sym.Convolution(sym.var("data") - 0.5, kernel=(3, 3), num_filter=4, name="conv")
    x = sym.LeakyReLU(sym.BatchNorm(x, fix_gamma=True, name="norm"), act_type="prelu", name="prelu")
    x = sym.L2Normalization(
        sym.BatchNorm(sym.FullyConnected(x, num_hidden=5, name="fc"), eps=2e-5, name="fc1")
    )
    return (
        ready(gluon.SymbolBlock(x, sym.var("data")), floats(2, 3, 6, 6)),
        lambda b, t: [floats(b, 3, 6, 6)],
        ["b, ..."],
    )


SMALL = [convolutional, detector, recurrent, gru, loops, recommender, gpt2, old_checkpoint]
