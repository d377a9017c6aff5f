"""Saving and restoring a Trainer: its optimizer with its schedule, and each parameter's state."""

from __future__ import annotations

import copy
import re
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gluonjax._core.context import cpu
from gluonjax._core.dtypes import CODES, as_dtype
from gluonjax._core.errors import MXNetError
from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._core.spec import Spec
from gluonjax._formats.files import ARRAY_FILE_MAGIC, Path, Unreadable, foreign, path_of, reading, write_files
from gluonjax._formats.pickled_states import PICKLE_MAGIC, read_pickled_states
from gluonjax._formats.states import Device, Instance, Omitted, read_states, write_states
from gluonjax._runtime.dispatch import copy_to
from gluonjax._runtime.handle import spec_of
from gluonjax.lr_scheduler import LRScheduler
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._files import from_stored, to_stored
from gluonjax.optimizer import Optimizer
from gluonjax.optimizer._optax import OptaxOptimizer

if TYPE_CHECKING:
    from gluonjax.gluon.trainer import Trainer

_MASTER_COPY_LAST = ("SGD", "NAG", "LBSGD", "LARS")
"""In MXNet, these optimizers keep a 16-bit weight's float32 copy after its state, not before."""
_MXNET_BOOKKEEPING = {"_all_index_update_counts", "allow_np_array", "aggregate_num", "use_fused_step"}
_MXNET_BOOKKEEPING |= {"skip", "admult", "adaptive", "cumgrads", "weight_previous"}
_NOT_SAVED = {"param_dict", "_specs", "_tree", "_recipes"}
"""What an optimizer has from its trainer, or works out again."""


def _plain(value: Any, strict: bool) -> Any:
    """`value` as data. What is code is omitted, or with `strict` refused."""
    match value:
        case None | bool() | int() | float() | str() | np.number() | np.bool_():
            return value
        case np.ndarray() if value.dtype in CODES:
            return value
        case NDArray():
            return Device(partial(to_stored, value))
        case list() | tuple():
            return (list if isinstance(value, list) else tuple)(_plain(each, strict) for each in value)
        case dict() if all(isinstance(key, int | str) for key in value):
            return {key: _plain(each, strict) for key, each in value.items()}
        case Optimizer() | LRScheduler():
            not_saved = _NOT_SAVED if isinstance(value, OptaxOptimizer) else {"param_dict"}
            fields = {name: each for name, each in vars(value).items() if name not in not_saved}
            return Instance(type(value).__name__, _plain(fields, strict))
    if strict:
        problem = f"Cannot save an optimizer's state that holds a {type(value).__name__}"
        raise MXNetError(f"{problem}. Use arrays and numbers, in lists, tuples and dicts.")
    return Omitted(type(value).__name__)


def save_states(trainer: Trainer, fname: Path) -> None:
    states, optimizer = _plain(trainer._states, strict=True), _plain(trainer._optimizer, strict=False)
    names = [param.name for param in trainer._params]
    write_files({path_of(fname): lambda stream: write_states(stream, states, optimizer, names)})


def _classes(expected: type = Optimizer) -> dict[str, type]:
    """The optimizers and schedulers that this program has defined. Nothing is imported for a file."""
    found: list[type] = [Optimizer, LRScheduler]
    for kind in found:
        found += kind.__subclasses__()
    # An optimizer and a scheduler may share a name, and the expected kind then wins.
    return {kind.__name__: kind for kind in sorted(found, key=lambda kind: issubclass(kind, expected))}


def _restored(value: Any, current: Any, expected: type = Optimizer) -> Any:
    """The inverse of `_plain`. What was omitted is taken from its present counterpart."""
    match value:
        case Device():
            return from_stored(value.value, cpu())
        case list() | tuple():
            olds = current if isinstance(current, list | tuple) and len(current) == len(value) else ()
            items = [_restored(each, olds[at] if olds else None, expected) for at, each in enumerate(value)]
            return type(olds)(*items) if hasattr(olds, "_fields") else type(value)(items)
        case dict():
            known = current if isinstance(current, dict) else {}
            return {
                key: _restored(each, known.get(key), LRScheduler if key == "lr_scheduler" else expected)
                for key, each in value.items()
            }
        case Omitted() if type(current).__name__ == value.kind:
            return current
        case Omitted():
            problem = f"its optimizer holds a {value.kind}, which a file cannot"
            raise Unreadable(f"{problem}. Make the Trainer as it was made before, and then load")
        case Instance():
            same = type(current).__name__ == value.kind
            if not same and value.kind not in _classes():
                raise Unreadable(f"it needs the class {value.kind}. Define or import it before loading")
            made: Any = copy.copy(current) if same else object.__new__(_classes(expected)[value.kind])
            vars(made).update(_restored(value.fields, vars(made), expected))
            return made
    return value


def _from_mxnet(saved: Instance, states: dict[Any, Any], trainer: Trainer) -> Any:
    """Fit MXNet's attributes and states to ours, and give the optimizer whose other attributes to keep."""
    if saved.kind in _MASTER_COPY_LAST and saved.fields.get("multi_precision"):
        for index, param in enumerate(trainer._params):
            if isinstance(states.get(index), tuple) and as_dtype(param.dtype).itemsize == 2:
                states[index] = states[index][::-1]
    kind, current = _classes().get(saved.kind, type(None)), trainer._optimizer
    built_in = kind in Optimizer.opt_registry.values() and kind.__module__.startswith("gluonjax.")
    fresh = kind() if built_in else current
    if built_in:
        saved.fields = {name: value for name, value in saved.fields.items() if name not in _MXNET_BOOKKEEPING}
    if built_in and (unknown := saved.fields.keys() - vars(fresh).keys()):
        raise Unreadable(
            f"its {saved.kind} has the setting {min(map(str, unknown))!r}, which is not supported"
        )
    return fresh


def _layout(state: Any) -> Any:
    if isinstance(state, list | tuple):
        return [_layout(each) for each in state]
    return f"{as_dtype(state.dtype)}{list(state.shape)}" if isinstance(state, NDArray) else None


def _new_positions(saved: list[str], trainer: Trainer) -> dict[int, int]:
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
    if _layout(saved) != _layout(optimizer.state_arrays):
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
            checked[index] = _restored(saved, None)
            continue
        blank = copy.copy(optimizer).create_state_multi_precision(index, param._data[0])
        checked[index] = _restored(saved, blank)
        if _layout(checked[index]) != _layout(blank):
            layouts = f"{_layout(checked[index])}, where {_layout(blank)} is needed"
            raise Unreadable(f"it is of another model: the state of '{param.name}' is {layouts}")
    return checked


def load_states(trainer: Trainer, fname: Path) -> None:
    with reading(fname) as stream, off_the_record():
        start = stream.read(64)
        stream.seek(0)
        pickled = start.startswith(PICKLE_MAGIC)
        if not pickled and not start.startswith(ARRAY_FILE_MAGIC):
            raise foreign(start, "a trainer's states")
        states, saved, names = (
            (*read_pickled_states(stream, _classes()), []) if pickled else read_states(stream)
        )
        restore_states(trainer, states, saved, names, pickled)


def restore_states(
    trainer: Trainer, states: Any, saved: Any, names: list[str], pickled: bool = False
) -> None:
    """Check what a file held, and only then give it to the trainer."""
    if not isinstance(states, dict) or not isinstance(saved, Instance):
        raise Unreadable("it does not hold a trainer's states")
    optimizer = _restored(saved, _from_mxnet(saved, states, trainer) if pickled else trainer._optimizer)
    if not isinstance(optimizer, Optimizer):
        raise Unreadable(f"it holds a {saved.kind} in place of an optimizer")
    optimizer.param_dict, moved = dict(enumerate(trainer._params)), _new_positions(names, trainer)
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
