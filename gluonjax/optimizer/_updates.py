"""Updates: the one owner of an optimizer's states, for a Trainer, a Module, a kvstore and an Updater."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from gluonjax._core.context import cpu
from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._core.spec import Spec
from gluonjax._formats.files import Writer
from gluonjax._formats.states import Instance, write_states
from gluonjax._runtime.handle import spec_of
from gluonjax._runtime.recovery import Undo
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._base import Optimizer
from gluonjax.optimizer._fused import is_fused, keep_for_update, update_each
from gluonjax.optimizer._groups import Grouped
from gluonjax.optimizer._states import as_data, fitted, in_other_order, moved, restored


def _dense_spec(weight: NDArray) -> Spec:
    """How many rows a sparse weight stores is no concern of its state."""
    spec = spec_of(weight)
    return Spec(spec.shape, spec.dtype, spec.ctx)


class Updates:
    """An optimizer, and its state for each weight. The caller names a weight by a key."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Any, Any] = {}
        self._specs: dict[Any, Spec] = {}
        """Each weight's spec when its state was last used."""

    def __getstate__(self) -> dict[str, Any]:
        dtypes = {key: spec.dtype for key, spec in self._specs.items()}
        return {**vars(self), "_specs": dtypes, "states": in_other_order(self.states, self.optimizer)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays are on the CPU, so each state must follow its weight again.
        specs = {key: Spec((), dtype, cpu()) for key, dtype in state.get("_specs", {}).items()}
        vars(self).update(state, _specs=specs)
        self.states = in_other_order(self.states, self.optimizer)

    def states_of(self, keys: Sequence[Any], weights: Sequence[NDArray]) -> list[Any]:
        """The state of each of `weights`, which `keys` name.

        A state starts at its first use, follows its weight to a new context, and restarts after a cast.
        """
        states, specs = self.states, self._specs
        for key, weight in zip(keys, weights, strict=True):
            if (spec := spec_of(weight)).sparse is not None:
                spec = _dense_spec(weight)
            if key in states and specs.setdefault(key, spec) is spec:
                continue
            with off_the_record():
                if key in states and specs[key].dtype == spec.dtype:
                    states[key] = moved(states[key], spec.ctx)
                else:
                    states[key] = self.optimizer.create_state_multi_precision(key, weight)
            specs[key] = spec
        return [states[key] for key in keys]

    def apply(self, keys: Sequence[Any], weights: Sequence[NDArray], grads: Sequence[NDArray]) -> None:
        """Update all `weights` by their `grads` or, if that fails, none. `keys` name their states.

        One program does it where it can.
        """
        optimizer, states, specs = self.optimizer, self.states_of(keys, weights), self._specs
        if is_fused(optimizer) and len({specs[key].ctx for key in keys}) == 1:
            optimizer.update_multi_precision(list(keys), weights, grads, states)
        elif isinstance(optimizer, Grouped):
            self._apply_in_turn(optimizer, keys, weights, grads, states)
        else:
            update_each(optimizer, keys, weights, grads, states)

    def _apply_in_turn(self, optimizer: Grouped, *lists: Sequence[Any]) -> None:
        """Each group's update on its own. If one fails, those before it are as they were."""
        with held, Undo() as undo, optimizer.rescaling():
            undo.keep_progress(optimizer)
            optimizer._update_count(list(lists[0]))
            # Python code is the likelier to fail, so it goes first.
            for part, positions in sorted(optimizer.split(lists[0]), key=lambda pair: is_fused(pair[0])):
                keys, weights, grads, states = ([each[at] for at in positions] for each in lists)
                keep_for_update(undo, part, weights, grads, states)
                if is_fused(part) and len({self._specs[key].ctx for key in keys}) == 1:
                    part.update_multi_precision(keys, weights, grads, states)
                else:
                    update_each(part, keys, weights, grads, states)

    def writer(self, names: Sequence[str] = (), *, with_optimizer: bool = True, run: Any = None) -> Writer:
        """A function that writes the states to a stream.

        Args:
            names: the weights' names, which are stored beside the states.
            with_optimizer: whether the optimizer's settings and counts are written, or only its class's name.
            run: plain data to store with them.
        """
        optimizer = self.optimizer
        data = as_data(in_other_order(self.states, optimizer), strict=True)
        described = as_data(optimizer, strict=False) if with_optimizer else Instance(type(optimizer).__name__)
        return lambda stream: write_states(stream, data, described, list(names), run)

    def restore(
        self, optimizer: Optimizer, saved: Mapping[Any, Any], owners: Mapping[Any, tuple[Any, NDArray | Spec]]
    ) -> None:
        """Take a file's `optimizer` and its states, `saved`. If one does not fit, nothing changes.

        `owners` has each weight's name and its value, or only a spec if it has no value yet.
        """
        states, specs = {}, {}
        for key, state in saved.items():
            name, weight = owners[key]
            if isinstance(weight, Spec):
                states[key], specs[key] = restored(state, None), weight
            else:
                states[key] = fitted(state, copy.copy(optimizer), key, weight, name)
                specs[key] = _dense_spec(weight)
        self.optimizer, self.states, self._specs = optimizer, states, specs
