import numpy as np
import pytest

import gluonjax as mx
from gluonjax import amp, autograd, gluon, nd, sym
from gluonjax.gluon import nn
from gluonjax.optimizer import _loss_scaler
from tests.support import assert_close, stack

ODD = 1 + 2**-9
"""float16 holds this, and bfloat16 rounds it to 1."""


@pytest.fixture(autouse=True)
def without_amp_afterwards(monkeypatch, change):
    monkeypatch.setattr(amp.amp, "_amp_initialized", False)


def identity():
    net = nn.Dense(1, in_units=1, use_bias=False, prefix="d_")
    net.initialize("ones")
    return net


def test_both_module_paths_are_one_module():
    import mxnet.contrib.amp.amp as inner
    from mxnet.contrib import amp as contributed

    contributed.init("bfloat16")
    assert contributed is mx.amp
    assert inner._amp_initialized


@pytest.mark.parametrize("mode", ["eager", "hybridized", "compiled"])
def test_init_narrows_products_even_in_what_has_run_before(mode):
    net, x = stack(identity(), nn.HybridLambda(lambda F, x: F.exp(x))), nd.array([[ODD]])
    net.hybridize(mode != "eager")
    run = (
        gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0}).compile(net)
        if mode == "compiled"
        else net
    )
    assert_close(run(x), [[np.exp(ODD)]], rtol=1e-6)
    amp.init("bfloat16")
    assert run(x).dtype == np.float32
    assert_close(run(x), [[np.e]], rtol=1e-6)


def stepper(mode):
    """Its true gradient is the input times `gain`."""
    amp.init("float16")
    net = identity()
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    amp.init_trainer(trainer)
    compiled = trainer.compile(lambda x, gain: net(x) * gain)

    def plain(x, gain):
        with autograd.record(), amp.scale_loss(net(x) * gain, trainer) as scaled:
            autograd.backward(scaled)
        trainer.step(1)

    return net, trainer, compiled if mode == "compiled" else plain


@pytest.mark.parametrize("mode", ["plain", "compiled"])
def test_scaling_saves_small_gradients_and_skips_overflows(mode, monkeypatch, compilations):
    monkeypatch.setattr(_loss_scaler, "_PATIENCE", 2)
    net, trainer, step = stepper(mode)
    net.weight.set_data(nd.zeros((1, 1)))
    x, scales = nd.ones((1, 1)), []
    step(x, nd.array([2.0**-30]))  # which is 0 in float16
    assert net.weight.data().asscalar() == -(2.0**-30)
    compilations.take()
    for _ in range(5):
        step(x, nd.array([2]))
        scales.append(np.log2(trainer._amp_loss_scaler.loss_scale))
    assert scales == [15, 14, 14, 15, 14]
    assert_close(net.weight.data(), [[-4]])
    assert compilations.take() == 0


@pytest.mark.parametrize("mode", ["plain", "compiled"])
def test_a_long_run_of_bad_batches_leaves_training_as_it_was(mode):
    net, _, step = stepper(mode)
    net.weight.set_data(nd.zeros((1, 1)))
    for _ in range(45):  # more halvings than float16 has exponents for
        step(nd.ones((1, 1)), nd.array([np.nan]))
    step(nd.ones((1, 1)), nd.array([2]))
    assert_close(net.weight.data(), [[-2]])


def test_unscale_gives_true_gradients_before_the_step():
    net, trainer, _ = stepper("plain")
    with autograd.record(), amp.scale_loss([net(nd.array([[0.5]])) * 0.5], trainer) as scaled:
        autograd.backward(scaled)
    amp.unscale(trainer)
    assert_close(net.weight.grad(), [[0.25]])
    trainer.step(1)
    assert_close(net.weight.data(), [[0.75]])


def dtypes(symbol):
    internals = symbol.get_internals()
    return dict(
        zip(
            internals.list_outputs(),
            (np.dtype(t).name for t in internals.infer_type(data="float32", fc_weight="float32")[1]),
            strict=True,
        )
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["float16", "float16", "float32"]),
        ({"fp32_ops": ["Activation"]}, ["float16", "float32", "float32"]),
        ({"conditional_fp32_ops": [("Activation", "act_type", ["relu"])]}, ["float16", "float32", "float32"]),
        ({"excluded_sym_names": ["fc"]}, ["float32"] * 3),
        ({"target_dtype_ops": ["softmax"]}, ["float32", "float32", "float16"]),
    ],
)
def test_convert_symbol_follows_its_lists(options, expected):
    hidden = sym.FullyConnected(sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    found = dtypes(
        amp.convert_symbol(sym.softmax(sym.Activation(hidden, "relu", name="act"), name="out"), **options)
    )
    assert [found[f"{name}_output"] for name in ("fc", "act", "out")] == expected


@pytest.mark.parametrize("cast", [False, True])
def test_a_converted_block_is_a_new_one_and_exports(cast, tmp_path):
    net, x = identity(), nd.array([[ODD]])
    net.hybridize()
    net(x)
    converted = amp.convert_hybrid_block(net, "bfloat16", cast_optional_params=cast)
    assert np.dtype(converted.collect_params()["d_weight"].dtype).name == ("bfloat16" if cast else "float32")
    assert_close([converted(x), net(x)], [[[1]], [[ODD]]], rtol=1e-6)
    files = converted.export(tmp_path / "net", remove_amp_cast=False)
    assert_close(gluon.SymbolBlock.imports(files[0], "data", files[1])(x), [[1]], rtol=1e-6)


def test_misuse_is_explained():
    with pytest.raises(AssertionError, match="float16 or bfloat16"):
        amp.init("float32")
    with pytest.raises(AssertionError, match="init_trainer"):
        amp.unscale(gluon.Trainer([], "sgd"))
