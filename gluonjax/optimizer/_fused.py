"""Optimizers made of a host part, which works out numbers, and a pure update operator.

One program applies the operator to all weights. The numbers are its runtime arguments.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from gluonjax._core.cache import BoundedCache
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._execution.program import Program
from gluonjax._graph.ir import Entry, Graph, variable
from gluonjax._runtime import planned
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.faults import raise_any
from gluonjax._runtime.handle import Handle, cell_of, own_spec, spec_of
from gluonjax._runtime.recovery import Undo
from gluonjax.ndarray import NDArray, zeros
from gluonjax.optimizer._base import Optimizer
from gluonjax.optimizer._plans import Alike, PerWeight, Plan, Recipe, Turn, UpdateOp

_HOOKS = ("_update_count", "_get_lr", "_get_wd", "_get_lrs", "_get_wds")
"""What MXNet's optimizers call for each update, and subclasses therefore replace."""
_METHODS = (*_HOOKS, "update", "update_multi_precision", "step", "fused_step", "_update_impl")
_methods_of, _has_no_method = attrgetter(*_METHODS[:-1]), frozenset(_METHODS).isdisjoint
_multipliers_of = attrgetter("lr_mult", "wd_mult")
_LARGEST_KEPT_TABLE = 1 << 20
"""To keep a larger weight of which a step touches a few rows would cost far more than the step."""
_programs: BoundedCache[Recipe, Program] = BoundedCache(128)


def program_of(recipe: Recipe, count: int) -> Program:
    """The update of `count` weights. It takes them, their gradients and their states."""
    if (program := _programs.get(recipe)) is None:
        arrays = [variable(name) for name in ("weight", "grad") for _ in range(count)]
        entries = list(map(Entry, arrays))
        states, outputs = recipe.build(entries[:count], entries[count:], [])
        written = [*range(count), *range(2 * count, 2 * count + len(states))]
        graph = Graph(outputs, arrays + states)
        program = _programs.add(recipe, Program(graph, written, donate_from=0, shared=True))
    return program


def apply_plan(plan: Plan, weights: Sequence[Handle], grads: Sequence[Handle]) -> None:
    invoke(program_of(plan.recipe, len(weights)), [*weights, *grads, *plan.states], plan.numbers)


def leaves_of(states: Sequence[Any]) -> list[Handle]:
    kinds = set(map(type, states))
    if kinds == {tuple}:
        return leaves_of(list(chain.from_iterable(states)))
    if len(kinds) == 1 and isinstance(states[0], Handle):
        return list(states)
    found: list[Handle] = []
    for state in states:
        if isinstance(state, (tuple, list)):
            found += leaves_of(state)
        elif isinstance(state, dict):
            found += leaves_of(list(state.values()))
        elif state is not None:
            found.append(state)
    return found


def zero_state(weight: NDArray) -> NDArray:
    if weight.stype == "default" and planned.is_large(weight.shape):
        return planned.full(spec_of(weight), 0, NDArray)
    return zeros(weight.shape, weight.context, weight.dtype, weight.stype)


class FusedOptimizer(Optimizer):
    """A subclass defines `_update_op`, and `_states` or `create_state`."""

    __slots__ = ("_alike",)  # it is no setting, so it stays out of `vars`, pickles and files
    _alike: Alike

    _states = 0
    """How many arrays of zeros, in the weight's shape and storage, the state starts as."""

    _shares_update_ops = True
    """Whether weights share an `UpdateOp` if their turns differ only in keys and in the states' values."""

    _takes_lists = False
    """Whether MXNet's optimizer of this name gives its hooks lists of keys, and not one key at a time."""

    def _update_op(self, turn: Turn) -> UpdateOp:
        raise NotImplementedError

    def _ask_together(self, keys: Sequence[Any]) -> Iterator[tuple[float, float]]:
        """Count an update of each key, and give each one's learning rate and weight decay."""
        size = self.aggregate_num if self._overrides(Optimizer, "_get_lrs", "_get_wds") else 0
        if 0 < size < len(keys):
            groups = [keys[at : at + size] for at in range(0, len(keys), size)]
            return iter([pair for group in groups for pair in FusedOptimizer._ask_together(self, group)])
        self._update_count(list(keys))
        lrs, wds = self._get_lrs(keys), self._get_wds(keys)
        if self._takes_lists:  # a subclass that has only the hook for one key is heard too
            if self._overrides(Optimizer, "_get_lr") and not self._overrides(Optimizer, "_get_lrs"):
                lrs = list(map(self._get_lr, keys))
            if self._overrides(Optimizer, "_get_wd") and not self._overrides(Optimizer, "_get_wds"):
                wds = list(map(self._get_wd, keys))
        return zip(lrs[: len(keys)], wds[: len(keys)], strict=True)

    def _ask_in_turn(self, keys: Sequence[Any]) -> Iterator[tuple[float, float]]:
        """The same, key by key. It is lazy, so what a hook sets for one weight is in that weight's update."""
        for key in keys:
            self._update_count(key)
            yield self._get_lr(key), self._get_wd(key)

    def _common(self, turn: Turn, **more: float) -> dict[str, float]:
        clip = self.clip_gradient or -1.0
        return {
            "lr": turn.lr,
            "wd": turn.wd,
            "rescale_grad": self.rescale_grad,
            "clip_gradient": clip,
            **more,
        }

    def create_state(self, index: Any, weight: NDArray) -> Any:
        states = tuple(zero_state(weight) for _ in range(self._states))
        return states if len(states) > 1 else next(iter(states), None)

    def _plan(
        self,
        keys: Sequence[Any],
        weights: Sequence[Any],
        grad_stypes: Sequence[str],
        states: Sequence[Any],
        mixed: bool,
    ) -> Plan:
        """Count an update of these weights, and plan it."""
        mixed = mixed and self.multi_precision
        masters = list(map(self._has_master_copy, weights)) if mixed else [False] * len(keys)
        inner = states
        if mixed:
            states = [
                self._master_first(each) if has else each for each, has in zip(states, masters, strict=True)
            ]
            inner = [each[1] if has else each for each, has in zip(states, masters, strict=True)]
        found = (
            self._shares_update_ops
            and _is_unchanged(self)
            and self._by_groups(keys, grad_stypes, inner, masters)
        )
        return Plan(*(found or self._by_weights(keys, grad_stypes, inner, masters)), leaves_of(states))

    def _by_groups(
        self, keys: Sequence[Any], stypes: Sequence[str], states: Sequence[Any], masters: Sequence[bool]
    ) -> tuple[Recipe, Sequence[float]] | None:
        """The recipe and the numbers, if these are Parameters that have all had as many updates."""
        counts = self._index_update_count
        before = set(map(counts.get, keys))
        if len(keys) < 2 or len(before) > 1 or (updates := before.pop()) is None:
            return None
        try:
            multipliers = list(map(_multipliers_of, map(self.param_dict.get, keys)))
        except AttributeError:
            return None
        if len(after := dict.fromkeys(keys, updates := updates + 1)) < len(keys):
            return None
        traits = (multipliers, list(stypes), list(map(type, states)), masters)
        if (alike := getattr(self, "_alike", None)) is None or alike.traits != traits:
            alike = self._alike = Alike(traits, masters)
        counts.update(after)
        if updates > self.num_update:
            self.num_update = updates
        rate, ops = self._scheduled_rate(), []
        for at in alike.firsts:
            lr_mult, wd_mult = multipliers[at]
            turn = Turn(keys[at], updates, rate * lr_mult, self.wd * wd_mult, states[at], stypes[at])
            ops.append(self._update_op(turn))
        return alike.spread(ops)

    def _by_weights(
        self, keys: Sequence[Any], stypes: Sequence[str], states: Sequence[Any], masters: Sequence[bool]
    ) -> tuple[Recipe, Sequence[float]]:
        """The same for any weights, and with the hooks of a subclass."""
        in_turn = not self._takes_lists and self._overrides(Optimizer, *_HOOKS)
        rates = self._ask_in_turn(keys) if in_turn else self._ask_together(keys)
        shared = self._shares_update_ops and not in_turn
        recipe, numbers = [], list[float]()
        known: dict[Any, tuple[Any, list[float]]] = {}
        for key, stype, state, master, (lr, wd) in zip(keys, stypes, states, masters, rates, strict=True):
            updates = self._index_update_count.get(key, self.num_update)
            alike = (updates, lr, wd, state is None, stype, master) if shared else key
            if alike not in known:
                op = self._update_op(Turn(key, updates, lr, wd, state, stype))
                known[alike] = op.part(master), list(op.numbers.values())
            part, own = known[alike]
            recipe.append(part)
            numbers += own
        return PerWeight(recipe), numbers

    def _next_plan(
        self,
        undo: Undo,
        keys: Sequence[Any],
        weights: Sequence[Any],
        grad_stypes: Sequence[str],
        states: Sequence[Any],
        mixed: bool = True,
    ) -> Plan:
        """Count an update of these weights and plan it. `undo` can make it never have happened."""
        undo.keep_progress(self)
        undo.keep_progress(self.lr_scheduler)
        return self._plan(keys, weights, grad_stypes, states, mixed)

    def _apply(self, index: Any, weight: Any, grad: Any, state: Any, mixed: bool) -> None:
        if not isinstance(index, list | tuple):
            index, weight, grad, state = [index], [weight], [grad], [state]
        stypes = [own_spec(each).stype for each in grad]
        with held, Undo() as undo:
            recording, modes.recording = modes.recording, False
            try:
                apply_plan(self._next_plan(undo, index, weight, stypes, state, mixed), weight, grad)
            finally:
                modes.recording = recording

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Update a weight and its state in place. Given lists, update all of them in one call."""
        if self._has_own_step():
            super().update(index, weight, grad, state)
        else:
            self._apply(index, weight, grad, state, mixed=False)

    def step(self, indices: Any, weights: Any, grads: Any, states: Any) -> None:
        self._apply(indices, weights, grads, states, mixed=False)

    fused_step = step

    def _step_name(self) -> str:
        if self.use_fused_step is None and type(self).fused_step is not FusedOptimizer.step:
            return "fused_step"
        return super()._step_name()

    def _has_own_step(self) -> bool:
        return getattr(type(self), self._step_name()) is not FusedOptimizer.step

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, for states from `create_state_multi_precision`."""
        if type(self).update is FusedOptimizer.update and not self._has_own_step():
            self._apply(index, weight, grad, state, mixed=True)
        else:
            super().update_multi_precision(index, weight, grad, state)


class WithUpdateImpl(FusedOptimizer):
    """An optimizer whose update goes through `_update_impl` in MXNet, so that subclasses replace that."""

    def _update_impl(
        self, index: Any, weight: Any, grad: Any, state: Any, multi_precision: bool = False
    ) -> None:
        self._apply(index, weight, grad, state, mixed=multi_precision)

    def _step_name(self) -> str:
        return "_step_by_impl" if self._overrides(WithUpdateImpl, "_update_impl") else super()._step_name()

    def _step_by_impl(self, *lists: Any) -> None:
        for arguments in [lists] if self._takes_lists else zip(*lists, strict=True):
            self._update_impl(*arguments)


def _is_unchanged(optimizer: Optimizer) -> bool:
    """Whether it has our methods for updates, and our hooks. This is quick to find out."""
    kind, ours = type(optimizer), WithUpdateImpl._update_impl
    return (
        _methods_of(kind) == _OUR_METHODS
        and getattr(kind, "_update_impl", ours) is ours
        and _has_no_method(vars(optimizer))
    )


_OUR_METHODS = _methods_of(FusedOptimizer)


def is_fused(optimizer: Optimizer) -> bool:
    """Whether one program can do this optimizer's work: no subclass has changed how it updates."""
    kind = type(optimizer)
    return _is_unchanged(optimizer) or (
        isinstance(optimizer, FusedOptimizer)
        and kind.update is FusedOptimizer.update
        and kind.update_multi_precision is FusedOptimizer.update_multi_precision
        and not optimizer._has_own_step()
    )


def keep_for_update(
    undo: Undo, optimizer: Optimizer, weights: Sequence[Any], grads: Sequence[Any], states: Sequence[Any]
) -> None:
    undo.keep_progress(optimizer)
    undo.keep_progress(optimizer.lr_scheduler)
    for weight, grad, state in zip(weights, grads, states, strict=True):
        if own_spec(grad).sparse is None or own_spec(weight).nbytes <= _LARGEST_KEPT_TABLE:
            undo.keep_values(each for each in leaves_of([weight, state]) if isinstance(each, Handle))


def update_each(
    optimizer: Optimizer,
    keys: Sequence[Any],
    weights: Sequence[Any],
    grads: Sequence[Any],
    states: Sequence[Any],
) -> None:
    """Update weights one by one, in Python. If one fails, those before it are as they were."""
    for grad in grads:
        raise_any(cell_of(grad).faults)
    with held, Undo() as undo, off_the_record():
        keep_for_update(undo, optimizer, weights, grads, states)
        for arguments in zip(keys, weights, grads, states, strict=True):
            optimizer.update_multi_precision(*arguments)
