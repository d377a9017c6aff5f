"""Passes and lowerings for XLA's CPU back end. They look only at the graph and its shapes."""

from gluonjax._compiler.cpu.chunks import chunks_for
from gluonjax._compiler.cpu.options import compile_program, options_for
from gluonjax._compiler.cpu.ordering import distinct_ids
from gluonjax._compiler.cpu.rewrite import has_work, tune
from gluonjax._compiler.cpu.scratch import keeping
from gluonjax._compiler.cpu.updates import apply_flat, numbers_at

__all__ = [
    "apply_flat",
    "chunks_for",
    "compile_program",
    "distinct_ids",
    "has_work",
    "keeping",
    "numbers_at",
    "options_for",
    "tune",
]
