"""Arrays as files hold them, and a reader that trusts no size."""

import io
import math
import struct
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from gluonjax._core.heap import aligned_bytes
from gluonjax._formats.files import MAX_RANK, Unreadable

_CHUNK = 1 << 24
_MAX_EMPTY_ROW = 1 << 20
"""A row_sparse array has room for some rows even if the file, whose size bounds all else, has none."""


class Sparse(NamedTuple):
    """A sparse array. `indices` are the row ids for row_sparse, and indptr and columns for csr."""

    stype: str
    shape: tuple[int, ...]
    values: np.ndarray
    indices: tuple[np.ndarray, ...]

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype


Stored = np.ndarray | Sparse
Contents = list[Stored] | dict[str, Stored]


def checked_shape(shape: Sequence[int]) -> tuple[int, ...]:
    if len(shape) > MAX_RANK:
        raise Unreadable(f"it has {len(shape)} axes, and the limit is {MAX_RANK}")
    if any(size < 0 for size in shape) or math.prod(size or 1 for size in shape) >= 2**59:
        raise Unreadable(f"its shape, {tuple(shape)}, is impossible: the file is damaged")
    return tuple(shape)


def checked_sparse(array: Sparse) -> Sparse:
    """`array`, if its parts agree. An index out of range would otherwise be silently clipped."""
    shape, values, ids = array.shape, array.values, array.indices[-1]
    if not values.size and array.stype == "row_sparse" and math.prod(shape[1:]) > _MAX_EMPTY_ROW:
        raise Unreadable(f"it stores no row, and its shape, {shape}, is too wide")
    whole = bool(shape) and all(each.ndim == 1 and each.dtype.kind == "i" for each in array.indices)
    if whole and array.stype == "row_sparse":
        whole = values.shape == (len(ids), *shape[1:]) and bool((np.diff(ids) > 0).all())
    elif whole:
        ends = array.indices[0]
        whole = len(shape) == 2 and values.shape == ids.shape and len(ends) == shape[0] + 1
        whole = whole and ends[0] == 0 and ends[-1] == len(ids) and bool((ends[1:] >= ends[:-1]).all())
    if not whole or (ids.size and not 0 <= ids.min() <= ids.max() < shape[array.stype == "csr"]):
        raise Unreadable(f"its indices do not describe a {array.stype} array of shape {shape}")
    return array


class Reader:
    """Reads from a stream of known length, checking each size against what is left of it."""

    def __init__(self, stream: IO[bytes], length: int | None = None) -> None:
        self._stream = stream
        if length is None:
            start = stream.tell()
            length = stream.seek(0, io.SEEK_END) - start
            stream.seek(start)
        self.left = length

    def need(self, count: int) -> None:
        if count > self.left:
            sizes = f"{count} more bytes are needed, and {self.left} are left"
            raise Unreadable(f"the file is truncated or damaged: {sizes}")

    def read(self, count: int = 0) -> bytes:
        self.need(count)
        data = self._stream.read(count)
        if len(data) != count:
            raise Unreadable("the file is truncated")
        self.left -= count
        return data

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.read(struct.calcsize(f"<{layout}")))

    def array(self, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
        size = math.prod(checked_shape(shape)) * dtype.itemsize
        self.need(size)
        memory = aligned_bytes(size)
        for at in range(0, size, _CHUNK):
            memory[at : at + _CHUNK] = np.frombuffer(self.read(min(_CHUNK, size - at)), "uint8")
        return memory.view(dtype).reshape(shape)


WIDER = {
    np.dtype(narrow): np.dtype(wide)
    for narrow, wide in (("i2", "i4"), ("u2", "i4"), ("u4", "i8"), ("u8", "i8"))
}
"""The integer types that MXNet 2 added, in the order of their codes, and what each is read as."""


def in_known_dtype(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint64 and values.max(initial=0) >= 2**63:
        raise Unreadable(f"it holds the uint64 {values.max()}, which is too large for int64")
    return values.astype(WIDER.get(values.dtype, values.dtype), copy=False)
