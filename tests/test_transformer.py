"""The Transformer example learns something in a short run, in one compiled step."""

import re
import runpy
import sys

from tests.support import ROOT


def test_the_loss_halves_and_dates_come_out(numpy_mode, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["transformer.py", "--steps", "40", "--width", "16"])
    runpy.run_path(str(ROOT / "examples" / "transformer.py"), run_name="__main__")
    printed = capsys.readouterr().out
    first, last = map(float, re.findall(r"loss ([\d.]+)", printed))
    assert last < first / 2
    assert re.search(r"-> \d{4}-\d\d-\d\d", printed)
