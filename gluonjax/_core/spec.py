"""Everything about an array but its values."""

from __future__ import annotations

import functools
import math
import os
import threading
from typing import Any
from weakref import WeakValueDictionary

import jax
import numpy as np

from gluonjax._core.context import Context
from gluonjax._core.sparse import Sparse

Shape = tuple[int, ...]


class Spec:
    """A shape, a dtype, a context and a storage. Equal specs are one object, and hash by identity."""

    __slots__ = ("__weakref__", "ctx", "dtype", "nbytes", "place", "shape", "sparse", "stype")
    shape: Shape
    dtype: np.dtype
    ctx: Context
    """Equal contexts of specs are one object too."""
    sparse: Any
    """For a sparse array, its pytree with shapes in place of arrays."""
    stype: str
    nbytes: int
    """How much memory a dense array takes, or a row-sparse one that stores every row. Else 0."""
    place: int
    """A number for the context, which is quicker to look up by."""

    def __new__(cls, shape: Shape, dtype: np.dtype, ctx: Context, sparse: Any = None) -> Spec:
        key = (shape, dtype, ctx, sparse)
        spec = _interned.get(key)
        if spec is None:
            spec = super().__new__(cls)
            spec.shape, spec.dtype, spec.ctx, spec.sparse = (
                shape,
                dtype,
                _contexts.setdefault(ctx, ctx),
                sparse,
            )
            spec.stype = "default" if sparse is None else sparse.stype
            spec.place = hash(ctx)
            whole = sparse is None or (spec.stype == "row_sparse" and sparse.indices is None)
            spec.nbytes = math.prod(shape) * dtype.itemsize if whole else 0
            with _lock:
                spec = _interned.setdefault(key, spec)
        return spec

    def __reduce__(self) -> tuple[Any, ...]:
        return Spec, (self.shape, self.dtype, self.ctx, self.sparse)

    @staticmethod
    def of(value: Any, ctx: Context) -> Spec:
        """The spec of a value, real or abstract, that lives on `ctx`."""
        if not isinstance(value, Sparse):
            return Spec(tuple(value.shape), value.dtype, ctx)
        leaves, tree = jax.tree.flatten(value)
        return _sparse_spec(tree, tuple([(leaf.shape, leaf.dtype) for leaf in leaves]), ctx)

    def on(self, ctx: Context) -> Spec:
        return Spec(self.shape, self.dtype, ctx, self.sparse)

    def abstract(self) -> Any:
        """A stand-in that JAX can trace with."""
        return self.sparse or jax.ShapeDtypeStruct(self.shape, self.dtype)

    def __repr__(self) -> str:
        return f"{self.stype} {self.dtype}{list(self.shape)} on {self.ctx}"


@functools.lru_cache(maxsize=256)
def _sparse_spec(tree: Any, leaves: tuple[tuple[Shape, np.dtype], ...], ctx: Context) -> Spec:
    """Cached, because making the stand-ins takes longer than cutting a small batch out of a matrix."""
    sparse = jax.tree.unflatten(tree, [jax.ShapeDtypeStruct(*leaf) for leaf in leaves])
    return Spec(tuple(sparse.shape), sparse.dtype, ctx, sparse)


def abstract(tree: Any) -> Any:
    """A pytree with only the shapes and dtypes of its arrays."""
    return jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), tree)


_contexts: dict[Context, Context] = {}
_interned: WeakValueDictionary[tuple[Any, ...], Spec] = WeakValueDictionary()
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not wait for a thread that it does not have
    os.register_at_fork(after_in_child=lambda: globals().update(_lock=threading.RLock()))
