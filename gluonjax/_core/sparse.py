"""Sparse arrays as JAX pytrees.

XLA needs fixed sizes, so each has a capacity, and is padded with zeros at an index just past the
end. Scatters drop that index; -1 would write to the last row.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.heap import aligned_bytes
from gluonjax._core.platforms import for_accelerator, lowering

_MANY_ENTRIES = 1 << 14


def rounded_capacity(count: int) -> int:
    """A power of two, so that arrays of similar sizes share their compiled programs."""
    return 1 << max(count - 1, 7).bit_length()


def _entry_capacity(count: int) -> int:
    """Padding costs what entries do, so large matrices have four capacities to each power of two.

    Large batches differ little in their numbers of entries, and so still share their programs.
    """
    capacity = rounded_capacity(count)
    step = capacity // 8 if count > _MANY_ENTRIES else capacity
    return max(-(-count // step), 1) * step


def _padded(array: np.ndarray, capacity: int, fill: int) -> np.ndarray:
    shape = (capacity, *array.shape[1:])
    padded = np.ndarray(shape, array.dtype, aligned_bytes(math.prod(shape) * array.itemsize))
    padded[: len(array)], padded[len(array) :] = array, fill
    return padded


def summed_by_segment(values: Array, segments: Array, count: int) -> Array:
    """`segment_sum`, for a count that may be a symbol. In float16, a sum of ones would stop at 2,048."""
    narrow = jnp.issubdtype(values.dtype, jnp.floating) and values.dtype.itemsize == 2
    sums = jnp.zeros((count, *values.shape[1:]), "float32" if narrow else values.dtype)
    sums = sums.at[segments].add(values.astype(sums.dtype), mode="drop", wrap_negative_indices=False)
    return sums.astype(values.dtype)


class Sparse:
    """What both formats have."""

    stype: ClassVar[str]
    values: Any
    shape: tuple[int, ...]

    @property
    def dtype(self) -> Any:
        """That of the values."""
        return self.values.dtype

    @property
    def ndim(self) -> int:
        """The number of axes of the dense array."""
        return len(self.shape)

    @property
    def capacity(self) -> int:
        """How many rows or entries it has room for, padding included."""
        return self.values.shape[0]

    def with_values(self, values: Array) -> Self:
        """The same positions with other `values`, which must be zero in the padding."""
        return replace(self, values=values)  # type: ignore[type-var]

    def masked(self, values: Array) -> Self:
        """`with_values`, for `values` that may be anything in the padding."""
        raise NotImplementedError

    def todense(self) -> Array:
        """The dense array, as a JAX array."""
        raise NotImplementedError

    def to_numpy(self) -> np.ndarray:
        """The dense array, as a NumPy array."""
        raise NotImplementedError

    def stored(self) -> tuple[np.ndarray, ...]:
        """The arguments of `from_numpy`: NumPy copies of the indices and values, without padding."""
        raise NotImplementedError

    @classmethod
    def from_numpy(cls, *parts: Any) -> Self:
        raise NotImplementedError

    def compact(self) -> Self:
        """The same array on the host, with no more capacity than it needs."""
        return self.from_numpy(*self.stored(), self.shape)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RowSparse(Sparse):
    """An array whose rows are zero, but for `values[i]` in row `indices[i]`.

    `indices` are sorted, unique, and padded with the number of rows. They are None if every row is
    stored, which lets a row be found without a search.

    Args:
        shape: that of the dense array.
    """

    stype: ClassVar[str] = "row_sparse"
    indices: Any
    values: Any
    shape: tuple[int, ...] = field(metadata={"static": True})

    @classmethod
    def whole(cls, values: Any) -> RowSparse:
        """Every row of the dense array `values`."""
        return cls(None, values, tuple(values.shape))

    @classmethod
    def from_numpy(cls, *parts: Any) -> RowSparse:
        """An array from three `parts`: sorted unique ids, their rows, and the shape."""
        indices, values, shape = parts
        if len(indices) == shape[0]:
            return cls.whole(values)
        capacity = rounded_capacity(len(indices))
        return cls(_padded(indices.astype("int32"), capacity, shape[0]), _padded(values, capacity, 0), shape)

    @classmethod
    def from_rows(
        cls, ids: Array, rows: Array, num_rows: int, capacity: int | None = None, distinct: Any = None
    ) -> RowSparse:
        """Sum the rows that have equal ids.

        Args:
            ids: the number of each row, in any order. Those out of range are dropped.
            rows: an array with a row for each id.
            num_rows: the length of the dense array.
            capacity: how many distinct ids to make room for. By default it is as many as there can be.
            distinct: a platform's own form of `distinct_ids`.
        """
        ids = ids.reshape(-1).astype("int32")
        ids = jnp.where((ids < 0) | (ids > num_rows), num_rows, ids)
        shape = (num_rows, *rows.shape[1:])
        if ids.size == 0:
            return jax.tree.map(jnp.asarray, cls.empty(shape, rows.dtype))
        capacity = capacity or jax.core.min_dim(ids.size, num_rows)
        unique, places = (distinct or distinct_ids)(ids, num_rows, capacity)
        places = jnp.where(ids < num_rows, places, capacity)
        return cls(unique, summed_by_segment(rows, places, capacity), shape)

    @classmethod
    def from_dense(cls, dense: Array) -> RowSparse:
        """The rows of the array `dense` that are not all zero."""
        count = dense.shape[0]
        (ids,) = jnp.nonzero((dense != 0).reshape(count, -1).any(1), size=count, fill_value=count)
        return cls(ids.astype("int32"), dense.at[ids].get(mode="fill", fill_value=0), dense.shape)

    @classmethod
    def empty(cls, shape: tuple[int, ...], dtype: Any) -> RowSparse:
        """An array of `shape` and `dtype` that stores nothing, and so is zero."""
        return cls.from_numpy(np.zeros(0, "int32"), np.zeros((0, *shape[1:]), dtype), shape)

    @classmethod
    def total(cls, terms: Sequence[RowSparse], capacity: int | None = None) -> RowSparse:
        """The sum of `terms`, which have one shape. `capacity` is as for `from_rows`."""
        ids, rows = (jnp.concatenate(each) for each in zip(*((t.ids, t.values) for t in terms), strict=True))
        return cls.from_rows(ids, rows, terms[0].shape[0], capacity)

    @property
    def ids(self) -> Array:
        """`indices`, spelled out."""
        return jnp.arange(self.shape[0], dtype="int32") if self.indices is None else self.indices

    def rows_at(self, ids: Array) -> Array:
        """The rows with the numbers `ids`. One that is not stored is zero."""
        places = ids
        if self.indices is not None:
            found = jnp.minimum(jnp.searchsorted(self.indices, ids), self.capacity - 1)
            places = jnp.where(self.indices[found] == ids, found, self.capacity)
        return self.values.at[places].get(mode="fill", fill_value=0)

    def masked(self, values: Array) -> RowSparse:
        if self.indices is not None:
            real = jnp.expand_dims(self.indices < self.shape[0], range(1, values.ndim))
            values = jnp.where(real, values, 0)
        return RowSparse(self.indices, values, (self.shape[0], *values.shape[1:]))

    def todense(self) -> Array:
        if self.indices is None:
            return self.values
        return jnp.zeros(self.shape, self.dtype).at[self.indices].set(self.values, mode="drop")

    def stored(self) -> tuple[np.ndarray, ...]:
        if self.indices is None:
            return np.arange(self.shape[0]), np.array(self.values)
        indices = np.array(self.indices)
        count = np.searchsorted(indices, self.shape[0])
        return indices[:count], np.array(np.asarray(self.values)[:count])

    def to_numpy(self) -> np.ndarray:
        indices, values = self.stored()
        if self.indices is None:
            return values
        dense = np.zeros(self.shape, self.dtype)
        dense[indices] = values
        return dense


def unique_ids(ids: Array, num_rows: int, capacity: int) -> Array:
    """The distinct ids in order, padded with `num_rows`."""
    # XLA has a fast sort only for a lone array, so `jnp.unique(return_inverse=True)` is slower.
    return ranked(lax.sort(ids, is_stable=False), num_rows, capacity)[0]


def distinct_ids(ids: Array, num_rows: int, capacity: int) -> tuple[Array, Array]:
    """`unique_ids`, and the place of each id among them."""
    if isinstance(capacity, int) and not (for_accelerator() or lowering.in_numpy):
        unique = unique_ids(ids, num_rows, capacity)
        return unique, jnp.searchsorted(unique, ids)
    # A search is a loop, and JAX cannot search an array whose length is a symbol.
    ordered, origins = lax.sort((ids, jnp.arange(ids.size, dtype="int32")), num_keys=1)
    unique, ranks = ranked(ordered, num_rows, capacity)
    return unique, jnp.zeros_like(ranks).at[origins].set(ranks)


def ranked(ordered: Array, num_rows: int, capacity: int) -> tuple[Array, Array]:
    """`distinct_ids`, for ids that are in order."""
    ranks = jnp.cumsum(ordered != jnp.concatenate([ordered[:1], ordered[:-1]]), dtype="int32")
    return jnp.full((capacity,), num_rows, "int32").at[ranks].set(ordered, mode="drop"), ranks


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class CSR(Sparse):
    """A matrix that is zero, but for `values[i]` at `(rows[i], columns[i])`, in row-major order.

    Each entry has its row, as segment operations need it. The padding is at `(shape[0], shape[1])`.
    """

    stype: ClassVar[str] = "csr"
    rows: Any
    columns: Any
    values: Any
    shape: tuple[int, ...] = field(metadata={"static": True})

    @classmethod
    def from_numpy(cls, *parts: Any) -> CSR:
        """A matrix from four `parts`: its entries' rows, columns and values in row-major order, and the
        shape.
        """
        rows, columns, values, shape = parts
        capacity = _entry_capacity(len(values))
        return cls(
            _padded(rows.astype("int32"), capacity, shape[0]),
            _padded(columns.astype("int32"), capacity, shape[1]),
            _padded(values, capacity, 0),
            shape,
        )

    @classmethod
    def from_entries(cls, rows: Array, columns: Array, values: Array, shape: tuple[int, ...]) -> CSR:
        """A matrix of `shape` that sums `values[i]` into `(rows[i], columns[i])`.

        The entries may come in any order. Those outside the shape are dropped.
        """
        inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
        keys = jnp.where(inside, rows, shape[0]), jnp.where(inside, columns, shape[1])
        rows, columns, values = lax.sort((*keys, jnp.where(inside, values, 0)), num_keys=2)
        new = (jnp.diff(rows, prepend=rows[:1]) != 0) | (jnp.diff(columns, prepend=columns[:1]) != 0)
        ranks, capacity = jnp.cumsum(new, dtype="int32"), values.shape[0]
        return cls(
            jnp.full(capacity, shape[0], "int32").at[ranks].set(rows.astype("int32")),
            jnp.full(capacity, shape[1], "int32").at[ranks].set(columns.astype("int32")),
            summed_by_segment(values, ranks, capacity),
            shape,
        )

    @classmethod
    def from_dense(cls, dense: Array, stored: Array | None = None) -> CSR:
        """The entries of the matrix `dense` where `stored` is true: by default, those that are not zero."""
        if dense.ndim != 2:
            raise ValueError(f"a csr array is a matrix, and cannot have {dense.ndim} axes")
        chosen = dense != 0 if stored is None else stored
        rows, columns = jnp.nonzero(chosen, size=math.prod(dense.shape), fill_value=dense.shape)
        values = dense.at[rows, columns].get(mode="fill", fill_value=0)
        return cls(rows.astype("int32"), columns.astype("int32"), values, dense.shape)

    @classmethod
    def empty(cls, shape: tuple[int, ...], dtype: Any) -> CSR:
        """An array of `shape` and `dtype` that stores nothing, and so is zero."""
        return cls.from_numpy(np.zeros(0, "int32"), np.zeros(0, "int32"), np.zeros(0, dtype), shape)

    def masked(self, values: Array) -> CSR:
        return self.with_values(jnp.where(self.rows < self.shape[0], values, 0))

    def todense(self) -> Array:
        return jnp.zeros(self.shape, self.dtype).at[self.rows, self.columns].set(self.values, mode="drop")

    def stored(self) -> tuple[np.ndarray, ...]:
        count = np.searchsorted(np.asarray(self.rows), self.shape[0])
        return tuple(np.array(np.asarray(part)[:count]) for part in (self.rows, self.columns, self.values))

    def to_numpy(self) -> np.ndarray:
        rows, columns, values = self.stored()
        dense = np.zeros(self.shape, self.dtype)
        dense[rows, columns] = values
        return dense


FORMATS: dict[str, Any] = {"row_sparse": RowSparse, "csr": CSR}


def stype_of(value: Any) -> str:
    return value.stype if isinstance(value, Sparse) else "default"


def dense(value: Any) -> Any:
    return value.todense() if isinstance(value, Sparse) else value


def converted(value: Any, stype: str) -> Any:
    """`value` in a storage type."""
    if stype_of(value) == stype:
        return value
    return dense(value) if stype == "default" else FORMATS[stype].from_dense(dense(value))
