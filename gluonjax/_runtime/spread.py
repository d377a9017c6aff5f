"""Cells whose values are spread over a mesh.

A mesh step changes the class of a cell, and the next ordinary write changes it back. So the dispatcher
needs no test for them: when it reads `value`, it gets a copy on the cell's own context.
"""

from __future__ import annotations

import functools
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from gluonjax._core.context import Context
from gluonjax._core.dtypes import is_wide
from gluonjax._core.sparse import RowSparse
from gluonjax._core.spec import Spec
from gluonjax._runtime import processes
from gluonjax._runtime.cell import Cell, _place

_SLOT: Any = vars(Cell)["value"]


class _Spread:
    __slots__ = ("gathered", "whole")

    def __init__(self, whole: Any) -> None:
        self.whole = whole
        self.gathered: Any = None


class SpreadCell(Cell):
    """`whole` is the value on its mesh."""

    __slots__ = ()

    @property
    def whole(self) -> Any:
        return _SLOT.__get__(self).whole

    @property
    def value(self) -> Any:
        held = _SLOT.__get__(self)
        if held.gathered is None:
            held.gathered = _place(jax.tree.map(_at_hand, held.whole), self.spec)
        return held.gathered

    @value.setter
    def value(self, value: Any) -> None:
        _SLOT.__set__(self, value)
        self.__class__ = Cell  # type: ignore[assignment]

    def share(self, ctx: Context | None = None) -> Cell:
        self.owned = False
        return spread_cell(self.whole, self.spec.on(ctx or self.spec.ctx), owned=False)

    def readable(self) -> Any:
        """The host reads the parts where they are, so no device needs room for all of them."""
        return jax.tree.map(_at_hand, self.whole)

    def surrender(self, passed_once: bool) -> Any:
        return super().surrender(False)  # the gathered value may be a part of the whole


def _at_hand(array: Any) -> Any:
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


def hold(cell: Cell, whole: Any) -> Cell:
    """Keep the cell's value in this form from now on."""
    _SLOT.__set__(cell, _Spread(whole))
    cell.__class__, cell.on_host = SpreadCell, False
    return cell


def spread_cell(whole: Any, spec: Spec, owned: bool = True) -> Cell:
    return hold(Cell(None, spec, owned=owned), whole)


def overwrite(cell: Cell, whole: Any) -> None:
    cell.write(None, Spec.of(whole, cell.spec.ctx))
    hold(cell, whole)


def take_over(cell: Cell, other: Cell, shared: bool) -> None:
    """`adopt`, which leaves a spread value where it is. It is `shared` if other cells take it too."""
    if isinstance(other, SpreadCell):
        overwrite(cell, other.whole)
    else:
        cell.write(other.value, other.spec.on(cell.spec.ctx), other.on_host)
    cell.owned = not shared


def with_every_row(cell: Cell) -> None:
    """Make a row-sparse value store every row, so that its rows can be partitioned."""
    if cell.spec.stype == "row_sparse" and cell.spec.sparse.indices is not None:
        whole = RowSparse.whole(cell.download())
        cell.write(whole, Spec.of(whole, cell.spec.ctx), on_host=True)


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


def on_mesh(cell: Cell, sharding: NamedSharding) -> Any:
    """The cell's value with this sharding, in which the cell then keeps it."""
    if isinstance(cell, SpreadCell):
        leaves = jax.tree.leaves(cell.whole)
        if all(each.sharding == sharding for each in leaves):
            return cell.whole
    whole = distributed(cell.readable(), sharding)
    if not sharding.is_fully_addressable:  # it may now be another process's value
        cell.write(None, cell.spec, owned=cell.owned)
    return hold(cell, whole).whole  # type: ignore[attr-defined]


def surrendered(cell: Cell, whole: Any, passed_once: bool) -> Any:
    """A spread value for a call that overwrites it: a copy, if anything else could notice."""
    if passed_once and cell.owned and (cell._lease is None or cell._lease() is None):
        return whole
    with jax.enable_x64(is_wide(cell.spec.dtype)):
        return jax.tree.map(lambda array: array.copy(), whole)
