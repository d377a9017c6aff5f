"""`gluonjax run` gives MXNet 2.0's behaviour to a script that can only be 2.0's."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import jax
import pytest

import gluonjax
from gluonjax._cli.releases import sign_of_release_2
from gluonjax._cli.uses import find_uses
from tests.support import ROOT

HERE = Path(__file__).parent


def test_each_disagreement_goes_mxnet_2s_way():
    command = [sys.executable, "-m", "gluonjax", "run", HERE / "release2_program.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (
        done.stderr
        == "gluonjax: running as MXNet 2.0, since the script uses mxnet.gluon.metric. See --mxnet.\n"
    )
    ours, expected = json.loads(done.stdout), json.loads((HERE / "release2.json").read_text())
    assert jax.tree.structure(ours) == jax.tree.structure(expected)
    assert (ours.pop("mode"), expected.pop("mode")) == (["2.0.0", True], ["2.0.0beta1", True])
    leaves = {key: jax.tree.leaves(each) for key, each in expected.items()}
    assert [
        k for k in leaves if jax.tree.leaves(ours[k]) != pytest.approx(leaves[k], rel=1e-4, abs=1e-6)
    ] == []


@pytest.mark.parametrize(
    ("code", "sign"),
    [
        ("net.initialize(device=mx.cpu())", "initialize(device=)"),
        ("mx.np.ones(1), mx.tpu()", None),
        ("mx.gluon.metric.F1, mx.mod.Module", None),
        ("try:\n  from mxnet.gluon import metric\nexcept ImportError:\n  pass", None),
        ("mx.gluon.metric\ndef hybrid_forward(self, F): pass", None),
    ],
)
def test_only_code_that_mxnet_1_cannot_run_counts_as_2s(code, sign):
    trees = [ast.parse(f"import mxnet as mx\n{code}")]
    assert sign_of_release_2(trees, find_uses(trees)) == sign


def test_the_release_cannot_change():
    with pytest.raises(RuntimeError, match="already stands for MXNet 1"):
        gluonjax.compat.install(mxnet=2)
