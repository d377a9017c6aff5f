"""What a failure leaves behind: writes that can be undone, and values that a donating call has lost."""

import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._execution.kernel import LOST
from gluonjax._runtime.cell import Cell, is_deleted

_LONGEST_UPDATE_SECONDS = 30


class Undo:
    """If the `with` block fails, what it was told to keep is put back."""

    __slots__ = ("_attributes", "_cells")

    def __init__(self) -> None:
        self._cells: list[tuple[Cell, Cell]] = []
        self._attributes: list[tuple[Any, str, Any]] = []

    def keep_values(self, arrays: Iterable[Any]) -> None:
        """A kept value is not donated, so a write in place to it costs a copy."""
        self._cells += [(array._cell, array._cell.share()) for array in arrays]

    def keep_progress(self, holder: Any) -> None:
        """Keep the attributes that `holder._progress` names. A user's own are the user's to mind."""
        for name in getattr(holder, "_progress", ()):
            value = getattr(holder, name, None)
            self._attributes.append((holder, name, value.copy() if type(value) is dict else value))

    def __enter__(self) -> "Undo":
        return self

    def __exit__(self, failure: type | None, *details: object) -> None:
        if failure is not None:
            for cell, kept in reversed(self._cells):
                cell.adopt(kept)
            for holder, name, value in reversed(self._attributes):
                setattr(holder, name, value)


def mark_lost(cells: Iterable[Cell], cause: BaseException) -> None:
    """After a failed call: a cell is lost if the call got as far as taking its memory."""
    for cell in cells:
        if is_deleted(cell.value):
            summary = str(cause).strip().partition("\n")[0][:200]
            cell.write(f"{type(cause).__name__}: {summary}", cell.spec, LOST)


def were_replaced(cells: Sequence[Cell], values: Sequence[Any]) -> bool:
    """Whether another thread donated one of the values just read from `cells`. Waits for the new ones."""
    if not is_deleted(values):
        return False
    deadline = time.monotonic() + _LONGEST_UPDATE_SECONDS
    while gone := [cell for cell in cells if is_deleted(cell.value)]:
        if threading.active_count() == 1 or time.monotonic() > deadline or not all(c.owned for c in gone):
            break
        time.sleep(0.0005)
    if gone or not cells:
        raise MXNetError(
            located(
                "An array's memory was given away while it was still needed: by JAX code that shares it, "
                "or by a step on another thread. Copy the array first, or take turns under a lock."
            )
        ) from None
    return True
