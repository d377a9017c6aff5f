"""An optimizer and its states as data and back, for the files of a Trainer, a Module and a kvstore."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from gluonjax._core.context import Context, cpu
from gluonjax._core.dtypes import CODES, as_dtype
from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import ARRAY_FILE_MAGIC, Unreadable, Writer, foreign
from gluonjax._formats.pickled_states import PICKLE_MAGIC, unpickle_states
from gluonjax._formats.states import Device, Instance, Omitted, read_states, write_states
from gluonjax.lr_scheduler import LRScheduler
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._files import from_stored, to_stored
from gluonjax.optimizer._base import Optimizer
from gluonjax.optimizer._optax import OptaxOptimizer

_MASTER_COPY_LAST = ("SGD", "NAG", "LBSGD", "LARS")
"""In MXNet, these optimizers keep a 16-bit weight's float32 copy after its state, not before."""
_MXNET_BOOKKEEPING = {"_all_index_update_counts", "allow_np_array", "aggregate_num", "use_fused_step"}
_MXNET_BOOKKEEPING |= {"skip", "admult", "adaptive", "cumgrads", "weight_previous"}
_NOT_SAVED = {"param_dict", "_specs", "_tree", "_recipes"}
"""What an optimizer has from its trainer, or works out again."""


class Saved(NamedTuple):
    """What a file holds, still as data."""

    states: Any
    optimizer: Any
    """None if only the states were saved."""
    names: list[str]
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


def as_data(value: Any, strict: bool) -> Any:
    """`value` as data. What is code is omitted, or with `strict` refused."""
    match value:
        case None | bool() | int() | float() | str() | np.number() | np.bool_():
            return value
        case np.ndarray() if value.dtype in CODES:
            return value
        case NDArray():
            return Device(partial(to_stored, value))
        case list() | tuple():
            return (list if isinstance(value, list) else tuple)(as_data(each, strict) for each in value)
        case dict() if all(isinstance(key, int | str) for key in value):
            return {key: as_data(each, strict) for key, each in value.items()}
        case Optimizer() | LRScheduler():
            not_saved = _NOT_SAVED if isinstance(value, OptaxOptimizer) else {"param_dict"}
            fields = {name: each for name, each in vars(value).items() if name not in not_saved}
            return Instance(type(value).__name__, as_data(fields, strict))
    if strict:
        problem = f"Cannot save an optimizer's state that holds a {type(value).__name__}"
        raise MXNetError(f"{problem}. Use arrays and numbers, in lists, tuples and dicts.")
    return Omitted(type(value).__name__)


def writer(
    states: Mapping[Any, Any], optimizer: Optimizer, names: Sequence[str] = (), *, with_optimizer: bool = True
) -> Writer:
    data = as_data(states, strict=True)
    described = as_data(optimizer, strict=False) if with_optimizer else Instance(type(optimizer).__name__)
    return lambda stream: write_states(stream, data, described, list(names))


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


def restored(value: Any, current: Any, expected: type = Optimizer) -> Any:
    """The inverse of `as_data`. What was omitted is taken from its present counterpart."""
    match value:
        case Device():
            return from_stored(value.value, cpu())
        case list() | tuple():
            olds = current if isinstance(current, list | tuple) and len(current) == len(value) else ()
            items = [restored(each, olds[at] if olds else None, expected) for at, each in enumerate(value)]
            return type(olds)(*items) if hasattr(olds, "_fields") else type(value)(items)
        case dict():
            known = current if isinstance(current, dict) else {}
            return {
                key: restored(each, known.get(key), LRScheduler if key == "lr_scheduler" else expected)
                for key, each in value.items()
            }
        case Omitted() if type(current).__name__ == value.kind:
            return current
        case Omitted():
            problem = f"its optimizer holds a {value.kind}, which a file cannot"
            raise Unreadable(f"{problem}. Make the Trainer as it was made before, and then load")
        case Instance():
            made: Any = (
                copy.copy(current) if type(current).__name__ == value.kind else _blank(value, expected)
            )
            vars(made).update(restored(value.fields, vars(made), expected))
            return made
    return value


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


def unpacked(saved: Saved, current: Optimizer) -> tuple[Optimizer, dict[Any, Any]]:
    """The saved optimizer, or `current` if there is none, and the states in the order of our updates."""
    optimizer = current
    if saved.optimizer is not None:
        counterpart = _from_mxnet(saved.optimizer, current) if saved.from_mxnet else current
        if not isinstance(optimizer := restored(saved.optimizer, counterpart), Optimizer):
            raise Unreadable(f"it holds a {saved.optimizer.kind} in place of an optimizer")
        optimizer.param_dict = current.param_dict
    has_copies = getattr(optimizer, "multi_precision", False)
    if saved.from_mxnet and has_copies and type(optimizer).__name__ in _MASTER_COPY_LAST:
        return optimizer, {key: s[::-1] if isinstance(s, tuple) else s for key, s in saved.states.items()}
    return optimizer, saved.states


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
