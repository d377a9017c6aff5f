"""Updater: an optimizer as a function that keeps its own states."""

import io
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from gluonjax._core.context import Context
from gluonjax._core.modes import off_the_record
from gluonjax._formats.files import blaming
from gluonjax.optimizer._base import Optimizer
from gluonjax.optimizer._states import fitted, moved, read, restored, unpacked
from gluonjax.optimizer._updates import Updates


class Updater(Updates):
    """`updater(index, grad, weight)` updates a weight, or lists of them, in place.

    It makes a weight's state when it first sees its `index`, and keeps it in the dict `states`.

    Args:
        optimizer: the Optimizer that does the updates.
    """

    _unchecked: frozenset[Any] = frozenset()
    """The keys whose states were set, and have not met their weights yet."""
    _counts_elsewhere: Mapping[Any, int] = MappingProxyType({})
    """The update counts of weights that another Updater first brought to the optimizer, on another device."""

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        several = isinstance(index, list | tuple)
        for key, gradient, array in (
            zip(index, grad, weight, strict=True) if several else [(index, grad, weight)]
        ):
            if key in self._unchecked and key in self.states:
                with blaming("what set_states was given"), off_the_record():
                    self.states[key] = fitted(self.states[key], self.optimizer, key, array, key)
                self._unchecked -= {key}
            self._update(key, array, gradient, *self.states_of([key], [array]))

    def _update(self, key: Any, weight: Any, grad: Any, state: Any) -> None:
        """Copies of a weight on several contexts may each have an Updater. Each copy has its own count."""
        optimizer, device = self.optimizer, weight.context.device_id
        firsts = vars(optimizer).setdefault("_first_updates", {})
        first_device, first_updater = firsts.setdefault(key, (device, id(self)))
        if first_device == device or first_updater == id(self):
            optimizer.update_multi_precision(key, weight, grad, state)
            return
        usual, optimizer._index_update_count = optimizer._index_update_count, dict(self._counts_elsewhere)
        try:
            optimizer.update_multi_precision(key, weight, grad, state)
        finally:
            self._counts_elsewhere, optimizer._index_update_count = optimizer._index_update_count, usual

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """A copy of `state`, an array or a nest of them, on `context`."""
        return moved(state, context)

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states, and with `dump_optimizer` the optimizer's settings and counts. It is no pickle."""
        stream = io.BytesIO()
        self.writer(with_optimizer=dump_optimizer)(stream)
        return stream.getvalue()

    def set_states(self, states: bytes) -> None:
        """Take `states`, the bytes that `get_states` gave, here or in MXNet."""
        with blaming("what set_states was given"), off_the_record():
            contents = read(io.BytesIO(states), "an optimizer's states")
            with unpacked(contents, self.optimizer) as (optimizer, saved):
                found = restored(saved, None)
        self.optimizer, self.states, self._specs = optimizer, found, {}
        self._unchecked = frozenset(found)


def get_updater(optimizer: Optimizer) -> Updater:
    """An `Updater` that applies `optimizer`."""
    return Updater(optimizer)
