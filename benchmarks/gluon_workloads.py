"""The workloads in plain Gluon 1.9. The same file runs on MXNet and on gluonjax.

python gluon_workloads.py NAME
python -m gluonjax run gluon_workloads.py NAME

With COMPILED_STEP=1 in the environment, training goes through `trainer.compile`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

import common as c
import mxnet as mx
from mxnet import autograd, gluon
from mxnet.gluon import nn
from mxnet.gluon.model_zoo import vision

STATIC = {"static_alloc": True, "static_shape": True}
SGD = {"learning_rate": c.SGD_LR, "momentum": c.SGD_MOMENTUM}
INFERENCE_INIT = mx.init.Xavier("gaussian", "in", 2)


def sequential(*blocks: gluon.HybridBlock) -> nn.HybridSequential:
    net = nn.HybridSequential()
    net.add(*blocks)
    return net


def load(name: str) -> list[tuple[mx.nd.NDArray, mx.nd.NDArray]]:
    return [(mx.nd.array(x, dtype=x.dtype), mx.nd.array(y)) for x, y in c.batches(name)]


def train(name: str, net: gluon.HybridBlock, optimizer: str, options: dict[str, float]) -> c.Step:
    data = load(name)
    net.initialize(mx.init.Xavier())
    net.hybridize(**STATIC)
    loss_fn = gluon.loss.SoftmaxCrossEntropyLoss()
    loss_fn.hybridize(**STATIC)
    trainer = gluon.Trainer(net.collect_params(), optimizer, options)
    if os.environ.get("COMPILED_STEP"):
        compiled = trainer.compile(lambda x, y: loss_fn(net(x), y))
        return lambda index: compiled(*data[index], batch_size=data[index][1].shape[0])

    def step(index: int) -> mx.nd.NDArray:
        x, y = data[index]
        with autograd.record():
            loss = loss_fn(net(x), y)
        loss.backward()
        trainer.step(y.shape[0])
        return loss

    return step


def infer(name: str) -> c.Step:
    data, net = load(name), INFERENCE_NETS[name]()
    net.initialize(INFERENCE_INIT)
    if mx.runtime.Features().is_enabled("MKLDNN"):
        # Fuses convolution, BatchNorm, activation and sum: MXNet's fastest setting.
        net.optimize_for(data[0][0], backend="MKLDNN", **STATIC)
    else:
        net.hybridize(**STATIC)
    return lambda index: net(data[index][0])


def mlp() -> gluon.HybridBlock:
    return sequential(nn.Dense(256, "relu"), nn.Dense(128, "relu"), nn.Dense(10))


def lenet() -> gluon.HybridBlock:
    return sequential(
        nn.Conv2D(20, 5, activation="relu"),
        nn.MaxPool2D(2),
        nn.Conv2D(50, 5, activation="relu"),
        nn.MaxPool2D(2),
        nn.Dense(500, "relu"),
        nn.Dense(10),
    )


class UNet(gluon.HybridBlock):
    """Three levels down and up again. It classifies every pixel."""

    def __init__(self) -> None:
        super().__init__()

        def pair(width: int) -> gluon.HybridBlock:
            return sequential(*(nn.Conv2D(width, 3, padding=1, activation="relu") for _ in range(2)))

        self.down = sequential(*map(pair, (16, 32, 64, 128)))
        self.up = sequential(*(nn.Conv2DTranspose(width, 2, 2) for width in (64, 32, 16)))
        self.merge = sequential(*map(pair, (64, 32, 16)))
        self.pool, self.out = nn.MaxPool2D(), nn.Conv2D(10, 1)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        skips = [self.down[0](x)]
        for level in range(1, 4):
            skips.append(self.down[level](self.pool(skips[-1])))
        x = skips.pop()
        for level in range(3):
            x = self.merge[level](F.concat(self.up[level](x), skips.pop(), dim=1))
        return self.out(x).transpose((0, 2, 3, 1)).reshape((-1, 10))


def dilated_1d() -> gluon.HybridBlock:
    layers = [nn.Conv1D(64, 3, padding=2**n, dilation=2**n, activation="relu") for n in range(6)]
    return sequential(*layers, nn.GlobalAvgPool1D(), nn.Dense(10))


class WordModel(gluon.HybridBlock):
    def __init__(self, layer: Any = gluon.rnn.LSTM) -> None:
        super().__init__()
        self.embed = nn.Embedding(c.LSTM_VOCAB, c.LSTM_WIDTH)
        self.recurrent = layer(c.LSTM_WIDTH, c.LSTM_LAYERS, input_size=c.LSTM_WIDTH)
        self.out = nn.Dense(c.LSTM_VOCAB, in_units=c.LSTM_WIDTH)

    def hybrid_forward(self, F: Any, ids: Any) -> Any:
        return self.out(self.recurrent(self.embed(ids)).reshape((-1, c.LSTM_WIDTH)))


class EncoderLayer(gluon.HybridBlock):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Dense(3 * c.TF_WIDTH, flatten=False)
        self.proj = nn.Dense(c.TF_WIDTH, flatten=False)
        self.ffn = sequential(
            nn.Dense(c.TF_HIDDEN, "relu", flatten=False), nn.Dense(c.TF_WIDTH, flatten=False)
        )
        self.norm1, self.norm2 = nn.LayerNorm(), nn.LayerNorm()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        size = c.TF_WIDTH // c.TF_HEADS
        q, k, v = (
            part.reshape((0, 0, c.TF_HEADS, size)).transpose((0, 2, 1, 3)).reshape((-3, 0, 0))
            for part in F.split(self.qkv(x), num_outputs=3, axis=2)
        )
        weights = F.softmax(F.batch_dot(q * size**-0.5, k, transpose_b=True))
        mixed = F.batch_dot(weights, v).reshape((-4, -1, c.TF_HEADS, 0, 0))
        x = self.norm1(x + self.proj(mixed.transpose((0, 2, 1, 3)).reshape((0, 0, -3))))
        return self.norm2(x + self.ffn(x))


class Encoder(gluon.HybridBlock):
    def __init__(self, length: int = c.TF_LENGTH) -> None:
        super().__init__()
        self.embed = nn.Embedding(c.TF_VOCAB, c.TF_WIDTH)
        self.position = self.params.get("position", shape=(1, length, c.TF_WIDTH))
        self.layers = sequential(*(EncoderLayer() for _ in range(c.TF_LAYERS)))
        self.out = nn.Dense(c.TF_VOCAB)

    def hybrid_forward(self, F: Any, ids: Any, position: Any) -> Any:
        x = self.layers(F.broadcast_add(self.embed(ids), position))
        return self.out(x.reshape((-1, c.TF_WIDTH)))


def sparse_adagrad(name: str) -> c.Step:
    net = sequential(
        nn.Embedding(c.TABLE_ROWS[name], c.SPARSE_DIM, sparse_grad=True),
        nn.Dense(c.SPARSE_HIDDEN, "relu"),
        nn.Dense(2),
    )
    return train(name, net, "adagrad", {"learning_rate": c.ADAGRAD_LR, "eps": c.ADAGRAD_EPS})


def eager_ops(name: str) -> c.Step:
    data = load(name)

    def step(index: int) -> mx.nd.NDArray:
        x = a = data[index][0]
        for _ in range(c.EAGER_ROUNDS):
            x = mx.nd.tanh(mx.nd.dot(x, a) * 0.1 + a) - a
        return x

    return step


INFERENCE_NETS = {
    "resnet50_infer": vision.resnet50_v1,
    "mobilenetv2_infer": vision.mobilenet_v2_1_0,
    "resnet50_infer_32": vision.resnet50_v1,
    "mobilenetv2_infer_32": vision.mobilenet_v2_1_0,
    "densenet121_infer": vision.densenet121,
    "attention_infer": lambda: Encoder(c.TOKEN_SHAPES["attention_infer"][0][1]),
}
WORKLOADS = {
    **dict.fromkeys(INFERENCE_NETS, infer),
    "mlp_train": lambda name: train(name, mlp(), "sgd", SGD),
    "lenet_train": lambda name: train(name, lenet(), "sgd", SGD),
    "resnet18_train": lambda name: train(name, vision.resnet18_v1(classes=10), "sgd", SGD),
    "mobilenetv2_train": lambda name: train(name, vision.mobilenet_v2_1_0(classes=10), "sgd", SGD),
    "lstm_train": lambda name: train(name, WordModel(), "sgd", {"learning_rate": c.LSTM_LR}),
    "transformer_train": lambda name: train(name, Encoder(), "adam", {"learning_rate": c.ADAM_LR}),
    "sparse_adagrad_1m": sparse_adagrad,
    "sparse_adagrad_10m": sparse_adagrad,
    "eager_ops": eager_ops,
    "squeezenet_train": lambda name: train(name, vision.squeezenet1_1(classes=10), "sgd", SGD),
    "unet_train": lambda name: train(name, UNet(), "sgd", SGD),
    "dilated_1d_train": lambda name: train(name, dilated_1d(), "sgd", SGD),
    "gru_train": lambda name: train(name, WordModel(gluon.rnn.GRU), "sgd", {"learning_rate": c.LSTM_LR}),
}


def main(workloads: Mapping[str, Callable[[str], c.Step]]) -> None:
    mx.random.seed(0)
    c.main(workloads, lambda _: mx.nd.waitall(), lambda out: float(abs(out.asnumpy()).mean()))


if __name__ == "__main__":
    main(WORKLOADS)
