"""Registries of a base class's subclasses, from which instances are made by name."""

import json
import warnings
from collections.abc import Callable
from typing import Any

from gluonjax._core.errors import BadArgument
from gluonjax._core.registry import BY_BASE_CLASS, Registry

__all__ = ["get_alias_func", "get_create_func", "get_register_func", "get_registry"]


def _registry_of(base_class: type, nickname: str) -> Registry:
    return BY_BASE_CLASS.setdefault(base_class, Registry(nickname))


def get_registry(base_class: type) -> dict[str, type]:
    """A copy of the registered subclasses of `base_class`, by lower-case name."""
    return dict(BY_BASE_CLASS.get(base_class, {}))


def get_register_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A decorator `register(klass, name=None)` for subclasses of `base_class`.

    Messages call such a class a `nickname`.
    """
    registry = _registry_of(base_class, nickname)

    def register(klass: type, name: str | None = None) -> type:
        if not issubclass(klass, base_class):
            raise BadArgument(
                f"Cannot register {klass.__name__}: it is no subclass of {base_class.__name__}."
            )
        key = (name or klass.__name__).lower()
        if key in registry:
            old, new = (f"{each.__module__}.{each.__name__}" for each in (registry[key], klass))
            warnings.warn(f"The {nickname} {key!r} was {old}, and is now {new}.", stacklevel=2)
        return registry.register(klass, key)

    return register


def get_alias_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A function `alias(*names)`, which gives a decorator that registers a class under those names.

    Args:
        base_class, nickname: as for `get_register_func`.
    """
    register = get_register_func(base_class, nickname)

    def alias(*aliases: str) -> Callable[[type], type]:
        def decorate(klass: type) -> type:
            for name in aliases:
                register(klass, name)
            return klass

        return decorate

    return alias


def get_create_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A function that makes an instance from a name and arguments, from a dict, or from JSON.

    The name comes first, or under the key `nickname`. An instance is returned as it is.

    Args:
        base_class: the class whose registered subclasses it makes.
    """
    registry = _registry_of(base_class, nickname)

    def create(*args: Any, **kwargs: Any) -> Any:
        if not args and nickname not in kwargs:
            raise BadArgument(f"Name the {nickname} to create, first or as {nickname}=.")
        what, args = (args[0], args[1:]) if args else (kwargs.pop(nickname), ())
        if isinstance(what, str) and what.startswith("{"):
            what = json.loads(what)
        if isinstance(what, base_class):
            if args or kwargs:
                raise BadArgument(f"The {nickname} {what!r} is already made, and takes no arguments.")
            return what
        if isinstance(what, dict):
            return create(**what, **kwargs)
        if not isinstance(what, str):
            raise BadArgument(f"Expected a {base_class.__name__} or the name of one, got {what!r}.")
        return registry.create(what, *args, **kwargs)

    return create
