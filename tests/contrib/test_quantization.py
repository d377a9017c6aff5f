"""8-bit models that MXNet made give its numbers, and those made here are the same models."""

import json

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd, sym
from gluonjax.contrib import quantization
from tests.contrib.quantizing import FIXTURES, WAYS, model, predicted, quantized
from tests.support import assert_close, stack


def assert_within(share, actual, expected):
    assert_close(actual, expected, rtol=0, atol=share * np.abs(expected).max())


def operators(graph):
    """A quantizer is named after its input, and MXNet has two spellings for that."""
    nodes = json.loads(graph.tojson())["nodes"]
    return sorted((node["name"].replace("_0_quantize", "_output_quantize"), node["op"]) for node in nodes)


def ranges(graph):
    attrs = graph.attr_dict()
    return {name: float(each["max_calib_range"]) for name, each in attrs.items() if "max_calib_range" in each}


def with_ranges_of(source, graph):
    text = graph.tojson()
    for name, limit in ranges(graph).items():
        text = text.replace(repr(limit), repr(ranges(source)[name]))
    return sym.load_json(text)


@pytest.mark.parametrize("way", WAYS)
def test_mxnets_model_gives_its_numbers_and_is_made_here_too(way):
    graph, *params = mx.model.load_checkpoint(FIXTURES / way, 0)
    expected, made = np.load(FIXTURES / f"{way}.npy"), quantized(**WAYS[way])
    assert operators(made[0]) == operators(graph)
    # One step of the 255 is 0.4%, and a tie in rounding can go either way.
    assert_within(0.004, predicted(sym.load_json(graph.tojson()), *params), expected)
    if way == "entropy":
        # Neighbouring ranges lose the same to within rounding, so MXNet's own choice among them is chance.
        assert ranges(made[0]) == pytest.approx(ranges(graph), rel=0.005)
        made = with_ranges_of(graph, made[0]), *made[1:]
    assert_within(0.004, predicted(*made), expected)


@pytest.mark.each_engine
def test_a_model_of_separate_8_bit_operators_is_near_the_float_one():
    made = quantized(quantization.quantize_model, calib_mode="naive")
    assert {"_contrib_quantized_conv", "_contrib_quantized_batch_norm"} <= {
        op for _, op in operators(made[0])
    }
    assert_within(0.05, predicted(*made), predicted(*model()[:3]))


def test_a_fused_sum_with_a_signed_term_uses_its_whole_range():
    assert_within(0.05, predicted(*quantized(signed_sum=True, **WAYS["naive"])), predicted(*model(True)[:3]))


def test_fusing_alone_changes_no_result():
    graph, args, aux, _ = model()
    assert_close(
        predicted(graph.get_backend_symbol("MKLDNN_QUANTIZE"), args, aux), predicted(graph, args, aux)
    )


def test_a_block_is_quantized_from_a_loader_with_labels(tmp_path):
    net, x = stack(gluon.nn.Conv2D(2, 3, activation="relu"), gluon.nn.Dense(2, prefix="kept_")), model()[3]
    net.initialize(mx.init.Normal(1))
    loader = gluon.data.DataLoader(gluon.data.ArrayDataset(x, nd.zeros(8)), 4)
    narrow = quantization.quantize_net(
        net, calib_data=loader, calib_mode="naive", exclude_layers_match=["kept_"]
    )
    graph, params = narrow.export(tmp_path / "net")
    assert [name for name, _ in operators(sym.load(graph)) if "quantized" in name] == [
        "quantized_sg_mkldnn_conv_act_0"
    ]
    assert_within(0.05, gluon.SymbolBlock.imports(graph, "data", params)(x), net(x).asnumpy())


def test_calibration_needs_data():
    with pytest.raises(ValueError, match="needs calib_data"):
        quantization.quantize_model(*model()[:3], calib_mode="naive")


def test_a_fused_sum_has_the_layer_as_its_first_term_as_mxnet_needs():
    x = sym.var("data")
    graph = sym.elemwise_add(x, sym.Convolution(x, kernel=(1, 1), num_filter=1))
    inner = json.loads(graph.get_backend_symbol("MKLDNN_QUANTIZE").tojson())["nodes"][-1]["subgraphs"][0][
        "nodes"
    ]
    assert [inner[at]["op"] for at, *_ in inner[-1]["inputs"]] == ["Convolution", "null"]
