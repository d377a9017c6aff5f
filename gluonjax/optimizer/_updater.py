"""Updater: an optimizer as a function that keeps its own states."""

import io
from typing import Any

from gluonjax._core.context import Context
from gluonjax._core.modes import off_the_record
from gluonjax._formats.files import blaming
from gluonjax.optimizer._base import Optimizer
from gluonjax.optimizer._states import fitted, moved, read, restored, unpacked, writer


class Updater:
    """`updater(index, grad, weight)` updates a weight, or lists of them, in place."""

    _unchecked: frozenset[Any] = frozenset()
    """The keys whose states were set, and have not met their weights yet."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Any, Any] = {}

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        several = isinstance(index, list | tuple)
        for key, gradient, array in (
            zip(index, grad, weight, strict=True) if several else [(index, grad, weight)]
        ):
            if key not in self.states:
                self.states[key] = self.optimizer.create_state_multi_precision(key, array)
            elif key in self._unchecked:
                with blaming("what set_states was given"), off_the_record():
                    self.states[key] = fitted(self.states[key], self.optimizer, key, array, key)
                self._unchecked -= {key}
            self.optimizer.update_multi_precision(key, array, gradient, self.states[key])

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """A state, with its arrays on `context`."""
        return moved(state, context)

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states, and with `dump_optimizer` the optimizer's settings and counts. It is no pickle."""
        stream = io.BytesIO()
        writer(self.states, self.optimizer, with_optimizer=dump_optimizer)(stream)
        return stream.getvalue()

    def set_states(self, states: bytes) -> None:
        """Take what `get_states` gave, here or in MXNet."""
        with blaming("what set_states was given"), off_the_record():
            optimizer, saved = unpacked(read(io.BytesIO(states), "an optimizer's states"), self.optimizer)
            found = restored(saved, None)
        self.optimizer, self.states, self._unchecked = optimizer, found, frozenset(found)


def get_updater(optimizer: Optimizer) -> Updater:
    """An `Updater` for this optimizer."""
    return Updater(optimizer)
