"""A module's optimizer with its states, which modules may share."""

from collections.abc import Sequence

from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._formats.files import Path, Unreadable, path_of, reading, write_files
from gluonjax.kvstore._workers import summed
from gluonjax.module._executors import Store, total
from gluonjax.optimizer import Optimizer, Updater
from gluonjax.optimizer._states import read, unpacked


class ModuleUpdater(Updater):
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
        indices = list(map(self._index, names))
        with held, off_the_record():
            weights, grads = [store.arrays[n][0] for n in names], [total(store.grads[n]) for n in names]
            if self._among_workers:
                grads = summed(grads, list(names))
            self.apply(indices, weights, grads)
            held.committed = store.outdated = True
            for first, *others in (store.arrays[name] for name in names):
                for other in others:
                    first.copyto(other)

    def save(self, fname: Path) -> None:
        write_files({path_of(fname): self.writer(list(self._indices), with_optimizer=False)})

    def load(self, fname: Path, store: Store) -> None:
        """Read our own file or MXNet's pickle, whose keys are indices or names."""
        with (
            reading(fname) as stream,
            off_the_record(),
            unpacked(read(stream, "a module's optimizer states"), self.optimizer) as (optimizer, saved),
        ):
            names = {key: name for name, at in self._indices.items() for key in (name, at)}
            states, owners = {}, {}
            for key, state in saved.items():
                if (name := names.get(key)) is None:
                    raise Unreadable(f"it is of another model: it has a state for parameter {key!r}")
                index = self._indices[name]
                states[index], owners[index] = state, (name, store.arrays[name][0])
            self.restore(optimizer, states, owners)
