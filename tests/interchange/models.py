"""Models that cross between gluonjax and real MXNet. This file runs on both, as `mxnet`."""

import mxnet as mx
import numpy as np
from mxnet import gluon
from mxnet.gluon import nn


def stack(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def floats(*shape):
    return np.random.RandomState(len(shape)).uniform(-1, 1, shape).astype("float32")


def conv():
    net = stack(
        nn.Conv2D(4, 3, padding=1), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), nn.Dense(5)
    )
    return net, lambda batch: floats(batch, 3, 8, 8)


def lstm():
    layer = gluon.rnn.LSTM(6, num_layers=2, layout="NTC", bidirectional=True)
    return stack(layer, nn.Dense(3, flatten=False)), lambda batch: floats(batch, 5, 4)


def embedding():
    net = stack(nn.Embedding(20, 6), nn.LayerNorm(), nn.Dropout(0.5), nn.Dense(3, activation="tanh"))
    return net, lambda batch: np.floor(floats(batch, 4) * 10 + 10)


def sparse_embedding():
    return stack(nn.Embedding(20, 6, sparse_grad=True), nn.Dense(3)), embedding()[1]


class Loops(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.dense = nn.Dense(3, in_units=3)

    def hybrid_forward(self, F, x):
        def step(row, states):
            state = F.tanh(self.dense(row) + states[0])
            return state * 2, [state]

        rows, (state,) = F.contrib.foreach(step, x.swapaxes(0, 1), [x.sum(axis=1)])
        _, (_, halved) = F.contrib.while_loop(
            lambda count, value: count < 3,
            lambda count, value: ([], [count + 1, value * 0.5]),
            [F.zeros((1,)), state],
            max_iterations=5,
        )
        return rows.sum(axis=0) + F.contrib.cond(F.max(x) > 0, lambda: halved + 1, lambda: halved - 1)


def loops():
    return Loops(), lambda batch: floats(batch, 4, 3)


def ready(build):
    """A model with weights and running statistics that are not the defaults, traced for a batch of 2."""
    net, sample = build()
    net.initialize()
    net(mx.nd.array(sample(2)))
    rng = np.random.RandomState(0)
    for name, param in net.collect_params().items():
        low, high = (0.5, 1.5) if name.endswith(("gamma", "_var")) else (-0.5, 0.5)
        param.set_data(mx.nd.array(rng.uniform(low, high, param.shape)))
    net.hybridize()
    net(mx.nd.array(sample(2)))
    return net, sample


SHARED = (conv, lstm, embedding, sparse_embedding, loops)

# What only gluonjax can trace, and `export` must put in MXNet's operators. `x` is (batch, 4, 5).


def _assigned(F, x):
    y = x * 1
    y[:, 1] = 7
    y[:, 2:, ::2] = x[:, :1, 1:2]
    y[0, -1] = x[0, 0]
    return y


def _written_through_a_view(F, x):
    y = x * 1
    row = y[0]
    row += 3
    flat = y.reshape((-1,))
    y *= 2
    return y + flat.reshape_like(y) + row


def _in_one_mode(F, x):
    with mx.autograd.predict_mode():
        return F.LeakyReLU(F.Dropout(x, p=0.5), act_type="rrelu")[0]


def _loop_that_broadcasts(F, x):
    def step(row, states):
        return row[:, 1:] * row[:, :1], [row[:, 0]]

    return F.contrib.foreach(step, x.swapaxes(0, 1), [x[:, 0, 0]])[0]


ANY_BATCH = {
    "broadcast": lambda F, x: (x + x.mean(axis=0, keepdims=True)) * (x > x[:, :1]) / (x[0, 0] + 3),
    "integers": lambda F, x: x[:, -1] + x[0, 1] + x[-1, 2, 3],
    "slices": lambda F, x: x[:, 1:100, ::-2] + x[..., -3:][:, :3] + x[:, ::-1][:, -100:3, 1:4],
    "new axes": lambda F, x: x[None, :, 2, None],
    "one array": lambda F, x: x[:, [3, 0, -1]],
    "two arrays": lambda F, x: x[:, [[3], [0]], [1, -1, 2]],
    "separated": lambda F, x: x[0, :, [1, 2]],
    "traced indices": lambda F, x: x[:, F.argmax(x[0], axis=0), F.argmin(x[0], axis=0)],
    "assignment": _assigned,
    "closure": lambda F, x: x * mx.nd.array([1, 2, 3, 4, 5]),
    "shape array": lambda F, x: F.shape_array(x, dtype="float32"),
    "pinned mode": _in_one_mode,
    "loop": _loop_that_broadcasts,
}
ONE_SHAPE = {
    "view": _written_through_a_view,
    "box": lambda F, x: x[:, 1 : x.shape[1] - 1, ::-2][-1],
}


def traced(function, batch):
    net = nn.HybridLambda(function)
    net.hybridize()
    net(mx.nd.array(floats(batch, 4, 5)))
    return net
