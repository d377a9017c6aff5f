"""Giving an optimizer MXNet 2's order of arguments and defaults, under `gluonjax run --mxnet 2`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from gluonjax._core.settings import Release

Class = TypeVar("Class", bound=type)


def in_release_2(**defaults: Any) -> Callable[[Class], Class]:
    """The keywords are the arguments of 2.0's class, in its order."""

    def decorate(kind: Any) -> Any:
        initialize = kind.__init__

        @functools.wraps(initialize)
        def by_release(self: Any, *args: Any, **kwargs: Any) -> None:
            if Release.major == 1:
                initialize(self, *args, **kwargs)
                return
            given = dict(zip(defaults, args, strict=False))
            if len(args) > len(defaults) or given.keys() & kwargs.keys():
                raise TypeError(f"{kind.__name__} takes each of {', '.join(defaults)} once, and keywords.")
            initialize(self, **defaults | given | kwargs)

        kind.__init__ = by_release
        return kind

    return decorate
