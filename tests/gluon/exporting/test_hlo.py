import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from gluonjax import MXNetError, functional, gluon, nd
from gluonjax.gluon import nn
from tests.interchange import models
from tests.support import assert_close, rand

CONSUMER = """
import pathlib, sys
import jax, numpy as np
for path in pathlib.Path().glob("*.jaxexport"):
    model = jax.export.deserialize(bytearray(path.read_bytes()))
    for batch in (1, 5):
        np.save(f"{path.stem}-{batch}-out.npy", model.call(np.load(f"{path.stem}-{batch}.npy")))
print("gluonjax" in sys.modules)
"""


def exported(net, folder, *inputs, **options):
    return jax.export.deserialize(
        bytearray(Path(net.export_hlo(folder / "m", *inputs, **options)[1]).read_bytes())
    )


def test_runs_at_two_batch_sizes_in_a_process_without_gluonjax(tmp_path):
    expected = {}
    for build in models.SHARED:
        net, sample = models.ready(build)
        platforms = ["cuda", "cpu", "tpu"]
        net.export_hlo(
            tmp_path / build.__name__, nd.array(sample(2)), dynamic_batch=True, platforms=platforms
        )
        for batch in (1, 5):
            np.save(tmp_path / f"{build.__name__}-{batch}.npy", sample(batch))
            expected[f"{build.__name__}-{batch}-out.npy"] = net(nd.array(sample(batch)))
    done = subprocess.run([sys.executable, "-c", CONSUMER], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "False\n", done.stderr
    assert_close([np.load(tmp_path / name) for name in expected], list(expected.values()))


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_lowers_for_an_absent_device_at_full_precision(platform, tmp_path):
    net, sample = models.ready(models.conv)
    assert exported(net, tmp_path, nd.array(sample(2)), platforms=platform).platforms == (platform,)
    text = (tmp_path / "m.mlir").read_text()
    assert "stablehlo.convolution" in text
    assert "HIGHEST" in text
    assert "custom_call" not in text


def test_the_batch_may_be_another_axis_and_absent_from_an_input(rng, tmp_path):
    class Scaled(gluon.Block):
        def __init__(self):
            super().__init__()
            self.layer = gluon.rnn.GRU(2)

        def forward(self, x, scale):
            return {"y": self.layer(x) * scale / x.shape[0]}

    net, scale, x = Scaled(), rand(rng, 2), rand(rng, 4, 7, 3)
    net.initialize()
    model = exported(net, tmp_path, rand(rng, 4, 2, 3), scale, dynamic_batch=[1, None])
    assert_close(model.call(x.asnumpy(), scale.asnumpy())["y"], net(x, scale)["y"])


@pytest.mark.parametrize(
    "function",
    [
        lambda F, x: x / x.shape[0] + x.size,
        lambda F, x: x.reshape((x.shape[0] * 3, 1)) + F.ones((3 * x.shape[0], 2)),
        lambda F, x: F.concat(x, x, dim=0)[: x.shape[0] + 1] if x.shape[0] > 0 and x.shape[1] == 3 else x,
        lambda F, x: x[0] * (2 if isinstance(x.shape[0], int) and x.shape == (x * 2).shape else 3),
    ],
)
def test_an_open_size_takes_part_in_arithmetic(function, tmp_path, rng):
    model = exported(nn.HybridLambda(function), tmp_path, nd.ones((2, 3)), dynamic_batch=True)
    for x in (rand(rng, 1, 3), rand(rng, 20, 3)):
        assert_close(model.call(x.asnumpy()), function(nd, x))


def _writes_through_a_view(F, x):
    y = x * 1
    row = y[-1]
    row += 1
    return y


@pytest.mark.parametrize(
    "function",
    [
        lambda F, x: x[-16:] if x.shape[0] > 16 else x,
        lambda F, x: x * 2 if x.shape[0] in (7, 9) else x,
        lambda F, x: x * x.shape[0] ** 0.5,
        _writes_through_a_view,
        lambda F, x: x * 2 if x.shape[0] == 1 else x * 3,
        lambda F, x: F.sum(x) + nd.array([len(x)]),
    ],
)
def test_a_graph_that_depends_on_the_batch_size_is_refused(function, tmp_path):
    with pytest.raises(MXNetError, match=r"dynamic batch.*reads a shape"):
        nn.HybridLambda(function).export_hlo(tmp_path / "m", nd.ones((2, 3)), dynamic_batch=True)
    assert not list(tmp_path.iterdir())


def test_squeezing_every_axis_needs_fixed_sizes(tmp_path):
    with pytest.raises(MXNetError, match=r"dynamic batch.*inconclusive"):
        nn.HybridLambda("squeeze").export_hlo(tmp_path / "m", nd.ones((2, 1)), dynamic_batch=True)


@pytest.mark.parametrize("in_a_dict", [False, True])
def test_a_write_to_an_input_is_returned_or_refused(in_a_dict, tmp_path):
    def decode(F, cache, key, returns):
        if in_a_dict:
            cache["keys"] = cache["keys"] + key
        else:
            cache["keys"][:, 1:2] = key
        return [cache["keys"].sum(axis=1), *[cache] * returns]

    net, inputs = nn.HybridLambda(decode), ({"keys": nd.zeros((1, 2))}, nd.ones((1, 1)))
    if in_a_dict:
        with pytest.raises(MXNetError, match=r"[Rr]eturn"):
            exported(net, tmp_path, *inputs, False)
    else:
        model = exported(net, tmp_path, *inputs, False)
        (total,), keys = model.call(np.zeros((1, 2), "f"), np.ones((1, 1), "f"))
        assert (total.tolist(), keys.tolist()) == ([1], [[0, 1]])
    apply, params, state = functional(net)
    with pytest.raises(MXNetError, match=r"[Rr]eturn"):
        apply(params, state, *inputs, False)
    _, cache = exported(net, tmp_path, *inputs, True).call(np.zeros((1, 2), "f"), np.ones((1, 1), "f"))
    assert (
        cache["keys"].tolist()
        == apply(params, state, *inputs, True)[0][1]["keys"].tolist()
        == [[in_a_dict, 1]]
    )


def test_the_files_name_no_source_file(tmp_path):
    net, sample = models.ready(models.lstm)
    limit = jax.config.jax_traceback_in_locations_limit
    for name in net.export_hlo(tmp_path / "m", nd.array(sample(2)), dynamic_batch=True):
        assert b".py" not in Path(name).read_bytes()
    assert jax.config.jax_traceback_in_locations_limit == limit


def test_a_random_model_takes_a_seed(tmp_path):
    net = nn.HybridLambda(lambda F, x: F.Dropout(x, p=0.5, mode="always"))
    model = exported(net, tmp_path, nd.ones(64))
    seeds = np.array([[0, 1], [0, 1], [0, 2]], "uint32")
    first, same, other = (model.call(np.ones(64, "float32"), seed).tolist() for seed in seeds)
    assert first == same != other


def test_float64_stays_float64(tmp_path):
    model = exported(nn.HybridLambda(lambda F, x: x + 1e-12), tmp_path, nd.ones(1, dtype="float64"))
    with jax.enable_x64(True):
        assert model.call(np.ones(1)).tolist() == [1 + 1e-12]
