"""JAX's tools for reading jaxprs, loaded on first use: `jax.extend` takes 40 ms to import."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    globals()[name] = getattr(importlib.import_module("jax.extend.core"), name)
    return globals()[name]
