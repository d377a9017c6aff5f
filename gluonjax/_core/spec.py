"""Everything about an array but its values."""

from __future__ import annotations

import math
import threading
from typing import Any
from weakref import WeakValueDictionary

import jax
import numpy as np

from gluonjax._core.context import Context

Shape = tuple[int, ...]


class Spec:
    """A shape, a dtype and a context. Equal specs are one object, so they hash by identity."""

    __slots__ = ("__weakref__", "ctx", "dtype", "nbytes", "shape")
    shape: Shape
    dtype: np.dtype
    ctx: Context
    nbytes: int

    def __new__(cls, shape: Shape, dtype: np.dtype, ctx: Context) -> Spec:
        key = (shape, dtype, ctx)
        spec = _interned.get(key)
        if spec is None:
            spec = super().__new__(cls)
            spec.shape, spec.dtype, spec.ctx = key
            spec.nbytes = math.prod(shape) * dtype.itemsize
            with _lock:
                spec = _interned.setdefault(key, spec)
        return spec

    @staticmethod
    def of(value: Any, ctx: Context) -> Spec:
        """The spec of a value, real or abstract, that lives on `ctx`."""
        return Spec(tuple(value.shape), value.dtype, ctx)

    def on(self, ctx: Context) -> Spec:
        return Spec(self.shape, self.dtype, ctx)

    def abstract(self) -> Any:
        """A stand-in that JAX can trace with."""
        return jax.ShapeDtypeStruct(self.shape, self.dtype)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)} on {self.ctx}"


_interned: WeakValueDictionary[tuple[Any, ...], Spec] = WeakValueDictionary()
_lock = threading.RLock()
