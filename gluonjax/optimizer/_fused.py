"""Optimizers made of a host part, which works out numbers, and a pure rule from the table.

The rule is applied to all weights by one program, whose runtime numbers those are.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from gluonjax._compiler.program import Program, with_slots
from gluonjax._core.cache import BoundedCache
from gluonjax._core.modes import modes
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax.ndarray import NDArray, zeros
from gluonjax.optimizer.optimizer import Optimizer


class Rule(NamedTuple):
    """An update operator, and those of its attributes that are not runtime numbers."""

    operator: str
    settings: tuple[tuple[str, Any], ...] = ()


class Update(NamedTuple):
    """All that the program depends on, for one weight."""

    rule: Rule
    numbers: tuple[str, ...]
    narrow_dtype: Any
    """The weight's dtype if the rule works on a float32 copy, which then is its first state."""


class Plan(NamedTuple):
    """One step's updates, with their numbers and, for each weight, its states."""

    updates: tuple[Update, ...]
    numbers: list[float]
    states: list[Sequence[Handle]]


def _leaves(state: Any) -> list[Handle]:
    if isinstance(state, tuple | list):
        return [leaf for each in state for leaf in _leaves(each)]
    return [] if state is None else [state]


def update_nodes(
    update: Update, weight: Entry, grad: Entry, numbers: list[Any]
) -> tuple[list[Node], list[Entry]]:
    """New variables for a weight's states, and the new values of the weight and of those."""
    op, cast = OPERATORS[update.rule.operator], OPERATORS["Cast"]
    states = [variable(name) for name in op.state]
    master = [] if update.narrow_dtype is None else [variable("weight32")]
    if master:
        weight, grad = Entry(master[0]), Entry(Node(cast, [grad], cast.parse({"dtype": "float32"})))
    attrs = op.parse({**dict(update.rule.settings), **dict.fromkeys(update.numbers, 0)})
    ordered = {name: attrs[name] for name in update.numbers}
    given = {**attrs, **with_slots(op, ordered, numbers)}
    node = Node(op, [weight, grad, *map(Entry, states)], given)
    results = [Entry(node, output) for output in range(1 + len(states))]
    if master:
        results.insert(0, Entry(Node(cast, results[:1], {"dtype": update.narrow_dtype})))
    return master + states, results


_programs: BoundedCache[tuple[Update, ...], Program] = BoundedCache(128)


def _program(updates: tuple[Update, ...]) -> Program:
    """Takes each weight, its gradient and its states in turn."""
    if (known := _programs.get(updates)) is not None:
        return known
    inputs: list[Node] = []
    outputs: list[Entry] = []
    written: list[int] = []
    slots: list[Any] = []
    for update in updates:
        weight, grad = variable("weight"), variable("grad")
        states, results = update_nodes(update, Entry(weight), Entry(grad), slots)
        written += [len(inputs), *range(len(inputs) + 2, len(inputs) + 2 + len(states))]
        inputs += [weight, grad, *states]
        outputs += results
    return _programs.add(updates, Program(Graph(outputs, inputs), written, donate_from=0))


class FusedOptimizer(Optimizer):
    """A subclass defines `_rule` and `_numbers`."""

    def _rule(self, state: Any) -> Rule:
        """The operator that updates a weight with this state."""
        raise NotImplementedError

    def _numbers(self, count: int, lr: float, wd: float, state: Any) -> dict[str, float]:
        """The operator's runtime attributes, at a weight's `count`th update."""
        raise NotImplementedError

    def _common(self, lr: float, wd: float) -> dict[str, float]:
        clip = -1.0 if self.clip_gradient is None else self.clip_gradient
        return {"lr": lr, "wd": wd, "rescale_grad": self.rescale_grad, "clip_gradient": clip}

    def _zeros_like(self, weight: NDArray) -> Any:
        return zeros(weight.shape, weight.context, weight.dtype, stype=weight.stype)

    @contextmanager
    def _planning(
        self, indices: Sequence[Any], weights: Sequence[Any], states: Sequence[Any], mixed: bool
    ) -> Iterator[Plan]:
        """Count an update of these weights, unless the `with` block fails, and work out its plan."""
        before = self.num_update, self._index_update_count.copy()
        recording, modes.recording = modes.recording, False
        try:
            self._update_count(list(indices))
            counts, mixed = self._index_update_count, mixed and self.multi_precision
            updates, numbers = [], list[float]()
            rates = zip(self._get_lrs(indices), self._get_wds(indices), strict=True)
            for index, weight, state, (lr, wd) in zip(indices, weights, states, rates, strict=True):
                narrow = spec_of(weight).dtype if mixed and self._has_master_copy(weight) else None
                inner = state if narrow is None else state[1]
                own = self._numbers(counts[index], lr, wd, inner)
                updates.append(Update(self._rule(inner), tuple(own), narrow))
                numbers += own.values()
            yield Plan(tuple(updates), numbers, [_leaves(state) for state in states])
        except Exception:
            self.num_update, self._index_update_count = before
            raise
        finally:
            modes.recording = recording

    def _apply(self, index: Any, weight: Any, grad: Any, state: Any, mixed: bool) -> None:
        if not isinstance(index, list | tuple):
            index, weight, grad, state = [index], [weight], [grad], [state]
        with self._planning(index, weight, state, mixed) as plan:
            groups = zip(weight, grad, plan.states, strict=True)
            inputs = [each for w, g, states in groups for each in (w, g, *states)]
            invoke(_program(plan.updates), inputs, plan.numbers)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Update a weight and its state in place. Given lists, update all of them in one call."""
        self._apply(index, weight, grad, state, mixed=False)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, for states from `create_state_multi_precision`."""
        if type(self).update is FusedOptimizer.update:
            self._apply(index, weight, grad, state, mixed=True)
        else:
            super().update_multi_precision(index, weight, grad, state)


def is_fused(optimizer: Optimizer) -> bool:
    """Whether one program can do this optimizer's work: no subclass has changed how it updates."""
    kind = type(optimizer)
    return kind.update is FusedOptimizer.update and (
        kind.update_multi_precision is FusedOptimizer.update_multi_precision
    )
