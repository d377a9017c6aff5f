from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import MXNetError, autograd, gluon, nd
from gluonjax.gluon import nn
from tests.interchange import models
from tests.support import assert_close, rand, stack, train_step


@pytest.mark.parametrize("build", [models.conv, models.lstm, models.loops])
def test_gradients_and_states_are_those_of_autograd(build):
    net, sample = models.ready(build)
    apply, params, state = mx.functional(net)

    def loss(params):
        out, new_state = apply(params, state, sample(4), training=True)
        return (out**2).sum(), new_state

    grads, new_state = jax.jit(jax.grad(loss, has_aux=True))(params)
    with autograd.record():
        total = (net(nd.array(sample(4))) ** 2).sum()
    total.backward()
    named = net._collect_params_with_prefix()
    assert params.keys() | state.keys() == named.keys()
    assert_close(list(grads.values()), [named[name].grad() for name in grads], atol=1e-4)
    assert_close(list(new_state.values()), [named[name].data() for name in new_state])


def test_a_plain_block_with_tied_weights_and_nested_arguments_maps(rng):
    class Twice(gluon.Block):
        def __init__(self):
            super().__init__()
            self.first = nn.Dense(2, in_units=2, use_bias=False)
            self.second = nn.Dense(2, in_units=2, use_bias=False, params=self.first.params)

        def forward(self, inputs, scale):
            return {
                "y": self.second(self.first(inputs["x"])) * scale / inputs["x"].shape[0] + nd.array([1, 2])
            }

    net, x = Twice(), rng.rand(5, 3, 2).astype("float32")
    net.initialize()
    apply, params, state = mx.functional(net)
    assert list(params) == ["first.weight"]
    w = np.asarray(params["first.weight"])
    out = jax.vmap(lambda x: apply(params, state, {"x": x}, scale=6)[0])(x)
    assert_close(out["y"], x @ w.T @ w.T * 2 + [1, 2])


def test_only_a_graph_that_draws_needs_a_key():
    apply, params, state = mx.functional(stack(nn.LeakyReLU(0.1), nn.Dropout(0.5)))
    x = jnp.ones(64)
    assert_close(apply(params, state, x)[0], x)
    with pytest.raises(MXNetError, match="pass key="):
        apply(params, state, x, training=True)
    keys = jax.random.key(0), jax.random.PRNGKey(0), jax.random.key(1)
    first, same, other = (apply(params, state, x, key=key, training=True)[0].tolist() for key in keys)
    assert first == same != other
    assert set(first) == {0, 2}


def test_what_cannot_be_pure_is_refused_by_name():
    masked = nn.HybridLambda(lambda F, x: F.contrib.boolean_mask(x, x > 0))
    with pytest.raises(MXNetError, match="boolean_mask"):
        mx.functional(masked)[0]({}, {}, jnp.ones(3))
    net = nn.BatchNorm(in_channels=2)
    net.initialize()
    apply, params, state = mx.functional(net)
    with pytest.raises(MXNetError, match="'running_mean', which is not in state"):
        apply(params | state, {}, jnp.ones((2, 2)), training=True)


def test_arrays_that_crossed_outlive_training(rng):
    net, x = nn.Dense(200, in_units=200), rand(rng, 2, 200)
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    train_step(trainer, net, x)
    before, params = net.weight.data().asnumpy(), mx.functional(net)[1]
    train_step(trainer, net, x)
    assert_close(params["weight"], before, rtol=0, atol=0)
    net.load_dict(params)
    assert_close(net.weight.data(), before, rtol=0, atol=0)


@pytest.mark.parametrize("kind", [partial(nn.Embedding, sparse_grad=True), gluon.contrib.nn.SparseEmbedding])
def test_a_sparse_table_has_a_dense_gradient(kind):
    table = kind(3, 1)
    table.initialize()
    gluon.Trainer(table.collect_params(), "sgd")
    apply, params, state = mx.functional(table)
    grads = jax.grad(lambda params: apply(params, state, jnp.array([2, 0, 2]))[0].sum())(params)
    assert grads["weight"].tolist() == [[1], [0], [2]]


def test_donating_the_snapshot_leaves_the_block_whole():
    layer = nn.Dense(1, in_units=1, use_bias=False)
    layer.initialize("ones")
    layer(nd.ones((1, 1)))
    jax.jit(lambda tree: jax.tree.map(lambda leaf: leaf + 1, tree), donate_argnums=0)(mx.functional(layer)[1])
    assert layer(nd.ones((1, 1))).asscalar() == 1


def _by_shard_map(gradient):
    spec, mesh = jax.sharding.PartitionSpec, jax.sharding.Mesh(np.array(jax.devices()[:1]), ("samples",))
    return jax.jit(jax.shard_map(gradient, mesh=mesh, in_specs=(spec(), spec("samples")), out_specs=spec()))


def _by_export(gradient):
    return lambda *arguments: jax.export.export(jax.jit(gradient))(*arguments).call(*arguments)


@pytest.mark.parametrize("transform", [_by_shard_map, _by_export])
def test_a_convolutions_gradient_passes_through_other_transformations(transform, rng):
    net = nn.Conv2D(4, 3, in_channels=16, use_bias=False)
    net.initialize()
    apply, params, state = mx.functional(net)
    x = rng.standard_normal((2, 16, 9, 9)).astype("float32")
    gradient = transform(jax.grad(lambda params, x: apply(params, state, x)[0].sum()))
    (found,) = jax.tree.leaves(gradient(jax.tree.map(np.asarray, params), x))
    expected = np.lib.stride_tricks.sliding_window_view(x, (7, 7), (2, 3)).sum((0, 4, 5))
    assert_close(found, np.broadcast_to(expected, (4, 16, 3, 3)))
