"""Joining a job of several processes, from what its launcher has put in the environment."""

import ipaddress
import os
import sys
import threading
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from gluonjax._core.errors import MXNetError, located

_RANKS = ("DMLC_WORKER_ID", "DMLC_RANK", "DMLC_TASK_ID", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID")
_GRACE_SECONDS = 5


class Job(NamedTuple):
    """What is None is left to JAX's detection for the `launcher`."""

    address: str | None = None
    size: int | None = None
    rank: int | None = None
    launcher: str = "deactivate"


def _whole_number(*names: str) -> int:
    for name in names:
        if (text := os.environ.get(name)) is not None:
            if not text.strip().isdecimal():
                raise MXNetError(located(f"The environment variable {name} must be a number, not {text!r}."))
            return int(text)
    raise MXNetError(located(f"A process of this job needs the environment variable {names[0]}."))


def _on_one_machine(job_name: str) -> str:
    """A loopback address on which the processes of one job agree."""
    port = os.environ.get("JAX_COORDINATOR_PORT") or 61000 + zlib.crc32(job_name.encode()) % 4000
    return f"127.0.0.1:{port}"


def described_job() -> Job:
    """The job that the environment describes. Nothing else is asked."""
    env = os.environ
    address = env.get("JAX_COORDINATOR_ADDRESS")
    if "DMLC_NUM_WORKER" in env:
        size = _whole_number("DMLC_NUM_WORKER")
        if size == 1:
            return Job(size=1, rank=0)
        if "DMLC_PS_ROOT_URI" in env:
            address = f"{env['DMLC_PS_ROOT_URI']}:{_whole_number('DMLC_PS_ROOT_PORT')}"
        return Job(address, size, _whole_number(*_RANKS))
    if "OMPI_COMM_WORLD_SIZE" in env:
        size = _whole_number("OMPI_COMM_WORLD_SIZE")
        if env.get("OMPI_COMM_WORLD_LOCAL_SIZE") == str(size):
            address = address or _on_one_machine(env.get("PMIX_NAMESPACE", ""))
        launcher = "ompi" if "OMPI_MCA_orte_hnp_uri" in env else "deactivate"
        return Job(address, size, _whole_number("OMPI_COMM_WORLD_RANK"), launcher)
    if "SLURM_STEP_NODELIST" in env:
        if env.get("SLURM_STEP_NUM_NODES") == "1":
            address = address or _on_one_machine(f"{env.get('SLURM_JOB_ID')}.{env.get('SLURM_STEP_ID')}")
        return Job(address, _whole_number("SLURM_NTASKS"), _whole_number("SLURM_PROCID"), "slurm")
    return Job(address)


def own_gpus(job: Job) -> list[int] | None:
    """One GPU for a process that shares its machine, unless the user has chosen. None leaves it to JAX."""
    env = os.environ
    if "JAX_LOCAL_DEVICE_IDS" in env or job.launcher != "deactivate":
        return None
    if "," not in env.get("CUDA_VISIBLE_DEVICES", ","):
        return None
    if "OMPI_COMM_WORLD_LOCAL_RANK" in env and env.get("OMPI_COMM_WORLD_LOCAL_SIZE") != "1":
        return [_whole_number("OMPI_COMM_WORLD_LOCAL_RANK")]
    if job.rank is not None and _is_loopback(env.get("DMLC_PS_ROOT_URI", "")):
        return [job.rank]
    return None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def settings(job: Job, timeout: int) -> dict[str, Any] | None:
    """The arguments of `jax.distributed.initialize`, or None for a process that is on its own."""
    if job.size == 1 or job == Job():
        return None
    if job.size is None or job.rank is None or (job.address is None and job.launcher == "deactivate"):
        found = f"coordinator_address={job.address!r}, num_processes={job.size} and process_id={job.rank}"
        raise MXNetError(located(f"A job needs all three of {found}. Pass what is None to initialize()."))
    if not 0 <= job.rank < job.size:
        raise MXNetError(located(f"A job of {job.size} processes has no process {job.rank}."))
    host, _, port = (job.address or "launcher:1").rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise MXNetError(located(f"A coordinator's address is host:port, not {job.address!r}."))
    return {
        "coordinator_address": job.address,
        "num_processes": job.size,
        "process_id": job.rank,
        "cluster_detection_method": job.launcher,
        # By default JAX listens on every interface.
        "coordinator_bind_address": job.address if _is_loopback(host) else None,
        "heartbeat_timeout_seconds": timeout,
    }


def _leave() -> None:
    sys.stdout.flush()
    os._exit(1)


def _leave_after_an_error() -> None:
    """At exit JAX waits five minutes for the other processes, which would be waiting for this one."""
    report = sys.excepthook

    def hook(*error: Any) -> None:
        report(*error)
        if not (hasattr(sys, "ps1") or sys.flags.inspect):
            timer = threading.Timer(_GRACE_SECONDS, _leave)  # time for the program's own exit handlers
            timer.daemon = True
            timer.start()

    sys.excepthook = hook


def join(
    address: str | None = None,
    size: int | None = None,
    rank: int | None = None,
    timeout: int = 60,
    gpus: Sequence[int] | None = None,
) -> None:
    if jax.distributed.is_initialized():
        return
    if os.environ.get("DMLC_ROLE") in ("server", "scheduler"):
        raise SystemExit(0)  # MXNet's launchers start these too, and there is no work for them
    if type(timeout) is not int or timeout < 1:
        raise ValueError(located(f"timeout must be a positive whole number of seconds, not {timeout!r}."))
    given: dict[str, Any] = {"address": address, "size": size, "rank": rank}
    job = described_job() if None in given.values() else Job()
    job = job._replace(**{key: value for key, value in given.items() if value is not None})
    if (arguments := settings(job, timeout)) is None:
        return
    if (chosen := own_gpus(job) if gpus is None else list(gpus)) is not None:
        arguments["local_device_ids"] = chosen
    try:
        jax.distributed.initialize(**arguments)
    except RuntimeError as error:
        if "must be called before" not in str(error):
            raise
        problem = "A process must join its job before it computes anything or asks for devices"
        advice = "Call gluonjax.distributed.initialize() or kv.create() first"
        raise MXNetError(located(f"{problem}. {advice}, or start it with `gluonjax run`.")) from error
    _leave_after_an_error()
