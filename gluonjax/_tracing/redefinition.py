"""In IPython, a trace is dropped when a cell, or autoreload, has redefined the code that it ran.

The check runs before each cell, so that a call pays nothing for it.
"""

import sys
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from gluonjax._ops.custom import PROPERTIES
from gluonjax._tracing.traced import Traced

_watched: weakref.WeakKeyDictionary[Any, "Definitions"] = weakref.WeakKeyDictionary()


def _is_users(value: Any) -> bool:
    return not str(value.__module__).startswith(("gluonjax.", "builtins", "jax.", "numpy"))


def _names(code: CodeType) -> Iterator[str]:
    """The names that this code reads, in its inner functions and comprehensions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _reachable(functions: list[Any]) -> Iterator[Any]:
    """The code of these functions, and the functions and blocks that they find among their globals."""
    seen = set()
    while functions:
        function = functions.pop()
        if isinstance(function, FunctionType) and function not in seen and _is_users(function):
            seen.add(function)
            yield function.__code__
            for name in _names(function.__code__):
                value = function.__globals__.get(name)
                if isinstance(value, FunctionType):
                    functions.append(value)
                elif hasattr(type(value), "_clear_cached_op"):
                    yield weakref.ref(value)


class Definitions:
    """The code that a cache's traces ran, as it was then."""

    def __init__(self) -> None:
        self.blocks: weakref.WeakSet[Any] = weakref.WeakSet()
        self.function: Any = lambda: None
        self.custom_operators: set[str] = set()
        self.seen: set[Any] = set()

    def now(self) -> set[Any]:
        classes = {kind for block in self.blocks for kind in type(block).__mro__ if _is_users(kind)}
        methods = [getattr(m, "__func__", m) for kind in classes for m in vars(kind).values() if callable(m)]
        own = [getattr(block, "_func", None) for block in self.blocks]
        found = _reachable([*methods, *own, getattr(self.function(), "__func__", self.function())])
        return {*classes, *found, *(PROPERTIES.get(name) for name in self.custom_operators)}


def drop_outdated_traces(*info: Any) -> None:
    for cache, definitions in list(_watched.items()):
        if cache.history.latest is None:
            del _watched[cache]
        elif definitions.now() != definitions.seen:
            del _watched[cache]
            cache.clear("its code was redefined")


def _listen_last() -> None:
    """After every other listener, since autoreload is one."""
    events = _shell().events
    if drop_outdated_traces in events.callbacks["pre_run_cell"]:
        events.unregister("pre_run_cell", drop_outdated_traces)
    events.register("pre_run_cell", drop_outdated_traces)


def _shell() -> Any:
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def watch_definitions(cache: Any, function: Any, traced: Traced) -> None:
    if (shell := _shell()) is None:
        return
    definitions = _watched.setdefault(cache, Definitions())
    definitions.blocks.update(traced.blocks)
    if isinstance(function, FunctionType):
        definitions.function = weakref.ref(function)
    definitions.custom_operators |= {
        n.attrs["op_type"] for n in traced.graph.nodes if n.op and n.op.name == "Custom"
    }
    definitions.seen = definitions.now()
    if _listen_last not in shell.events.callbacks["pre_execute"]:
        shell.events.register("pre_execute", _listen_last)
