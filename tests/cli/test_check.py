import json
from pathlib import Path

import pytest

from tests.cli.test_models import GRAPH, run  # noqa: F401

PROGRAM = """\
import mxnet as mx, numpy as np
from mxnet import gluon as g, nd, rtc, never_existed
import mxnet.contrib.onnx.onnx2mx
from mxnet.base import py_str, check_call
layers = g.nn

class Net(g.HybridBlock):
    def hybrid_forward(self, ops, x):
        return ops.contrib.edge_id(ops.relu(x).unknown_method(), ops.never_existed)

def helper(F, nd, x=nd.contrib.edge_id):
    return F.contrib.dgl_subgraph(nd.contrib.edge_id, [mx.rtc for mx in x], np.int, np.never_existed)

front = mx.nd if layers.conv_layers._infer_weight_shape else mx.sym
front.contrib.dgl_adjacency, front.Symbol, mx.__version__.split, mx.nd.NDArray._sync_copyfrom
mx.own = mx.cpu().device_id
print(mx.own.anything, np.find_common_type, np.gradient(1), tape.gradient())
module._sync_params_from_devices(), module.get_params(), store.set_gradient_compression({})
net.bind(group2ctx={"a": mx.cpu()}), net.bind(group2ctx=None)
raise SystemExit("never run")
"""


@pytest.fixture
def check(run):  # noqa: F811
    def command(files, path="."):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        status, out, err = run("check", path)
        return status, out.splitlines(), err

    return command


def notebook(*sources):
    cells = [{"cell_type": "code", "source": each.splitlines(True)} for each in sources]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "mx.prose"}, *cells]})


@pytest.mark.parametrize("saved", [PROGRAM, "\ufeff" + PROGRAM.replace("\n", "\r\n")])
def test_names_are_followed_through_aliases_and_scopes(check, saved):
    assert check({"train.py": saved}) == (
        1,
        [
            "train.py:2: mxnet.rtc",
            "train.py:3: mxnet.contrib.onnx.onnx2mx",
            "train.py:4: mxnet.base.check_call",
            "train.py:9: F.contrib.edge_id",
            "train.py:11: mxnet.nd.contrib.edge_id",
            "train.py:12: F.contrib.dgl_subgraph",
            "train.py:14: mxnet.gluon.nn.conv_layers._infer_weight_shape",
            "train.py:15: F.contrib.dgl_adjacency",
            "train.py:15: mxnet.nd.NDArray._sync_copyfrom",
            "train.py:17: numpy.find_common_type",
            "train.py:18: method _sync_params_from_devices()",
            "train.py:18: method set_gradient_compression()",
            "train.py:19: argument group2ctx=",
            "1 file(s): 13 use(s) of what is not supported.",
        ],
        "",
    )


def test_what_is_imported_of_an_installed_package_is_read_too(check, tmp_path_factory, monkeypatch):
    (package := tmp_path_factory.mktemp("site") / "client").mkdir()
    files = {"__init__": "from . import used", "used": "import mxnet.rtc", "unused": "import mxnet.tvmop"}
    for name, text in files.items():
        (package / f"{name}.py").write_text(f"{text}\nraise SystemExit")
    monkeypatch.syspath_prepend(package.parent)
    lines = [f"{package / 'used.py'}:1: mxnet.rtc", "3 file(s): 1 use(s) of what is not supported."]
    assert check({"a.py": "import json, client"}) == (1, lines, "")


def test_a_script_for_mxnet_2_is_held_to_its_names(check):
    text = "import mxnet as mx\nmx.gluon.metric.Accuracy, mx.npx.sldwin_atten_score"
    assert check({"a.py": text})[1][:-1] == ["a.py:2: mxnet.npx.sldwin_atten_score"]


def test_a_project_that_can_run_passes(check):
    files = {
        "a.py": "try:\n  from mxnet import rtc as m\n"
        "except ImportError:\n  from mxnet import metric as m\nm.F1",
        "torch_model.py": "import torch.nn.functional as F\nF.absent\ndef f(F): F.absent",
        "latin.py": b"# coding: latin-1\nfrom .mxnet import caf\xe9\nx = x.next",
        "model-symbol.json": GRAPH.read_bytes(),
        **dict.fromkeys(["env/pyvenv.cfg", "env/a.py", ".git/a.py", "config.json"], "import mxnet.rtc"),
    }
    lines = [
        "a.py:2: mxnet.rtc, but the code handles its absence",
        "4 file(s): no use(s) of what is not supported.",
    ]
    assert check(files) == (0, lines, "")


def test_cells_share_names_and_may_hold_ipythons_own_lines(check):
    cells = [
        "%pip install x\nimport mxnet as mx",
        "%%bash\nmx.shell x",
        "%%time\nif 1:\n  !ls\n  mx.rtc",
        "x = (",
        "mx.cpu?",
    ]
    status, lines, errors = check({"a.ipynb": notebook(*cells)})
    assert (status, lines[:-1]) == (1, ["a.ipynb:cell 4:4: mxnet.rtc"])
    assert "Cannot load all of 'a.ipynb': cell 5, line 1 is not Python 3" in errors


def test_a_symbol_file_gives_the_line_of_each_node(check):
    text = GRAPH.read_text().replace('"Pooling"', '"Absent"')
    line = text[: text.index('"Absent"')].count("\n") + 1
    assert check({"net.json": text}, "net.json")[1][:-1] == [f"net.json:{line}: operator Absent"]


def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_checked(check):
    files = {"a.py": "\nprint 'old'", "b.ipynb": "{", "c-symbol.json": "[]", "d.py": "import mxnet.rtc"}
    status, lines, errors = check(files)
    assert (status, lines[0]) == (1, "d.py:1: mxnet.rtc")
    for part in ("'a.py': line 2 is not Python 3", "'b.ipynb': it is not a notebook", "'c-symbol.json'"):
        assert part in errors


def test_finding_nothing_to_check_is_an_error(check):
    assert "There are no Python files" in check({})[2]
    assert "'nowhere': No such file" in check({}, "nowhere")[2]
