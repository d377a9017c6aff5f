"""Time whole programs, from the start of the process to its end, on MXNet and on gluonjax.

gluonjax starts with an empty cache folder. A figure is the best of all rounds, and for MXNet of its two
thread settings. "work" leaves out Python's start and the imports. The exit status is 1 if a run fails or the
results differ.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sides import CORES, HERE, Result, add_interpreters, markdown

FILES = [HERE / "whole_programs.py", HERE / "more_programs.py"]
TITLES = ["program", "MXNet, s", "gluonjax, s", "speed-up", "work, s", "peak memory, MB"]


def run(command: list[str | Path], **changes: str) -> Result:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=os.environ | changes, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if status:
        sys.exit(f"{command[-1]} failed:\n{text[-2000:]}")
    line = next(line for line in text.splitlines() if line.startswith('{"name"'))
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": seconds, "peak_mb": megabytes, **json.loads(line)}


def best_runs(file: Path, name: str, args: argparse.Namespace) -> tuple[Result, Result]:
    theirs, ours = [], []
    for _ in range(args.rounds):
        theirs += [run([args.mxnet, file, name]), run([args.mxnet, file, name], OMP_NUM_THREADS=CORES)]
        with tempfile.TemporaryDirectory() as cache:
            ours.append(run([args.gluonjax, "-m", "gluonjax", "run", file, name], XDG_CACHE_HOME=cache))
    return min(theirs, key=lambda each: each["seconds"]), min(ours, key=lambda each: each["seconds"])


def compare(file: Path, args: argparse.Namespace) -> bool:
    """Print the table for one file of programs, and say whether all results agree."""
    names = subprocess.check_output([args.mxnet, file], text=True).split()
    rows, ratios, agree = [TITLES], [], True
    for name in (each for each in names if not args.only or each in args.only.split(",")):
        theirs, ours = best_runs(file, name, args)
        if not math.isclose(ours["result"], theirs["result"], rel_tol=1e-2):
            print(f"{name} gives {ours['result']:.5g}, and MXNet {theirs['result']:.5g}", file=sys.stderr)
            agree = False
        ratios.append(theirs["seconds"] / ours["seconds"])
        times = [f"{each:.2f}" for each in (theirs["seconds"], ours["seconds"], ratios[-1])]
        work, memory = (
            f"{theirs['work_s']:.2f} and {ours['work_s']:.2f}",
            [theirs["peak_mb"], ours["peak_mb"]],
        )
        rows.append([name, *times, work, " and ".join(f"{each:.0f}" for each in memory)])
        print(*rows[-1], file=sys.stderr)
    if ratios:
        print(f"{markdown(rows)}\n\nGeometric mean: {statistics.geometric_mean(ratios):.2f}\n")
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_interpreters(parser)
    parser.add_argument("--only", metavar="NAME,...")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if not args.mxnet:
        parser.error("give --mxnet")
    return int(not all([compare(file, args) for file in FILES]))


if __name__ == "__main__":
    sys.exit(main())
