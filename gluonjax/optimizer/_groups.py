"""An optimizer for each group of parameters, behind one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from gluonjax._core.errors import MXNetError, located
from gluonjax._graph.ir import Entry, Node
from gluonjax._runtime.recovery import Undo
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._base import Optimizer
from gluonjax.optimizer._fused import FusedOptimizer, is_fused
from gluonjax.optimizer._plans import Plan, Recipe


class _Together(NamedTuple):
    """A recipe: each of these updates the weights at its positions."""

    parts: tuple[tuple[tuple[int, ...], Recipe], ...]

    def build(
        self, weights: Sequence[Entry], grads: Sequence[Entry], slots: list[Any]
    ) -> tuple[list[Node], list[Entry]]:
        variables, new_weights, new_states = [], list(weights), []
        for positions, recipe in self.parts:
            states, new = recipe.build(
                [weights[at] for at in positions], [grads[at] for at in positions], slots
            )
            for at, weight in zip(positions, new, strict=False):
                new_weights[at] = weight
            variables += states
            new_states += new[len(positions) :]
        return variables, new_weights + new_states


class Grouped(FusedOptimizer):
    """What a Trainer makes of a dict of optimizers. `optimizers` lists them in the dict's order.

    Args:
        optimizers: one for each group.
        groups: for each parameter's index, the position of its optimizer.
    """

    def __init__(self, optimizers: Sequence[Optimizer], groups: dict[int, int]) -> None:
        self.optimizers, self._groups = list(optimizers), groups
        super().__init__()

    @property
    def param_dict(self) -> Any:
        """The Parameters, by index. Setting it gives each optimizer those of its own group."""
        return vars(self)["param_dict"]

    @param_dict.setter
    def param_dict(self, params: Any) -> None:
        if params is not vars(self).get("param_dict"):
            vars(self)["param_dict"] = params
            for group, optimizer in enumerate(self.optimizers):
                optimizer.param_dict = own = params.copy()
                for key in [key for key in own if self._groups.get(key) != group]:
                    del own[key]

    @property
    def learning_rate(self) -> float:
        raise UserWarning(
            "Each group has its own learning rate: read trainer.optimizer.optimizers[i].learning_rate."
        )

    def set_learning_rate(self, lr: float) -> None:
        raise UserWarning(
            "Each group has its own rate: call trainer.optimizer.optimizers[i].set_learning_rate(lr)."
        )

    def _group_of(self, key: int) -> int:
        if key not in self._groups:
            problem = f"Parameter {self.param_dict[key].name!r} is trained, but is in no group of the Trainer"
            raise MXNetError(located(f"{problem}. Give the pattern '.*' an optimizer."))
        return self._groups[key]

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        return self.optimizers[self._group_of(index)].create_state_multi_precision(index, weight)

    def _has_own_step(self) -> bool:
        return not all(map(is_fused, self.optimizers))

    def split(self, keys: Sequence[int]) -> list[tuple[Optimizer, list[int]]]:
        """Each optimizer that updates any of the parameter indices `keys`, with their positions in `keys`."""
        positions: dict[int, list[int]] = {}
        for at, key in enumerate(keys):
            positions.setdefault(self._group_of(key), []).append(at)
        return [(self.optimizers[group], own) for group, own in positions.items()]

    @contextmanager
    def rescaling(self) -> Iterator[None]:
        """Within it, each optimizer's own `rescale_grad` is multiplied by the one that the Trainer sets."""
        before = [optimizer.rescale_grad for optimizer in self.optimizers]
        try:
            for optimizer, factor in zip(self.optimizers, before, strict=True):
                optimizer.rescale_grad = factor * self.rescale_grad
            yield
        finally:
            for optimizer, factor in zip(self.optimizers, before, strict=True):
                optimizer.rescale_grad = factor

    def _next_plan(
        self,
        undo: Undo,
        keys: Sequence[Any],
        weights: Sequence[Any],
        grad_stypes: Sequence[str],
        states: Sequence[Any],
        mixed: bool = True,
    ) -> Plan:
        undo.keep_progress(self)
        self._update_count(list(keys))
        parts, numbers, arrays = [], list[float](), []
        optimizer: Any
        with self.rescaling():
            for optimizer, positions in self.split(keys):
                own = ([each[at] for at in positions] for each in (keys, weights, grad_stypes, states))
                plan = optimizer._next_plan(undo, *own, mixed)
                parts.append((tuple(positions), plan.recipe))
                numbers += plan.numbers
                arrays += plan.states
        return Plan(_Together(tuple(parts)), numbers, arrays)


def parts_of(optimizer: Optimizer) -> list[Optimizer]:
    """The optimizers that do the updates."""
    return optimizer.optimizers if isinstance(optimizer, Grouped) else [optimizer]
