"""Keeping our own frames out of the traceback of a user's mistake."""

from types import TracebackType

import jax

from gluonjax._core.errors import NOT_USER_CODE


def _entries(error: BaseException) -> list[TracebackType]:
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    return entries


def _is_ours(entry: TracebackType) -> bool:
    return entry.tb_frame.f_code.co_filename.startswith(NOT_USER_CODE)


def keep_users_frames(error: BaseException) -> None:
    """Leave the user's frames, in the error and its causes. `JAX_TRACEBACK_FILTERING=off` leaves all.

    An error that names no line may be a fault of ours, so it also keeps the frame that raised it.
    """
    if jax.config.jax_traceback_filtering == "off":  # type: ignore[attr-defined, unused-ignore]
        return
    names_a_line, seen = "\n  at " in str(error), set()
    current: BaseException | None = error
    while current is not None and id(current) not in seen:
        seen.add(id(current))
        entries, kept = _entries(current), None
        for entry in reversed(entries):
            if not _is_ours(entry) or (entry is entries[-1] and not names_a_line):
                kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
        current.__traceback__ = kept
        current = current.__cause__ or current.__context__
