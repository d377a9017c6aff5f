"""Starting jobs of several processes over loopback."""

import ipaddress
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support import ROOT


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def needs_loopback_name():
    """JAX gives gloo no address, so it listens where the machine's own name points."""
    if not all(
        ipaddress.ip_address(a[4][0]).is_loopback for a in socket.getaddrinfo(socket.gethostname(), 0)
    ):
        pytest.skip("this machine's name is not a loopback address, so gloo would listen on the network")


def dmlc(rank, port):
    root = {"DMLC_PS_ROOT_URI": "127.0.0.1", "DMLC_PS_ROOT_PORT": port}
    return {**root, "DMLC_ROLE": "worker", "DMLC_NUM_WORKER": 2, "DMLC_TASK_ID": rank}


def slurm(rank, port):
    step = {"SLURM_JOB_ID": 7, "SLURM_STEP_NODELIST": "localhost", "SLURM_STEP_NUM_NODES": 1}
    return {
        **step,
        "SLURM_NTASKS": 2,
        "SLURM_PROCID": rank,
        "SLURM_LOCALID": rank,
        "JAX_COORDINATOR_PORT": port,
    }


def open_mpi(rank, port):
    sizes = {"OMPI_COMM_WORLD_SIZE": 2, "OMPI_COMM_WORLD_LOCAL_SIZE": 2}
    return {**sizes, "OMPI_COMM_WORLD_RANK": rank, "JAX_COORDINATOR_PORT": port}


@contextmanager
def job(folder, task, launcher=dmlc, port=None):
    """Two processes that run a function of `worker.py` in `folder`."""
    needs_loopback_name()
    port, workers = port or free_port(), []
    try:
        for rank in range(2):
            variables = {name: str(value) for name, value in launcher(rank, port).items()}
            with open(folder / f"{rank}.log", "w") as log:
                command = [sys.executable, "-m", "tests.scaling.worker", task]
                environment = {**os.environ, **variables, "PYTHONPATH": str(ROOT)}
                workers.append(subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log))
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def run(folder, task, launcher=dmlc):
    with job(folder, task, launcher) as workers:
        codes = [worker.wait(600) for worker in workers]
    assert codes == [0, 0], "\n".join((folder / f"{rank}.log").read_text() for rank in range(2))
