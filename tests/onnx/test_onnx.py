import re
import sys
import warnings

import numpy as np
import pytest

import gluonjax as mx
import tests.ops.samples  # noqa: F401 (it fills ROWS)
from gluonjax import gluon, nd, sym
from gluonjax._cli import main
from gluonjax._onnx import model
from gluonjax.gluon import nn
from tests.onnx import models
from tests.onnx.running import arrays_in, assert_exports_agree, in_runtime, kinds_in
from tests.ops.rows import ROWS, listed
from tests.support import assert_close

REFUSED = re.compile(
    r".*(random|sample_|shuffle|fft|sgld|boolean_mask).*|gamma|gammaln|erfinv|Dropout|_linalg_.*"
)
NOT_IN_THE_RUNTIME = re.compile(r"(Convolution|Deconvolution)\(.*float64|.*bfloat16")


@pytest.mark.parametrize("build", models.SMALL)
def test_a_model_agrees_at_other_sizes(build, tmp_path):
    assert_exports_agree(*build(), tmp_path)


@pytest.mark.parametrize("part", range(4))
def test_every_operator_agrees_or_is_refused_by_name(part, tmp_path):
    for row in ROWS[part::4]:
        if row.rejected or row.train or not row.inputs or NOT_IN_THE_RUNTIME.match(str(row)):
            continue
        net, inputs = models.Traced(lambda *arrays, row=row: listed(row.call(nd, *arrays))), row.arrays()
        arrays = [nd.array(each, dtype=each.dtype) for each in inputs]
        try:
            with warnings.catch_warnings(action="ignore"):
                path = net.export_onnx(tmp_path / "row", *arrays)
        except mx.MXNetError as error:
            assert REFUSED.fullmatch(row.op) and mx._ops.lookup(row.op).name in str(error), (str(row), error)
            continue
        for found, wanted in zip(in_runtime(path, *inputs), arrays_in(net(*arrays)), strict=False):
            allowed = 2e-3 if wanted.dtype == "float16" else 2e-5
            np.testing.assert_allclose(found, wanted, allowed, allowed, err_msg=str(row), strict=True)


def test_the_big_layers_are_onnxs_own(tmp_path):
    found = []
    for build in (models.convolutional, models.recurrent, models.gru):
        net, sample, _ = build()
        found += kinds_in(net.export_onnx(tmp_path / "net", *sample(2, 3)))
    wanted = "Conv ConvTranspose BatchNormalization PRelu MaxPool AveragePool GlobalAveragePool Gemm LSTM GRU"
    assert set(wanted.split()) <= set(found) and "Loop" not in found


def test_large_weights_go_into_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr(model, "EXTERNAL_FROM", 10_000)
    x = models.floats(2, 50)
    net = models.ready(gluon.nn.Dense(51), x)
    path = net.export_onnx(tmp_path / "net.onnx", x)
    assert (tmp_path / "net.onnx").stat().st_size < 2000 < (tmp_path / "net.onnx.data").stat().st_size
    assert_close(in_runtime(path, x), [net(x)])


@pytest.mark.parametrize(
    ("function", "shapes", "problem"),
    [
        (lambda x: nd.linalg.potrf(x), None, "operator _linalg_potrf"),
        (lambda x: x if x.shape[0] > 4 else -x, ["b, 2"], r"(?s)whether b > 4.*x if x.shape\[0\] > 4"),
        (lambda x: x, ["b, 3"], "write 2"),
        (lambda x: x, ["b"], "a size for each axis"),
        (lambda x: x, ["b, 2", "b"], "a shape for each of 1 arrays"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(function, shapes, problem, tmp_path):
    with pytest.raises((mx.MXNetError, ValueError), match=problem):
        models.Traced(function).export_onnx(tmp_path / "net", nd.eye(2), input_shapes=shapes)
    assert not list(tmp_path.iterdir())


def test_without_the_package_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(mx.MXNetError, match=r"gluonjax\[onnx\]"):
        nn.Flatten().export_onnx(tmp_path / "net", nd.ones((1, 2)))


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


LABEL = sym.var("label")
HEADS = {
    "softmax": (lambda x: sym.SoftmaxOutput(x), lambda x: softmax(x, 1)),
    "reshaped label": (lambda x: sym.SoftmaxOutput(x, LABEL.reshape((-1,))), lambda x: softmax(x, 1)),
    "anchors": (
        lambda x: sym.SoftmaxOutput(x.reshape((0, 2, -1)), multi_output=True),
        lambda x: softmax(x.reshape(-1, 2, 3), 1),
    ),
    "logistic": (lambda x: sym.LogisticRegressionOutput(x), lambda x: 1 / (1 + np.exp(-x))),
    "svm": (lambda x: sym.SVMOutput(x), lambda x: x),
    "own loss": (lambda x: sym.MakeLoss(sym.square(sym.tanh(x) - LABEL)), np.tanh),
    "beside a loss": (
        lambda x: sym.Group([sym.MakeLoss(sym.softmax_cross_entropy(x)), sym.BlockGrad(x * 2)]),
        lambda x: x * 2,
    ),
}


@pytest.mark.parametrize("name", HEADS)
def test_a_graph_for_training_exports_without_its_labels(name, tmp_path, capsys):
    (head, predict), x, weight = HEADS[name], models.floats(3, 4), models.floats(6, 4)
    graph = head(sym.FullyConnected(sym.var("data"), num_hidden=6, no_bias=True, name="fc"))
    mx.model.save_checkpoint(str(tmp_path / "net"), 0, graph, {"fc_weight": weight}, {})
    files = [str(tmp_path / each) for each in ("net-symbol.json", "net-0000.params")]
    assert (
        main(["export", *files, "--shape", "data=b,4", "--format", "onnx", "-o", str(tmp_path / "out")]) == 0
    )
    assert (
        float(re.search(r"largest difference in ONNX Runtime is (\S+),", capsys.readouterr().out)[1]) < 1e-5
    )
    dynamic = {"dynamic": True, "dynamic_input_shapes": [(None, 4)]}
    other = mx.contrib.onnx.export_model(
        *files, [(1, 4)], np.float32, str(tmp_path / "other.onnx"), **dynamic
    )
    for path in (str(tmp_path / "out.onnx"), other):
        assert_close(in_runtime(path, x), [predict(x.asnumpy() @ weight.asnumpy().T)])
    assert mx.onnx.get_model_metadata(other)["input_tensor_data"] == [("data", (0, 4))]


def test_maps_of_open_height_and_width_are_resized_and_pooled(tmp_path):
    def resized(x):
        resize, pooled = nd.contrib.BilinearResize2D, nd.contrib.AdaptiveAvgPooling2D(x, (3, 1))
        return [
            pooled,
            resize(pooled, x, mode="like"),
            resize(x, height=5, width=1, align_corners=False),
            resize(x, scale_height=2, scale_width=0.5, align_corners=False),
            resize(x, mode="to_odd_up"),
        ]

    def sample(b, t):
        return [models.floats(b, 2, t + 3, 2 * t + 2)]

    assert_exports_agree(models.Traced(resized), sample, ["b, 2, h, w"], tmp_path)


def test_a_layer_that_onnx_lacks_in_bfloat16_is_refused(tmp_path):
    x = nd.ones((1, 2, 3), dtype="bfloat16")
    net = gluon.nn.Conv1D(2, 1, in_channels=2)
    net.cast("bfloat16")
    net.initialize()
    with pytest.raises(mx.MXNetError, match=r"Conv in bfloat16.*cast to float32"):
        net.export_onnx(tmp_path / "net", x)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scale", [2, 3])
def test_bilinear_upsampling_follows_a_window_over_open_sizes(scale, tmp_path):
    weight = models.floats(2, 1, *[2 * scale - scale % 2] * 2)

    def enlarged(x):
        smaller = nd.Pooling(x, (3, 3))
        return nd.UpSampling(smaller, weight, scale=scale, sample_type="bilinear", num_filter=2)

    def sample(b, t):
        return [models.floats(b, 2, t + 4, t + 5)]

    assert_exports_agree(models.Traced(enlarged), sample, ["b, 2, h, w"], tmp_path)


def test_the_command_opens_a_size_and_its_multiple(tmp_path):
    total = sym.repeat(sym.var("short"), repeats=2, axis=1) + sym.var("long")
    graph = sym.broadcast_mul(total, sym.var("gain", shape=(1, 1)))
    mx.model.save_checkpoint(str(tmp_path / "net"), 0, graph, {"gain": nd.array([[3]])}, {})
    files = [str(tmp_path / each) for each in ("net-symbol.json", "net-0000.params")]
    path, short, long = str(tmp_path / "out.onnx"), models.floats(1, 3), models.floats(1, 6)
    assert main(["export", *files, "--shape", "short=b,t", "--shape", "long=b,2*t", "-o", path]) == 0
    assert_close(in_runtime(path, short, long), [3 * (short.asnumpy().repeat(2, 1) + long.asnumpy())])
