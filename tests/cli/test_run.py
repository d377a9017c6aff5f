import os
import subprocess
import sys

import pytest

from tests.support import ROOT

PROGRAM = """
import multiprocessing, sys
import mxnet as mx
from mxnet.gluon.nn import Dense

def child():
    import gluonjax, numpy
    print("child", mx.__version__, Dense is gluonjax.gluon.nn.Dense, numpy.int(2.5), -numpy.Inf, flush=True)

if __name__ == "__main__":
    import gluonjax, neighbour
    print(sys.argv[1:], mx.__version__, gluonjax.__version__ != "1.9.1", mx.nd is gluonjax.nd, flush=True)
    process = multiprocessing.get_context("spawn").Process(target=child)
    process.start()
    process.join()
    sys.exit(7)
"""


def gluonjax(*arguments, cwd):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "gluonjax", *arguments]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("as_module", [False, True])
def test_a_program_and_its_spawned_children_import_gluonjax_as_mxnet(as_module, tmp_path):
    home = tmp_path / "project"
    home.mkdir()
    (home / "train.py").write_text(PROGRAM)
    (home / "neighbour.py").touch()
    target = ["-m", "train"] if as_module else ["project/train.py"]
    done = gluonjax("run", *target, "--help", "-m", "x", cwd=home if as_module else tmp_path)
    assert done.stdout.splitlines() == ["['--help', '-m', 'x'] 1.9.1 True True", "child 1.9.1 True 2 -inf"], (
        done.stderr
    )
    assert done.returncode == 7


def test_a_failure_shows_the_programs_own_traceback(tmp_path):
    (tmp_path / "train.py").write_text("import mxnet.nonesuch")
    done = gluonjax("run", "train.py", cwd=tmp_path)
    assert done.returncode == 1
    assert "train.py" in done.stderr.splitlines()[1]
    assert "mxnet.nonesuch is not supported" in done.stderr


def test_a_missing_script_is_a_usage_error(tmp_path):
    done = gluonjax("run", "absent.py", cwd=tmp_path)
    assert done.returncode == 2
    assert "there is no file 'absent.py'" in done.stderr
