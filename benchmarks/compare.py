"""Run the workloads on each side in turn, and print step time, first-step time and peak memory.

The sides are mxnet, torch and jax (the peers), tuned (JAX lowered by hand: a yardstick for the
compiler), gluonjax (the file that MXNet runs) and compiled (that file through `trainer.compile`).
Every run is a fresh process, and a side's figure is its best over all rounds and settings. Compilation
caches start empty, so where JAX compiles, the first step and the memory are those of the first round,
and later rounds give the "second run". The exit status is 1 if a run fails or a training loss
does not fall.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import DENSE, NAMES, SHARED, trains
from sides import HERE, MXNET_SETTINGS, Result, add_interpreters, markdown, run

SIDES = ("mxnet", "torch", "jax", "tuned", "gluonjax", "compiled")
TITLES = {"median_ms": "step, ms", "first_step_s": "first step, s", "peak_rss_mb": "peak memory, MB"}


def checked(result: Result) -> Result:
    if "error" not in result:
        first, last = result["first_loss"], result["last_loss"]
        if not math.isfinite(last) or (last >= first if trains(result["name"]) else last == 0):
            result["error"] = f"suspect loss: {first} at first, {last} at last"
    return result


def measure(name: str, side: str, args: argparse.Namespace, cache: Path) -> Iterator[Result]:
    """One run for each setting of the side, if it has this workload."""
    gluon, arguments = HERE / "gluon_workloads.py", [name, "--seconds", args.seconds]
    if side == "mxnet":
        for setting, changes in MXNET_SETTINGS.items():
            (result,) = run([args.mxnet, gluon, *arguments], changes, args.timeout)
            yield checked(result) | {"setting": setting}
        return
    if side in ("gluonjax", "compiled"):
        has_it, command = side == "gluonjax" or trains(name), [args.gluonjax, "-m", "gluonjax", "run", gluon]
        changes = {"XDG_CACHE_HOME": str(cache), "COMPILED_STEP": "1" if side == "compiled" else ""}
    else:
        python = args.gluonjax if side == "tuned" else args.peers  # the yardstick needs the same JAX
        has_it, command = name in SHARED, [python, HERE / f"{side}_workloads.py"]
        changes = {"JAX_COMPILATION_CACHE_DIR": str(cache), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    if has_it:
        is_warm = cache.exists()
        result = checked(*run([*command, *arguments], changes, args.timeout))
        if is_warm and "error" not in result:
            del result["peak_rss_mb"]  # compiling is part of the peak
            first_step = {"first_step_s": result.pop("first_step_s")}
            if side == "gluonjax":
                yield first_step | {"side": "second run"}
        yield result


def table(runs: list[Result], metric: str) -> str:
    best: dict[tuple[str, str], float] = {}
    for each in runs:
        if metric in each and "error" not in each:
            key = each["name"], each["side"]
            best[key] = min(each[metric], best.get(key, math.inf))
    names, sides = (list(dict.fromkeys(key[part] for key in best)) for part in (0, 1))
    ours = [side for side in ("gluonjax", "compiled") if side in sides and "mxnet" in sides]
    ours = ours if metric == "median_ms" else []
    gains = {key: best[key[0], "mxnet"] / value for key, value in best.items() if (key[0], "mxnet") in best}
    rows = [[TITLES[metric], *sides, *(f"{side}: speed-up" for side in ours)]]
    for name in names:
        figures = [f"{best[name, side]:.4g}" if (name, side) in best else "" for side in sides]
        ratios = [f"{gains[name, side]:.2f}" if (name, side) in gains else "" for side in ours]
        rows.append([name, *figures, *ratios])
    dense = [gains.get((name, "gluonjax"), 0) for name in DENSE]
    if not (ours and all(dense)):
        return markdown(rows)
    return f"{markdown(rows)}\n\nGeometric mean over the dense nets: {statistics.geometric_mean(dense):.2f}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_interpreters(parser)
    parser.add_argument("--peers", metavar="PY", help="one that has PyTorch, JAX, Flax and optax")
    parser.add_argument("--only", metavar="NAME,...", default=",".join(NAMES))
    parser.add_argument("--sides", metavar="SIDE,...", default=",".join(SIDES))
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side and setting")
    parser.add_argument("--seconds", default="2", help="time spent measuring in each run")
    parser.add_argument("--timeout", type=float, default=600, help="limit on each run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every run here")
    args = parser.parse_args()
    names, sides = args.only.split(","), args.sides.split(",")
    for chosen, known in ((names, NAMES), (sides, SIDES)):
        if unknown := sorted(set(chosen) - set(known)):
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    for flag, needed_by in (("mxnet", {"mxnet"}), ("peers", {"torch", "jax"})):
        if needed_by.intersection(sides) and not getattr(args, flag):
            parser.error(f"give --{flag}, or leave {' and '.join(sorted(needed_by))} out of --sides")

    runs: list[Result] = []
    with tempfile.TemporaryDirectory() as caches:
        for name, side in itertools.product(names * args.rounds, sides):
            for result in measure(name, side, args, Path(caches, f"{name}-{side}")):
                runs.append({"name": name, "side": side, **result})
                outcome = result.get("error") or result.get("median_ms") or result["first_step_s"]
                print(f"{name} on {runs[-1]['side']} {result.get('setting', '')}: {outcome}", file=sys.stderr)
                if args.json:
                    args.json.write_text(json.dumps(runs, indent=1) + "\n")
    print("\n\n".join(table(runs, metric) for metric in TITLES))
    return int(any("error" in each for each in runs))


if __name__ == "__main__":
    sys.exit(main())
