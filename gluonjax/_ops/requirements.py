"""What an operator requires of its inputs' values. Compiled code cannot raise, so it reports instead.

Reports go into one small array, the *flag*, which the program returns. Code that calls operators inside a
JAX loop, branch or gradient must pass the flag in and out, by `threaded`.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeGuard

from jax import Array

from gluonjax._core.errors import MXNetError


class Requirement(NamedTuple):
    problem: str
    """What is wrong if it is not met, with `{}` for the value at fault."""
    error: type[MXNetError] = MXNetError


class _Tracing(threading.local):
    flag: Array | None = None
    """The reports so far. It is None if nothing listens, as in a pure function or an export."""
    listener: Callable[[Array, Requirement, Array, Array], Array]
    """Gives the next flag, from the last one and the arguments of `require`."""
    only_shapes = False
    """Whether operators are traced to find their shapes, with float32 standing in for every dtype."""
    checks_symbols = False
    """Whether a comparison that a symbolic size leaves open may fail the trace, since another can be made."""


tracing = _Tracing()


def is_checked(size: Any) -> TypeGuard[int]:
    """Whether to check a size. An export takes its symbols on trust."""
    return isinstance(size, int) or (tracing.checks_symbols and size is not None)


@contextmanager
def tracing_with(**changes: Any) -> Iterator[None]:
    before = {name: getattr(tracing, name, None) for name in changes}
    try:
        vars(tracing).update(changes)
        yield
    finally:
        vars(tracing).update(before)


def require(requirement: Requirement, broken: Array, values: Array) -> None:
    """Report the `values` for which a requirement is `broken`. The operator must declare that it `checks`.

    Since nothing may be listening, the operator's result should show it too, as by NaN.
    """
    if tracing.flag is not None and broken.size != 0:
        tracing.flag = tracing.listener(tracing.flag, requirement, broken, values)


def threaded(function: Callable[..., Any]) -> Callable[..., tuple[Any, Any]]:
    """The function with a flag before its arguments, and the new flag before its result."""

    def call(flag: Array | None, *arguments: Any) -> tuple[Any, Any]:
        with tracing_with(flag=flag):
            result = function(*arguments)
            return tracing.flag, result

    return call
