"""Updater: an optimizer as a function that keeps its own states."""

from typing import Any

from gluonjax.optimizer.optimizer import Optimizer


class Updater:
    """`updater(index, grad, weight)` updates a weight, or lists of them, in place."""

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
            self.optimizer.update_multi_precision(key, array, gradient, self.states[key])


def get_updater(optimizer: Optimizer) -> Updater:
    """An `Updater` for this optimizer."""
    return Updater(optimizer)
