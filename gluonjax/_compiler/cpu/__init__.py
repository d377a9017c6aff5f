"""Passes and lowerings for XLA's CPU back end. They look only at the graph and its shapes.

They are loaded when XLA first needs them, which a short program never does.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gluonjax._compiler.cpu.chunks import chunks_for
    from gluonjax._compiler.cpu.ffi.rows import with_rows_in_c
    from gluonjax._compiler.cpu.rewrite import has_work, has_work_for_c, tune
    from gluonjax._compiler.cpu.scratch import keeping
    from gluonjax._compiler.cpu.sparse_rules import apply_to_sparse, merged_rows
    from gluonjax._compiler.cpu.updates import apply_flat, numbers_at

__all__ = [
    "apply_flat",
    "apply_to_sparse",
    "chunks_for",
    "has_work",
    "has_work_for_c",
    "keeping",
    "merged_rows",
    "numbers_at",
    "tune",
    "with_rows_in_c",
]
_HOMES = {
    "apply_flat": "updates",
    "apply_to_sparse": "sparse_rules",
    "chunks_for": "chunks",
    "has_work": "rewrite",
    "has_work_for_c": "rewrite",
    "keeping": "scratch",
    "merged_rows": "sparse_rules",
    "numbers_at": "updates",
    "tune": "rewrite",
    "with_rows_in_c": "ffi.rows",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]
