"""Passes and lowerings for XLA's CPU back end. They look only at the graph and its shapes.

They are loaded when XLA first needs them, which a short program never does.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gluonjax._compiler.cpu.chunks import chunks_for
    from gluonjax._compiler.cpu.ffi.rows import with_rows_in_c
    from gluonjax._compiler.cpu.ordering import distinct_ids
    from gluonjax._compiler.cpu.rewrite import has_work, has_work_for_c, tune
    from gluonjax._compiler.cpu.scratch import keeping
    from gluonjax._compiler.cpu.updates import apply_flat, apply_in_runs, numbers_at

__all__ = [
    "apply_flat",
    "apply_in_runs",
    "chunks_for",
    "distinct_ids",
    "has_work",
    "has_work_for_c",
    "keeping",
    "numbers_at",
    "tune",
    "with_rows_in_c",
]
_HOMES = {
    "apply_flat": "updates",
    "apply_in_runs": "updates",
    "chunks_for": "chunks",
    "distinct_ids": "ordering",
    "has_work": "rewrite",
    "has_work_for_c": "rewrite",
    "keeping": "scratch",
    "numbers_at": "updates",
    "tune": "rewrite",
    "with_rows_in_c": "ffi.rows",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]
