"""The stubs are up to date, and with them mypy accepts the examples and finds a misspelt operator."""

import re
import subprocess
import sys

import pytest

from manual import stubs
from tests.support import ROOT
from tests.typed import EXAMPLES, PROGRAM, WRONG_LINES

# A user's defaults, but the bodies of all functions are read. Other packages would be most of the time.
MYPY_SETTINGS = """
[mypy]
check_untyped_defs = True
ignore_missing_imports = True
no_site_packages = True
follow_imports = silent
"""


STALE = """
from pathlib import Path
from manual import stubs
found, wanted = {path.resolve(): path.read_text() for path in Path("gluonjax").rglob("*.pyi")}, stubs.stubs()
print([str(path) for path in found | wanted if found.get(path) != wanted.get(path)])
"""


def test_the_stubs_are_up_to_date():
    """In a new process, since the alias and other tests add names to these modules."""
    done = subprocess.run([sys.executable, "-c", STALE], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.strip() == "[]", f"Run `make stubs`. {done.stderr}"


def test_mypy_accepts_the_examples_and_the_stubs_and_reports_mistakes(tmp_path):
    pytest.importorskip("mypy", reason="it comes with the `lint` extra")
    (program := tmp_path / "program.py").write_text(PROGRAM)
    (settings := tmp_path / "mypy.ini").write_text(MYPY_SETTINGS)
    options = ["--config-file", settings, "--cache-dir", tmp_path / "cache"]
    command = [sys.executable, "-m", "mypy", *options, program, *EXAMPLES, *stubs.stubs()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    errors = re.findall(r"^(?:.*/)?(.+?):(\d+): error", done.stdout, re.MULTILINE)
    assert set(errors) == {("program.py", str(line)) for line in WRONG_LINES}, done.stdout + done.stderr
