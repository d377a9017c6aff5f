"""KVStore: an array for each key, which `push` sums into and `pull` copies."""

from collections.abc import Callable
from typing import Any

from gluonjax import ndarray
from gluonjax._cluster import processes
from gluonjax._core.context import is_accelerator
from gluonjax._core.errors import BadArgument, MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._formats.files import Path, Unreadable, path_of, reading, write_files
from gluonjax._runtime.dispatch import assign
from gluonjax.kvstore import _workers
from gluonjax.kvstore.base import KVStoreBase, built_in, check_capability, create
from gluonjax.ndarray import NDArray
from gluonjax.optimizer import Optimizer, Updater
from gluonjax.optimizer._states import read, unpacked

__all__ = ["KVStore", "create"]

Key = int | str


def _pairs(key: Any, value: Any) -> list[tuple[Key, NDArray]]:
    """One key has an array or a list of them, and a list of keys has one of those for each."""
    if isinstance(key, list | tuple):
        if not isinstance(value, list | tuple) or len(key) != len(value):
            raise BadArgument(located(f"{len(key)} keys need a list of {len(key)} values."))
        return [pair for each in zip(key, value, strict=True) for pair in _pairs(*each)]
    if not isinstance(key, int | str):
        raise BadArgument(located(f"A key is an int or a str, not {key!r}."))
    arrays = value if isinstance(value, list | tuple) else [value]
    if not arrays or not all(isinstance(each, NDArray) for each in arrays):
        raise BadArgument(located(f"The value for key {key!r} must be an NDArray, or a list of them."))
    return [(key, each) for each in arrays]


class KVStore(KVStoreBase):
    """Holds an array for each key. In a distributed store, every worker has them all.

    All workers must then make the same calls to `init` and `push`, in the same order. `priority`
    ordered the work of MXNet's engine, and changes nothing.

    Args:
        name: the kind of store, as for `create`.
    """

    def __init__(self, name: str = "local") -> None:
        if not isinstance(name, str):
            raise TypeError(located(f"A kvstore's name must be a string, not {name!r}."))
        self._is_distributed = _workers.is_distributed(name)
        self._type = name.lower()
        self._values: dict[Key, NDArray] = {}
        self._updater: Callable[[Key, NDArray, NDArray], Any] | None = None

    @property
    def type(self) -> str:
        return self._type

    @property
    def rank(self) -> int:
        """This worker's number, from 0."""
        return processes.rank() if self._is_distributed else 0

    @property
    def num_workers(self) -> int:
        return processes.count() if self._is_distributed else 1

    @staticmethod
    def is_capable(capability: str) -> bool:
        """Whether the store has `capability`. The only one is "optimizer", which it has."""
        check_capability(capability)
        return True

    def _known(self, key: Any, arrays: Any) -> list[tuple[Key, NDArray]]:
        pairs = _pairs(key, arrays)
        for name, array in pairs:
            if name not in self._values:
                raise MXNetError(located(f"The store has no key {name!r}. Call init() for it first."))
            if array.shape != self._values[name].shape:
                shapes = f"{self._values[name].shape}, but the array that was given has {array.shape}"
                raise MXNetError(located(f"Key {name!r} has shape {shapes}."))
        return pairs

    def init(self, key: Any, value: Any) -> None:
        """Give keys their first values. In a distributed store, those of worker 0 count.

        Args:
            key: an int or a str, or a list of them.
            value: an array, or a list with one for each key.
        """
        pairs = _pairs(key, value)
        names, arrays = [name for name, _ in pairs], [array for _, array in pairs]
        if again := [name for at, name in enumerate(names) if name in self._values or name in names[:at]]:
            raise MXNetError(located(f"Key {again[0]!r} already has a value. Change it with push()."))
        if len({isinstance(name, str) for name in (*self._values, *names)}) > 1:
            raise MXNetError(located("A store's keys must be all ints or all strs."))
        with off_the_record():
            values = _workers.of_worker_0(arrays, names) if self._is_distributed else arrays
            self._values.update(zip(names, [each.copy() for each in values], strict=True))

    @property
    def _sums_on_device(self) -> bool:
        """If so, a value moves to the first accelerator from which it is pushed."""
        return "device" in self._type or "nccl" in self._type

    def _sums(self, pairs: list[tuple[Key, NDArray]]) -> dict[Key, NDArray]:
        terms: dict[Key, list[NDArray]] = {}
        for name, array in pairs:
            if (
                self._sums_on_device
                and is_accelerator(array.context)
                and not is_accelerator(self._values[name].context)
            ):
                self._values[name] = self._values[name].as_in_context(array.context)
            terms.setdefault(name, []).append(array.as_nd_ndarray().as_in_context(self._values[name].context))
        sums = [ndarray.add_n(*each) if len(each) > 1 else each[0].copy() for each in terms.values()]
        if self._is_distributed:
            sums = _workers.summed(sums, list(terms))
        return dict(zip(terms, sums, strict=True))

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sum each key's arrays over contexts and workers. The sum goes to the optimizer, or is stored.

        Args:
            key: an int or a str, or a list of them.
            value: an array or a list of them, or for a list of keys one of those for each.
            priority: changes nothing.
        """
        with off_the_record():
            for name, total in self._sums(self._known(key, value)).items():
                if self._updater is None:
                    self._values[name] = total
                else:
                    self._updater(name, total, self._values[name])

    def pull(self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True) -> None:
        """Copy each key's value to its arrays in `out`. With `ignore_sparse`, sparse ones are left out.

        Args:
            key, priority: as for `push`.
        """
        with off_the_record():
            for name, target in self._known(key, out):
                if target.stype == "default" or not ignore_sparse:
                    assign(target, self._values[name].astype(target.dtype, copy=False))

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push(key, value, priority)`, and then `pull` into `out`, or else into `value`."""
        targets = value if out is None else out
        self._known(key, targets)
        self.push(key, value)
        self.pull(key, targets)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init(key, value)`, and then `pull(key, out, priority)`."""
        self.init(key, value)
        self.pull(key, out)

    def row_sparse_pull(self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None) -> None:
        """Copy only some rows of row_sparse values.

        Args:
            key, priority: as for `push`.
            out: the row_sparse arrays that receive them.
            row_ids: the numbers of the rows: one array, or one for each in `out`.
        """
        pairs = self._known(key, out)
        listed = row_ids if isinstance(row_ids, list | tuple) else [row_ids]
        ids = [one for each in listed for one in (each if isinstance(each, list | tuple) else [each])]
        ids *= len(pairs) if len(ids) == 1 else 1
        if len(ids) != len(pairs) or not all(isinstance(each, NDArray) for each in ids):
            raise BadArgument(located(f"row_ids must be an NDArray, or a list of {len(pairs)} of them."))
        for name, target in pairs:
            if {target.stype, self._values[name].stype} != {"row_sparse"}:
                found = f"key {name!r} is {self._values[name].stype} and out is {target.stype}"
                raise MXNetError(located(f"row_sparse_pull needs row_sparse arrays, but {found}."))
        with off_the_record():
            for (name, target), rows in zip(pairs, ids, strict=True):
                table = self._values[name]
                assign(target, ndarray.sparse.retain(table, rows.reshape(-1).as_in_context(table.context)))

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """From now on, what is pushed is a gradient, by which `optimizer` updates the stored value."""
        if not isinstance(optimizer, Optimizer):
            raise TypeError(located(f"set_optimizer takes an Optimizer, not {optimizer!r}."))
        self._updater = Updater(optimizer)

    def _set_updater(self, updater: Callable[[Key, NDArray, NDArray], Any]) -> None:
        """`updater(key, pushed, stored)` changes `stored` in place."""
        self._updater = updater

    def _barrier(self) -> None:
        if self._is_distributed:
            processes.meet("wait at a barrier")

    def set_gradient_compression(self, compression_params: Any) -> None:
        """Raises an error, whatever `compression_params` are: compression is not supported."""
        raise MXNetError(located("Gradient compression (set_gradient_compression) is not supported."))

    def _optimizing(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise BadArgument(located("The store has no optimizer states. Call set_optimizer() first."))
        return self._updater

    def save_optimizer_states(self, fname: Path, dump_optimizer: bool = False) -> None:
        """Write each key's state to the file `fname`.

        With `dump_optimizer`, the optimizer's settings and counts are written too.
        """
        write_files({path_of(fname): self._optimizing().writer(with_optimizer=dump_optimizer)})

    def load_optimizer_states(self, fname: Path) -> None:
        """Read the file `fname` of `save_optimizer_states`, here or in MXNet. A failure changes nothing."""
        updater = self._optimizing()
        with (
            reading(fname) as stream,
            off_the_record(),
            unpacked(read(stream, "a kvstore's optimizer states"), updater.optimizer) as (optimizer, saved),
        ):
            if unknown := [key for key in saved if key not in self._values]:
                raise Unreadable(
                    f"it has a state for key {unknown[0]!r}, which the store lacks. Call init() first"
                )
            updater.restore(optimizer, saved, {key: (key, self._values[key]) for key in saved})


built_in.append(KVStore)
