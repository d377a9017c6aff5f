"""Run the workloads on each side, and print step time, first-step time and peak memory.

The sides are mxnet; the peers: torch (eager), torch.compile, onnxruntime (inference, on the file that
gluonjax exports) and jax; tuned (JAX lowered by hand: a yardstick for the compiler); gluonjax (the file that
MXNet runs); and compiled (that file through `trainer.compile`). Speed-ups are over MXNet, and over the faster
of MXNet and eager PyTorch.

Every run is a fresh process. The runs of one workload warm up one after another, and then take short turns,
so that a change in the machine's speed meets them all. A run's figure is its median step, and a side's is its
best over all rounds and settings. Compilation caches start empty, so where a side compiles, the first step
and the memory are those of the first round, and later rounds give the compiled step's "second run". The exit
status is 1 if a run fails or a training loss does not fall.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from common import DENSE, FEATURE_COUNTS, INFERENCE, NAMES, SHARED, trains
from sides import (
    HERE,
    MXNET_SETTINGS,
    FailedRunError,
    Result,
    TurnTaker,
    add_interpreters,
    markdown,
    run,
    take_turns,
    taking_turns,
)

Figures = dict[tuple[str, str], float]
"""By workload and side."""

PEERS = ("torch", "torch.compile", "onnxruntime", "jax")
SIDES = ("mxnet", *PEERS, "tuned", "gluonjax", "compiled")
RIVALS = {"mxnet": ["mxnet"], "the faster of mxnet and torch": ["mxnet", "torch"]}
TITLES = {
    "median_ms": "step, ms",
    "first_step_s": "first step, s",
    "warm_up_s": "warming up, s",
    "peak_rss_mb": "peak memory, MB",
    "added_rss_mb": "peak memory less importing, MB",
}
COMPARED = ("mxnet", "torch", "gluonjax", "compiled")
"""The sides of the speed-ups. They start first, so that they share their turns if memory is short."""
MEMORY_MB = 0.8 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**20
"""What the processes that take turns may hold together."""


class Run(NamedTuple):
    side: str
    command: list[Any]
    changes: dict[str, str]
    setting: str = ""
    has_cache: bool = False
    """Whether an earlier round has left its compiled programs."""


def checked(result: Result) -> Result:
    first, last = result["first_loss"], result["last_loss"]
    if not math.isfinite(first + last) or (last >= first if trains(result["name"]) else last == 0):
        result["error"] = f"suspect loss: {first} at first, {last} at last"
    return result


def has(side: str, name: str) -> bool:
    if side in ("mxnet", "gluonjax"):
        return True
    if side == "compiled":
        return trains(name) and name not in FEATURE_COUNTS  # a Module has no Trainer
    return name in {"torch.compile": DENSE, "onnxruntime": INFERENCE}.get(side, SHARED)


def runs_of(name: str, side: str, args: argparse.Namespace, cache: Path) -> list[Run]:
    """One for each setting of the side."""
    ours = [args.gluonjax, "-m", "gluonjax", "run"]
    arguments = [name, "--seconds", args.seconds, "--in-turns"]
    script = HERE / ("sparse_workloads.py" if name in FEATURE_COUNTS else "gluon_workloads.py")
    if side == "mxnet":
        command = [args.mxnet, script, *arguments]
        return [Run(side, command, changes, setting) for setting, changes in MXNET_SETTINGS.items()]
    changes = {"COMPILED_STEP": "1" if side in ("compiled", "torch.compile") else ""}
    if side in ("gluonjax", "compiled"):
        command = [*ours, script]
        changes["XDG_CACHE_HOME"] = str(cache)
    elif side == "onnxruntime":
        command = [args.peers, HERE / "onnxruntime_workloads.py"]
        changes["ONNX_FILE"] = path = f"{cache}.onnx"
        if not Path(path).exists():
            (exported,) = run([*ours, HERE / "onnx_export.py", name, path], {}, args.timeout)
            if "error" in exported:
                raise FailedRunError(exported["error"])
    elif side in ("torch", "torch.compile"):
        command = [args.peers, HERE / "torch_workloads.py"]
        changes |= {"TORCHINDUCTOR_CACHE_DIR": str(cache)} if side == "torch.compile" else {}
    else:
        python = args.gluonjax if side == "tuned" else args.peers  # the yardstick needs the same JAX
        command = [python, HERE / f"{side}_workloads.py"]
        changes |= {
            "JAX_COMPILATION_CACHE_DIR": str(cache),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
    return [Run(side, [*command, *arguments], changes, has_cache=cache.exists())]


def reported(own: Run, result: Result) -> Iterator[Result]:
    if own.has_cache and "error" not in result:
        del result["peak_rss_mb"], result["added_rss_mb"], result["warm_up_s"]  # compiling is part of each
        first_step = {"first_step_s": result.pop("first_step_s")}
        if own.side == "compiled":
            yield first_step | {"side": "second run"}
    yield result | {"side": own.side} | ({"setting": own.setting} if own.setting else {})


def measure(name: str, sides: Sequence[str], args: argparse.Namespace, caches: Path) -> Iterator[Result]:
    """One round of a workload. As many of its runs as fit into memory take turns."""
    waiting: list[Run] = []
    for side in sorted(sides, key=lambda side: side not in COMPARED):
        try:
            waiting += runs_of(name, side, args, caches / f"{name}-{side}")
        except FailedRunError as error:
            yield {"side": side, "error": str(error)}
    while waiting:
        with ExitStack() as stack:
            warm: list[tuple[Run, TurnTaker]] = []
            peaks: list[int] = []
            while waiting and sum(peaks) + max(peaks, default=0) < MEMORY_MB:
                own = waiting.pop(0)
                try:
                    process = stack.enter_context(taking_turns(own.command, own.changes, args.timeout))
                    peaks.append(process.turn()["peak_rss_mb"])  # in its first turn it warms up
                    warm.append((own, process))
                except (OSError, FailedRunError) as error:
                    yield from reported(own, {"error": str(error)})
            if waiting:
                later = ", ".join(dict.fromkeys(own.side for own in waiting))
                print(f"{name}: memory is short, so these will be timed apart: {later}", file=sys.stderr)
            for own, result in take_turns(warm):
                yield from reported(own, result if "error" in result else checked(result))


def speed_ups(best: Figures, side: str, rivals: Sequence[str]) -> dict[str, float]:
    """By workload, over the faster of the rivals. A workload that one of them lacks has none."""
    return {
        name: min(best[name, rival] for rival in rivals) / figure
        for (name, own), figure in best.items()
        if own == side and all((name, rival) in best for rival in rivals)
    }


def ratios(best: Figures, metric: str) -> dict[tuple[str, str], dict[str, float]]:
    """The columns that compare, by side and title."""
    ours, columns = ("gluonjax", "compiled"), {}
    if metric == "median_ms":
        for (title, rivals), side in itertools.product(RIVALS.items(), ours):
            columns[side, f"over {title}"] = speed_ups(best, side, rivals)
    elif metric == "added_rss_mb":
        for side in ours:
            columns[side, "times mxnet's"] = {
                name: figure / best[name, "mxnet"]
                for (name, own), figure in best.items()
                if own == side and best.get((name, "mxnet"))
            }
    return {key: column for key, column in columns.items() if column}


def dense_mean(gains: dict[str, float], names: Sequence[str]) -> str:
    """The geometric mean over the dense nets, and how many it covers if not all. A failed run leaves none."""
    found = [gains[name] for name in names if name in gains]
    if not names or len(found) < len(names):
        return ""
    note = "" if len(names) == len(DENSE) else f" ({len(names)} of {len(DENSE)})"
    return f"{statistics.geometric_mean(found):.2f}{note}"


def table(runs: list[Result], metric: str) -> str:
    best: Figures = {}
    for each in runs:
        if metric in each and "error" not in each:
            key = each["name"], each["side"]
            best[key] = min(each[metric], best.get(key, math.inf))
    names = list(dict.fromkeys(each["name"] for each in runs))
    sides = [side for side in (*SIDES, "second run") if any((name, side) in best for name in names)]
    columns = ratios(best, metric)
    rows = [[TITLES[metric], *sides, *(f"{side}: {title}" for side, title in columns)]]
    for name in names:
        figures = [f"{best[name, side]:.4g}" if (name, side) in best else "" for side in sides]
        rows.append(
            [name, *figures, *(f"{own[name]:.2f}" if name in own else "" for own in columns.values())]
        )
    means = [
        dense_mean(gains, [name for name in DENSE if name in names and has(side, name)])
        for (side, _), gains in columns.items()
    ]
    if any(means) and metric == "median_ms":
        rows.append(["dense nets, geometric mean", *[""] * len(sides), *means])
    return markdown(rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_interpreters(parser)
    parser.add_argument(
        "--peers", metavar="PY", help="one that has PyTorch and ONNX Runtime, and for jax Flax and optax"
    )
    parser.add_argument("--only", metavar="NAME,...", default=",".join(NAMES))
    parser.add_argument("--sides", metavar="SIDE,...", default=",".join(SIDES))
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side and setting")
    parser.add_argument("--seconds", default="2", help="time spent measuring in each run")
    parser.add_argument(
        "--timeout", type=float, default=600, help="limit on a run's warming up, and on each turn"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every run here")
    args = parser.parse_args()
    names, sides = args.only.split(","), args.sides.split(",")
    for chosen, known in ((names, NAMES), (sides, SIDES)):
        if unknown := sorted(set(chosen) - set(known)):
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    for flag, needed_by in (("mxnet", {"mxnet"}), ("peers", set(PEERS))):
        if (wanted := needed_by.intersection(sides)) and not getattr(args, flag):
            parser.error(f"give --{flag}, or leave {', '.join(sorted(wanted))} out of --sides")

    runs: list[Result] = []
    with tempfile.TemporaryDirectory() as caches:
        for name in names * args.rounds:
            for result in measure(name, [side for side in sides if has(side, name)], args, Path(caches)):
                runs.append({"name": name, **result})
                outcome = result.get("error") or result.get("median_ms") or result["first_step_s"]
                print(f"{name} on {runs[-1]['side']} {result.get('setting', '')}: {outcome}", file=sys.stderr)
                if args.json:
                    args.json.write_text(json.dumps(runs, indent=1) + "\n")
    print("\n\n".join(table(runs, metric) for metric in TITLES))
    return int(any("error" in each for each in runs))


if __name__ == "__main__":
    sys.exit(main())
