"""The state of a schedule or a helper that the user wrote, which a file holds without its code."""

import copy
import dis
import io
import random
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import Unreadable
from gluonjax._tracing.containers import attributes
from gluonjax._tracing.reach import GENERATORS, is_part_of_a_model, is_users, is_users_class


def _is_own_object(value: Any) -> bool:
    return is_users_class(type(value)) and not (is_part_of_a_model(value) or isinstance(value, type))


def _variables(function: Any) -> dict[str, Any]:
    """Where a function keeps what it changes: each is a cell, a container, or an object with an attribute.

    A number that it only reads is a setting, and belongs to the program that loads.
    """
    plain = getattr(function, "__func__", function)
    if not isinstance(plain, FunctionType) or not is_users(plain.__module__):
        return {}
    code, found = plain.__code__, dict[str, Any]()
    assigned = {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_DEREF"}
    objects = {"self": function.__self__} if isinstance(function, MethodType) else {}
    for name, cell in zip(code.co_freevars, plain.__closure__ or (), strict=True):
        value = cell.cell_contents if cell != CellType() else None
        if (
            name in assigned
            or isinstance(value, (list, dict, set, deque, *GENERATORS, Iterator))
            or callable(value)
        ):
            found[name] = cell, "cell_contents"
        elif _is_own_object(value):
            objects[name] = value
    for name, holder in objects.items():
        found |= {f"{name}.{each}": (holder, each) for each in attributes(holder) if each in code.co_names}
    return found


def state_of(value: Any) -> dict[str, Any] | None:
    """What to save of an object, by name, or None if it is only code or belongs to a library."""
    if isinstance(value, deque | set):
        return {"items": list(value), "limit": getattr(value, "maxlen", None)}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        state = (
            value.bit_generator.state if isinstance(value, np.random.Generator) else value.get_state(False)
        )
        inner = {key: np.asarray(each).tolist() for key, each in state["state"].items()}
        return {"position": {**state, "state": inner}}
    if type(value) is random.Random:
        return {"position": value.getstate()}
    if isinstance(value, FunctionType | MethodType):
        return {name: getattr(*where) for name, where in _variables(value).items()} or None
    if _is_own_object(value):
        return attributes(value)
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        problem = f"Cannot save how far the optimizer's or its schedule's {type(value).__name__} has got"
        raise MXNetError(f"{problem}. Keep a list and a position in place of the iterator.")
    return None


def blank_container(kind: str) -> Any:
    return {"deque": deque, "set": set}.get(kind, lambda: None)()


def _put_state(value: Any, state: dict[str, Any]) -> None:
    if isinstance(value, deque):
        deque.__init__(value, state["items"], state["limit"])
    elif isinstance(value, set):
        set.__init__(value, state["items"])
    elif isinstance(value, np.random.Generator):
        value.bit_generator.state = state["position"]
    elif isinstance(value, np.random.RandomState):
        value.set_state(state["position"])
    elif type(value) is random.Random:
        value.setstate(state["position"])
    elif isinstance(value, FunctionType | MethodType):
        for name, (holder, attribute) in _variables(value).items():
            if name in state:
                _assign(holder, attribute, state[name])
    else:
        for name, each in state.items():
            _assign(value, name, each)


def _assign(holder: Any, name: str, value: Any) -> None:
    """A list or a dict is filled in place, since other code may hold it."""
    old = attributes(holder).get(name) if not isinstance(holder, CellType) else holder.cell_contents
    if type(old) is type(value) is list:
        old[:] = value
    elif type(old) is type(value) is dict:
        old.clear()
        old.update(value)
    else:
        object.__setattr__(holder, name, value)


def putting_state(value: Any, state: dict[str, Any]) -> Callable[[], None]:
    """A function that gives the object this state. It is checked now, so that the function cannot fail."""
    try:
        if isinstance(value, (deque, set, *GENERATORS)):
            _put_state(copy.deepcopy(value), state)
        elif not isinstance(value, FunctionType | MethodType) and (
            not _is_own_object(value) or any(name.startswith("__") for name in state)
        ):
            raise TypeError
    except (AttributeError, TypeError, ValueError, KeyError, OverflowError):
        raise Unreadable(f"the state of its {type(value).__name__} is damaged") from None
    return partial(_put_state, value, state)
