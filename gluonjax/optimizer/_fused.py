"""Optimizers made of a host part, which works out numbers, and a pure rule.

One program applies the rule to all weights. The numbers are its runtime arguments.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from gluonjax._compiler.program import Program, with_slots
from gluonjax._core.cache import BoundedCache
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._runtime.cell import is_large_on_cpu
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._runtime.recovery import Undo
from gluonjax.ndarray import NDArray, zeros
from gluonjax.optimizer._base import Optimizer


class Recipe(Hashable, Protocol):
    """All that the graph of an update depends on."""

    def build(
        self, weights: Sequence[Entry], grads: Sequence[Entry], slots: list[Any]
    ) -> tuple[list[Node], list[Entry]]:
        """Variables for the states, and the new values of the weights and then of the states."""


class Plan(NamedTuple):
    """One step: how to update, with which numbers, and on which states."""

    recipe: Recipe
    numbers: list[float]
    states: list[Handle]


class Turn(NamedTuple):
    """What the host knows when it is one weight's turn."""

    key: Any
    updates: int
    """How many the weight has had, with this one."""
    lr: float
    wd: float
    state: Any
    grad_stype: str


class Rule(NamedTuple):
    """An update operator, its runtime numbers, and its other attributes."""

    operator: str
    numbers: dict[str, float]
    settings: tuple[tuple[str, Any], ...] = ()


class _PerWeight(tuple[tuple[Any, ...], ...]):
    """A recipe. For each weight: its operator, settings, numbers' names, and whether it has a master copy."""

    def build(
        self, weights: Sequence[Entry], grads: Sequence[Entry], slots: list[Any]
    ) -> tuple[list[Node], list[Entry]]:
        variables: list[Node] = []
        new_weights: list[Entry] = []
        new_states: list[Entry] = []
        for (name, settings, numbers, mixed), weight, grad in zip(self, weights, grads, strict=True):
            op = OPERATORS[name]
            states = [variable(each) for each in op.state]
            given = op.parse({**dict(settings), **dict.fromkeys(numbers, 0)})
            given |= with_slots(op, dict.fromkeys(numbers, 0), slots)
            if not mixed:
                node = Node(op, [weight, grad, *map(Entry, states)], given)
                new_weights.append(Entry(node))
            else:
                master = variable("weight32")
                node = Node(op, [Entry(master), _cast(grad, "float32"), *map(Entry, states)], given)
                new_weights.append(
                    Entry(
                        Node(
                            OPERATORS["_from_master"],
                            [weight, Entry(node), grad],
                            {"rule": name, "settings": settings},
                        )
                    )
                )
                variables.append(master)
                new_states.append(Entry(node))
            variables += states
            new_states += [Entry(node, output) for output in range(1, 1 + len(states))]
        return variables, new_weights + new_states


def _cast(value: Entry, dtype: Any) -> Entry:
    return Entry(Node(OPERATORS["Cast"], [value], OPERATORS["Cast"].parse({"dtype": dtype})))


_LARGEST_KEPT_TABLE = 1 << 20
"""To keep a larger weight of which a step touches a few rows would cost far more than the step."""
_programs: BoundedCache[Recipe, Program] = BoundedCache(128)


def apply_plan(plan: Plan, weights: Sequence[Handle], grads: Sequence[Handle]) -> None:
    program, count = _programs.get(plan.recipe), len(weights)
    if program is None:
        arrays = [variable("weight") for _ in weights] + [variable("grad") for _ in grads]
        entries = list(map(Entry, arrays))
        states, outputs = plan.recipe.build(entries[:count], entries[count:], [])
        written = [*range(count), *range(2 * count, 2 * count + len(states))]
        graph = Graph(outputs, arrays + states)
        program = _programs.add(plan.recipe, Program(graph, written, donate_from=0, shared=True))
    invoke(program, [*weights, *grads, *plan.states], plan.numbers)


def _leaves(states: Sequence[Any]) -> list[Handle]:
    found: list[Handle] = []
    for state in states:
        if isinstance(state, (tuple, list)):
            found += _leaves(state)
        elif isinstance(state, dict):
            found += _leaves(list(state.values()))
        elif state is not None:
            found.append(state)
    return found


def zero_state(weight: NDArray) -> NDArray:
    """Zeros like a weight. XLA makes large ones itself, which spares copying them."""
    if weight.stype == "default" and is_large_on_cpu(spec_of(weight)):
        return invoke(OPERATORS["zeros_like"], [weight], kind=NDArray)[0]
    return zeros(weight.shape, weight.context, weight.dtype, weight.stype)


class FusedOptimizer(Optimizer):
    """A subclass defines `_rule`, and `_states` or `create_state`."""

    _states = 0
    """How many arrays of zeros, in the weight's shape and storage, the state starts as."""

    _rules_are_shared = True
    """Whether weights whose turns are alike, but for their keys and their states' values, get one rule."""

    def _rule(self, turn: Turn) -> Rule:
        raise NotImplementedError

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
        counts, mixed = self._index_update_count, mixed and self.multi_precision
        recipe, numbers = [], list[float]()
        known: dict[Any, tuple[Any, list[float]]] = {}
        rows = zip(keys, weights, grad_stypes, states, self._get_lrs(keys), self._get_wds(keys), strict=True)
        for key, weight, stype, state, lr, wd in rows:
            master = mixed and self._has_master_copy(weight)
            inner = state[1] if master else state
            alike = (counts[key], lr, wd, inner is None, stype, master) if self._rules_are_shared else key
            if alike not in known:
                rule = self._rule(Turn(key, counts[key], lr, wd, inner, stype))
                part = (rule.operator, rule.settings, tuple(rule.numbers), master)
                known[alike] = part, list(rule.numbers.values())
            part, own = known[alike]
            recipe.append(part)
            numbers += own
        return Plan(_PerWeight(recipe), numbers, _leaves(states))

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
        self._update_count(list(keys))
        return self._plan(keys, weights, grad_stypes, states, mixed)

    def _apply(self, index: Any, weight: Any, grad: Any, state: Any, mixed: bool) -> None:
        if not isinstance(index, list | tuple):
            index, weight, grad, state = [index], [weight], [grad], [state]
        stypes = [each._cell.spec.stype for each in grad]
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


def is_fused(optimizer: Optimizer) -> bool:
    """Whether one program can do this optimizer's work: no subclass has changed how it updates."""
    kind = type(optimizer)
    return (
        isinstance(optimizer, FusedOptimizer)
        and kind.update is FusedOptimizer.update
        and kind.update_multi_precision is FusedOptimizer.update_multi_precision
        and not optimizer._has_own_step()
    )


def update_each(
    optimizer: Optimizer,
    keys: Sequence[Any],
    weights: Sequence[Any],
    grads: Sequence[Any],
    states: Sequence[Any],
) -> None:
    """Update weights one by one, in Python. If one fails, those before it are as they were."""
    with held, Undo() as undo, off_the_record():
        undo.keep_progress(optimizer)
        undo.keep_progress(optimizer.lr_scheduler)
        for weight, grad, state in zip(weights, grads, states, strict=True):
            if grad._cell.spec.sparse is None or weight._cell.spec.nbytes <= _LARGEST_KEPT_TABLE:
                undo.keep_values(each for each in _leaves([weight, state]) if isinstance(each, Handle))
        for arguments in zip(keys, weights, grads, states, strict=True):
            optimizer.update_multi_precision(*arguments)
