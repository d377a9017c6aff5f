import json

import numpy as np
import pytest

from gluonjax import MXNetError, nd, sym
from gluonjax._formats import symbol_json
from tests.formats import FIXTURES, RECORDED
from tests.support import assert_close

TEXT = (FIXTURES / "v1-conv-symbol.json").read_text()
DATA = {"op": "null", "name": "data", "inputs": []}


def node(op, *inputs, name="n", **attrs):
    return {"op": op, "name": name, "attrs": attrs, "inputs": [[at, 0, 0] for at in inputs]}


def graph(*nodes, version=10901):
    attrs = {} if version is None else {"mxnet_version": ["int", version]}
    return {"nodes": [DATA, *nodes], "heads": [[len(nodes), 0]], "attrs": attrs}


def load(document):
    return sym.load_json(json.dumps(document))


@pytest.mark.parametrize("name", ["v1-conv", "v1-lstm", "gluonjax"])
def test_writes_the_graph_that_was_read(name):
    original = json.loads((FIXTURES / f"{name}-symbol.json").read_text())
    written = json.loads(sym.load(FIXTURES / f"{name}-symbol.json").tojson())
    for key in ("arg_nodes", "heads", "attrs"):
        assert written[key] == original[key]
    for ours, theirs in zip(written["nodes"], original["nodes"], strict=True):
        assert (ours["op"], ours["name"]) == (theirs["op"], theirs["name"])
        assert [edge[:2] for edge in ours["inputs"]] == [edge[:2] for edge in theirs["inputs"]]
        assert ours.get("attrs", {}).keys() == theirs.get("attrs", {}).keys()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_that_was_saved_again_loads_the_same(encoding, tmp_path):
    reordered = json.dumps(json.loads(TEXT), sort_keys=True, indent="\t").replace("\n", "\r\n")
    (tmp_path / "a.json").write_bytes(reordered.encode(encoding))
    assert sym.load(tmp_path / "a.json").tojson() == sym.load_json(TEXT).tojson()


def test_spellings_of_old_releases():
    weight = {"op": "null", "name": "w", "param": {}, "inputs": []}
    conv = {"op": "Convolution_v1", "name": "c", "inputs": [[0, 0], [1, 0]]}
    conv["param"] = {"kernel": "(1L,1L)", "num_filter": "1", "no_bias": "1", "cudnn_tune": "off"}
    conv["attr"] = {"weight_lr_mult": "0.5", "mood": "calm"}
    loaded = load(graph(weight, conv, node("argmax", 2, axis="-1"), version=None))
    assert loaded.attr_dict()["w"] == {"__lr_mult__": "0.5", "lr_mult": "0.5"}
    assert loaded.get_children().attr("mood") == "calm"
    assert_close(loaded.eval(data=nd.array([[[[1, 2], [9, 3]]]]), w=nd.ones((1, 1, 1, 1))), [np.array([2])])


def test_nodes_may_come_before_their_inputs():
    document = graph(node("negative", 2), node("square", 0)) | {"heads": [[1, 0]]}
    assert_close(load(document).eval(data=nd.array([3])), [np.array([-9])])


def _nested(depth):
    return graph(node("_foreach", 0) | ({"subgraphs": [_nested(depth - 1)]} if depth else {}))


BAD_GRAPHS = {
    "cycle: a -> b -> a": graph(node("exp", 2, name="a"), node("exp", 1, name="b")),
    "not supported: Alpha, Beta, _index": graph(node("Beta", 0), node("Alpha", 1), node("_index", 2)),
    "refers to node 7": graph(node("exp", 7)),
    "output 1 of variable 'data'": graph() | {"heads": [[0, 1]]},
    "takes 3 input": graph(node("FullyConnected", 0, num_hidden="2")),
    "num_hidden='2\\*2' is invalid": graph(node("FullyConnected", 0, 0, 0, num_hidden="2*2")),
    "no attribute 'colour'": graph(node("sum", 0, colour="red")),
    "no attribute 'training'": graph(node("Dropout", 0, training="True")),
    "limit is 4,000,000": graph(node("SliceChannel", 0, num_outputs=str(10**12))),
    "limit is 10,000": graph(node("RNN", 0, 0, 0, mode="gru", state_size="1", num_layers=str(10**11))),
    "limit is 32": graph(node("null", __shape__=str((1,) * 33))),
    "deeper than the limit": _nested(40),
    "needs 'nodes'": {"model_type": "bert"},
}


@pytest.mark.parametrize("cause", BAD_GRAPHS)
def test_a_bad_graph_is_named_with_the_cause(cause, tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(BAD_GRAPHS[cause]))
    with pytest.raises(MXNetError, match=rf"bad\.json.*{cause}"):
        sym.load(tmp_path / "bad.json")


def test_text_that_is_no_graph(monkeypatch):
    with pytest.raises(MXNetError, match=r"truncated or damaged.*line \d+"):
        sym.load_json(TEXT[:500])
    with pytest.raises(MXNetError, match="nests too deeply"):
        sym.load_json('{"nodes": ' + "[" * 1_000_000)
    with pytest.raises(MXNetError, match=r"v1-conv\.params.*symbol file comes first"):
        sym.load(FIXTURES / "v1-conv.params")
    monkeypatch.setattr(symbol_json, "MAX_NODES", 10)
    with pytest.raises(MXNetError, match="more nodes than the limit"):
        sym.load_json(TEXT)


@pytest.mark.long
def test_a_chain_of_100_000_nodes_loads_and_saves():
    loaded = load(graph(*(node("exp", at, name=f"n{at}") for at in range(100_000))))
    assert loaded.tojson().count('"exp"') == 100_000


@pytest.mark.parametrize("case", RECORDED["operators"], ids=lambda case: case["graph"]["nodes"][-1]["name"])
def test_old_operators_give_mxnets_values_and_gradients(case):
    def ramp(shape):
        return nd.array(np.arange(np.prod(shape)).reshape(shape) % 7 - 2)

    loaded, shapes = load(case["graph"]), case["shapes"]
    assert json.loads(loaded.tojson())["nodes"][-1]["attrs"] == case["graph"]["nodes"][-1]["attrs"]
    executor = loaded.bind(None, list(map(ramp, shapes)), list(map(nd.zeros, shapes)))
    (output,) = executor.forward(is_train=True)
    executor.backward(ramp(output.shape))
    assert_close([output, *executor.grad_arrays], list(map(np.array, case["results"])))


@pytest.mark.parametrize(("narrow", "dtype"), [(False, np.float32), (True, np.float16)])
def test_multicast_chooses_one_dtype(narrow, dtype):
    results = nd.amp_multicast(nd.ones(1, dtype="float16"), nd.ones(2), num_outputs=2, cast_narrow=narrow)
    assert [each.dtype for each in results] == [dtype, dtype]


def test_an_operator_without_attributes_may_carry_any():
    nodes = [
        {"op": "null", "name": "x", "inputs": []},
        {"op": "relu", "name": "y", "attrs": {"stage": "2"}, "inputs": [[0, 0, 0]]},
    ]
    graph = sym.load_json(json.dumps({"nodes": nodes, "heads": [[1, 0, 0]]}))
    assert graph.eval(x=nd.array([-1, 2]))[0].asnumpy().tolist() == [0, 2]
