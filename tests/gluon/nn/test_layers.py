"""The texts, names and argument orders here are those that MXNet 1.9.1 gave."""

import inspect

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack

INITS = "beta_initializer gamma_initializer"
CONV = "dilation groups layout activation use_bias weight_initializer bias_initializer in_channels"
ARGUMENTS = {
    "Dense": "units activation use_bias flatten dtype weight_initializer bias_initializer in_units",
    "Embedding": "input_dim output_dim dtype weight_initializer sparse_grad",
    "Dropout": "rate axes",
    "PReLU": "alpha_initializer in_channels",
    "Conv1D Conv2D Conv3D": f"channels kernel_size strides padding {CONV}",
    "Conv1DTranspose Conv2DTranspose Conv3DTranspose": (
        f"channels kernel_size strides padding output_padding {CONV}"
    ),
    "MaxPool1D MaxPool2D": "pool_size strides padding layout ceil_mode",
    "MaxPool3D": "pool_size strides padding ceil_mode layout",
    "AvgPool1D": "pool_size strides padding layout ceil_mode count_include_pad",
    "AvgPool2D AvgPool3D": "pool_size strides padding ceil_mode layout count_include_pad",
    "GlobalMaxPool1D GlobalMaxPool2D GlobalMaxPool3D": "layout",
    "GlobalAvgPool1D GlobalAvgPool2D GlobalAvgPool3D": "layout",
    "BatchNorm BatchNormReLU": (
        f"axis momentum epsilon center scale use_global_stats {INITS} running_mean_initializer "
        "running_variance_initializer in_channels"
    ),
    "InstanceNorm": f"axis epsilon center scale {INITS} in_channels",
    "LayerNorm": f"axis epsilon center scale {INITS} in_channels prefix params",
    "GroupNorm": f"num_groups epsilon center scale {INITS} prefix params",
}


@pytest.mark.parametrize(("layers", "arguments"), ARGUMENTS.items())
def test_positional_arguments_are_in_mxnets_order(layers, arguments):
    for layer in layers.split():
        parameters = inspect.signature(getattr(nn, layer)).parameters.values()
        names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        assert names == arguments.split(), layer


# The layer, its input's shape, its output's, its parameters, its graph's nodes, and its text after a call.
LAYERS = [
    (
        lambda: nn.Dense(3, "relu", False, False),
        *((2, 3, 4), (2, 3, 3), {"dense0_weight": (3, 4)}, "dense0_fwd dense0_relu_fwd"),
        "Dense(4 -> 3, Activation(relu))",
    ),
    (
        lambda: nn.Conv1D(4, 3, 2, 1, 2, 2, activation="tanh", use_bias=False),
        *((1, 2, 9), (1, 4, 4), {"conv0_weight": (4, 1, 3)}, "conv0_fwd conv0_tanh_fwd"),
        "Conv1D(1 -> 4, kernel_size=(3,), stride=(2,), padding=(1,), dilation=(2,), groups=2, bias=False, "
        "Activation(tanh))",
    ),
    (
        lambda: nn.Conv3D(2, np.int64(2)),
        *((1, 3, 2, 2, 2), (1, 2, 1, 1, 1), {"conv0_weight": (2, 3, 2, 2, 2), "conv0_bias": (2,)}),
        *("conv0_fwd", "Conv3D(3 -> 2, kernel_size=(2, 2, 2), stride=(1, 1, 1))"),
    ),
    (
        lambda: nn.Conv1DTranspose(4, 3),
        *((1, 2, 3), (1, 4, 5), {"conv0_weight": (2, 4, 3), "conv0_bias": (4,)}, "conv0_fwd"),
        "Conv1DTranspose(4 -> 2, kernel_size=(3,), stride=(1,))",
    ),
    (
        lambda: nn.MaxPool2D(3, 2, 1, ceil_mode=True),
        *((1, 2, 6, 6), (1, 2, 4, 4), {}, "pool0_fwd"),
        "MaxPool2D(size=(3, 3), stride=(2, 2), padding=(1, 1), ceil_mode=True, global_pool=False, "
        "pool_type=max, layout=NCHW)",
    ),
    (
        lambda: nn.GlobalAvgPool2D("NHWC"),
        *((1, 2, 6, 3), (1, 1, 1, 3), {}, "pool0_fwd"),
        "GlobalAvgPool2D(size=(1, 1), stride=(1, 1), padding=(0, 0), ceil_mode=True, global_pool=True, "
        "pool_type=avg, layout=NHWC)",
    ),
    (
        nn.BatchNorm,
        *((2, 3), (2, 3)),
        {f"batchnorm0_{name}": (3,) for name in ("gamma", "beta", "running_mean", "running_var")},
        "batchnorm0_fwd",
        "BatchNorm(axis=1, eps=1e-05, momentum=0.9, fix_gamma=False, use_global_stats=False, in_channels=3)",
    ),
    (
        lambda: nn.InstanceNorm(axis=-1),
        *((2, 3, 4), (2, 3, 4), {"instancenorm0_gamma": (4,), "instancenorm0_beta": (4,)}),
        "instancenorm0_swapaxes0 instancenorm0_fwd instancenorm0_swapaxes1",
        "InstanceNorm(eps=1e-05, axis=-1, center=True, scale=False, in_channels=4)",
    ),
    (
        lambda: nn.LayerNorm(center=False),
        *((2, 3), (2, 3), {"layernorm0_gamma": (3,), "layernorm0_beta": (3,)}, "layernorm0_layernorm0"),
        "LayerNorm(eps=1e-05, axis=-1, center=False, scale=True, in_channels=3)",
    ),
    (
        lambda: nn.GroupNorm(2),
        *((2, 4, 2), (2, 4, 2), {"groupnorm0_gamma": (2,), "groupnorm0_beta": (2,)}),
        *("groupnorm0_groupnorm0", "GroupNorm(eps=1e-05, num_groups=2, center=True, scale=True)"),
    ),
    (
        lambda: nn.Embedding(3, 2),
        *((2,), (2, 2), {"embedding0_weight": (3, 2)}, "embedding0_fwd", "Embedding(3 -> 2, float32)"),
    ),
    (lambda: nn.Dropout(0.5, (1,)), (2, 2), (2, 2), {}, "dropout0_fwd", "Dropout(p = 0.5, axes=(1,))"),
    (lambda: nn.Dropout(0), (2, 2), (2, 2), {}, "dropout0_identity0", "Dropout(p = 0, axes=())"),
    (nn.Flatten, (2, 2, 2), (2, 4), {}, "flatten0_flatten0", "Flatten"),
    (lambda: nn.Activation("softrelu"), (2,), (2,), {}, "softrelu0_fwd", "Activation(softrelu)"),
    (lambda: nn.LeakyReLU(0.1), (2, 2), (2, 2), {}, "leakyrelu0_fwd", "LeakyReLU(0.1)"),
    (lambda: nn.PReLU(in_channels=2), (2, 2), (2, 2), {"prelu0_alpha": (2,)}, "prelu0_fwd", "PReLU(\n\n)"),
    (nn.ELU, (2, 2), (2, 2), {}, "elu0_leakyrelu0", "ELU(\n\n)"),
    (lambda: nn.Swish(2), (2, 2), (2, 2), {}, "swish0__mulscalar0 swish0_fwd swish0__mul0", "Swish(\n\n)"),
    (lambda: nn.HybridLambda("tanh"), (2, 2), (2, 2), {}, "hybridlambda0_tanh0", "HybridLambda(tanh)"),
]


@pytest.mark.parametrize("case", LAYERS, ids=lambda case: case[-1].partition("(")[0])
def test_shapes_names_and_text(case, rng):
    make, given, result, parameters, nodes, text = case
    layer = make()
    layer.initialize()
    assert layer(rand(rng, *given)).shape == result
    assert [(name, each.shape) for name, each in layer.collect_params().items()] == list(parameters.items())
    assert repr(layer) == text
    outputs = layer(mx.sym.var("data")).get_internals().list_outputs()
    assert [name.removesuffix("_output") for name in outputs if name.endswith("_output")] == nodes.split()


@pytest.mark.parametrize(
    ("make", "error", "named"),
    [
        (lambda: nn.Conv2D(4, (3, 3, 3)), AssertionError, "kernel_size"),
        (lambda: nn.Conv2D(4, 2.5), AssertionError, "kernel_size"),
        (lambda: nn.Conv2D(4, 3, layout="NCW"), AssertionError, "layout"),
        (lambda: nn.Conv2D(4, 3, groups=3), mx.MXNetError, "3 groups"),
        (lambda: nn.Conv2D(4, 3, groups=0), mx.MXNetError, "0 groups"),
        (lambda: nn.Conv2D(4, 3, stride=2), TypeError, "stride"),
        (lambda: nn.MaxPool1D((2, 2)), AssertionError, "pool_size"),
        (lambda: nn.LeakyReLU(-1), AssertionError, "negative"),
        (lambda: nn.Lambda("nope"), AssertionError, "nope"),
        (lambda: nn.HybridLambda(3), ValueError, "function"),
        (lambda: nn.Activation("swish")(nd.ones(2)), mx.MXNetError, "swish"),
        (lambda: nn.MaxPool2D()(nd.ones((2, 2))), mx.MXNetError, "4 axes"),
        (lambda: nn.HybridSequential().add(nn.Sequential()), ValueError, "HybridSequential"),
    ],
)
def test_bad_arguments_are_named(make, error, named):
    with pytest.raises(error, match=named):
        make()


def test_average_pooling_takes_its_options_by_position():
    ones = nd.ones((1, 1, 2, 2))
    assert_close(nn.AvgPool2D(2, 2, 1, False, "NCHW", True)(ones), np.full((1, 1, 2, 2), 0.25))
    assert_close(nn.AvgPool2D(2, 2, 1, False, "NCHW", False)(ones), ones)


def test_a_grouped_transposed_convolution_finds_its_input_channels():
    layer = nn.Conv2DTranspose(4, 3, 2, 1, 1, groups=2)
    layer.initialize()
    assert layer(nd.ones((1, 6, 3, 3))).shape == (1, 4, 6, 6)
    assert layer.weight.shape == (6, 2, 3, 3)


def test_reflection_padding_mirrors_height_and_width(rng):
    x = rand(rng, 1, 2, 3, 3)
    assert_close(nn.ReflectionPad2D(2)(x), np.pad(x.asnumpy(), [(0, 0)] * 2 + [(2, 2)] * 2, "reflect"))


def test_batch_norm_with_relu_is_not_taken_for_a_plain_one():
    assert not isinstance(nn.BatchNormReLU(), nn.BatchNorm)


def test_batch_norm_keeps_float32_parameters_beside_float16_data():
    layer = nn.BatchNorm(in_channels=2)
    layer.initialize()
    layer.cast("float16")
    assert {each.data().dtype for each in layer.collect_params().values()} == {np.float32}
    assert layer(nd.ones((2, 2), dtype="float16")).dtype == np.float16


def test_prelu_without_an_initializer_takes_the_models():
    net = stack(nn.PReLU(), nn.PReLU(None))
    net.initialize(mx.init.Constant(2))
    assert [layer.alpha.data().asscalar() for layer in net] == [0.25, 2]


def test_dropout_shares_its_mask_along_axes_and_only_drops_in_training():
    layer, ones = nn.Dropout(0.5, axes=(1,)), nd.ones((64, 3))
    assert_close(layer(ones), ones)
    with autograd.train_mode():
        assert {tuple(each) for each in layer(ones).asnumpy().tolist()} == {(0, 0, 0), (2, 2, 2)}


def test_both_outputs_of_a_random_relu_follow_a_convolution(rng):
    net = stack(nn.Conv2D(3, 2), nn.HybridLambda(lambda F, x: F.LeakyReLU(x, act_type="rrelu")))
    net.initialize()
    x = rand(rng, 2, 2, 5, 4)
    eager = net(x)
    net.hybridize()
    assert_close(net(x), eager)


def test_a_slice_of_a_sequence_shares_its_layers():
    net = stack(nn.Dense(1), nn.Flatten(), nn.Dense(2))
    assert type(net[1:]) is nn.HybridSequential
    assert list(net[1:]) == [net[1], net[-1]]
