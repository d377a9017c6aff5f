"""Time the layers of layers.py beside MXNet at its best setting. It fails if one is twice as slow.

The sides take turns on each layer, because a machine's speed can change by more than that within a minute.
"""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from sides import HERE, MXNET_SETTINGS, add_interpreters, markdown, taking_turns

CLIFF = 2
Figures = dict[tuple[str, str], float]
"""By layer and pass."""


def best_figures(commands: Mapping[str, tuple[list[Any], dict[str, str]]]) -> dict[str, Figures]:
    """By side. Each has a command, and changes to its environment."""
    best: dict[str, Figures] = {side: {} for side in commands}
    with ExitStack() as stack:
        processes = {side: stack.enter_context(taking_turns(*each)) for side, each in commands.items()}
        while True:
            for side, process in processes.items():
                if (figure := process.turn()) is None:
                    return best
                name, way, milliseconds = figure
                best[side][name, way] = min(milliseconds, best[side].get((name, way), math.inf))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_interpreters(parser)
    parser.add_argument("--only", metavar="PATTERN", default="", help="a regular expression for the names")
    args = parser.parse_args()
    if not args.mxnet:
        parser.error("give --mxnet")
    script = [HERE / "layers.py", args.only]
    commands = {setting: ([args.mxnet, *script], changes) for setting, changes in MXNET_SETTINGS.items()}
    best = best_figures({**commands, "gluonjax": ([args.gluonjax, "-m", "gluonjax", "run", *script], {})})
    ours = best.pop("gluonjax")
    theirs = {key: min(each[key] for each in best.values()) for key in ours}
    rows = [["layer", "pass", "MXNet, ms", "gluonjax, ms", "speed-up"]]
    for key in sorted(ours, key=lambda key: theirs[key] / ours[key]):
        rows.append([*key, f"{theirs[key]:.3g}", f"{ours[key]:.3g}", f"{theirs[key] / ours[key]:.2f}"])
    print(markdown(rows))
    return int(any(ours[key] > CLIFF * theirs[key] for key in ours))


if __name__ == "__main__":
    sys.exit(main())
