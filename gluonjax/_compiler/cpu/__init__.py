"""Passes and lowerings for XLA's CPU back end. They look only at the graph and its shapes."""

from gluonjax._compiler.cpu.options import compile_program
from gluonjax._compiler.cpu.rewrite import has_work, tune

__all__ = ["compile_program", "has_work", "tune"]
