"""pyright accepts the examples and finds a misspelt operator: `make types`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT
from tests.typed import EXAMPLES, PROGRAM, WRONG_LINES


def test_pyright_accepts_the_examples_and_reports_mistakes(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    # Outside the project's folder, the package is held to the rules for an installed one.
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    command = [os.environ["PYRIGHT"], "--outputjson", "--pythonpath", sys.executable, program, *EXAMPLES]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    errors = [each for each in json.loads(done.stdout)["generalDiagnostics"] if each["severity"] == "error"]
    places = [(Path(each["file"]).name, each["range"]["start"]["line"] + 1) for each in errors]
    report = "\n".join(f"{place}: {each['message']}" for place, each in zip(places, errors, strict=True))
    assert set(places) == {("program.py", line) for line in WRONG_LINES}, report
