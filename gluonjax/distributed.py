"""Jobs of several processes, on one machine or many."""

from collections.abc import Sequence

from gluonjax._cluster import joining, processes

__all__ = ["barrier", "initialize", "num_workers", "rank"]


def initialize(
    coordinator_address: str | None = None,
    num_processes: int | None = None,
    process_id: int | None = None,
    *,
    timeout: int = 60,
    local_device_ids: Sequence[int] | None = None,
) -> None:
    """Join the job, before anything is computed. Afterwards `jax.devices()` lists those of all processes.

    What is not given comes from the variables that Slurm, Open MPI or MXNet's launchers set. Without any, the
    process is on its own. In a process that has already joined, by `jax.distributed.initialize` too, this
    does nothing.

    Args:
        coordinator_address: the "host:port" at which process 0 listens.
        num_processes: how many processes the job has.
        process_id: this one's number, from 0.
        timeout: if one process is silent for so many seconds, all of them stop.
        local_device_ids: the machine's GPUs that this process is to have. By default, processes that share a
            machine, and all of Slurm's, get one GPU each, which they call `gpu(0)`.
    """
    joining.join(coordinator_address, num_processes, process_id, timeout, local_device_ids)


def rank() -> int:
    """This process's number, from 0."""
    return processes.rank()


def num_workers() -> int:
    """How many processes the job has."""
    return processes.count()


def barrier() -> None:
    """Wait until every process has called this."""
    processes.meet("wait at a barrier")
