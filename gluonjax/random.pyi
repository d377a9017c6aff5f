# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
from gluonjax._core.context import Context as Context
def seed(seed_state: int, ctx: Any = 'all', *, device: Any = None) -> None:
    """Make what follows repeatable: on every context, or on one. The stream is not MXNet's."""
from gluonjax.ndarray.random import *
