"""The language model example learns something in a short run."""

import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.long
def test_the_model_beats_letter_frequencies_and_writes_a_sample():
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "XLA_FLAGS": "", "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, ROOT / "examples" / "char_rnn.py", "--steps", "150", "--width", "48"]
    printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout.decode()
    baseline, model = map(float, re.findall(r"held-out character, .*: ([\d.]+)", printed))
    assert model < baseline - 0.5
    assert len(re.search(r"Sample: The value of (.*)", printed)[1].rstrip("\r")) == 300
