"""Compile the benchmark's steps for an H100 without one, and print their scratch memory."""

import os
import sys

import pytest

from tests.devices import backends, launch
from tests.support import ROOT


def main():
    launch.make_default("stand-in")
    os.environ["COMPILED_STEP"] = "1"
    sys.path.insert(0, str(ROOT / "benchmarks"))
    import common
    import gluon_workloads

    print("| step | scratch memory, MB |\n|---|---|")
    for name in (*common.DENSE, "sparse_adagrad_1m"):
        step = gluon_workloads.WORKLOADS[name](name)
        with pytest.MonkeyPatch.context() as monkeypatch:
            programs = backends.also(backends.compile_for_h100, monkeypatch)
            step(0)
        scratch = programs[-1].memory_analysis().temp_size_in_bytes  # those before it make the first values
        print(f"| {name} | {scratch / 2**20:.1f} |", flush=True)
        if name in common.TABLE_ROWS and scratch >= 4 * common.TABLE_ROWS[name] * common.SPARSE_DIM:
            sys.exit("The sparse step copies its table.")


if __name__ == "__main__":
    main()
