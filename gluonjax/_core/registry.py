"""Classes that can be asked for by name: initializers, optimizers and metrics."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from gluonjax._core.errors import BadArgument
from gluonjax._core.text import printable

Class = TypeVar("Class", bound=type)


class Registry(dict[str, Any]):
    """Maps lower-case names to classes. A name that is registered again takes the new class."""

    def __init__(self, what: str) -> None:
        super().__init__()
        self._what = what

    def register(self, klass: Class, name: str | None = None) -> Class:
        """Make the class `klass` known by `name`, or else by its own name, in any case of letters.

        It returns the class, so it can be used as a decorator.
        """
        self[(name or klass.__name__).lower()] = klass
        return klass

    def alias(self, *names: str) -> Callable[[Class], Class]:
        """A decorator that makes a class known by each of `names`."""

        def decorate(klass: Class) -> Class:
            for name in names:
                self.register(klass, name)
            return klass

        return decorate

    def create(self, name: Any, /, *args: Any, **kwargs: Any) -> Any:
        """An instance of the class that is known as `name`, made with `args` and `kwargs`.

        `name` may also be the JSON form `["name", {arguments}]`.
        """
        if not isinstance(name, str):
            raise TypeError(f"Expected the name of {self._what}, got {name!r}.")
        if name.startswith("["):
            name, saved = json.loads(name)
            kwargs = {**saved, **kwargs}
            if odd := [key for key in saved if not key.isprintable()]:  # Python's own error quotes it raw
                raise TypeError(f"{odd[0]!r} is not an argument of {self._what}.")
        if name.lower() not in self:
            known = ", ".join(sorted(self))
            raise BadArgument(f"Cannot find {self._what} {printable(name)}. Choose from: {known}.")
        return self[name.lower()](*args, **kwargs)


BY_BASE_CLASS: dict[type, Registry] = {}
"""The registries that `gluonjax.registry` finds."""
