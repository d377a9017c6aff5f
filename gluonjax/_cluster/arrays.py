"""Moving arrays onto a mesh and off it, in one process or several."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from gluonjax._cluster import processes
from gluonjax._core.dtypes import is_wide


def at_hand(array: Any) -> Any:
    """All of an array, on one device or on the host."""
    if array.is_fully_replicated:
        return array.addressable_data(0)
    if not array.is_fully_addressable:
        processes.meet("read an array that is partitioned over the processes", details=array.shape)
        with processes.noticing_losses(), jax.enable_x64(is_wide(array.dtype)):
            return jax.block_until_ready(_replicating(array.sharding.mesh)(array)).addressable_data(0)
    return _joined(array, array.shape)


@functools.lru_cache(maxsize=8)
def _replicating(mesh: Any) -> Any:
    return jax.jit(lambda array: array, out_shardings=NamedSharding(mesh, PartitionSpec()))


def _joined(array: Any, shape: tuple[int, ...]) -> np.ndarray:
    """`np.array(array)` would leave a second copy cached in the array."""
    result = np.empty(shape, array.dtype)
    for shard in array.addressable_shards:
        if shard.replica_id == 0:
            result[shard.index] = np.array(shard.data)
    return result


def own_rows(array: Any) -> np.ndarray:
    """The rows of a batch that this process's devices hold."""
    parts = {shard.index[0].start or 0: shard.data for shard in array.addressable_shards}
    return np.concatenate([parts[start] for start in sorted(parts)])


def _has_copies_elsewhere(sharding: NamedSharding, shape: tuple[int, ...]) -> bool:
    """Whether two processes hold the same part."""
    parts: Any = sharding.devices_indices_map(shape)
    holders = {(str(index), device.process_index) for device, index in parts.items()}
    return len(holders) > len({index for index, _ in holders})


def distributed(value: Any, sharding: NamedSharding) -> Any:
    """A value of this process on a mesh. Where processes must hold the same, process 0's counts."""

    def place(array: Any) -> Any:
        with jax.enable_x64(is_wide(array.dtype)):
            if sharding.is_fully_addressable:
                return jax.device_put(array, sharding)
            if _has_copies_elsewhere(sharding, array.shape):
                processes.meet("put an array on the mesh", details=(array.shape, array.dtype))
                (array,) = processes.of_the_first([array])
            return jax.make_array_from_callback(array.shape, sharding, np.asarray(array).__getitem__)

    return jax.tree.map(place, value)


def from_parts(
    make: Callable[[Any], np.ndarray], shape: tuple[int, ...], dtype: np.dtype, sharding: NamedSharding
) -> Any:
    """An array on a mesh, of which the host holds one part at a time. `make` gives the part at an index."""
    holders: dict[str, list[Any]] = {}
    indices = sharding.addressable_devices_indices_map(shape)
    for device, index in indices.items():
        holders.setdefault(str(index), []).append(device)
    parts = []
    with jax.enable_x64(is_wide(dtype)):
        for devices in holders.values():
            values = make(indices[devices[0]])
            parts += jax.block_until_ready(
                [jax.device_put(values, each, may_alias=False) for each in devices]
            )
            del values
        return jax.make_array_from_single_device_arrays(shape, sharding, parts)
