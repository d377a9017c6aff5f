"""What a compiled step keeps of a call, so that a like call checks only what can have changed."""

from collections.abc import Sequence
from itertools import chain, repeat
from operator import attrgetter, is_
from typing import Any, NamedTuple

from gluonjax._execution.program import Program
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._runtime.repeating import Repeat
from gluonjax._tracing.traced import Traced
from gluonjax.gluon._training.state import TrainState
from gluonjax.gluon._training.step_programs import Layout, StepPrograms
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._fused import is_fused
from gluonjax.optimizer._plans import Plan

_ARRAYS, _GRAD_REQ = attrgetter("_data"), attrgetter("_grad_req")
_ABSENT = repeat(object())


class StepInputs(NamedTuple):
    """What one call of a step runs on."""

    traced: Traced
    programs: StepPrograms
    numbers: list[Any]
    inputs: list[Handle]
    layout: Layout
    weights: list[Any]
    is_small: bool
    """Whether one program is faster than two, for weights of this size on their device."""


def _are_same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))


class WarmStep:
    """A step that has run as one program. It holds the parameters and states, and nothing of the batch."""

    def __init__(self, state: TrainState, call: StepInputs, plan: Plan, program: Program) -> None:
        bindings, updates = call.traced.bindings, state.updates
        count = len(call.numbers) + len(plan.numbers)
        self.repeat = Repeat.of(program, [*call.inputs, *plan.states], call.traced.others, count, NDArray)
        self.call, self.ctx = call._replace(inputs=[]), spec_of(call.weights[0]).ctx
        self.states = [updates.states[index] for index in call.layout.indices]
        self._params = list({*state.params, *(each.owner for each in bindings if each.owner is not None)})
        self._arrays, self._reqs = self._arrays_now(), list(map(_GRAD_REQ, self._params))
        self._optimizer, self._plan = updates.optimizer, plan._replace(states=list(plan.states))
        self._numbers = (*call.numbers, *plan.numbers)

    def _arrays_now(self) -> list[Handle]:
        return list(chain.from_iterable(filter(None, map(_ARRAYS, self._params))))

    def holds(self, state: TrainState) -> bool:
        """Whether the parameters, the optimizer and its states are those that it was made for."""
        updates = state.updates
        return (
            updates.optimizer is self._optimizer
            and state.scaler is None
            and _are_same(self._arrays_now(), self._arrays)
            and list(map(_GRAD_REQ, self._params)) == self._reqs
            and all(map(is_, map(updates.states.get, self.call.layout.indices, _ABSENT), self.states))
            and is_fused(self._optimizer)
        )

    def numbers_for(self, plan: Plan) -> Sequence[float] | None:
        """Those of the whole step, unless this plan needs another program or other states."""
        known = self._plan
        if not _are_same(plan.states, known.states):
            return None
        if plan.recipe is not known.recipe and plan.recipe != known.recipe:
            return None
        if plan.numbers is not known.numbers or plan.recipe is not known.recipe:
            self._plan = known._replace(recipe=plan.recipe, numbers=plan.numbers)
            self._numbers = (*self.call.numbers, *plan.numbers)
        return self._numbers
