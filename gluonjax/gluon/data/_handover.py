"""Handing a batch from a worker to its parent, in a file that is only in memory.

The worker writes each array once, and the parent maps the file: its arrays are those very pages.
"""

import ctypes
import io
import mmap
import os
import pickle
import tempfile
import weakref
from typing import Any, BinaryIO

import numpy as np

from gluonjax._core.context import cpu
from gluonjax._runtime.handle import in_flavour
from gluonjax.ndarray._host import is_plain, peek
from gluonjax.ndarray.ndarray import _from_numpy

_ALIGNMENT = 64
"""XLA on a CPU uses memory that is aligned like this without copying it."""
_MAPPED_FROM = 1 << 18
"""Fewer bytes are read, which is quicker, and spares the limited number of maps."""
_END = 8
"""The file ends with the position of its pickle, in this many bytes."""


class _Writer(pickle.Pickler):
    def __init__(self, description: BinaryIO, file: BinaryIO) -> None:
        super().__init__(description, pickle.HIGHEST_PROTOCOL)
        self._file = file

    def persistent_id(self, value: Any) -> Any:
        is_numpy = type(value) is np.ndarray and not value.dtype.hasobject and value.nbytes > 0
        if not (is_numpy or is_plain(value)):
            return None
        values = peek(value)
        start = self._file.seek(-self._file.tell() % _ALIGNMENT, io.SEEK_CUR)
        self._file.write(np.ascontiguousarray(values).reshape(-1).view("uint8").data)
        return start, values.dtype, values.shape, is_numpy, None if is_numpy else value._flavour


class _Reader(pickle.Unpickler):
    """What it reads comes from this program's own worker."""

    def __init__(self, memory: np.ndarray) -> None:
        super().__init__(io.BytesIO(memory[int.from_bytes(memory[-_END:].tobytes()) :].tobytes()))
        self._memory = memory

    def persistent_load(self, where: Any) -> Any:
        start, dtype, shape, is_numpy, flavour = where
        values = np.ndarray(shape, dtype, self._memory, start)
        if values.nbytes < _MAPPED_FROM <= self._memory.nbytes:  # kept labels must not keep the images
            values = values.copy()
        return values if is_numpy else in_flavour(_from_numpy(values, cpu()), flavour)


def _nameless_file() -> Any:
    return open(os.memfd_create("batch"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()


def written(value: Any) -> BinaryIO:
    """An open file without a name, which holds the value."""
    file = _nameless_file()
    try:
        _Writer(description := io.BytesIO(), file).dump(value)
        file.write(description.getvalue() + file.tell().to_bytes(_END))
        file.flush()
    except BaseException:
        file.close()
        raise
    return file


def _mapped(descriptor: int, size: int) -> np.ndarray | None:
    """Before Python 3.13, `mmap.mmap` keeps a file open for each map, so a list of batches would run out."""
    libc, number = ctypes.CDLL(None), ctypes.c_size_t
    libc.mmap.restype = ctypes.c_ssize_t
    address = libc.mmap(
        None, number(size), mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE, descriptor, number(0)
    )
    if address == -1:
        return None
    memory = (ctypes.c_uint8 * size).from_address(address)
    weakref.finalize(memory, libc.munmap, number(address), number(size)).atexit = False
    return np.frombuffer(memoryview(memory), "uint8")


def read(descriptor: int) -> Any:
    """The value in such a file, which is then closed."""
    with open(descriptor, "rb") as file:
        size = os.fstat(descriptor).st_size
        if size < _MAPPED_FROM or (memory := _mapped(descriptor, size)) is None:
            file.seek(0)
            file.readinto((memory := np.empty(size, "uint8")).data)
    return _Reader(memory).load()
