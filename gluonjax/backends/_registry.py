"""Giving a backend a name."""

from collections.abc import Callable
from typing import Any, TypeVar

from gluonjax.symbol._backends import REGISTERED, Backend, backend_names

Pass = TypeVar("Pass", bound=Callable[..., Any])


def register(name: str, *, inference_only: bool = False) -> Callable[[Pass], Pass]:
    """A decorator that makes `function(symbol, args, aux, **options) -> Symbol` the backend `name`.

    It may add arrays to the dicts `args` and `aux`. A block that an `inference_only` backend has changed
    refuses to be recorded or trained.
    """
    if not isinstance(name, str):
        raise TypeError('A backend needs a name: write @register("name").')

    def decorate(function: Pass) -> Pass:
        REGISTERED[name] = Backend(name, function, inference_only)
        return function

    return decorate


def available() -> list[str]:
    """The names of the backends that are registered or installed."""
    return backend_names()
