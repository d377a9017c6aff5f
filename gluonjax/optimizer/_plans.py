"""What the host works out for one update: a recipe for its graph, and the numbers to run that with."""

from collections.abc import Hashable, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple, Protocol

import numpy as np

from gluonjax._core.settings import Release
from gluonjax._execution.program import with_slots
from gluonjax._graph.ir import Entry, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._ops.updates.release2 import PREFIX
from gluonjax._runtime.handle import Handle

_NUMBERS = (float, int, np.number)


class Recipe(Hashable, Protocol):
    """All that the graph of an update depends on."""

    def build(
        self, weights: Sequence[Entry], grads: Sequence[Entry], slots: list[Any]
    ) -> tuple[list[Node], list[Entry]]:
        """Variables for the states, and the new values of the weights and then of the states."""


class Plan(NamedTuple):
    """One step: how to update, with which numbers, and on which states."""

    recipe: Recipe
    numbers: Sequence[float]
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


class UpdateOp(NamedTuple):
    """An update operator, its runtime numbers, and its other attributes."""

    operator: str
    numbers: dict[str, float]
    settings: tuple[tuple[str, Any], ...] = ()

    def part(self, has_master: bool) -> tuple[Any, ...]:
        """What `PerWeight` holds for a weight that is updated in this way."""
        is_replaced = Release.major == 2 and PREFIX + self.operator in OPERATORS
        return PREFIX * is_replaced + self.operator, self.settings, tuple(self.numbers), has_master


class PerWeight(tuple[tuple[Any, ...], ...]):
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
                attrs = {"rule": name, "settings": settings}
                new_weights.append(Entry(Node(OPERATORS["_from_master"], [weight, Entry(node), grad], attrs)))
                variables.append(master)
                new_states.append(Entry(node))
            variables += states
            new_states += [Entry(node, output) for output in range(1, 1 + len(states))]
        return variables, new_weights + new_states


def _cast(value: Entry, dtype: Any) -> Entry:
    return Entry(Node(OPERATORS["Cast"], [value], OPERATORS["Cast"].parse({"dtype": dtype})))


class Alike:
    """Weights in groups that share an `UpdateOp`. Each of the `traits` has an item for each weight.

    It lasts while they stay the same, so that a step does its work for each group, and not for each weight.
    """

    def __init__(self, traits: tuple[Sequence[Hashable], ...], masters: Sequence[bool]) -> None:
        self.traits = traits
        firsts: dict[Hashable, int] = {}
        own = [firsts.setdefault(each, at) for at, each in enumerate(zip(*traits, strict=True))]
        self.firsts = list(firsts.values())
        """The position of each group's first weight."""
        self._groups = list(map({at: group for group, at in enumerate(self.firsts)}.__getitem__, own))
        self._masters = [masters[at] for at in self.firsts]
        self._latest: tuple[Any, Any, PerWeight, tuple[float, ...]] = (None, None, PerWeight(), ())

    def spread(self, ops: list[UpdateOp]) -> tuple[PerWeight, tuple[float, ...]]:
        """The recipe and the numbers of all weights. While they do not change, they are the same objects."""
        known_ops, known_parts, recipe, numbers = self._latest
        if ops != known_ops:
            if (parts := list(map(UpdateOp.part, ops, self._masters))) != known_parts:
                recipe = PerWeight(map(parts.__getitem__, self._groups))
            own = [tuple(op.numbers.values()) for op in ops]
            numbers = tuple(chain.from_iterable(map(own.__getitem__, self._groups)))
            is_fixed = all(map(isinstance, chain(*own), repeat(_NUMBERS)))  # an array can change in place
            self._latest = ops if is_fixed else None, parts, recipe, numbers
        return recipe, numbers
