"""Runs gluoncv, gluoncv2, gluonnlp and gluonts on MXNet and on gluonjax, and compares. See `make clients`.

    python -m tests.clients.run record [WORD ...]                   with MXNet 1.9.1
    python -m gluonjax run -m tests.clients.run check [WORD ...]    prints the table in the docs

Only checks whose name has one of the words run. What MXNet saved is kept in out/clients, and reused.
"""

import argparse
import json
import logging
import os
import random
import sys
import tempfile
import traceback
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import mxnet as mx
import numpy as np

from tests.clients import kit
from tests.clients.programs.staging import refuse_the_network

FOLDER = Path("out/clients")
RESULTS = FOLDER / "results.json"
# MXNet's RNN operator fails with oneDNN switched off, and video models with it on. So `record` runs
# twice, once with MXNET_MKLDNN_ENABLED=0.
NEED_ONEDNN = ("gluonnlp", "gluonts")
FAIL_WITH_ONEDNN = ("gluonts.WaveNet", "gluonts.SimpleFeedForward")  # on some processors


def all_checks():
    from tests.clients import families, forecasting, language, vision

    return {
        f"{each.client}.{each.name}": each
        for m in (vision, language, forecasting, families)
        for each in m.CHECKS
    }


def from_a_fresh_state(function):
    for seed in (random.seed, np.random.seed, mx.random.seed):
        seed(0)
    with mx.name.NameManager(), tempfile.TemporaryDirectory() as folder:
        return function(Path(folder))


def record(check, stem):
    from_a_fresh_state(lambda folder: check.prepare(stem))
    seen = from_a_fresh_state(partial(check.observe, stem, check.modes[0]))
    kit.check_usable(seen)
    np.savez(f"{stem}.npz", **seen)
    return {}, []


def compare(check, stem):
    with np.load(f"{stem}.npz") as saved:
        expected = dict(saved)
    errors, problems = {}, []
    for mode in check.modes:
        worst, found = kit.compare(from_a_fresh_state(partial(check.observe, stem, mode)), expected)
        errors |= {kind: max(error, errors.get(kind, 0)) for kind, error in worst.items()}
        problems += [f"{mode} {problem}".strip() for problem in found[:4]]
    return errors, problems


def table(checks, results):
    groups = defaultdict(list)
    for name, check in checks.items():
        if name in results:
            groups[check.client, check.task].append((check.name, results[name]))
    lines = ["| package | task | checked | match | outputs | gradients |", "|---|---|---|---|---|---|"]
    for (client, task), members in groups.items():
        names = ", ".join(name for name, _ in members) if len(members) < 25 else f"{len(members)} models"
        passed = sum(not result["problems"] for _, result in members)
        errors = [[r["errors"][k] for _, r in members if k in r["errors"]] for k in ("output", "gradient")]
        worst = " | ".join(f"{max(each):.0e}" if each else "" for each in errors)
        lines.append(f"| {client} | {task} | {names} | {passed} of {len(members)} | {worst} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--failed", action="store_true", help="skip what passed last time")
    options = parser.parse_intermixed_args()
    recording = options.action == "record"
    if recording == ("gluonjax" in sys.modules):
        parser.error("record needs the real MXNet, and check needs `gluonjax run`")
    sys.addaudithook(refuse_the_network)
    os.environ["MXNET_GLUON_REPO"] = "file:///nothing/is/downloaded/"
    os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    FOLDER.mkdir(parents=True, exist_ok=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    checks, failures = all_checks(), 0
    for name, check in checks.items():
        if options.words and not any(word in name for word in options.words):
            continue
        needs_onednn = check.client in NEED_ONEDNN and not name.startswith(FAIL_WITH_ONEDNN)
        if recording and needs_onednn == (os.environ.get("MXNET_MKLDNN_ENABLED") == "0"):
            continue
        passed = name in results and not results[name]["problems"]
        if (FOLDER / f"{name}.npz").exists() if recording else options.failed and passed:
            continue
        try:
            errors, problems = (record if recording else compare)(check, FOLDER / name)
        except Exception:
            errors, problems = {}, [traceback.format_exc(-6)]
        failures += bool(problems)
        sizes = (f"{kind} {error:.0e}" for kind, error in errors.items())
        print("FAIL" if problems else "ok  ", name, *sizes, *(f"\n  {each}" for each in problems), flush=True)
        if not recording:
            results[name] = {"errors": errors, "problems": problems}
            RESULTS.write_text(json.dumps(results, indent=1))
    if not recording and not options.words:
        print(table(checks, results))
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
