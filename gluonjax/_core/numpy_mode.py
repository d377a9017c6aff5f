"""The two switches of NumPy mode. They change what Gluon makes; `mx.np` itself works either way."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

__all__ = [
    "is_np_array",
    "is_np_default_dtype",
    "is_np_shape",
    "np_array",
    "np_shape",
    "reset_np",
    "set_np",
    "set_np_shape",
    "use_np",
    "use_np_array",
    "use_np_shape",
]

Decorated = TypeVar("Decorated")


class _Switches(threading.local):
    """A class attribute is the process's setting, and a scope shadows it on its own thread."""

    shape: ClassVar[bool] = False
    array: ClassVar[bool] = False


switches = _Switches()


def _set(name: str, active: bool) -> None:
    setattr(switches if name in vars(switches) else _Switches, name, bool(active))


def is_np_shape() -> bool:
    """Whether an unknown size is written -1, and 0 is a size."""
    return switches.shape


def is_np_array() -> bool:
    """Whether Gluon makes arrays of `mx.np`, and not of `nd`."""
    return switches.array


def is_np_default_dtype() -> bool:
    """Whether new arrays are float64, as in NumPy. They never are."""
    return False


def set_np(shape: bool = True, array: bool = True, dtype: bool = False) -> None:
    """Set both switches of NumPy mode, for every thread.

    Args:
        shape: whether an unknown size is written -1, and 0 is a size.
        array: whether Gluon makes arrays of `mx.np`. It needs `shape`.
        dtype: float64 as the default dtype is not supported, so it must be false.
    """
    if array and not shape:
        raise ValueError("NumPy arrays need NumPy shapes: shape=False goes only with array=False.")
    if dtype:
        raise NotImplementedError("set_np(dtype=True) is not supported: the default dtype is float32.")
    _set("shape", shape)
    _set("array", array)


def reset_np() -> None:
    """Turn both switches off."""
    set_np(shape=False, array=False)


def set_np_shape(active: bool) -> bool:
    """Set the shape switch to `active`, and return what it was."""
    before = is_np_shape()
    set_np(active, is_np_array())
    return before


class _Scope:
    def __init__(self, name: str, active: bool) -> None:
        self._name, self._active = name, bool(active)
        self._outer: list[bool | None] = []

    def __enter__(self) -> "_Scope":
        self._outer.append(vars(switches).get(self._name))
        setattr(switches, self._name, self._active)
        return self

    def __exit__(self, *exception: object) -> None:
        outer = self._outer.pop()
        if outer is None:
            delattr(switches, self._name)
        else:
            setattr(switches, self._name, outer)


def np_shape(active: bool = True) -> _Scope:
    """A `with` block in which this thread's shape switch is `active`. See `is_np_shape`."""
    return _Scope("shape", active)


def np_array(active: bool = True) -> _Scope:
    """A `with` block in which this thread's array switch is `active`. See `is_np_array`."""
    return _Scope("array", active)


def _within(target: Any, *names: str) -> Any:
    if inspect.isclass(target):
        for label in dir(target):
            member = inspect.getattr_static(target, label)
            if label.startswith("__") and label not in ("__init__", "__call__"):
                continue
            if inspect.isfunction(member) and (label in vars(target) or label.startswith("__")):
                setattr(target, label, _within(member, *names))
            elif isinstance(member, property) and member.fget is not None and label in vars(target):
                setattr(target, label, member.getter(_within(member.fget, *names)))
        return target
    if not callable(target):
        raise TypeError(
            f"Only a class or a function can be put in NumPy mode, not a {type(target).__name__}."
        )
    for name in names:
        target = _scoped(target, name)
    return target


def _scoped(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        with _Scope(name, True):
            return function(*args, **kwargs)

    return scoped


def use_np_shape(func: Decorated) -> Decorated:
    """A decorator that runs `func`, a function or the methods of a class, with the shape switch on."""
    return _within(func, "shape")


def use_np_array(func: Decorated) -> Decorated:
    """A decorator that runs `func`, a function or the methods of a class, with the array switch on."""
    return _within(func, "array")


def use_np(func: Decorated) -> Decorated:
    """A decorator that runs `func`, a function or the methods of a class, in NumPy mode."""
    return _within(func, "shape", "array")
