"""The second path to the contributed operators on Symbols."""

from typing import Any as _Any

from gluonjax.symbol import contrib as _contrib

__all__ = _contrib.__all__


def __getattr__(name: str) -> _Any:
    return getattr(_contrib, name)


def __dir__() -> list[str]:
    return dir(_contrib)
