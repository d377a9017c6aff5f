import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack, weights


@mx.jax_op
def gated(x, w):
    return jnp.tanh(x) @ w


class Gated(gluon.HybridBlock):
    def __init__(self, rng):
        super().__init__()
        self.w = self.params.get("w", shape=(3, 2), init=mx.init.Constant(rand(rng, 3, 2)))
        self.initialize()

    def hybrid_forward(self, F, x, w):
        return gated(x, w)


def gradient_of_w(x):
    return np.tanh(x.asnumpy()).T @ np.ones((len(x), 2))


@pytest.mark.each_engine
@pytest.mark.parametrize("hybrid", [False, True])
def test_it_is_recorded_like_any_operator(rng, hybrid):
    net = Gated(rng)
    net.hybridize(hybrid)
    for x in (rand(rng, 4, 3), rand(rng, 5, 3)):
        with autograd.record():
            y = net(x)
        y.backward()
        assert_close(y, np.tanh(x.asnumpy()) @ weights(net)[0])
        assert_close(net.w.grad(), gradient_of_w(x))


@pytest.mark.parametrize("devices", [0, 4])
def test_a_compiled_step_trains_through_it(rng, devices):
    net, x = Gated(rng), rand(rng, 8, 3)
    (before,), mesh = weights(net), jax.make_mesh((devices,), ("data",)) if devices else None
    gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 8}).compile(net, mesh)(x)
    assert_close(weights(net), [before - gradient_of_w(x)])


def test_it_is_exported_as_stablehlo_and_refused_by_name_in_mxnets_format(rng, tmp_path):
    net, x = Gated(rng), rand(rng, 5, 3)
    net.export_hlo(tmp_path / "net", x[:2], dynamic_batch=True)
    model = jax.export.deserialize(bytearray((tmp_path / "net.jaxexport").read_bytes()))
    assert_close(model.call(x.asnumpy()), np.tanh(x.asnumpy()) @ weights(net)[0])
    net.hybridize()
    net(x)
    with pytest.raises(mx.MXNetError, match=r"jax_op\(gated\)"):
        net.export(tmp_path / "net")


def test_pytrees_constants_and_other_arrays_pass_through():
    function = mx.jax_op(
        lambda tree, power: {"top": tree["a"].argmax(), "sum": (tree["a"] + tree["b"]) ** power}
    )
    for power in (2, 3):
        result = function({"a": nd.array([1, 3]), "b": np.ones(2)}, power=power)
        assert result["top"].dtype == np.int32
        assert_close([result["top"], result["sum"]], [[1], [2**power, 4**power]])
    assert function({"a": mx.np.ones(2), "b": jnp.ones(2)}, 1)["top"].shape == ()


def test_a_pallas_kernel_runs():
    def kernel(x, out):
        out[...] = x[...] * 2

    double = mx.jax_op(
        lambda x: pallas.pallas_call(kernel, jax.ShapeDtypeStruct(x.shape, x.dtype), interpret=True)(x)
    )
    assert_close(double(nd.arange(8)), np.arange(8) * 2)


def test_it_is_pickled():
    assert pickle.loads(pickle.dumps(gated)) is gated
    assert_close(pickle.loads(pickle.dumps(mx.jax_op(jax.lax.neg)))(nd.array([3])), [-3])


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="takes a function"):
        mx.jax_op(3)
    with pytest.raises(TypeError, match="can be hashed"):
        gated(nd.ones(3), {1})
    with pytest.raises(mx.MXNetError, match="needs the shape"):
        gated(mx.sym.var("x"), mx.sym.var("w"))


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("convert", [np.asarray, jnp.asarray])
def test_blocks_and_steps_take_other_arrays(rng, hybrid, convert):
    net, loss_fn = stack(nn.Dense(2, use_bias=False, weight_initializer="ones")), gluon.loss.L2Loss()
    net.initialize()
    net.hybridize(hybrid)
    x, y = convert(rng.normal(size=(4, 3))), convert(np.zeros((4, 2)))
    wanted = np.asarray(x, "float32").sum(1) ** 2 / 2
    assert_close(loss_fn(net(x), y), wanted)
    assert_close(
        gluon.Trainer(net.collect_params(), "sgd").compile(lambda x, y: loss_fn(net(x), y))(x, y), wanted
    )


def test_a_plain_block_gets_numpys_arrays_as_they_are():
    class Collects(gluon.Block):
        def forward(self, seen):
            seen.append(type(seen[0]))

    Collects()(seen := [np.ones(2)])
    assert seen[1] is np.ndarray


def test_to_jax_refuses_to_cut_a_gradient():
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        with pytest.raises(mx.MXNetError, match="jax_op"):
            (x * 2).to_jax()
        assert (x * 2).detach().to_jax().tolist() == [2, 2]


def test_a_pure_function_has_sparse_gradients():
    net = stack(nn.Embedding(100, 4, sparse_grad=True), nn.Dense(1, in_units=4, weight_initializer="ones"))
    net.initialize()
    apply, params, state = mx.functional(net)
    loss = mx.interop.value_and_sparse_grad(lambda params, ids: apply(params, state, ids)[0].sum())
    rows = jax.jit(loss)(params, jnp.array([7, 3, 7]))[1]["0.weight"]
    assert (rows.indices.tolist(), rows.values[:, 0].tolist()) == ([3, 7, 100], [1, 2, 0])


def test_a_pure_function_is_tuned_and_has_both_modes(rng):
    net, x = stack(nn.Conv2D(8, 3, in_channels=3), nn.Dense(2, in_units=288)), rand(rng, 2, 3, 8, 8).to_jax()
    net.initialize()
    (tuned, params, state), plain = mx.functional(net), mx.functional(net, tuned=False)[0]
    assert "custom_vjp" in str(jax.make_jaxpr(tuned)(params, state, x))
    losses = [lambda x, apply=apply: apply(params, state, x)[0].sum() for apply in (tuned, plain)]
    gradient = jax.grad(losses[1])(x)
    assert_close(jax.jit(jax.grad(losses[0]))(x), gradient)
    assert_close(jax.jvp(losses[0], [x], [x])[1], (gradient * x).sum())
