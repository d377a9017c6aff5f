"""The workloads as a Flax and optax user plainly writes them: NHWC, one jitted step."""

from __future__ import annotations

from functools import partial
from typing import Any

import common as c
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn
from jax import Array

SGD = optax.sgd(c.SGD_LR, c.SGD_MOMENTUM)


def load(name: str) -> list[tuple[Array, Array]]:
    data = [(x.transpose(0, 2, 3, 1) if x.ndim == 4 else x, y) for x, y in c.batches(name)]
    return jax.device_put(data)


def initialize(net: nn.Module, x: Array) -> dict[str, Any]:
    """Fill the variables from NumPy, which spares compiling every initializer."""
    rng = np.random.default_rng(0)

    def fill(path: tuple[Any, ...], leaf: jax.ShapeDtypeStruct) -> Array:
        if path[-1].key in ("scale", "var", "bias", "mean"):
            return jnp.asarray(np.full(leaf.shape, path[-1].key in ("scale", "var"), np.float32))
        values = rng.random(leaf.shape, np.float32)
        values -= 0.5
        values *= (12 / np.prod(leaf.shape[:-1])) ** 0.5
        return jnp.asarray(values)

    return jax.tree.map_with_path(fill, jax.eval_shape(net.init, jax.random.key(0), x))


def train(name: str, net: nn.Module, optimizer: optax.GradientTransformation) -> c.Step:
    data = load(name)
    stats = initialize(net, data[0][0])
    params = stats.pop("params")
    state = (params, stats, jax.jit(optimizer.init)(params))

    def loss_fn(params: Any, stats: Any, x: Array, y: Array) -> tuple[Array, Any]:
        logits, stats = net.apply({"params": params, **stats}, x, mutable=["batch_stats"])
        return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean(), stats

    @partial(jax.jit, donate_argnums=0)
    def update(state: Any, x: Array, y: Array) -> tuple[Any, Array]:
        params, stats, moments = state
        (loss, stats), grads = jax.value_and_grad(loss_fn, has_aux=True)(params, stats, x, y)
        updates, moments = optimizer.update(grads, moments, params)
        return (optax.apply_updates(params, updates), stats, moments), loss

    def step(index: int) -> Array:
        nonlocal state
        state, loss = update(state, *data[index])
        return loss  # every output of one jitted call becomes ready together

    return step


def infer(name: str, net: nn.Module) -> c.Step:
    data = load(name)
    variables, apply = initialize(net, data[0][0]), jax.jit(net.apply)
    return lambda index: apply(variables, data[index][0])


def conv_norm(training: bool, x: Array, cout: int, size: int, stride: int = 1, groups: int = 1) -> Array:
    conv = nn.Conv(cout, (size, size), stride, size // 2, feature_group_count=groups, use_bias=False)
    return nn.BatchNorm(use_running_average=not training, momentum=0.9)(conv(x))


class MLP(nn.Module):
    @nn.compact
    def __call__(self, x: Array) -> Array:
        for width in (256, 128):
            x = nn.relu(nn.Dense(width)(x))
        return nn.Dense(10)(x)


class LeNet(nn.Module):
    @nn.compact
    def __call__(self, x: Array) -> Array:
        for channels in (20, 50):
            x = nn.max_pool(nn.relu(nn.Conv(channels, (5, 5), padding="VALID")(x)), (2, 2), (2, 2))
        return nn.Dense(10)(nn.relu(nn.Dense(500)(x.reshape(len(x), -1))))


class ResNet(nn.Module):
    depths: tuple[int, ...]
    bottleneck: bool
    classes: int
    training: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        conv = partial(conv_norm, self.training)
        x = nn.max_pool(nn.relu(conv(x, 64, 7, 2)), (3, 3), (2, 2), ((1, 1), (1, 1)))
        for stage, depth in enumerate(self.depths):
            mid = 64 << stage
            cout = 4 * mid if self.bottleneck else mid
            for block in range(depth):
                stride = 2 if stage and not block else 1
                y = conv(nn.relu(conv(x, mid, 1 if self.bottleneck else 3, stride)), mid, 3)
                if self.bottleneck:
                    y = conv(nn.relu(y), cout, 1)
                x = nn.relu(y + (x if x.shape[-1] == cout else conv(x, cout, 1, stride)))
        return nn.Dense(self.classes)(x.mean((1, 2)))


class MobileNet(nn.Module):
    classes: int
    training: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        conv = partial(conv_norm, self.training)
        x = nn.relu6(conv(x, 32, 3, 2))
        for expansion, cout, repeats, first_stride in c.MOBILENET_STAGES:
            for block in range(repeats):
                mid, stride = x.shape[-1] * expansion, 1 if block else first_stride
                y = conv(nn.relu6(conv(nn.relu6(conv(x, mid, 1)), mid, 3, stride, mid)), cout, 1)
                x = x + y if block else y
        return nn.Dense(self.classes, use_bias=False)(nn.relu6(conv(x, 1280, 1)).mean((1, 2)))


class WordModel(nn.Module):
    @nn.compact
    def __call__(self, ids: Array) -> Array:
        x = nn.Embed(c.LSTM_VOCAB, c.LSTM_WIDTH)(ids)
        for _ in range(c.LSTM_LAYERS):
            x = nn.RNN(nn.OptimizedLSTMCell(c.LSTM_WIDTH), time_major=True)(x)
        return nn.Dense(c.LSTM_VOCAB)(x.reshape(-1, c.LSTM_WIDTH))


class Encoder(nn.Module):
    @nn.compact
    def __call__(self, ids: Array) -> Array:
        position = self.param("position", nn.initializers.zeros, (c.TF_LENGTH, c.TF_WIDTH))
        x = nn.Embed(c.TF_VOCAB, c.TF_WIDTH)(ids) + position
        for _ in range(c.TF_LAYERS):
            x = nn.LayerNorm()(x + nn.MultiHeadDotProductAttention(c.TF_HEADS)(x))
            x = nn.LayerNorm()(x + nn.Dense(c.TF_WIDTH)(nn.relu(nn.Dense(c.TF_HIDDEN)(x))))
        return nn.Dense(c.TF_VOCAB)(x.reshape(-1, c.TF_WIDTH))


class Recommender(nn.Module):
    rows: int

    @nn.compact
    def __call__(self, ids: Array) -> Array:
        x = nn.Embed(self.rows, c.SPARSE_DIM)(ids).reshape(len(ids), -1)
        return nn.Dense(2)(nn.relu(nn.Dense(c.SPARSE_HIDDEN)(x)))


def dense_adagrad(name: str) -> c.Step:
    return train(name, Recommender(c.TABLE_ROWS[name]), optax.adagrad(c.ADAGRAD_LR, 0.0))


def eager_ops(name: str) -> c.Step:
    data = load(name)

    def step(index: int) -> Array:
        x = a = data[index][0]
        for _ in range(c.EAGER_ROUNDS):
            x = jnp.tanh(x @ a * 0.1 + a) - a
        return x

    return step


WORKLOADS = {
    "mlp_train": lambda name: train(name, MLP(), SGD),
    "lenet_train": lambda name: train(name, LeNet(), SGD),
    "resnet18_train": lambda name: train(name, ResNet((2, 2, 2, 2), False, 10, True), SGD),
    "resnet50_infer": lambda name: infer(name, ResNet((3, 4, 6, 3), True, 1000, False)),
    "mobilenetv2_infer": lambda name: infer(name, MobileNet(1000, False)),
    "mobilenetv2_train": lambda name: train(name, MobileNet(10, True), SGD),
    "lstm_train": lambda name: train(name, WordModel(), optax.sgd(c.LSTM_LR)),
    "transformer_train": lambda name: train(name, Encoder(), optax.adam(c.ADAM_LR)),
    "sparse_adagrad_1m": dense_adagrad,
    "sparse_adagrad_10m": dense_adagrad,
    "eager_ops": eager_ops,
}

if __name__ == "__main__":
    c.main(WORKLOADS, jax.block_until_ready, lambda out: float(np.abs(out).mean()))
