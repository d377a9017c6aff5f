"""The first form of `autograd`, in which one switch both records and trains."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gluonjax import autograd, ndarray
from gluonjax._core.errors import BadArgument, located
from gluonjax.autograd import mark_variables
from gluonjax.base import _as_list

__all__ = [
    "TrainingStateScope",
    "backward",
    "compute_gradient",
    "grad",
    "grad_and_loss",
    "mark_variables",
    "set_is_training",
    "test_section",
    "train_section",
]
Positions = int | Sequence[int] | None


def set_is_training(is_train: bool) -> bool:
    """Set both recording and training mode to `is_train`, and return whether it was recording."""
    autograd.set_training(is_train)
    return autograd.set_recording(is_train)


class TrainingStateScope(autograd._Scope):
    """A `with` block that records and trains if `enter_state` is true, and otherwise does neither."""

    def __init__(self, enter_state: bool) -> None:
        super().__init__(bool(enter_state), bool(enter_state))


def train_section() -> TrainingStateScope:
    """`autograd.record()`."""
    return TrainingStateScope(True)


def test_section() -> TrainingStateScope:
    """`autograd.pause()`."""
    return TrainingStateScope(False)


def backward(outputs: Any, out_grads: Any = None, retain_graph: bool = False) -> None:
    """`autograd.backward(outputs, out_grads, retain_graph)`."""
    autograd.backward(outputs, out_grads, retain_graph)


def compute_gradient(outputs: Any) -> None:
    """`backward(outputs)`, with ones as the outputs' gradients."""
    autograd.backward(outputs)


def grad_and_loss(func: Callable[..., Any], argnum: Positions = None) -> Callable[..., Any]:
    """A function that calls `func`, and gives a list of gradients and the result.

    Args:
        func: a function of NDArrays.
        argnum: the position of the argument to differentiate for, or a list of them. By default it is all.
    """

    @functools.wraps(func)
    def both(*args: Any) -> tuple[list[Any], Any]:
        chosen = args if argnum is None else [args[at] for at in _as_list(argnum)]
        if not all(isinstance(each, ndarray.NDArray) for each in chosen):
            raise BadArgument(
                located("Only NDArrays have gradients. Say with argnum which arguments they are.")
            )
        gradients = list(map(ndarray.zeros_like, chosen))
        mark_variables(chosen, gradients)
        with train_section():
            result = func(*args)
        autograd.backward(result)
        return gradients, result

    return both


def grad(func: Callable[..., Any], argnum: Positions = None) -> Callable[..., Any]:
    """A function that gives only the gradients of `grad_and_loss(func, argnum)`."""
    both = grad_and_loss(func, argnum)
    return functools.wraps(func)(lambda *args: both(*args)[0])
