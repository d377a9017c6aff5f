"""The C lowerings are built when they are needed, and a program is right with them and without."""

import os
import shlex
import subprocess
import sys

import pytest

from gluonjax._execution.xla import library, toolchain
from tests.support import ROOT

pytestmark = pytest.mark.skipif(not toolchain.c_compiler(), reason="this machine cannot have the C lowerings")
CONVOLVES = """
from mxnet import nd
x, weight = nd.ones((1, 2, 4, 4)), nd.ones((3, 2, 3, 3))
print(nd.Convolution(x, weight, kernel=(3, 3), num_filter=3, no_bias=True).sum())
"""


def run(tmp_path, source, compiler):
    """What the script prints and warns of, under `gluonjax run` with a cache of its own."""
    (script := tmp_path / "script.py").write_text(source)
    changes = {"CC": compiler, "XDG_CACHE_HOME": str(tmp_path), "GLUONJAX_ENGINE": "xla"}
    command = [sys.executable, "-m", "gluonjax", "run", script]
    done = subprocess.run(command, env=os.environ | changes, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr


def test_it_is_built_once_for_all_runs_and_only_for_layers_that_use_it(tmp_path):
    log, compiler = tmp_path / "log", tmp_path / "compiler"
    compiler.write_text(f'#!/bin/sh\necho built >> {log}\nexec {shlex.join(toolchain.c_compiler())} "$@"\n')
    compiler.chmod(0o700)
    run(tmp_path, "from mxnet import nd; print(nd.dot(nd.ones((9, 9)), nd.ones((9, 9))))", str(compiler))
    assert not log.exists()
    for _ in range(2):
        printed, warned = run(tmp_path, CONVOLVES, str(compiler))
        assert "216" in printed and not warned
    assert log.read_text() == "built\n"


@pytest.mark.parametrize("compiler, warns", [("none", False), ("false", True)])
def test_without_a_compiler_that_works_xla_gives_the_same(tmp_path, compiler, warns):
    printed, warned = run(tmp_path, CONVOLVES, compiler)
    assert "216" in printed
    assert ("false could not build gluonjax's C lowerings" in warned) if warns else not warned


def test_the_lowerings_are_right_with_avx2_too():
    if library.lanes() == 8:
        pytest.skip("their own tests ran with AVX2")
    changes = {"CC": shlex.join([*toolchain.c_compiler(), "-mno-avx512f"])}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/compiler/cpu/ffi"]
    done = subprocess.run(command, env=os.environ | changes, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout
