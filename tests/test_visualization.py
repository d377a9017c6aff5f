"""`mx.viz`. The expected tables and edges were recorded from MXNet 1.9.1."""

import re
import sys
from pathlib import Path

import graphviz
import pytest

import gluonjax as mx
from gluonjax import sym

SUMMARY = """\
Layer (type)        Output Shape   Param #   Previous Layer
data(null)          3x9x9          0
conv(Convolution)   4x4x4          112       data
bn(BatchNorm)       4x4x4          8         conv
act(Activation)     4x4x4          0         bn
conv2(Convolution)  4x4x4          8         act
add(elemwise_add)   4x4x4          0         act
                                             conv2
pool(Pooling)       4x3x3          0         add
sp(SliceChannel)                   0         pool
cat(Concat)         4x3x3          0         sp
                                             sp
fl(Flatten)         36             0         cat
fc_with_a_very_long_5              185       fl
softmax(SoftmaxOutpu5              0         fc_with_a_very_
Total params: 313"""
SHAPE = {"data": (2, 3, 9, 9)}


@pytest.fixture
def net():
    conv = sym.Convolution(sym.var("data"), kernel=(3, 3), stride=(2, 2), num_filter=4, name="conv")
    act = sym.Activation(sym.BatchNorm(conv, name="bn"), act_type="relu", name="act")
    side = sym.Convolution(act, kernel=(1, 1), num_filter=4, num_group=2, no_bias=True, name="conv2")
    pool = sym.Pooling(sym.elemwise_add(act, side, name="add"), kernel=(2, 2), pool_type="max", name="pool")
    flat = sym.Flatten(sym.concat(*sym.split(pool, 2, name="sp"), name="cat"), name="fl")
    return sym.SoftmaxOutput(
        sym.FullyConnected(flat, num_hidden=5, name="fc_with_a_very_long_name"), name="softmax"
    )


def test_the_summary_is_mxnets(net, capsys):
    mx.visualization.print_summary(net, SHAPE, line_length=60, positions=[20, 35, 45, 60])
    lines = capsys.readouterr().out.splitlines()
    assert [line.rstrip() for line in lines if line[0] not in "_="] == SUMMARY.splitlines()
    assert (lines[0], lines[2], lines[4], lines[-3]) == ("_" * 60, "=" * 60, "_" * 60, "=" * 60)
    mx.viz.print_summary(net)
    printed = capsys.readouterr().out
    assert "Total params: 9\n" in printed and printed.splitlines()[1].index("Output Shape") == 52


@pytest.mark.parametrize("function", [mx.viz.print_summary, mx.viz.plot_network])
def test_bad_arguments(net, function):
    with pytest.raises(ValueError, match="Input shape is incomplete"):
        function(net, shape={})
    with pytest.raises(TypeError, match=r"sym\.var"):
        function(mx.gluon.nn.Dense(1))


def test_the_plot_has_mxnets_labels(net, tmp_path):
    graph = mx.viz.plot_network(net, "t", "png", SHAPE, {"data": "float32"}, {"shape": "oval"})
    assert isinstance(graph, graphviz.Digraph) and (graph.name, graph.format) == ("t", "png")
    for part in (
        r'"conv" [label="Convolution\n3x3/2x2, 4" shape="oval"',
        r'"pool" [label="Pooling\nmax, 2x2/1"',
        '"conv" -> "data" [label="3x9x9(float32)"',
        '"cat" -> "sp" [label="2x3x3(float32)"',
        '"softmax" -> "softmax_label" [label="(float32)"',
    ):
        assert part in graph.source
    assert "conv_weight" not in graph.source
    assert '"conv" -> "conv_weight"' in mx.viz.plot_network(net, hide_weights=False).source
    assert Path(graph.save(directory=tmp_path)).read_text() == graph.source


@pytest.mark.parametrize("missing", ["program", "package"])
def test_without_graphviz_there_is_a_text_form(net, missing, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    if missing == "program":
        monkeypatch.setenv("PATH", "")
    else:
        monkeypatch.setitem(sys.modules, "graphviz", None)
    graph = mx.viz.plot_network(net, shape=SHAPE)
    with pytest.warns(UserWarning, match=missing):
        path = graph.render("net", view=True)
        graph.view()
    assert re.search(r"^add +elemwise_add +4x4x4 +act, conv2$", Path(path).read_text(), re.MULTILINE)
    assert capsys.readouterr().out == Path(path).read_text()
    assert Path("net").read_text() == graph.source
    assert "<svg" in graph._repr_mimebundle_()["text/html"]
