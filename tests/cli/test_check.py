import json
from pathlib import Path

import pytest

from tests.cli.test_models import GRAPH, run  # noqa: F401

PROGRAM = """\
import mxnet as mx, numpy as np
from mxnet import gluon as g, nd, absent1
import mxnet.absent2.deep
from mxnet.gluon.nn import Dense, Absent3
layers = g.nn

class Net(g.HybridBlock):
    def hybrid_forward(self, ops, x):
        return ops.contrib.absent4(ops.relu(x).absent_method())

def helper(F, nd, x=nd.absent5):
    return F.absent6(nd.shadowed, [mx.shadowed for mx in x], np.not_mxnets)

front = mx.nd if layers.Absent7 else mx.sym
front.absent8, front.Symbol, mx.__version__.split, mx.nd.NDArray.absent9
mx.own = mx.cpu().device_id
print(mx.own.anything)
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
            "train.py:2: mxnet.absent1",
            "train.py:3: mxnet.absent2.deep (mxnet.absent2)",
            "train.py:4: mxnet.gluon.nn.Absent3",
            "train.py:9: F.contrib.absent4",
            "train.py:11: mxnet.nd.absent5",
            "train.py:12: F.absent6",
            "train.py:14: mxnet.gluon.nn.Absent7",
            "train.py:15: F.absent8",
            "train.py:15: mxnet.nd.NDArray.absent9",
            "1 file(s): 9 use(s) of what is not supported.",
        ],
        "",
    )


def test_an_operator_that_only_explains_its_absence_counts(check):
    lines = check({"a.py": "from mxnet import nd\nnd.contrib.quantize_v2"})[1]
    assert lines[0] == "a.py:2: mxnet.nd.contrib.quantize_v2"


def test_a_project_that_can_run_passes(check):
    files = {
        "a.py": "try:\n  from mxnet import absent as m\n"
        "except ImportError:\n  from mxnet import metric as m\nm.F1",
        "torch_model.py": "import torch.nn.functional as F\nF.absent\ndef f(F): F.absent",
        "latin.py": b"# coding: latin-1\nfrom .mxnet import caf\xe9\nx = x.next",
        "model-symbol.json": GRAPH.read_bytes(),
        **dict.fromkeys(["env/pyvenv.cfg", "env/a.py", ".git/a.py", "config.json"], "import mxnet.absent"),
    }
    lines = [
        "a.py:2: mxnet.absent, but the code handles its absence",
        "4 file(s): no use(s) of what is not supported.",
    ]
    assert check(files) == (0, lines, "")


def test_cells_share_names_and_may_hold_ipythons_own_lines(check):
    cells = [
        "%pip install x\nimport mxnet as mx",
        "%%bash\nmx.shell x",
        "%%time\nif 1:\n  !ls\n  mx.absent",
        "x = (",
        "mx.cpu?",
    ]
    status, lines, errors = check({"a.ipynb": notebook(*cells)})
    assert (status, lines[:-1]) == (1, ["a.ipynb:cell 4:4: mxnet.absent"])
    assert "Cannot load all of 'a.ipynb': cell 5, line 1 is not Python 3" in errors


def test_a_symbol_file_gives_the_line_of_each_node(check):
    text = GRAPH.read_text().replace('"Pooling"', '"Absent"')
    line = text[: text.index('"Absent"')].count("\n") + 1
    assert check({"net.json": text}, "net.json")[1][:-1] == [f"net.json:{line}: operator Absent"]


def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_checked(check):
    files = {"a.py": "\nprint 'old'", "b.ipynb": "{", "c-symbol.json": "[]", "d.py": "import mxnet.absent"}
    status, lines, errors = check(files)
    assert (status, lines[0]) == (1, "d.py:1: mxnet.absent")
    for part in ("'a.py': line 2 is not Python 3", "'b.ipynb': it is not a notebook", "'c-symbol.json'"):
        assert part in errors


def test_finding_nothing_to_check_is_an_error(check):
    assert "There are no Python files" in check({})[2]
    assert "'nowhere': No such file" in check({}, "nowhere")[2]
