"""MXNet's second path to the array class and to most functions."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(importlib.import_module("gluonjax.numpy"), name)
