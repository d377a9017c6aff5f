"""The handle that registering a hook gives."""

import itertools
from collections.abc import Callable
from typing import Any, Self

from gluonjax._tracing.reach import BlockEdits

Hook = Callable[..., Any]


class HookHandle:
    """Removes a hook by `detach()`, or at the end of a `with` block.

    Registering a hook gives one. If `hooks` and `hook` are given, it starts with `attach(hooks, hook)`.
    """

    _keys = itertools.count()

    def __init__(self, hooks: dict[int, Hook] | None = None, hook: Hook | None = None) -> None:
        self._hooks: dict[int, Hook] | None = None
        if hooks is not None and hook is not None:
            self.attach(hooks, hook)

    def attach(self, hooks_dict: dict[int, Hook], hook: Hook) -> None:
        """Put `hook` last in `hooks_dict`, a block's dict of hooks."""
        if self._hooks is not None:
            raise AssertionError("This handle is already attached. Make a new one for each hook.")
        # An unpickled block has the keys of another process.
        self._hooks, self._key = hooks_dict, max([next(self._keys), *(key + 1 for key in hooks_dict)])
        hooks_dict[self._key] = hook
        BlockEdits.note()

    def detach(self) -> None:
        """Remove the hook. Doing so twice does no harm."""
        if self._hooks is not None:
            self._hooks.pop(self._key, None)
            BlockEdits.note()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()
