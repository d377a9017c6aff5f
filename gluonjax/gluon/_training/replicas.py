"""Updating a net's copy on each accelerator there, so that only gradients cross between them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gluonjax._core.context import Context, is_accelerator
from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._runtime.dispatch import assign, copy_to
from gluonjax._runtime.handle import Handle, spec_of, storage_of, version_of
from gluonjax._runtime.recovery import Undo
from gluonjax.gluon._training.state import TrainState
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._fused import apply_plan, is_fused, program_of


class _Copy(NamedTuple):
    """An array that equalled the first context's, when the two had these versions."""

    array: Handle
    versions: tuple[int, int]


def _key(first: Handle, ctx: Context) -> tuple[int, Context]:
    return id(storage_of(first)), ctx


class Replicas:
    """The first context's weights and states are the real ones. Any other write to them is copied anew."""

    def __init__(self, state: TrainState) -> None:
        self._state = state
        self._copies: dict[tuple[int, Context], _Copy] = {}

    def suit(self, indices: Sequence[int]) -> bool:
        """CPU contexts share their memory, and Python code may not do the same twice."""
        params = self._state.params
        contexts = params[indices[0]]._ctx_list if indices else []
        return (
            len(contexts) > 1
            and any(map(is_accelerator, contexts))
            and all(params[index]._ctx_list == contexts for index in indices)
            and is_fused(self._state.updates.optimizer)
        )

    def _equal_copy(self, first: Handle, ctx: Context, own: Handle | None) -> Handle:
        known = self._copies.get(_key(first, ctx))
        array = own if own is not None or known is None else known.array
        if array is None:
            return copy_to(first, ctx, Handle)
        if known is None or known.versions != (version_of(first), version_of(array)):
            assign(array, first)
        return array

    def update(self, fresh: Mapping[int, Sequence[NDArray]], are_summed: bool, undo: Undo) -> None:
        """Unless the gradient buffers `are_summed` and untouched since, the first context's count."""
        state, indices = self._state, list(fresh)
        weights = list(zip(*fresh.values(), strict=True))
        grads = list(zip(*(state.params[index].list_grad() for index in indices), strict=True))
        if state.scaler is not None and state.scaler.has_overflow(grads[0]):
            return
        states, stypes = state.updates.states_of(indices, weights[0]), [each.stype for each in grads[0]]
        plan = state.updates.optimizer._next_plan(undo, indices, weights[0], stypes, states)  # type: ignore[attr-defined]
        firsts, count = [*weights[0], *plan.states], len(indices)
        draws = any(node.op and node.op.random for node in program_of(plan.recipe, count).graph.nodes)
        with off_the_record():
            others = {}
            for own in weights[1:]:
                ctx, given = spec_of(own[0]).ctx, [*own, *[None] * len(plan.states)]
                others[ctx] = [self._equal_copy(a, ctx, b) for a, b in zip(firsts, given, strict=True)]
            apply_plan(plan, weights[0], grads[0])
            held.committed = True
            for (ctx, arrays), own in zip(others.items(), grads[1:], strict=True):
                if draws:  # each device would draw other numbers
                    list(map(assign, arrays, firsts))
                else:
                    local = own if are_summed else [each.as_in_context(ctx) for each in grads[0]]
                    apply_plan(plan._replace(states=arrays[count:]), arrays[:count], local)
        self._remember(firsts, others)

    def _remember(self, firsts: Sequence[Handle], others: Mapping[Context, Sequence[Handle]]) -> None:
        before = len(self._copies)
        for ctx, arrays in others.items():
            for first, array in zip(firsts, arrays, strict=True):
                self._copies[_key(first, ctx)] = _Copy(array, (version_of(first), version_of(array)))
        if len(self._copies) > before:  # states that were loaded over have left their copies behind
            alive = [array for array, _ in self._state.states_with_owners()]
            alive += [param._data[0] for param in self._state.params if param._data]
            kept = {id(storage_of(each)) for each in alive}
            self._copies = {key: copy for key, copy in self._copies.items() if key[0] in kept}
