"""Saving and restoring a TrainState: its optimizer with its schedule, and each parameter's state."""

import re
from collections.abc import Callable
from typing import Any

from gluonjax._cluster import processes
from gluonjax._core.context import cpu
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._core.spec import Spec
from gluonjax._formats.files import Path, Unreadable, path_of, reading, write_files
from gluonjax._runtime import rng
from gluonjax._runtime.dispatch import copy_to
from gluonjax._runtime.handle import spec_of
from gluonjax.gluon._training.state import TrainState
from gluonjax.ndarray import NDArray
from gluonjax.optimizer import Optimizer
from gluonjax.optimizer._groups import Grouped, parts_of
from gluonjax.optimizer._optax import OptaxOptimizer
from gluonjax.optimizer._states import Saved, layout_of, read, unpacked


def save_states(state: TrainState, fname: Path) -> None:
    names = [param.name for param in state.params]
    run = {**scaling_of(state), "rank": processes.rank(), "random": rng.positions()}
    write_files({path_of(fname): state.updates.writer(names, run=run)})


def scaling_of(state: TrainState) -> dict[str, Any]:
    scaler = state.scaler
    return {} if scaler is None else {"loss_scale": scaler.loss_scale, "good_steps": scaler._good_steps}


def _resumption(state: TrainState, run: Any) -> Callable[[], None]:
    """Check what a file says of the loss scale and the random state. The result applies it."""
    try:
        run = dict(run or {})
        scale = (float(run["loss_scale"]), int(run["good_steps"])) if "loss_scale" in run else None
        # Another worker's stream would give this one the same dropout masks as that has.
        resume_streams = rng.streams_at(run["random"]) if run.get("rank") == processes.rank() else None
    except (ValueError, TypeError, KeyError, OverflowError):
        raise Unreadable("its loss scale or its random state is damaged") from None

    def resume() -> None:
        if scale is not None:
            scaler = state.scaler or state.saved_scaler
            scaler.loss_scale, scaler._good_steps = scale
        if resume_streams is not None:
            resume_streams()

    return resume


def new_positions(saved: list[str], state: TrainState) -> dict[int, int]:
    """A Trainer sorts by name, so the same net built again can have `dense10` before `dense9`."""
    names = [param.name for param in state.params]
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
    saved, optimizer.state_arrays, optimizer._specs = optimizer.state_arrays, [], {}
    sees_paths, optimizer.sees_paths = optimizer.sees_paths, True
    if not saved:
        return
    params = optimizer.param_dict
    if renumbered and not (sees_paths and all(optimizer.path_of(at) != params[at].name for at in params)):
        raise Unreadable("its parameters' names sort in another order. Give the net a fixed prefix")
    optimizer.ensure_state()
    saved = saved if sees_paths else optimizer.from_order_of_names(saved)
    if layout_of(saved) != layout_of(optimizer.state_arrays):
        raise Unreadable("it is of another model or transformation, or the parameters are not loaded yet")
    places = [spec_of(each).ctx for each in optimizer.state_arrays]
    optimizer.state_arrays = [copy_to(each, ctx, NDArray) for each, ctx in zip(saved, places, strict=True)]


def _fit_optimizer(optimizer: Optimizer, state: TrainState, moved: dict[int, int]) -> None:
    """Give an optimizer from a file the trainer's parameters, at their present positions."""
    if isinstance(optimizer, Grouped):
        optimizer._groups = {moved.get(at, at): group for at, group in optimizer._groups.items()}
        vars(optimizer).pop("param_dict", None)
    optimizer.param_dict = state.param_dict
    for part in dict.fromkeys([optimizer, *parts_of(optimizer)]):
        if isinstance(part, OptaxOptimizer):
            _restore_optax(part, bool(moved))
        part._index_update_count = {moved.get(at, at): n for at, n in part._index_update_count.items()}


def _put_into(current: Optimizer, loaded: Optimizer) -> Optimizer:
    """The loaded optimizer, in the present object if that is of its class: the user may hold it too."""
    if type(loaded) is not type(current):
        return loaded
    if isinstance(loaded, Grouped) and len(loaded.optimizers) == len(parts_of(current)):
        loaded.optimizers = list(map(_put_into, parts_of(current), loaded.optimizers))
    vars(current).update(vars(loaded))
    return current


def _owner(state: TrainState, index: object) -> tuple[str, NDArray | Spec]:
    if type(index) is not int or not 0 <= index < len(state.params):
        raise Unreadable(f"it has a state for parameter {index!r}, and there are {len(state.params)}")
    param = state.params[index]
    return param.name, param._data[0] if param._data else Spec((), as_dtype(param.dtype), cpu())


def load_states(state: TrainState, fname: Path) -> None:
    with reading(fname) as stream, off_the_record():
        restore_states(state, read(stream, "a trainer's states"))


def restore_states(state: TrainState, saved: Saved) -> None:
    """Check what a file held, and only then give it to `state`."""
    if saved.optimizer is None and not saved.names:
        raise Unreadable("it holds no optimizer, so it is not of a trainer's states")
    current = state.updates.optimizer
    moved, resume = new_positions(saved.names, state), _resumption(state, saved.run)
    with held, unpacked(saved, current) as (optimizer, states):
        try:
            _fit_optimizer(optimizer, state, moved)
            states = {moved.get(at, at): each for at, each in states.items()}
            state.updates.restore(optimizer, states, {at: _owner(state, at) for at in states})
        except (AttributeError, TypeError) as error:
            raise Unreadable(f"its optimizer is damaged: {error}") from error
        state.updates.optimizer = _put_into(current, optimizer)
        resume()
