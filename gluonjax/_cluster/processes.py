"""What the processes of one job do together. Each function must be called by all of them."""

import functools
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from gluonjax._core.dtypes import is_wide
from gluonjax._core.errors import MXNetError, located

_NOTES = 4
"""How many numbers a meeting carries. It is always as many, so that any two meetings pair up."""


def count() -> int:
    """How many processes the job has. Without a job, asking starts no back end."""
    return jax.process_count() if jax.distributed.is_initialized() else 1


def rank() -> int:
    return jax.process_index() if jax.distributed.is_initialized() else 0


@contextmanager
def noticing_losses() -> Iterator[None]:
    """Say what it means when a collective fails."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if count() == 1 or not any(word in str(error).lower() for word in ("gloo", "nccl", "connection")):
            raise
        problem = f"Process {rank()} of {count()} has lost contact with another, which has died or ended"
        raise MXNetError(located(f"{problem}. Start all of them again, from the last checkpoint.")) from error


def _stacked(parts: Any) -> Any:
    return parts


def _summed(parts: Any) -> Any:
    return jnp.sum(parts, 0, dtype=parts.dtype)


def _first(parts: Any) -> Any:
    return parts[0]


@functools.lru_cache(maxsize=8)
def _collective(combine: Callable[[Any], Any]) -> tuple[Any, Any, NamedSharding]:
    """A function over one device of each process, this process's device, and the inputs' sharding."""
    devices = [jax.local_devices(process)[0] for process in range(count())]
    mesh = Mesh(np.array(devices), ("processes",))
    function = jax.jit(
        lambda arrays: list(map(combine, arrays)), out_shardings=NamedSharding(mesh, PartitionSpec())
    )
    return function, devices[rank()], NamedSharding(mesh, PartitionSpec("processes"))


def _combined(combine: Callable[[Any], Any], arrays: Sequence[Any]) -> list[Any]:
    function, device, sharding = _collective(combine)
    with noticing_losses(), jax.enable_x64(any(is_wide(each.dtype) for each in arrays)):
        parts = [
            jax.make_array_from_single_device_arrays(
                (count(), *each.shape), sharding, [jax.device_put(each[None], device)]
            )
            for each in arrays
        ]
        return [each.addressable_data(0) for each in jax.block_until_ready(function(parts))]


def stack(arrays: Sequence[Any]) -> list[Any]:
    """Each array as every process has it, along a new first axis."""
    return _combined(_stacked, arrays)


def total(arrays: Sequence[Any]) -> list[Any]:
    """Each array, summed over the processes."""
    return _combined(_summed, arrays)


def of_the_first(arrays: Sequence[Any]) -> list[Any]:
    """Each array as process 0 has it."""
    return _combined(_first, arrays)


def meet(purpose: str, *notes: int, details: Any = None) -> np.ndarray:
    """Wait for the other processes, and give a row of `notes` for each.

    Collectives that do not match would hang or mix up their data. So each is preceded by a meeting,
    which fails unless all have come for the same `purpose`, with the same `details`.
    """
    mine = np.zeros(1 + _NOTES, "uint32")
    mine[: 1 + len(notes)] = zlib.crc32(f"{purpose} {details}".encode()), *notes
    rows = np.asarray(stack([mine])[0]) if count() > 1 else mine[None]
    if others := np.flatnonzero(rows[:, 0] != mine[0]).tolist():
        raise MXNetError(
            located(
                f"Process {rank()} is about to {purpose}, but process {others[0]} is doing something else, "
                "or has other arrays. All processes must make the same calls in the same order: give each "
                "as many batches, and do not put such a call under `if rank == 0`."
            )
        )
    return rows[:, 1 : 1 + len(notes)]
