"""The sides of the benchmark, and running one of them in a process of its own."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Result = dict[str, Any]

# By default MXNet takes half the visible cores for OpenMP, and no one setting is best for every workload.
CORES = str(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count())
MXNET_SETTINGS = {
    "default": {},
    "all cores": {"OMP_NUM_THREADS": CORES},
    "all cores, naive engine": {"OMP_NUM_THREADS": CORES, "MXNET_ENGINE_TYPE": "NaiveEngine"},
}


def add_interpreters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mxnet", metavar="PY", help="a Python that has MXNet 1.9")
    parser.add_argument("--gluonjax", metavar="PY", default=sys.executable, help="one that has gluonjax")


def run(command: list[Any], changes: dict[str, str], timeout: float) -> list[Result]:
    """The JSON lines that a command prints. If it fails, one with an "error" entry."""
    environment = {**os.environ, **changes}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        return [{"error": str(error)}]
    lines = [line for line in done.stdout.splitlines() if line.startswith('{"name"')]
    if done.returncode or not lines:
        return [{"error": f"exit status {done.returncode}: {done.stderr.strip()[-300:]}"}]
    return list(map(json.loads, lines))


def markdown(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
