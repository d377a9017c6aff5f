"""The one value that stands for a parameter's copies on several contexts."""

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close

CONTEXTS = [mx.cpu(0), mx.cpu(1), mx.cpu(2)]


def saved(copies, dtype, folder):
    params = gluon.ParameterDict()
    param = params.get("value", shape=np.shape(copies[0]), dtype=dtype, grad_req="null")
    param.initialize("zeros", CONTEXTS)
    for array, values in zip(param.list_data(), copies, strict=True):
        array[:] = np.array(values, dtype)
    params.save(folder / "saved.params")
    return nd.load(folder / "saved.params")["value"].asnumpy()


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool"]
)
def test_equal_copies_are_saved_bit_for_bit(dtype, rng, tmp_path):
    values = np.frombuffer(rng.bytes(512), dtype) if dtype != "bool" else rng.uniform(size=8) > 0.5
    assert saved([values] * 3, dtype, tmp_path).tobytes() == values.tobytes()


@pytest.mark.parametrize(
    ("dtype", "copies", "mean"),
    [
        ("float16", [[6e4, 0.1], [6e4, 0.1], [3e4, 0.1]], [5e4, 0.1]),
        ("float64", [[0.75 * 2.0**1023, 0.1], [1.5 * 2.0**1023, 0.1], [0, 0.1]], [0.75 * 2.0**1023, 0.1]),
        ("float32", [[np.inf, np.nan], [1, 1], [1, 1]], [np.inf, np.nan]),
        ("int8", [[127, -3], [127, -3], [124, -2]], [126, -2]),
        ("int64", [[2**62 + 1], [2**62 + 2], [2**62 + 3]], [2**62 + 2]),
    ],
)
def test_the_mean_neither_overflows_nor_moves_what_agrees(dtype, copies, mean, tmp_path):
    np.testing.assert_array_equal(saved(copies, dtype, tmp_path), np.array(mean, dtype), strict=True)


def normalizer():
    net = nn.BatchNorm(in_channels=1, epsilon=0)
    net.initialize(ctx=CONTEXTS)
    for array, mean in zip(net.running_mean.list_data(), [1, 2, 6], strict=True):
        array[:] = mean
    return net


def test_a_pure_function_and_stablehlo_have_the_mean(tmp_path):
    net = normalizer()
    assert mx.functional(net)[2]["running_mean"].tolist() == [3]
    net.export_hlo(tmp_path / "net", nd.zeros((1, 1)))
    model = jax.export.deserialize(bytearray((tmp_path / "net.jaxexport").read_bytes()))
    assert_close(model.call(np.zeros((1, 1), "float32")), np.array([[-3]]))


def test_a_checkpoint_has_the_mean(tmp_path):
    net = normalizer()
    step = gluon.Trainer(net.collect_params(), "sgd").compile(net)
    step.save_checkpoint(tmp_path, 1)
    step.load_checkpoint(tmp_path)
    assert [each.asscalar() for each in net.running_mean.list_data()] == [3, 3, 3]
