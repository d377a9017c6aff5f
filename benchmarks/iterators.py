"""The iterators over files, beside MXNet's: from making one to the end of its first epoch.

    python benchmarks/iterators.py --mxnet .venv-mxnet/bin/python

Each run is a fresh process, and the sides alternate. A figure is the best of all rounds, and for MXNet of
its thread settings too. The exit status is 1 if a run fails, or if the sides read different labels.
"""

from __future__ import annotations

import argparse
import importlib
import itertools
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from loading import BATCH as IMAGE_BATCH
from loading import write_records
from sides import MXNET_SETTINGS, Result, add_interpreters, markdown, run

ROWS, BATCH, COLUMNS, FEATURES, ENTRIES, PIXELS = 50_000, 100, 100, 1_000_000, 39, 784
CROPPED = {"batch_size": IMAGE_BATCH, "data_shape": (3, 224, 224), "rand_crop": True, "rand_mirror": True}
MEAN, STD = (124, 117, 104), (58, 57, 57)
CHANNELS = dict(zip(("mean_r", "mean_g", "mean_b", "std_r", "std_g", "std_b"), MEAN + STD, strict=True))

ITERATORS: dict[str, Callable[[Any], Any]] = {
    "CSVIter, decimals": lambda mx: mx.io.CSVIter(
        data_csv="decimals.csv", data_shape=(COLUMNS,), label_csv="labels.csv", batch_size=BATCH
    ),
    "CSVIter, pixels": lambda mx: mx.io.CSVIter(
        data_csv="pixels.csv", data_shape=(PIXELS,), label_csv="digits.csv", batch_size=BATCH
    ),
    "LibSVMIter": lambda mx: mx.io.LibSVMIter(
        data_libsvm="rows.libsvm", data_shape=(FEATURES,), batch_size=BATCH
    ),
    "ImageRecordIter": lambda mx: mx.io.ImageRecordIter(
        path_imgrec="images.rec", resize=256, **CROPPED, **CHANNELS
    ),
    "ImageIter": lambda mx: mx.image.ImageIter(
        path_imgrec="images.rec", resize=256, mean=np.array(MEAN), std=np.array(STD), **CROPPED
    ),
}


def write_files(folder: str) -> None:
    random = np.random.RandomState(0)
    labels = random.randint(0, 10, ROWS)
    for name, table, form in [
        ("decimals", random.standard_normal((ROWS, COLUMNS)), "%.6f"),
        ("labels", labels, "%d"),
        ("pixels", random.randint(-900, 256, (ROWS // 5, PIXELS)).clip(0), "%d"),
        ("digits", labels[: ROWS // 5], "%d"),
    ]:
        np.savetxt(os.path.join(folder, f"{name}.csv"), table, form, ",")
    rows = np.empty((ROWS, 1 + 2 * ENTRIES))
    rows[:, 0], rows[:, 2::2] = labels, random.rand(ROWS, ENTRIES)
    rows[:, 1::2] = random.randint(1, FEATURES // ENTRIES, (ROWS, ENTRIES)).cumsum(1)
    np.savetxt(os.path.join(folder, "rows.libsvm"), rows, "%d" + " %d:%.4f" * ENTRIES)
    write_records(os.path.join(folder, "images.rec"))


def measure(library: str, folder: str, name: str) -> None:
    mx = importlib.import_module(library)
    for module in ("io", "image", "nd"):  # importing is not what is timed
        getattr(mx, module)
    os.chdir(folder)
    start, cpu_start, labels = time.perf_counter(), time.process_time(), []
    for batch in ITERATORS[name](mx):
        batch.data[0].wait_to_read()
        labels += batch.label[0].asnumpy().tolist()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    print(json.dumps({"name": name, "seconds": seconds, "cpu": cpu, "labels": [len(labels), sum(labels)]}))


def row(name: str, runs: dict[str, list[Result]]) -> list[str]:
    every = list(itertools.chain(*runs.values()))
    if errors := [f"{side}: {each['error']}" for side in runs for each in runs[side] if "error" in each]:
        sys.exit(f"{name} failed on {errors[0]}")
    if any(each["labels"] != every[0]["labels"] for each in every):
        sys.exit(f"{name} gave other labels in one run than in another.")
    best = [min(own, key=lambda each: each["seconds"]) for own in runs.values()]
    gains = [f"{each['seconds'] / best[-1]['seconds']:.2f}" for each in best[:-1]]
    figures = [f"{each['seconds']:.3f} ({each['cpu']:.3f})" for each in best]
    return [name, str(every[0]["labels"][0]), *figures, *gains]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_interpreters(parser)
    parser.add_argument("--only", metavar="PREFIX", default="", help="the iterators whose names start so")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(*options.measure)
        sys.stdout.flush()
        os._exit(0)  # MXNet's iterators can hang when Python shuts down
    if not (names := [name for name in ITERATORS if name.startswith(options.only)]):
        parser.error(f"no iterator starts with {options.only!r}; they are {'; '.join(ITERATORS)}")
    sides = ({"mxnet": options.mxnet} if options.mxnet else {}) | {"gluonjax": options.gluonjax}
    rows = [["first epoch, s (CPU s)", "samples", *sides, *["speed-up"] * (len(sides) - 1)]]
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder)
        for name in names:
            runs: dict[str, list[Result]] = {library: [] for library in sides}
            for _, library in itertools.product(range(options.rounds), sides):
                for changes in MXNET_SETTINGS.values() if library == "mxnet" else [{}]:
                    command = [sides[library], __file__, "--measure", library, folder, name]
                    runs[library] += run(command, changes, 600)
            rows.append(row(name, runs))
    print(markdown(rows))


if __name__ == "__main__":
    main()
