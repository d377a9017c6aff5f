"""What `Symbol.bind` returns."""

from gluonjax.symbol._executor import Executor

__all__ = ["Executor"]
