"""Saving and restoring a Trainer: its optimizer with its schedule, and each parameter's state."""

from __future__ import annotations

import copy
import re
from typing import TYPE_CHECKING, Any

from gluonjax._core.context import cpu
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._core.spec import Spec
from gluonjax._formats.files import Path, Unreadable, path_of, reading, write_files
from gluonjax._runtime.dispatch import copy_to
from gluonjax._runtime.handle import spec_of
from gluonjax.ndarray import NDArray
from gluonjax.optimizer import Optimizer
from gluonjax.optimizer._optax import OptaxOptimizer
from gluonjax.optimizer._states import Saved, fitted, layout_of, read, restored, unpacked, writer

if TYPE_CHECKING:
    from gluonjax.gluon.trainer import Trainer


def save_states(trainer: Trainer, fname: Path) -> None:
    names = [param.name for param in trainer._params]
    write_files({path_of(fname): writer(trainer._states, trainer._optimizer, names)})


def new_positions(saved: list[str], trainer: Trainer) -> dict[int, int]:
    """A Trainer sorts by name, so the same net built again can have `dense10` before `dense9`."""
    names = [param.name for param in trainer._params]
    if saved and len(saved) != len(names):
        raise Unreadable(f"it is of another model: it has {len(saved)} parameters, not {len(names)}")
    if saved != sorted(saved) or names != sorted(names):  # given as a list, in an order of the user's
        return {}

    def by_number(listed: list[str]) -> list[int]:
        padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(12), name) for name in listed]
        return sorted(range(len(listed)), key=padded.__getitem__)

    return {old: new for old, new in zip(by_number(saved), by_number(names), strict=False) if old != new}


def _restore_optax(optimizer: OptaxOptimizer, renumbered: bool) -> None:
    """Its one state is a list of leaves, which the transformation gives a structure again."""
    saved, optimizer._specs = optimizer.state_arrays, {}
    if not saved:
        return
    if renumbered:
        raise Unreadable("its parameters' names sort in another order. Give the net a fixed prefix")
    optimizer.ensure_state()
    if layout_of(saved) != layout_of(optimizer.state_arrays):
        raise Unreadable("it is of another model or transformation, or the parameters are not loaded yet")
    places = [spec_of(each).ctx for each in optimizer.state_arrays]
    optimizer.state_arrays = [copy_to(each, ctx, NDArray) for each, ctx in zip(saved, places, strict=True)]


def _checked_states(trainer: Trainer, optimizer: Optimizer, states: dict[Any, Any]) -> dict[int, Any]:
    checked = {}
    for index, saved in states.items():
        if type(index) is not int or not 0 <= index < len(trainer._params):
            raise Unreadable(f"it has a state for parameter {index!r}, and there are {len(trainer._params)}")
        param = trainer._params[index]
        if param._data is None:
            checked[index] = restored(saved, None)
        else:
            checked[index] = fitted(saved, copy.copy(optimizer), index, param._data[0], param.name)
    return checked


def load_states(trainer: Trainer, fname: Path) -> None:
    with reading(fname) as stream, off_the_record():
        restore_states(trainer, read(stream, "a trainer's states"))


def restore_states(trainer: Trainer, saved: Saved) -> None:
    """Check what a file held, and only then give it to the trainer."""
    if saved.optimizer is None:
        raise Unreadable("it holds no optimizer, so it is not of a trainer's states")
    optimizer, states = unpacked(saved, trainer._optimizer)
    optimizer.param_dict, moved = dict(enumerate(trainer._params)), new_positions(saved.names, trainer)
    try:
        if isinstance(optimizer, OptaxOptimizer):
            _restore_optax(optimizer, bool(moved))
        states = _checked_states(trainer, optimizer, {moved.get(at, at): s for at, s in states.items()})
        optimizer._index_update_count = {
            moved.get(at, at): n for at, n in optimizer._index_update_count.items()
        }
    except (AttributeError, TypeError) as error:
        raise Unreadable(f"its optimizer is damaged: {error}") from error
    with held:
        if type(optimizer) is type(trainer._optimizer):  # the user may hold it too
            vars(trainer._optimizer).update(vars(optimizer))
        else:
            trainer._optimizer = optimizer
        trainer._states = states
        # No weight has such a spec, so each state moves to its weight's context when it is first used.
        trainer._state_specs = {at: Spec((), as_dtype(trainer._params[at].dtype), cpu()) for at in states}
