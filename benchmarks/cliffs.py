"""Time the layers of layers.py beside MXNet at its best setting. It fails if one is twice as slow."""

from __future__ import annotations

import argparse
import math
import sys

from sides import HERE, MXNET_SETTINGS, Result, add_interpreters, markdown, run

CLIFF = 2
PASSES = ("forward", "backward")


def best_of(runs: list[Result]) -> dict[tuple[str, str], float]:
    best: dict[tuple[str, str], float] = {}
    for each in runs:
        if "error" in each:
            sys.exit(each["error"])
        for key in [(each["name"], way) for way in PASSES if way in each]:
            best[key] = min(each[key[1]], best.get(key, math.inf))
    return best


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_interpreters(parser)
    parser.add_argument("--only", metavar="PATTERN", default="", help="a regular expression for the names")
    args = parser.parse_args()
    if not args.mxnet:
        parser.error("give --mxnet")
    script = [HERE / "layers.py", args.only]
    our_runs: list[Result] = []
    their_runs: list[Result] = []
    for changes in MXNET_SETTINGS.values():  # each side has the best of as many runs
        our_runs += run([args.gluonjax, "-m", "gluonjax", "run", *script], {}, 3600)
        their_runs += run([args.mxnet, *script], changes, 3600)
    ours, theirs = best_of(our_runs), best_of(their_runs)
    rows = [["layer", "pass", "MXNet, ms", "gluonjax, ms", "speed-up"]]
    for key in sorted(ours, key=lambda key: theirs[key] / ours[key]):
        rows.append([*key, f"{theirs[key]:.3g}", f"{ours[key]:.3g}", f"{theirs[key] / ours[key]:.2f}"])
    print(markdown(rows))
    return int(any(ours[key] > CLIFF * theirs[key] for key in ours))


if __name__ == "__main__":
    sys.exit(main())
