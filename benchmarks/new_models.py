"""Decoding with GPT-2, and a recommender's training step, beside PyTorch. See `make bench-models`.

Each figure is the median of one process, and the best of several rounds in which the sides take turns.
A process times its first steps, goes on until no program is on its way to XLA, and times as many again.
"""

import argparse
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import time_lost

MODEL = "distilbert/distilgpt2"
BATCH, BAG, WIDTH, HIDDEN = 1024, 20, 32, 64
TIMED_TOKENS = 32
Step = Callable[[int], object]


def prompt_for(slots: int) -> list[int]:
    """It leaves room for the tokens that are timed, so those read a cache that is nearly full."""
    return np.random.RandomState(0).randint(1000, size=slots - TIMED_TOKENS).tolist()


def gluonjax_decoding(slots: int) -> Step:
    from gluonjax import nd

    net, _ = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "gpt2.py"))["load"](MODEL)
    caches, prompt = net.begin_cache(1, slots), prompt_for(slots)
    net(nd.array([prompt], dtype="int32"), caches).wait_to_read()

    def step(index: int) -> int:
        if index % TIMED_TOKENS == 0:
            for cache in caches:
                cache.length[:] = len(prompt)
        return net(nd.array([[index]], dtype="int32"), caches).asnumpy().argmax()

    return step


def torch_decoding(slots: int) -> Step:
    import torch
    import transformers

    torch.set_grad_enabled(False)
    net, prompt = transformers.GPT2LMHeadModel.from_pretrained(MODEL).eval(), prompt_for(slots)
    cache = net(torch.tensor([prompt]), use_cache=True).past_key_values

    def step(index: int) -> int:
        if cache.get_seq_length() == slots:
            cache.crop(-TIMED_TOKENS)
        return net(torch.tensor([[index]]), past_key_values=cache).logits.argmax().item()

    return step


def batches(rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.RandomState(0)
    return [(rng.randint(rows, size=(BATCH, BAG)), rng.randint(2, size=(BATCH, 1))) for _ in range(16)]


def gluonjax_recommender(rows: int) -> Step:
    import optax

    from gluonjax import gluon, nd, optimizer
    from gluonjax.gluon import nn

    net, loss_fn = nn.HybridSequential(), gluon.loss.SigmoidBCELoss()
    net.add(nn.EmbeddingBag(rows, WIDTH, sparse_grad=True), nn.Dense(HIDDEN, "relu"), nn.Dense(1))
    net.initialize()
    groups = {net[0].weight: optimizer.AdaGrad(learning_rate=0.05), ".*": optax.adam(1e-3)}
    compiled = gluon.Trainer(net.collect_params(), groups).compile(lambda ids, y: loss_fn(net(ids), y))
    data = [(nd.array(ids, dtype="int32"), nd.array(y)) for ids, y in batches(rows)]
    return lambda index: (compiled(*data[index % len(data)]), nd.waitall())


def torch_recommender(rows: int) -> Step:
    import torch
    from torch import nn

    bags = nn.EmbeddingBag.from_pretrained(torch.empty(rows, WIDTH).uniform_(-0.07, 0.07), False, sparse=True)
    rest = nn.Sequential(nn.Linear(WIDTH, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1))
    optimizers = torch.optim.Adagrad(bags.parameters(), 0.05), torch.optim.Adam(rest.parameters(), 1e-3)
    data = [(torch.tensor(ids), torch.tensor(y).float()) for ids, y in batches(rows)]

    def step(index: int) -> None:
        ids, y = data[index % len(data)]
        nn.functional.binary_cross_entropy_with_logits(rest(bags(ids)), y).backward()
        for each in optimizers:
            each.step()
            each.zero_grad()

    return step


SIDES = {
    "decoding": {"torch": torch_decoding, "gluonjax": gluonjax_decoding},
    "recommender": {"torch": torch_recommender, "gluonjax": gluonjax_recommender},
}
CASES = [("decoding", 64), ("decoding", 1024), ("recommender", 1_000_000), ("recommender", 10_000_000)]


def median_ms(step: Step, count: int) -> float:
    times = []
    for index in range(count):
        start = time.perf_counter()
        step(index)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def first_and_warm_ms(step: Step) -> tuple[float, float]:
    first, is_warm = median_ms(step, 3 * TIMED_TOKENS), False
    while not is_warm:
        before, milliseconds = time_lost(), median_ms(step, TIMED_TOKENS)
        is_warm = time_lost() - before < TIMED_TOKENS * milliseconds / 1000 / 50
    return first, median_ms(step, 3 * TIMED_TOKENS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=list(SIDES))
    parser.add_argument(
        "--one", nargs=3, metavar=("WORKLOAD", "SIZE", "SIDE"), help="time this in this process"
    )
    options = parser.parse_args()
    if options.one:
        workload, size, side = options.one
        print(*first_and_warm_ms(SIDES[workload][side](int(size))))
        return
    print("| workload | slots or rows | PyTorch, ms | gluonjax, ms | speed-up | in the first 96 steps |")
    print("|---" * 6 + "|")
    for workload, size in (case for case in CASES if options.only in (None, case[0])):
        times: dict[str, list[np.ndarray]] = {side: [] for side in SIDES[workload]}
        for side in [*times] * options.rounds:
            command = [sys.executable, __file__, "--one", workload, str(size), side]
            printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True)
            times[side].append(np.array(printed.split()[-2:], float))
        theirs, ours = (np.min(each, axis=0) for each in times.values())
        first, warm = theirs / ours
        figures = f"{theirs[1]:.1f} | {ours[1]:.1f} | {warm:.2f} | {first:.2f}"
        print(f"| {workload} | {size:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
