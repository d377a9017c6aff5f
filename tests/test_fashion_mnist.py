"""The example learns from files in Fashion-MNIST's format. `make fashion-mnist` runs it on the real ones."""

import gzip
import re
import runpy
import sys

import numpy as np

from tests.support import ROOT


def test_the_example_learns_where_a_stripe_is(tmp_path, monkeypatch, capsys):
    labels = np.arange(100, dtype="uint8") % 10
    images = np.zeros((100, 28, 28), "uint8")
    images[np.arange(100), 3 * labels] = 255
    for part in ("train", "t10k"):
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + images.tobytes()))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + labels.tobytes()))
    monkeypatch.setattr(sys, "argv", ["fashion_mnist.py", str(tmp_path), "--batch-size", "10"])
    runpy.run_path(str(ROOT / "examples" / "fashion_mnist.py"), run_name="__main__")
    assert float(re.findall(r"accuracy ([\d.]+)%", capsys.readouterr().out)[-1]) >= 90
