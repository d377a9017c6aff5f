"""The container behind `.params` and `nd.save`. It is little-endian, with no padding.

A file is a magic number, a count, the arrays, another count and the names, if there are any.
An array is its version, storage type, shape, context and dtype, and then its elements.
"""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np

from gluonjax._core.dtypes import CODES, FLOAT32, INT64
from gluonjax._formats.files import ARRAY_FILE_MAGIC, MAX_RANK, NPY_MAGIC, ZIP_MAGIC, Unreadable, foreign
from gluonjax._formats.numpy_files import read_npy, read_npz
from gluonjax._formats.stored import (
    WIDER,
    Contents,
    Reader,
    Sparse,
    Stored,
    checked_shape,
    checked_sparse,
    in_known_dtype,
)

DTYPES = {code: dtype for dtype, code in CODES.items()}
_STORED_DTYPES = DTYPES | dict(enumerate(WIDER, 8))
STORAGE_TYPES = ("default", "row_sparse", "csr")
_CPU, _GPU = 1, 2
_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
"""V1 has 64-bit sizes, V2 adds the storage type, and in V3 an array may have no axes."""


def _read_shape(reader: Reader) -> tuple[int, ...] | None:
    (rank,) = reader.numbers("i")
    if not -1 <= rank <= MAX_RANK:
        raise Unreadable(f"it claims {rank} axes, and the limit is {MAX_RANK}: the file is damaged")
    return None if rank == -1 else checked_shape(reader.numbers(f"{rank}q"))


def _read_dtype(reader: Reader) -> np.dtype:
    (code,) = reader.numbers("i")
    if code not in _STORED_DTYPES:
        raise Unreadable(f"its dtype has the code {code}, which is not supported")
    return _STORED_DTYPES[code]


def read_array(reader: Reader, on_gpu: Callable[[int], None] | None = None) -> Stored:
    """One array, of any version. `on_gpu` is given the id of the GPU that it was saved from, if any."""
    (version,) = reader.numbers("I")
    storage = reader.numbers("i")[0] if version in (_V2, _V3) else 0
    if storage not in range(len(STORAGE_TYPES)):
        raise Unreadable(f"its storage type has the unknown code {storage}: the file is damaged")
    stored_shape = _read_shape(reader) if storage else None
    if version in (_V1, _V2, _V3):
        shape = _read_shape(reader)
    elif version <= MAX_RANK:  # the oldest files start with the rank
        shape = reader.numbers(f"{version}I")
    else:
        raise Unreadable(f"it starts with the unknown version {version:#x}: the file is damaged")
    if shape is None or (not shape and version != _V3):  # an array that was never given a value
        return np.zeros(0, FLOAT32)
    device_type, device_id = reader.numbers("ii")
    if device_type == _GPU and on_gpu is not None:
        on_gpu(device_id)
    dtype = _read_dtype(reader)
    if not storage:
        return in_known_dtype(reader.array(shape, dtype))
    layouts = [(_read_dtype(reader), _read_shape(reader)) for _ in range(storage)]
    values = in_known_dtype(reader.array(stored_shape or (0,), dtype))
    indices = [reader.array(sizes or (0,), kind) for kind, sizes in layouts]
    if storage == 2 and not values.size and not indices[0].size and shape:  # MXNet's csr of zeros
        indices[0] = np.broadcast_to(np.zeros((), INT64), shape[0] + 1)
        return Sparse("csr", shape, values, tuple(indices))
    return checked_sparse(Sparse(STORAGE_TYPES[storage], shape, values, tuple(indices)))


def _read_name(reader: Reader) -> str:
    try:
        return reader.read(reader.numbers("Q")[0]).decode()
    except UnicodeDecodeError:
        raise Unreadable("an array's name is not UTF-8: the file is damaged") from None


def read_arrays(stream: BinaryIO, gpus: dict[int, int] | None = None) -> Contents:
    """The arrays in a file of any release, which its first bytes tell apart.

    `gpus` gets the GPU of each array that was saved from one, by the array's `id`.
    """
    start = stream.read(64)
    stream.seek(0)
    if start.startswith(ZIP_MAGIC):
        return read_npz(stream)
    reader = Reader(stream)
    if start.startswith(NPY_MAGIC):
        return [read_npy(reader)]
    if not start or not ARRAY_FILE_MAGIC.startswith(start[:8]):
        raise foreign(start, "a file of arrays")
    count = reader.numbers("QQQ")[2]
    reader.need(4 * count)
    arrays = []
    for position in range(count):
        try:
            ids: list[int] = []
            arrays.append(read_array(reader, ids.append))
            if ids and gpus is not None:
                gpus[id(arrays[-1])] = ids[0]
        except Unreadable as error:
            raise Unreadable(f"in array {position + 1} of {count}, {error}") from None
    (named,) = reader.numbers("Q")
    if named not in (0, count):
        raise Unreadable(f"it has {count} arrays and {named} names: the file is damaged")
    names = [_read_name(reader) for _ in range(named)]
    return dict(zip(names, arrays, strict=True)) if names else arrays


def _shape_bytes(shape: Sequence[int]) -> bytes:
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def _write_array(stream: BinaryIO, array: Stored, numpy_mode: bool, gpu: int | None) -> None:
    context_and_dtype = struct.pack("<iii", _CPU if gpu is None else _GPU, gpu or 0, CODES[array.dtype])
    if isinstance(array, Sparse):
        parts = [array.values, *(each.astype(INT64) for each in array.indices)]
        stream.write(struct.pack("<Ii", _V2, STORAGE_TYPES.index(array.stype)))
        stream.write(_shape_bytes(array.values.shape) + _shape_bytes(array.shape) + context_and_dtype)
        for each in parts[1:]:
            stream.write(struct.pack("<i", CODES[INT64]) + _shape_bytes(each.shape))
    else:
        parts = [array]
        stream.write(struct.pack("<Ii", _V3 if numpy_mode or not array.ndim else _V2, 0))
        stream.write(_shape_bytes(array.shape) + context_and_dtype)
    for part in parts:
        stream.write(np.ascontiguousarray(part).reshape(-1).view("uint8").data)


def write_arrays(
    stream: BinaryIO,
    arrays: Iterable[Stored],
    count: int,
    names: Sequence[str],
    numpy_mode: bool = False,
    gpus: Mapping[int, int] | None = None,
) -> None:
    """The file that every release since 1.0 reads. `arrays` may be made one at a time.

    MXNet 1 reads a file only in the mode that it was written for. `gpus` has GPUs' ids by position.
    """
    stream.write(ARRAY_FILE_MAGIC + struct.pack("<QQ", 0, count))
    for position, array in enumerate(arrays):
        _write_array(stream, array, numpy_mode, (gpus or {}).get(position))
    stream.write(struct.pack("<Q", len(names)))
    for name in map(str.encode, names):
        stream.write(struct.pack("<Q", len(name)) + name)
