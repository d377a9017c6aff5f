"""Sockeye's own commands. A small Transformer learns to copy sentences."""

import json
import runpy
import sys

import numpy as np

from tests.clients.programs.staging import run_stage

TRAINING = [
    "--use-cpu",
    "--num-layers",
    "2",
    "--transformer-model-size",
    "64",
    "--num-embed",
    "64",
    "--transformer-attention-heads",
    "4",
    "--transformer-feed-forward-num-hidden",
    "128",
    "--transformer-dropout-attention",
    "0",
    "--transformer-dropout-act",
    "0",
    "--transformer-dropout-prepost",
    "0",
    "--embed-dropout",
    "0",
    "--batch-type",
    "sentence",
    "--batch-size",
    "32",
    "--max-seq-len",
    "23",
    "--bucket-width",
    "8",
    "--checkpoint-interval",
    "25",
    "--initial-learning-rate",
    "0.001",
    "--decode-and-evaluate",
    "0",
    "--seed",
    "1",
]


def command(module, *arguments):
    sys.argv = [module, *map(str, arguments)]
    runpy.run_module(module, run_name="__main__")


def learn(shared, model, updates, *more):
    data = ["-s", shared / "train", "-t", shared / "train", "-vs", shared / "dev", "-vt", shared / "dev"]
    command("sockeye.train", *data, "-o", model, "--max-updates", updates, *TRAINING, *more)


def prepare(shared, own):
    # Sockeye 1 saves its buckets' orders as one array, which NumPy reads back only if they are equally long.
    for name, count in (("train", 1920), ("dev", 96), ("test", 24)):
        lengths = [8 * (at % 3) + np.random.randint(2, 7) for at in range(count)]
        sentences = [np.random.randint(40, size=length) for length in lengths]
        (shared / name).write_text("".join(" ".join(f"w{word}" for word in s) + "\n" for s in sentences))
    learn(shared, shared / "start", 50)


def train(shared, own):
    learn(shared, own / "model", 50, "--params", shared / "start" / "params.best")


def resume(shared, own):
    learn(shared, own / "model", 100, "--params", shared / "start" / "params.best")
    if "Found partial training" not in (own / "model" / "log").read_text():
        raise RuntimeError("Sockeye started anew.")
    lines = [line.split("\t")[1:] for line in (own / "model" / "metrics").read_text().splitlines()]
    metrics = [dict(each.split("=") for each in line) for line in lines]
    return {
        f"output {name}": np.array([float(each[name]) for each in metrics])
        for name in ("perplexity-train", "perplexity-val")
    }


def translate(shared, own):
    """It uses MXNet's model: Adam makes whole steps of rounding errors, which change close choices."""
    files = ["-m", shared / "start", "-i", shared / "test", "-o", own / "translated"]
    command(
        "sockeye.translate", *files, "--use-cpu", "--beam-size", 4, "--batch-size", 4, "--output-type", "json"
    )
    results = [json.loads(line) for line in (own / "translated").read_text().splitlines()]
    return {
        "exact translations": np.array([each["translation"] for each in results]),
        "output scores": np.array([each["score"] for each in results]),
    }


if __name__ == "__main__":
    run_stage(prepare, train, resume, translate)
