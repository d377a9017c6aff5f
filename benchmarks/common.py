"""Sizes, input data and the timing loop that every side of the benchmark shares."""

from __future__ import annotations

import argparse
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Batch = tuple[np.ndarray, np.ndarray]
Step = Callable[[int], Any]
"""Runs one step on the batch with the given index and returns the loss."""

N_BATCHES = 4
TURNS = 10
PATIENCE = 64  # steps that a training loss is given to fall; a deep net's rises at first
SGD_LR, SGD_MOMENTUM = 0.01, 0.9
ADAM_LR = 1e-3
ADAGRAD_LR, ADAGRAD_EPS = 0.05, 1e-7
LSTM_VOCAB, LSTM_WIDTH, LSTM_LAYERS, LSTM_LR = 2000, 256, 2, 0.5
TF_VOCAB, TF_WIDTH, TF_HEADS, TF_HIDDEN, TF_LAYERS, TF_LENGTH = 1000, 128, 4, 512, 2, 64
SPARSE_DIM, SPARSE_FIELDS, SPARSE_BATCH, SPARSE_HIDDEN = 32, 8, 512, 32
CSR_BATCH, CSR_FIELDS = 1000, 39  # the fields of Criteo's click logs
EAGER_ROUNDS = 20  # five operators a round, so about 100 operators a step

# Stages of Gluon's MobileNetV2: expansion, channels, repeats, first stride.
MOBILENET_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)
INPUT_SHAPES = {
    "mlp_train": (128, 784),
    "lenet_train": (64, 1, 28, 28),
    "resnet18_train": (16, 3, 64, 64),
    "resnet50_infer": (1, 3, 224, 224),
    "mobilenetv2_infer": (1, 3, 224, 224),
    "mobilenetv2_train": (16, 3, 64, 64),
    "eager_ops": (16, 16),
    "resnet50_infer_32": (32, 3, 224, 224),
    "mobilenetv2_infer_32": (32, 3, 224, 224),
    "densenet121_infer": (1, 3, 224, 224),
    "squeezenet_train": (4, 3, 224, 224),
    "unet_train": (4, 3, 64, 64),
    "dilated_1d_train": (16, 16, 512),
}
TOKEN_SHAPES = {
    "lstm_train": ((35, 32), LSTM_VOCAB),  # time-major
    "transformer_train": ((16, TF_LENGTH), TF_VOCAB),
    "gru_train": ((35, 32), LSTM_VOCAB),
    "attention_infer": ((4, 512), TF_VOCAB),
}
TABLE_ROWS = {"sparse_adagrad_1m": 1_000_000, "sparse_adagrad_10m": 10_000_000}
FEATURE_COUNTS = {
    "fm_train_100k": 100_000,
    "fm_train_1m": 1_000_000,
    "wide_deep_train_100k": 100_000,
    "wide_deep_train_1m": 1_000_000,
}
"""The workloads of `sparse_workloads.py`. MXNet refuses a CSR batch whose shape has 2**31 elements."""
DENSE = (*list(INPUT_SHAPES)[:6], "lstm_train", "transformer_train")
"""The nets over which the geometric mean is taken."""
SHARED = (*DENSE, *TABLE_ROWS, "eager_ops")
"""The workloads that every side has. The others are written for MXNet's API only."""
NAMES = tuple(dict.fromkeys([*SHARED, *FEATURE_COUNTS, *INPUT_SHAPES, *TOKEN_SHAPES]))
INFERENCE = tuple(name for name in NAMES if "infer" in name)


def _zipf_ids(rng: np.random.RandomState, shape: tuple[int, ...], n: int) -> np.ndarray:
    """Draw Zipf-distributed ids, with the popular ones spread over the whole range."""
    ranks = rng.zipf(1.1, shape) % n
    return (ranks * 7_368_787 % n).astype(np.int32)


def _batch(name: str, rng: np.random.RandomState) -> Batch:
    if name in TOKEN_SHAPES:
        shape, vocab = TOKEN_SHAPES[name]
        ids = _zipf_ids(rng, shape, vocab)
        return ids, ((ids + 1) % vocab).ravel()
    if name in TABLE_ROWS:
        ids = _zipf_ids(rng, (SPARSE_BATCH, SPARSE_FIELDS), TABLE_ROWS[name])
        return ids, rng.randint(0, 2, SPARSE_BATCH).astype(np.int32)
    if name in FEATURE_COUNTS:
        ids = _zipf_ids(rng, (CSR_BATCH, CSR_FIELDS), FEATURE_COUNTS[name])
        return ids, rng.randint(0, 2, CSR_BATCH).astype(np.int32)
    x = rng.standard_normal(INPUT_SHAPES[name]).astype(np.float32)
    labels = x[:, 0].size if name == "unet_train" else len(x)
    return x, rng.randint(0, 10, labels).astype(np.int32)


def batches(name: str) -> list[Batch]:
    """Return the same (input, flat int32 label) pairs on every side. Images are NCHW."""
    rng = np.random.RandomState(0)
    return [_batch(name, rng) for _ in range(N_BATCHES)]


def trains(name: str) -> bool:
    return "train" in name or "adagrad" in name


def time_lost() -> float:
    """The seconds that gluonjax thinks it has lost so far by not compiling. On other sides it is 0."""
    tiers = sys.modules.get("gluonjax._execution.tiers")
    return 0 if tiers is None else tiers.Tiers.lost_by_all


def warm_up(timed: Callable[[int], float]) -> None:
    """Take steps, whose seconds `timed` gives, until `time_lost` grows by under a fiftieth of their time."""
    is_warm = False
    while not is_warm:
        before, quickest = time_lost(), min(map(timed, range(N_BATCHES)))
        is_warm = time_lost() - before < N_BATCHES * quickest / 50


def peak_memory_mb() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20)


def main(
    workloads: Mapping[str, Callable[[str], Step]],
    wait: Callable[[Any], object],
    to_float: Callable[[Any], float],
) -> None:
    """Time the workload named on the command line and print one JSON line.

    `wait` takes what a step returns and blocks until the whole step, the parameter
    update included, is done. The first and last loss are means over all batches, since
    one batch's may rise while the net learns. A training run whose loss has not fallen yet
    goes on, untimed, for up to PATIENCE steps.
    """
    after_imports_mb = peak_memory_mb()
    parser = argparse.ArgumentParser()
    parser.add_argument("name", choices=list(workloads))
    parser.add_argument("--seconds", type=float, default=2.0, help="time spent measuring")
    parser.add_argument("--in-turns", action="store_true", help="wait for a line of input before each turn")
    args = parser.parse_args()
    if args.in_turns:
        sys.stdin.readline()
    step = workloads[args.name](args.name)

    def timed(index: int) -> tuple[float, Any]:
        start = time.perf_counter()
        loss = step(index % N_BATCHES)
        wait(loss)
        return time.perf_counter() - start, loss

    def epoch() -> tuple[float, float]:
        """The seconds of its first step, and its mean loss."""
        found = [(seconds, to_float(loss)) for seconds, loss in map(timed, range(N_BATCHES))]
        return found[0][0], statistics.fmean(loss for _, loss in found)

    began = time.perf_counter()
    first_s, first_loss = epoch()
    warm_up(lambda index: timed(index)[0])
    warm_up_s = time.perf_counter() - began
    times: list[float] = []
    cpu_s = timed_s = 0.0
    for turn in range(1, TURNS + 1):
        if args.in_turns:
            print(json.dumps({"peak_rss_mb": peak_memory_mb()}), flush=True)
            sys.stdin.readline()
        share, cpu_start = turn / TURNS, time.process_time()
        while timed_s < share * args.seconds or len(times) <= share * N_BATCHES:
            seconds, _ = timed(len(times))
            times.append(seconds)
            timed_s += seconds
        cpu_s += time.process_time() - cpu_start
    for _ in range(PATIENCE // N_BATCHES):
        _, last_loss = epoch()
        if not trains(args.name) or last_loss < first_loss:
            break

    peak_mb = peak_memory_mb()
    result = {
        "name": args.name,
        "median_ms": round(statistics.median(times) * 1e3, 4),
        "min_ms": round(min(times) * 1e3, 4),
        "cpu_ms": round(cpu_s / len(times) * 1e3, 4),  # mean, summed over threads
        "steps": len(times),
        "warm_up_s": round(warm_up_s, 2),
        "first_step_s": round(first_s, 3),
        "peak_rss_mb": peak_mb,
        "added_rss_mb": peak_mb - after_imports_mb,
        "first_loss": first_loss,
        "last_loss": last_loss,
    }
    print(json.dumps(result), flush=True)
