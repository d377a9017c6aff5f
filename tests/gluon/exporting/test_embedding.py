import tracemalloc
from pathlib import Path

import jax
import numpy as np
import pytest
from jax.extend.mlir import ir
from jax.interpreters import mlir

from gluonjax import MXNetError, gluon, nd
from gluonjax.gluon import nn
from gluonjax.gluon._exporting import embedding
from tests.support import assert_close, rand


class Rearranging(gluon.HybridBlock):
    """Does to its weights what a compiler could fold, if it took a stand-in for the real constant."""

    def __init__(self, dtype):
        super().__init__()
        self.first, self.second, self.unused = (
            self.params.get(name, shape=(20, 20), dtype=dtype) for name in ("first", "second", "unused")
        )

    def hybrid_forward(self, F, x, first, second, unused):
        first = first.astype("float32")
        moved = [first, F.flip(second, 0), second.T, F.reshape(F.reshape(second, (4, 100)).T, (20, 20))]
        return [x * each.astype("float32") for each in moved]


def loaded(path):
    return jax.export.deserialize(bytearray(Path(path).read_bytes()))


def constants_in(module):
    found = []

    def note(operation):
        if operation.name == "stablehlo.constant":
            found.append(str(operation.attributes["value"]))
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    return found


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16", "int32", "int8"])
def test_both_files_hold_the_weights(dtype, rng, tmp_path):
    net, x = Rearranging(dtype), rand(rng, 20, 20)
    net.initialize("zeros")
    first, second = rng.randint(-100, 100, (2, 20, 20))
    net.first.set_data(nd.array(first, dtype=dtype))
    net.second.set_data(nd.array(second.T.copy(), dtype=dtype).T)
    text, for_jax = net.export_hlo(tmp_path / "m", x)
    moved = [first, second[::-1], second.T, second.reshape(4, 100).T.reshape(20, 20)]
    with jax.enable_x64(dtype == "float64"):
        assert_close(loaded(for_jax).call(x.asnumpy()), [x.asnumpy() * each for each in moved])
    with mlir.make_ir_context():
        in_text = constants_in(ir.Module.parse(Path(text).read_text()))
        assert in_text == constants_in(loaded(for_jax).mlir_module(serialized=False))


def test_python_holds_no_copy_of_a_weight(tmp_path):
    net, x = nn.Dense(2048, in_units=4096), nd.ones((1, 4096))
    net.initialize()
    expected = net(x).asnumpy()
    tracemalloc.start()
    try:
        _, for_jax = net.export_hlo(tmp_path / "m", x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2048 * 4096 * 4 / 2
    assert_close(loaded(for_jax).call(np.ones((1, 4096), "float32")), expected, atol=1e-4)


def test_a_module_too_large_for_its_file_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(embedding, "_LARGEST_FLATBUFFER", 10_000)
    net = nn.Dense(100, in_units=100)
    net.initialize()
    with pytest.raises(MXNetError, match=r"up to 2 GiB.*external_weights=True"):
        net.export_hlo(tmp_path / "m", nd.ones((1, 100)))
    assert not list(tmp_path.iterdir())
