import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd, sym
from gluonjax._cli import main
from tests.formats import FIXTURES
from tests.support import assert_close

GRAPH, PARAMS = FIXTURES / "v1-conv-symbol.json", FIXTURES / "v1-conv-0000.params"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


@pytest.mark.parametrize("files", [[GRAPH], [GRAPH, PARAMS]])
def test_inspect_counts_parameters_and_flops(run, files):
    status, out, _ = run("inspect", *files, "--shape", "data=1,1,5,5")
    assert status == 0
    assert re.search(rf"conv0_fwd +Convolution +\(1, 2, 4, 4\) +10 +{2 * 32 * 4}\n", out)
    assert f"Parameters: {10 + 8 + 27}, of which 4 are states" in out
    assert f"convolutions: {2 * 32 * 4 + 2 * 3 * 8}\n" in out


def test_inspect_counts_every_step_of_a_recurrent_layer(run):
    out = run("inspect", FIXTURES / "v1-lstm-symbol.json", "--shape", "data=5,1")[1]
    per_step = 2 * sum(2 * 8 * (features + 2) for features in (3, 4))
    assert re.search(rf" RNN .* {5 * per_step:,}\n", out)


def test_inspect_without_shapes_says_what_to_add(run):
    status, out, _ = run("inspect", GRAPH, PARAMS)
    assert (status, "Parameters: 45" in out, "add --shape data=" in out) == (0, True, True)


def test_inspect_lists_every_unsupported_operator(run, tmp_path):
    document = json.loads(GRAPH.read_text())
    for at, name in ((3, "Alpha"), (9, "Beta"), (10, "Alpha")):
        document["nodes"][at]["op"] = name
    (tmp_path / "odd.json").write_text(json.dumps(document))
    status, out, err = run("inspect", "odd.json")
    assert (status, out.split()[-4:]) == (1, ["Alpha", "2", "Beta", "1"])
    assert "odd.json" in err


def test_export_of_a_checkpoint_needs_no_label(run, tmp_path):
    graph = sym.SoftmaxOutput(sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc"), name="softmax")
    mx.model.save_checkpoint("m", 0, graph, {"fc_weight": nd.array([[0], [1]]), "fc_bias": nd.zeros(2)}, {})
    status, out, _ = run("export", "m-symbol.json", "m-0000.params", "--shape", "data=b,1", "-o", "out")
    assert (status, out) == (0, "out.mlir\nout.jaxexport\n")
    model = jax.export.deserialize(bytearray((tmp_path / "out.jaxexport").read_bytes()))
    odds = np.array([[1], [3], [4]], "float32")
    assert_close(model.call(np.log(odds)), np.hstack([1 / (1 + odds), odds / (1 + odds)]))


@pytest.mark.parametrize("command", [["inspect"], ["export", "-o", "out"]])
@pytest.mark.parametrize(
    ("files", "shape", "cause"),
    [
        ([PARAMS, GRAPH], "data=1,1,5,5", r"0000\.params.*symbol file comes first"),
        (["absent.json", PARAMS], "data=1,1,5,5", r"absent\.json.*No such file"),
        ([GRAPH, FIXTURES / "v1-lstm-0000.params"], "data=1,1,5,5", r"conv0_weight.*missing in.*v1-lstm"),
        ([GRAPH, PARAMS], "image=1,1,5,5", r"symbol\.json.*no input 'image'"),
        ([GRAPH, PARAMS], "data=1,3,5,5", r"symbol\.json.*Convolution"),
    ],
)
def test_bad_input_gets_one_message_and_status_1(run, tmp_path, command, files, shape, cause):
    status, out, err = run(*command, *files, "--shape", shape)
    assert (status, out, list(tmp_path.iterdir())) == (1, "", [])
    assert re.match(f"gluonjax: error: .*{cause}", err)
    assert ".py" not in err


def test_a_misspelled_shape_is_a_usage_error(run):
    status, _, err = run("inspect", GRAPH, "--shape", "1,1,5,5")
    assert (status, "data=1,3,224,224" in err) == (2, True)


def test_inspect_lists_every_custom_operator(run):
    nodes = [{"op": "null", "name": "data", "inputs": []}]
    for at, kind in enumerate(["first_kind", "second_kind"]):
        nodes.append({"op": "Custom", "name": f"n{at}", "attrs": {"op_type": kind}, "inputs": [[at, 0, 0]]})
    Path("custom.json").write_text(json.dumps({"nodes": nodes, "heads": [[2, 0, 0]]}))
    status, out, _ = run("inspect", "custom.json")
    assert (status, out.split()[3:]) == (1, ["first_kind", "1", "second_kind", "1"])
