"""A TrainState as the Updater that programs take from MXNet's `Trainer._updaters`."""

import io
from typing import Any

from gluonjax._core.modes import off_the_record
from gluonjax._formats.files import blaming
from gluonjax.gluon._training.state import TrainState
from gluonjax.gluon._training.trainer_states import restore_states
from gluonjax.optimizer._groups import parts_of
from gluonjax.optimizer._optax import OptaxOptimizer
from gluonjax.optimizer._states import read


class UpdaterView:
    def __init__(self, state: TrainState) -> None:
        self._state = state

    @property
    def optimizer(self) -> Any:
        return self._state.updates.optimizer

    @property
    def states(self) -> dict[Any, Any]:
        return self._state.updates.states

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """What `Trainer.load_states` reads. An optax optimizer holds its own state, so it is always there."""
        stream, names = io.BytesIO(), [param.name for param in self._state.params]
        with_optimizer = dump_optimizer or any(
            isinstance(each, OptaxOptimizer) for each in parts_of(self.optimizer)
        )
        self._state.updates.writer(names, with_optimizer=with_optimizer)(stream)
        return stream.getvalue()

    def set_states(self, states: bytes) -> None:
        with blaming("what set_states was given"), off_the_record():
            restore_states(self._state, read(io.BytesIO(states), "a trainer's states"))
