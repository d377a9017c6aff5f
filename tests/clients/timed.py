"""Runs whole programs that use other people's packages on MXNet and on gluonjax. See `make clients`.

    python -m gluonjax run -m tests.clients.timed --mxnet PYTHON [WORD ...]

Each stage of a program is a process of its own, as for a user, and gluonjax starts with an empty cache.
MXNet alone runs the stage `prepare`, which makes the data and the first weights, and is not timed.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.clients import kit

MOST_CPU_TIME = 1.3
"""The limit for the mean of gluonjax's CPU times, each relative to MXNet's."""


@dataclass
class Program:
    package: str
    task: str
    module: str
    stages: tuple = ("run",)
    folder: str = ""
    """Where the package lies in the environment, if it has two versions."""


RESUMED = ("train", "resume", "translate")
PROGRAMS = [
    Program(
        "Sockeye 1.18.106", "a Transformer trains, resumes and translates", "sockeye", RESUMED, "sockeye1"
    ),
    Program("Sockeye 2.3.24", "a Transformer trains, resumes and translates", "sockeye", RESUMED, "sockeye2"),
    Program("Keras-MXNet 2.2.4.3", "a convolutional net and an LSTM train, reload and predict", "keras"),
    Program("DGL 1.1.1", "GCN, GraphSAGE and GAT classify nodes", "dgl"),
    Program("einops 0.6.1", "an attention net trains with its functions and layers", "einops"),
    Program("TensorLy 0.8.1", "CP, Tucker and tensor-train decompositions", "tensorly"),
    Program("MXFusion 0.3.1", "a MAP estimate, and Gaussian process regression", "mxfusion"),
    Program(
        "cnocr 1.2.2", "a DenseNet with a GRU trains with CTC, and reads lines", "cnocr", ("train", "read")
    ),
    Program("insightface 0.1.5", "an ArcFace net trains; faces are detected and compared", "insightface"),
]


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(program, launcher, stages, shared, own):
    """What the stages saw, and the CPU time that they took."""
    own.mkdir()
    settings = {"HOME": str(own), "XDG_CACHE_HOME": str(own / "cache")}
    if program.folder:
        settings["PYTHONPATH"] = str(Path(launcher[0]).absolute().parents[1] / program.folder)
    seen, start = {}, cpu_seconds()
    for stage in stages:
        command = [*launcher, "-m", f"tests.clients.programs.with_{program.module}", stage, shared, own]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"The stage {stage} failed on {launcher[0]}:\n{done.stderr[-3000:]}")
        with np.load(own / f"{stage}.npz") as saved:
            seen |= saved
    return seen, cpu_seconds() - start


def compare(program, mxnet, folder):
    shared = folder / "shared"
    run(program, [mxnet], ["prepare"], shared, shared)
    expected, theirs = run(program, [mxnet], program.stages, shared, folder / "mxnet")
    kit.check_usable(expected)
    launcher = [sys.executable, "-m", "gluonjax", "run"]
    seen, ours = run(program, launcher, program.stages, shared, folder / "gluonjax")
    errors, problems = kit.compare(seen, expected)
    return max(errors.values(), default=0), problems, theirs, ours


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mxnet", required=True, help="a Python that has MXNet 1.9.1 and the packages")
    parser.add_argument("words", nargs="*", help="run only the packages whose name has one of these")
    options = parser.parse_args()
    chosen = [p for p in PROGRAMS if any(w.lower() in p.package.lower() for w in options.words or [""])]
    print("| package | program | error | MXNet, CPU s | gluonjax, CPU s | ratio |\n|---|---|---|---|---|---|")
    ratios, failed = [], False
    for program in chosen:
        with tempfile.TemporaryDirectory() as folder:
            try:
                error, problems, theirs, ours = compare(program, options.mxnet, Path(folder))
            except RuntimeError as failure:
                problems = [str(failure)]
            else:
                ratios.append(ours / theirs)
                figures = f"{error:.0e} | {theirs:.1f} | {ours:.1f} | {ratios[-1]:.2f}"
                print(f"| {program.package} | {program.task} | {figures} |", flush=True)
        for problem in problems:
            print(f"FAIL {program.package}: {problem}", flush=True)
        failed |= bool(problems)
    if ratios and not options.words:
        print(f"The mean ratio is {statistics.mean(ratios):.2f}, and the limit {MOST_CPU_TIME}.")
        failed |= statistics.mean(ratios) > MOST_CPU_TIME
    return failed


if __name__ == "__main__":
    sys.exit(main())
