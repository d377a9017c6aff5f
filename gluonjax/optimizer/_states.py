"""An optimizer and its states as data and back, for the files of a Trainer, a Module and a kvstore."""

import copy
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from gluonjax._core.context import Context, cpu
from gluonjax._core.dtypes import CODES, as_dtype
from gluonjax._core.errors import MXNetError
from gluonjax._core.modes import off_the_record
from gluonjax._formats.files import ARRAY_FILE_MAGIC, Unreadable, foreign
from gluonjax._formats.pickled_states import PICKLE_MAGIC, unpickle_states
from gluonjax._formats.states import Device, Instance, Omitted, read_states
from gluonjax.lr_scheduler import LRScheduler
from gluonjax.ndarray import NDArray, zeros
from gluonjax.ndarray._files import from_stored, to_stored
from gluonjax.optimizer._base import Optimizer
from gluonjax.optimizer._optax import OptaxOptimizer

_MXNET_BOOKKEEPING = {"_all_index_update_counts", "allow_np_array", "aggregate_num", "use_fused_step"}
_MXNET_BOOKKEEPING |= {"skip", "admult", "adaptive", "cumgrads", "weight_previous"}
_NOT_SAVED = {"param_dict", "_first_updates"}
_NOT_SAVED_OF_OPTAX = _NOT_SAVED | {"_specs", "_tree", "_recipes"}
"""What an optimizer has from its trainer or its updaters, or works out again."""
_OWN = "state of "
"""Starts the kind of an `Instance` that is loaded into the object that the program has made again."""
Later = list[Callable[[], None]]
"""Changes to the user's objects, which wait until all of a file has been checked."""


class Saved(NamedTuple):
    """What a file holds, still as data."""

    states: Any
    optimizer: Any
    """None if only the states were saved."""
    names: list[str]
    run: Any = None
    """The loss scale and the random state, if they were saved."""
    from_mxnet: bool = False


def mapped(state: Any, function: Callable[[Any], Any]) -> Any:
    """Nested lists, tuples and dicts, with `function` applied to all else."""
    if isinstance(state, dict):
        twin = copy.copy(state)  # it may be a defaultdict
        twin.update({key: mapped(each, function) for key, each in state.items()})
        return twin
    if not isinstance(state, list | tuple):
        return function(state)
    items = [mapped(each, function) for each in state]
    return type(state)(*items) if hasattr(state, "_fields") else type(state)(items)


def moved(state: Any, ctx: Context) -> Any:
    return mapped(state, lambda each: each.as_in_context(ctx) if isinstance(each, NDArray) else each)


def as_data(value: Any, strict: bool, outer: tuple[int, ...] = ()) -> Any:
    """`value` as data. What is code is omitted, or with `strict` refused."""
    if id(value) in outer and not strict:
        return Omitted(type(value).__name__)
    inner = partial(as_data, strict=strict, outer=(*outer, id(value)))
    match value:
        case None | bool() | int() | float() | str() | np.number() | np.bool_():
            return value
        case np.ndarray() if value.dtype in CODES:
            return value
        case NDArray():
            return Device(partial(to_stored, value))
        case list() | tuple():
            return (list if isinstance(value, list) else tuple)(map(inner, value))
        case dict() if all(map(_is_plain_key, value)):
            return {key: inner(each) for key, each in value.items()}
        case Optimizer() | LRScheduler():
            not_saved = _NOT_SAVED_OF_OPTAX if isinstance(value, OptaxOptimizer) else _NOT_SAVED
            fields = {name: each for name, each in vars(value).items() if name not in not_saved}
            return Instance(type(value).__name__, inner(fields))
    if strict:
        problem = f"Cannot save an optimizer's state that holds a {type(value).__name__}"
        raise MXNetError(f"{problem}. Use arrays and numbers, in lists, tuples and dicts.")
    from gluonjax.optimizer._own_state import state_of

    if (state := state_of(value)) is None:
        return Omitted(type(value).__name__)
    fields = {name: data for name, each in state.items() if not isinstance(data := inner(each), Omitted)}
    return Instance(_OWN + type(value).__name__, fields)


def _is_plain_key(key: Any) -> bool:
    return all(map(_is_plain_key, key)) if type(key) is tuple else isinstance(key, int | float | str | None)


def read(stream: BinaryIO, what: str) -> Saved:
    """Our own file, or MXNet's pickle. `what` is for errors, such as "a trainer's states"."""
    start = stream.read(64)
    stream.seek(0)
    if start.startswith(PICKLE_MAGIC):
        loaded = unpickle_states(stream, _classes())
        states, optimizer = loaded if isinstance(loaded, tuple) and len(loaded) == 2 else (loaded, None)
        saved = Saved(states, optimizer, [], from_mxnet=True)
    elif start.startswith(ARRAY_FILE_MAGIC):
        saved = Saved(*read_states(stream))
    else:
        raise foreign(start, what)
    if not isinstance(saved.states, dict) or not isinstance(saved.optimizer, Instance | None):
        raise Unreadable(f"it does not hold {what}")
    return saved if saved.optimizer and saved.optimizer.fields else saved._replace(optimizer=None)


def _classes(expected: type = Optimizer) -> dict[str, type]:
    """The optimizers and schedulers that this program has defined. Nothing is imported for a file."""
    found: list[type] = [Optimizer, LRScheduler]
    for kind in found:
        found += kind.__subclasses__()
    # An optimizer and a scheduler may share a name, and the expected kind then wins.
    return {kind.__name__: kind for kind in sorted(found, key=lambda kind: issubclass(kind, expected))}


def _blank(saved: Instance, expected: type) -> Any:
    if (kind := _classes(expected).get(saved.kind)) is None:
        raise Unreadable(f"it needs the class {saved.kind}. Define or import it before loading")
    return object.__new__(kind)


def restored(value: Any, current: Any, expected: type = Optimizer, later: Later | None = None) -> Any:
    """The inverse of `as_data`. What was omitted is taken from its present counterpart."""
    match value:
        case Device():
            return from_stored(value.value, cpu())
        case list() | tuple():
            olds = current if isinstance(current, list | tuple) and len(current) == len(value) else ()
            items = [
                restored(each, olds[at] if olds else None, expected, later) for at, each in enumerate(value)
            ]
            return type(olds)(*items) if hasattr(olds, "_fields") else type(value)(items)
        case dict():
            known = current if isinstance(current, dict) else {}
            made: Any = copy.copy(known) if isinstance(known, defaultdict | Counter | OrderedDict) else {}
            made.clear()
            for key, each in value.items():
                made[key] = restored(
                    each, known.get(key), LRScheduler if key == "lr_scheduler" else expected, later
                )
            return made
        case Omitted() if type(current).__name__ == value.kind:
            return current
        case Instance() if later is not None and value.kind.startswith(_OWN):
            from gluonjax.optimizer._own_state import blank_container, putting_state, state_of

            kind = value.kind.removeprefix(_OWN)
            holder = current if type(current).__name__ == kind else blank_container(kind)
            if holder is not None:
                state = restored(value.fields, state_of(holder), LRScheduler, later)
                later.append(putting_state(holder, state))
                return holder
        case Instance() if (
            later is not None and isinstance(current, LRScheduler) and type(current).__name__ == value.kind
        ):
            later.append(
                partial(vars(current).update, restored(value.fields, vars(current), expected, later))
            )
            return current  # the user may hold it too
        case Instance():
            made = copy.copy(current) if type(current).__name__ == value.kind else _blank(value, expected)
            vars(made).update(restored(value.fields, vars(made), expected, later))
            return made
        case _ if not isinstance(value, Omitted):
            return value
    problem = f"its optimizer holds a {value.kind.removeprefix(_OWN)}, which a file cannot"
    raise Unreadable(f"{problem}. Make the Trainer as it was made before, and then load")


def _from_mxnet(saved: Instance, current: Optimizer) -> Any:
    """Fit MXNet's attributes to ours, and give the optimizer whose other attributes to keep."""
    kind = _classes().get(saved.kind, type(None))
    if kind not in Optimizer.opt_registry.values() or not kind.__module__.startswith("gluonjax."):
        return current
    fresh = kind()
    saved.fields = {name: value for name, value in saved.fields.items() if name not in _MXNET_BOOKKEEPING}
    if unknown := saved.fields.keys() - vars(fresh).keys():
        raise Unreadable(
            f"its {saved.kind} has the setting {min(map(str, unknown))!r}, which is not supported"
        )
    return fresh


@contextmanager
def unpacked(saved: Saved, current: Optimizer) -> Iterator[tuple[Optimizer, dict[Any, Any]]]:
    """The saved optimizer, or `current` if there is none, and the states in the order of our updates.

    The present schedule takes the saved one's state at the end of the block, unless that fails.
    """
    optimizer, later = current, Later()
    if isinstance(current, OptaxOptimizer) and saved.optimizer is not None:
        saved.optimizer.fields.setdefault("sees_paths", False)
    if saved.optimizer is not None:
        counterpart = _from_mxnet(saved.optimizer, current) if saved.from_mxnet else current
        if not isinstance(optimizer := restored(saved.optimizer, counterpart, later=later), Optimizer):
            raise Unreadable(f"it holds a {saved.optimizer.kind} in place of an optimizer")
        optimizer.param_dict = current.param_dict
    yield optimizer, saved.states if saved.from_mxnet else in_other_order(saved.states, optimizer)
    for change in later:
        change()


def _depth(state: Any) -> int:
    return 1 + max(map(_depth, state), default=0) if isinstance(state, list | tuple) else 0


def in_other_order(states: dict[Any, Any], optimizer: Optimizer) -> dict[Any, Any]:
    """The states as our files and pickles hold them, with every float32 copy first, or back again."""
    if not (optimizer._keeps_master_last and getattr(optimizer, "multi_precision", False) and states):
        return states
    if optimizer._overrides(Optimizer, "create_state_multi_precision"):
        return states  # the order is a subclass's own
    with off_the_record():  # a subclass's state may be a pair too, so only a deeper one has a copy
        plain = _depth(copy.copy(optimizer).create_state(next(iter(states)), zeros((1, 1))))
    return {key: state[::-1] if _depth(state) > plain else state for key, state in states.items()}


def layout_of(state: Any) -> Any:
    if isinstance(state, list | tuple):
        return [layout_of(each) for each in state]
    return f"{as_dtype(state.dtype)}{list(state.shape)}" if isinstance(state, NDArray) else None


def fitted(saved: Any, optimizer: Optimizer, key: Any, weight: NDArray, name: Any) -> Any:
    """A saved state on its weight's context, if it is laid out as the optimizer would make it."""
    blank = optimizer.create_state_multi_precision(key, weight)
    state = restored(saved, blank)
    if layout_of(state) != layout_of(blank):
        layouts = f"{layout_of(state)}, where {layout_of(blank)} is needed"
        raise Unreadable(f"it is of another model or optimizer: the state of {name!r} is {layouts}")
    return moved(state, weight.context)
