"""Jobs of several processes, on one machine or many."""

from gluonjax._runtime import joining, processes

__all__ = ["barrier", "initialize", "num_workers", "rank"]


def initialize(
    coordinator_address: str | None = None,
    num_processes: int | None = None,
    process_id: int | None = None,
    *,
    timeout: int = 60,
) -> None:
    """Join the job, before anything is computed. Afterwards `jax.devices()` lists those of all processes.

    What is not given comes from the variables that Slurm, Open MPI or MXNet's launchers set. Without
    any, the process is on its own. If one process is silent for `timeout` seconds, all of them stop.
    In a process that has already joined, by `jax.distributed.initialize` too, this does nothing.
    """
    joining.join(coordinator_address, num_processes, process_id, timeout)


def rank() -> int:
    """This process's number, from 0."""
    return processes.rank()


def num_workers() -> int:
    """How many processes the job has."""
    return processes.count()


def barrier() -> None:
    """Wait until every process has called this."""
    processes.meet("wait at a barrier")
