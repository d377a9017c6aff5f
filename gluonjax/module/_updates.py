"""A module's optimizer with its states, which modules may share."""

from collections.abc import Sequence
from typing import Any

from gluonjax._core.dtypes import as_dtype
from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._formats.files import ARRAY_FILE_MAGIC, Path, Unreadable, foreign, path_of, reading, write_files
from gluonjax._formats.pickled_states import PICKLE_MAGIC, unpickle_states
from gluonjax._formats.states import Instance, read_states, write_states
from gluonjax.gluon._trainer_states import _MASTER_COPY_LAST, _layout, _plain, _restored
from gluonjax.gluon._workers import summed
from gluonjax.gluon.trainer import _moved
from gluonjax.module._executors import Store, total
from gluonjax.optimizer import Optimizer, Updater
from gluonjax.optimizer._fused import is_fused, update_each


class Updates(Updater):
    """A parameter's index is its position in `names`."""

    def __init__(self, optimizer: Optimizer, names: Sequence[str], among_workers: bool = False) -> None:
        super().__init__(optimizer)
        self._among_workers = among_workers
        self._indices = {name: at for at, name in enumerate(names)}

    def _index(self, name: str) -> int:
        if name not in self._indices:  # a parameter that only one of the sharing modules has
            self._indices[name] = len(self._indices)
            self.optimizer.idx2name.setdefault(self._indices[name], name)
        return self._indices[name]

    def step(self, store: Store, names: Sequence[str]) -> None:
        """Update the first context's copies by the summed gradients, and hand them on."""
        optimizer, indices = self.optimizer, list(map(self._index, names))
        with held, off_the_record():
            weights, grads = [store.arrays[n][0] for n in names], [total(store.grads[n]) for n in names]
            if self._among_workers:
                grads = summed(grads, list(names))
            for index, weight in zip(indices, weights, strict=True):
                if index not in self.states:
                    self.states[index] = optimizer.create_state_multi_precision(index, weight)
            states = [self.states[index] for index in indices]
            if names and is_fused(optimizer):
                optimizer.update_multi_precision(indices, weights, grads, states)
            else:
                update_each(optimizer, indices, weights, grads, states)
            held.committed = store.outdated = True
            for first, *others in (store.arrays[name] for name in names):
                for other in others:
                    first.copyto(other)

    def save(self, fname: Path) -> None:
        states, kind = _plain(self.states, strict=True), Instance(type(self.optimizer).__name__)
        write_files({path_of(fname): lambda stream: write_states(stream, states, kind, list(self._indices))})

    def load(self, fname: Path, store: Store) -> None:
        """Read our own file or MXNet's pickle, whose keys are indices or names."""
        with reading(fname) as stream, off_the_record():
            start = stream.read(64)
            stream.seek(0)
            pickled = start.startswith(PICKLE_MAGIC)
            if not pickled and not start.startswith(ARRAY_FILE_MAGIC):
                raise foreign(start, "a module's optimizer states")
            saved = unpickle_states(stream, ()) if pickled else read_states(stream)[0]
            if not isinstance(saved, dict):
                raise Unreadable("it does not hold a module's optimizer states")
            names = {key: name for name, at in self._indices.items() for key in (name, at)}
            if unknown := [key for key in saved if key not in names]:
                raise Unreadable(f"it is of another model: it has a state for parameter {unknown[0]!r}")
            self.states = {
                self._indices[names[key]]: self._checked(names[key], state, store, pickled)
                for key, state in saved.items()
            }

    def _checked(self, name: str, saved: Any, store: Store, from_mxnet: bool) -> Any:
        optimizer, weight = self.optimizer, store.arrays[name][0]
        has_master = optimizer.multi_precision and as_dtype(weight.dtype).itemsize == 2
        if from_mxnet and has_master and type(optimizer).__name__ in _MASTER_COPY_LAST:
            saved = saved[::-1]
        blank = optimizer.create_state_multi_precision(self._indices[name], weight)
        state = _restored(saved, blank)
        if _layout(state) != _layout(blank):
            layouts = f"{_layout(state)}, where {_layout(blank)} is needed"
            raise Unreadable(f"it is of another model or optimizer: the state of '{name}' is {layouts}")
        return _moved(state, weight.context)
