"""Train a recommender whose tables are partitioned by row over the devices of several processes.

With no launcher, it starts its own processes, each with virtual CPU devices. Under srun or mpirun, pass
`--processes 1`, and it uses the job's devices. The ratings are made up.
"""

import argparse
import os
import socket
import subprocess
import sys

import jax
import numpy as np
from jax.sharding import PartitionSpec

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn

ROWS, WIDTH, BATCH_SIZE, REPORT_EVERY = 1024, 8, 2048, 20
TASTES = np.random.RandomState(0).randn(2, ROWS, 2)


class Factors(gluon.HybridBlock):
    def __init__(self) -> None:
        super().__init__()
        self.user, self.film = (nn.Embedding(ROWS, WIDTH, sparse_grad=True) for _ in range(2))

    def hybrid_forward(self, F, user, film):
        return (self.user(user) * self.film(film)).sum(axis=1)


def own_batch(number: int) -> list[nd.NDArray]:
    """This process's part of a batch. It depends on the step's number alone, so a run can resume."""
    ids = np.random.RandomState(number).randint(ROWS, size=(2, BATCH_SIZE))
    user, film = ids[:, mx.distributed.rank() :: mx.distributed.num_workers()]
    rating = (TASTES[0, user] * TASTES[1, film]).sum(1)
    return [nd.array(user, dtype="int32"), nd.array(film, dtype="int32"), nd.array(rating)]


def train(steps: int, checkpoints: str | None) -> None:
    mx.random.seed(0)
    net = Factors()
    net.initialize(mx.init.Normal(0.1))
    trainer = gluon.Trainer(net.collect_params(), "adagrad", {"learning_rate": 0.3})
    step = trainer.compile(
        lambda user, film, rating: ((net(user, film) - rating) ** 2).mean(),
        mesh=jax.make_mesh((jax.device_count(),), ("data",)),
        partition={r"(user|film)\.weight": PartitionSpec("data")},
    )
    reports = mx.distributed.rank() == 0
    if reports:
        print(f"{mx.distributed.num_workers()} processes, {jax.device_count()} devices")
    done = step.load_checkpoint(checkpoints) if checkpoints else None
    for number in range((done or 0) + 1, steps + 1):
        loss = step(*own_batch(number), batch_size=1)
        if number % REPORT_EVERY == 0 and reports:
            print(f"step {number}: loss {loss.asscalar():.3f}")
        if number % REPORT_EVERY == 0 and checkpoints:
            step.save_checkpoint(checkpoints, number)


def launch(count: int) -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, *sys.argv, "--coordinator", address, "--rank"]
    environment = {**os.environ, "JAX_PLATFORMS": "cpu"}
    workers = [subprocess.Popen([*command, str(rank)], env=environment) for rank in range(count)]
    return max(abs(worker.wait()) for worker in workers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=2, help="how many to start")
    parser.add_argument("--devices", type=int, default=2, help="virtual CPU devices in each process")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument(
        "--checkpoints", help="a folder to resume from and save to; needs gluonjax[checkpoints]"
    )
    parser.add_argument("--coordinator", help=argparse.SUPPRESS)
    parser.add_argument("--rank", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.processes > 1 and options.rank is None:
        sys.exit(launch(options.processes))
    jax.config.update("jax_num_cpu_devices", options.devices)
    mx.distributed.initialize(options.coordinator, options.coordinator and options.processes, options.rank)
    train(options.steps, options.checkpoints)


if __name__ == "__main__":
    main()
