"""What a distributed kvstore does for a Trainer or a Module: every worker keeps all the weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._cluster import joining, processes
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._core.sparse import RowSparse, rounded_capacity
from gluonjax._runtime.cell import Cell, _place, host_cell
from gluonjax._runtime.dispatch import assign
from gluonjax._runtime.handle import Handle, cell_of, spec_of, stored_parts
from gluonjax.kvstore.base import KVStoreBase, built_in
from gluonjax.ndarray import NDArray

_LOCAL = ("local", "device", "nccl")
_DISTRIBUTED = ("dist", "dist_sync", "dist_device_sync", "dist_sync_device")


def is_distributed(kvstore: Any) -> bool:
    """Whether a store, or its name, spans several processes. If it is meant to, this one joins the job."""
    name = getattr(kvstore, "type", kvstore)
    if name is not None and not isinstance(name, str):
        raise TypeError(located(f"kvstore must be a name, a KVStore or None, not {kvstore!r}."))
    if name is None or name.lower().startswith(_LOCAL):
        return False
    if "async" in name.lower():
        reason = "it needs a parameter server, and XLA's collectives make all workers act at once"
        raise MXNetError(located(f"kvstore {name!r} is not supported: {reason}. Use 'dist_sync'."))
    if name.lower() not in _DISTRIBUTED:
        known = ", ".join((*_LOCAL, *_DISTRIBUTED[1:3]))
        raise MXNetError(located(f"kvstore {name!r} is not supported. Use one of: {known}."))
    joining.join()
    return processes.count() > 1


def _meet(purpose: str, arrays: Sequence[Handle], names: Any) -> None:
    specs = list(map(spec_of, arrays))
    if any(spec.stype == "csr" for spec in specs):
        raise MXNetError(located("csr arrays are not supported by a distributed kvstore."))
    processes.meet(purpose, details=(names, [(spec.shape, spec.dtype, spec.stype) for spec in specs]))


def _stored_rows(array: Handle) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each process's ids and rows. They travel padded to one length."""
    ids, rows = stored_parts(array)
    counts = processes.meet("exchange the rows of a sparse array", len(ids))[:, 0]
    padding = rounded_capacity(int(counts.max())) - len(ids)
    parts = [np.pad(a, [(0, padding)] + [(0, 0)] * (a.ndim - 1)) for a in (ids.astype("int32"), rows)]
    all_ids, all_rows = map(np.asarray, processes.stack(parts))
    return [(all_ids[at, :count], all_rows[at, :count]) for at, count in enumerate(counts)]


def _merged(array: Handle, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Cell:
    spec = spec_of(array)
    ids, rows = map(np.concatenate, zip(*parts, strict=True))
    unique, places = np.unique(ids, return_inverse=True)
    sums = np.zeros((len(unique), *spec.shape[1:]), spec.dtype)
    np.add.at(sums, places, rows)
    return host_cell(RowSparse.from_numpy(unique, sums, spec.shape), spec.ctx)


def _exchanged(arrays: Sequence[Handle], collective: Any, senders: slice) -> list[NDArray]:
    dense = [cell_of(each).readable() for each in arrays if not spec_of(each).sparse]
    results = iter(collective(dense) if dense else ())
    cells = [
        _merged(array, _stored_rows(array)[senders])
        if (spec := spec_of(array)).sparse
        else Cell(_place(next(results), spec), spec, owned=False)
        for array in arrays
    ]
    return [NDArray._wrap(cell) for cell in cells]


def summed(arrays: Sequence[Handle], names: Any) -> list[NDArray]:
    """Each array's sum over the workers. Of a row-sparse one, only the stored rows travel."""
    _meet("sum arrays over the workers", arrays, names)
    return _exchanged(arrays, processes.total, slice(None))


def of_worker_0(arrays: Sequence[Handle], names: Any) -> list[NDArray]:
    _meet("take arrays from worker 0", arrays, names)
    return _exchanged(arrays, processes.of_the_first, slice(1))


def _store(values: Sequence[NDArray], copies: Sequence[Sequence[Handle]]) -> None:
    with off_the_record():
        for value, targets in zip(values, copies, strict=True):
            for target in targets:
                assign(target, value)


def share_weights(copies: Sequence[Sequence[Handle]], names: Any) -> None:
    """Give worker 0's value of each weight to all its copies, on every worker."""
    _store(of_worker_0([each[0] for each in copies], names), copies)


class Workers:
    """A Trainer's link with the other workers."""

    def __init__(self) -> None:
        self._shared: dict[int, Any] = {}
        """The arrays of each parameter that started from worker 0's value."""

    def sum_gradients(self, params: Sequence[Any], indices: Sequence[int]) -> None:
        """Every context of this worker must already have the worker's own sum."""
        new = {at: p._data for at, p in enumerate(params) if p._data is not self._shared.get(at)}
        if new:
            share_weights(list(new.values()), list(new))
            self._shared |= new
        buffers = [params[index].list_grad() for index in indices]
        _store(summed([each[0] for each in buffers], list(indices)), buffers)


class UsersWorkers(Workers):
    """The link through a store of the user's own."""

    def __init__(self, store: KVStoreBase) -> None:
        super().__init__()
        self.store = store

    def sum_gradients(self, params: Sequence[Any], indices: Sequence[int]) -> None:
        with off_the_record():
            for at, param in enumerate(params):
                if param._data is not self._shared.get(at):
                    self.store.broadcast(at, param._data[0], list(param._data))
                    self._shared[at] = param._data
            for at in indices:
                first, *others = params[at].list_grad()
                self.store.pushpull(at, [first], priority=-at)
                _store([first], [others])


def workers_of(kvstore: Any) -> Workers | None:
    """A Trainer's link for a store or its name, or None if it works alone."""
    if isinstance(kvstore, str) and kvstore.lower() in KVStoreBase.kv_registry:
        kvstore = KVStoreBase.kv_registry[kvstore.lower()]()
    if isinstance(kvstore, KVStoreBase) and not isinstance(kvstore, built_in[0]):
        return UsersWorkers(kvstore)
    return Workers() if is_distributed(kvstore) else None
