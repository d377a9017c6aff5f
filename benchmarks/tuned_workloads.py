"""The workloads lowered by hand for XLA's CPU back end: what a compiler could emit.

Every step does all the work of `gluon_workloads.py`, from the same NCHW batches. What the
peers settle before timing is settled here too: the layout of the filters and, for
inference, their folded and transformed values. Needs only JAX and NumPy.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import common as c
import jax
import jax.numpy as jnp
import numpy as np
import tuned_kernels as k
from jax import Array, lax
from jax.nn import relu, relu6

LARGE = 2**16  # elements; saved activations from this size up get a recycled buffer
Options = dict[str, str] | None


def jit(fn: Callable[..., Any], options: Options = None, **settings: Any) -> Any:
    return jax.jit(fn, compiler_options=k.COMPILER_OPTIONS | (options or {}), **settings)


class Layers:
    """The layers of one forward pass, which take their weights from a list in call order.

    Given no weights, they draw new ones on the host and collect them in `weights`.
    """

    def __init__(self, weights: Sequence[Array] = (), *, training: bool) -> None:
        self.training = training
        self.weights: list[Any] = list(weights)
        self.moments: list[Array] = []  # each BatchNorm's batch mean, then its variance
        self._used = 0
        self._rng = np.random.default_rng(0)

    def _take(self, draw: Callable[[], np.ndarray]) -> Array:
        if self._used == len(self.weights):
            self.weights.append(draw())
        self._used += 1
        return jnp.asarray(self.weights[self._used - 1])

    def uniform(self, shape: tuple[int, ...], fan_in: int) -> np.ndarray:
        values = self._rng.random(shape, np.float32)
        values -= 0.5
        values *= (12 / fan_in) ** 0.5
        return values

    def weight(self, *shape: int, fan_in: int) -> Array:
        return self._take(lambda: self.uniform(shape, fan_in))

    def vector(self, size: int, value: float) -> Array:
        return self._take(lambda: np.full(size, value, np.float32))

    def dense(self, x: Array, units: int, *, bias: bool = True) -> Array:
        y = k.dense(x, self.weight(units, x.shape[1], fan_in=x.shape[1]))
        return y + self.vector(units, 0) if bias else y

    def embed(self, ids: Array, rows: int, width: int) -> Array:
        return self.weight(rows, width, fan_in=rows).at[ids].get(mode="clip")

    def layer_norm(self, x: Array) -> Array:
        centred = x - x.mean(1, keepdims=True)
        normal = centred * lax.rsqrt(jnp.square(centred).mean(1, keepdims=True) + k.EPS)
        return normal * self.vector(x.shape[1], 1) + self.vector(x.shape[1], 0)

    def conv_norm(self, x: Array, cout: int, size: int, stride: int = 1, *, depthwise: bool = False) -> Array:
        cin = 1 if depthwise else x.shape[3]
        shape, fan_in = (size, size, cin, cout), size * size * cin
        conv = k.depthwise if depthwise else partial(k.conv, pad=size // 2)
        if self.training:
            y = conv(x, self.weight(*shape, fan_in=fan_in), stride)
            y, *moments = k.batch_norm(y, self.vector(cout, 1), self.vector(cout, 0))
            self.moments += moments
            return y

        def folded() -> np.ndarray:  # a new BatchNorm has a variance of one and no shift
            return self.uniform(shape, fan_in) / (1 + k.EPS) ** 0.5

        if not depthwise and k.suits_winograd(x.shape, size, stride, size // 2):
            y = k.winograd(x, self._take(lambda: k.winograd_filter(folded())))
        else:
            y = conv(x, self._take(folded), stride)
        return y + self.vector(cout, 0)


Net = Callable[[Layers, Array], Array]
Update = tuple[Array, list[Array]]
Rule = Callable[[Array, Array, list[Array], Array], Update]
"""Maps a weight, its gradient, its optimizer state and the step count to a new weight and state."""


def momentum_sgd(w: Array, grad: Array, state: list[Array], _count: Array) -> Update:
    velocity = c.SGD_MOMENTUM * state[0] - c.SGD_LR * grad
    return w + velocity, [velocity]


def plain_sgd(w: Array, grad: Array, state: list[Array], _count: Array) -> Update:
    return w - c.LSTM_LR * grad, state


def adam(w: Array, grad: Array, state: list[Array], count: Array) -> Update:
    mean, square = 0.9 * state[0] + 0.1 * grad, 0.999 * state[1] + 0.001 * grad * grad
    rate = c.ADAM_LR * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
    return w - rate * mean / (jnp.sqrt(square) + 1e-8), [mean, square]


def load(name: str) -> list[tuple[Array, Array]]:
    return jax.tree.map(jnp.array, c.batches(name))


def zeros_like(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: jnp.array(np.zeros(leaf.shape, leaf.dtype)), tree)


def initialize(net: Net, x: Array, *, training: bool) -> tuple[list[Array], list[Array]]:
    """Return new weights and BatchNorm running statistics."""
    nn = Layers(training=training)
    _, moments = jax.eval_shape(lambda x: (net(nn, x), nn.moments), x)
    running = [np.full(m.shape, index % 2, np.float32) for index, m in enumerate(moments)]
    return jax.device_put((nn.weights, running))


def objective(net: Net, weights: list[Array], x: Array, y: Array) -> tuple[Array, list[Array]]:
    nn = Layers(weights, training=True)
    return k.cross_entropy(net(nn, x), y), nn.moments


def train(name: str, net: Net, rule: Rule = momentum_sgd, slots: int = 1) -> c.Step:
    """Make a step of two programs: with one, XLA copies weights before it updates them."""
    data = load(name)
    weights, running = initialize(net, data[0][0], training=True)
    states, count = zeros_like([[w] * slots for w in weights]), jnp.float32(1)

    def gradients(weights: Any, running: Any, _recycled: Any, x: Array, y: Array) -> Any:
        # XLA allocates its scratch memory on every call, and past 32 MB every page of it
        # faults. As outputs, the saved activations reuse the last step's buffers instead.
        loss, pullback, moments = jax.vjp(lambda w: objective(net, w, x, y), weights, has_aux=True)
        inputs = {id(leaf) for leaf in (*weights, x)}
        saved = {
            id(leaf): leaf
            for leaf in jax.tree.leaves(pullback)
            if np.size(leaf) >= LARGE and leaf.dtype == jnp.float32 and id(leaf) not in inputs
        }
        running = [0.9 * old + 0.1 * new for old, new in zip(running, moments, strict=True)]
        return loss, running, (pullback(jnp.ones_like(loss))[0], list(saved.values()))

    def update(weights: Any, states: Any, count: Array, grads: Any) -> Any:
        new = [rule(*each, count) for each in zip(weights, grads, states, strict=True)]
        return [w for w, _ in new], [state for _, state in new], count + 1

    buffers = zeros_like(jax.eval_shape(gradients, weights, running, None, *data[0])[2])
    run_gradients = jit(gradients, donate_argnums=(1, 2), keep_unused=True)
    run_update = jit(update, donate_argnums=(0, 1, 2))

    def step(index: int) -> Array:
        nonlocal weights, running, states, count, buffers
        loss, running, buffers = run_gradients(weights, running, buffers, *data[index])
        weights, states, count = run_update(weights, states, count, buffers[0])
        count.block_until_ready()  # the loss is ready before the update is
        return loss

    return step


def infer(name: str, net: Net, options: Options = None) -> c.Step:
    data = load(name)
    weights, _ = initialize(net, data[0][0], training=False)
    apply = jit(lambda weights, x: net(Layers(weights, training=False), x), options)
    return lambda index: apply(weights, data[index][0])


def mlp(nn: Layers, x: Array) -> Array:
    for width in (256, 128):
        x = relu(nn.dense(x, width))
    return nn.dense(x, 10)


def lenet(nn: Layers, x: Array) -> Array:
    x = x.transpose(0, 2, 3, 1)
    for channels in (20, 50):
        w = nn.weight(5, 5, x.shape[3], channels, fan_in=25 * x.shape[3])
        # Bias and ReLU commute with max pooling, and after it there is a quarter as much.
        x = relu(k.max_pool(k.conv(x, w, 1, 0), 2, 2, 0) + nn.vector(channels, 0))
    x = x.transpose(0, 3, 1, 2).reshape(len(x), -1)
    return nn.dense(relu(nn.dense(x, 500)), 10)


def resnet(depths: tuple[int, ...], classes: int, nn: Layers, x: Array, *, deep: bool) -> Array:
    conv = nn.conv_norm
    x = relu(k.max_pool(conv(x.transpose(0, 2, 3, 1), 64, 7, 2), 3, 2, 1))
    for stage, depth in enumerate(depths):
        mid = 64 << stage
        cout = 4 * mid if deep else mid
        for block in range(depth):
            stride = 2 if stage and not block else 1
            y = conv(relu(conv(x, mid, 1 if deep else 3, stride)), mid, 3)
            if deep:
                y = conv(relu(y), cout, 1)
            x = relu(y + (x if x.shape[3] == cout else conv(x, cout, 1, stride)))
    return nn.dense(k.global_average_pool(x), classes)


def mobilenet(classes: int, nn: Layers, x: Array) -> Array:
    conv = nn.conv_norm
    x = relu6(conv(x.transpose(0, 2, 3, 1), 32, 3, 2))
    for expansion, cout, repeats, first_stride in c.MOBILENET_STAGES:
        for block in range(repeats):
            mid, stride = x.shape[3] * expansion, 1 if block else first_stride
            y = conv(relu6(conv(relu6(conv(x, mid, 1)), mid, 3, stride, depthwise=True)), cout, 1)
            x = x + y if block else y
    return nn.dense(k.global_average_pool(relu6(conv(x, 1280, 1))), classes, bias=False)


def word_model(nn: Layers, ids: Array) -> Array:
    width, gates = c.LSTM_WIDTH, 4 * c.LSTM_WIDTH
    x = nn.embed(ids.ravel(), c.LSTM_VOCAB, width)
    for _ in range(c.LSTM_LAYERS):
        bias = nn.vector(gates, 0) + nn.vector(gates, 0)  # Gluon's LSTM has two
        projected = (nn.dense(x, gates, bias=False) + bias).reshape(*ids.shape, gates)
        x = k.lstm(projected, nn.weight(gates, width, fan_in=width)).reshape(-1, width)
    return nn.dense(x, c.LSTM_VOCAB)


def encoder(nn: Layers, ids: Array) -> Array:
    width, size = c.TF_WIDTH, c.TF_WIDTH // c.TF_HEADS
    position = nn.weight(c.TF_LENGTH, width, fan_in=c.TF_VOCAB)
    x = (nn.embed(ids, c.TF_VOCAB, width) + position).reshape(-1, width)
    for _ in range(c.TF_LAYERS):
        query, key, value = (
            part.reshape(*ids.shape, c.TF_HEADS, size).swapaxes(1, 2).reshape(-1, c.TF_LENGTH, size)
            for part in jnp.split(nn.dense(x, 3 * width), 3, 1)
        )
        mixed = jax.nn.softmax(jnp.einsum("bqd,bkd->bqk", query * size**-0.5, key)) @ value
        mixed = mixed.reshape(len(ids), c.TF_HEADS, -1, size).swapaxes(1, 2).reshape(-1, width)
        x = nn.layer_norm(x + nn.dense(mixed, width))
        x = nn.layer_norm(x + nn.dense(relu(nn.dense(x, c.TF_HIDDEN)), width))
    return nn.dense(x, c.TF_VOCAB)


def recommender_head(nn: Layers, rows: Array) -> Array:
    return nn.dense(relu(nn.dense(rows.reshape(c.SPARSE_BATCH, -1), c.SPARSE_HIDDEN)), 2)


def sparse_adagrad(name: str) -> c.Step:
    data, shape = load(name), (c.TABLE_ROWS[name], c.SPARSE_DIM)
    table = jnp.array(Layers(training=True).uniform(shape, shape[0])).block_until_ready()
    weights, _ = initialize(recommender_head, table[: data[0][0].size], training=True)
    state = (table, jnp.zeros(shape), weights, zeros_like(weights))
    rate, eps = c.ADAGRAD_LR, c.ADAGRAD_EPS

    @partial(jax.jit, donate_argnums=0)  # the default scheduler suits this small program
    def update(state: Any, ids: Array, y: Array) -> tuple[Any, Array]:
        table, table_history, weights, history = state
        differentiate = jax.value_and_grad(objective, argnums=(1, 2), has_aux=True)
        rows = table.at[ids.ravel()].get(mode="clip")
        (loss, _), (grads, rows) = differentiate(recommender_head, weights, rows, y)
        ids, rows = k.merge_rows(ids.ravel(), rows, len(table))
        table, table_history = k.sparse_adagrad(table, table_history, ids, rows, rate, eps)
        history = jax.tree.map(lambda h, g: h + g * g, history, grads)
        weights = jax.tree.map(lambda w, g, h: w - rate * g * lax.rsqrt(h + eps), weights, grads, history)
        return (table, table_history, weights, history), loss

    def step(index: int) -> Array:
        nonlocal state
        state, loss = update(state, *data[index])
        return loss

    return step


def eager_ops(name: str) -> c.Step:
    """Call one cached executable per operator: the floor for a dispatcher that does not fuse."""
    data, tenth = load(name), jnp.float32(0.1)
    dot, tanh = jit(lax.dot), jit(lax.tanh)
    mul, add, sub = jit(lax.mul), jit(lax.add), jit(lax.sub)

    def step(index: int) -> Array:
        x = a = data[index][0]
        for _ in range(c.EAGER_ROUNDS):
            x = sub(tanh(add(mul(dot(x, a), tenth), a)), a)
        return x

    return step


WORKLOADS: dict[str, Callable[[str], c.Step]] = {
    "mlp_train": lambda name: train(name, mlp),
    "lenet_train": lambda name: train(name, lenet),
    "resnet18_train": lambda name: train(name, partial(resnet, (2, 2, 2, 2), 10, deep=False)),
    "resnet50_infer": lambda name: infer(name, partial(resnet, (3, 4, 6, 3), 1000, deep=True)),
    "mobilenetv2_infer": lambda name: infer(name, partial(mobilenet, 1000), k.EIGEN_DOTS),
    "mobilenetv2_train": lambda name: train(name, partial(mobilenet, 10)),
    "lstm_train": lambda name: train(name, word_model, plain_sgd, slots=0),
    "transformer_train": lambda name: train(name, encoder, adam, slots=2),
    "sparse_adagrad_1m": sparse_adagrad,
    "sparse_adagrad_10m": sparse_adagrad,
    "eager_ops": eager_ops,
}

if __name__ == "__main__":
    c.main(WORKLOADS, jax.block_until_ready, lambda out: float(np.abs(out).mean()))
